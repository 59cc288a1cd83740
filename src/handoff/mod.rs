//! Installs a real Salt minion on a host and enrols it with its master. The steps are states of the
//! thin.

mod settings;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};

use self::settings::Settings;
use crate::data::{Arguments, Map, Value, map};
use crate::modules::handoff::{MIRROR_ENV, PKI, WINDOWS_PKI, default_repository, fingerprint};
use crate::runtime::fetcher::Fetcher;
use crate::wire::{Chunk, FileRef, Origin, Return, StateRun};

pub const FUNCTION: &str = "minion.handoff";
const USUAL_MASTER_PKI: &str = "/etc/salt/pki/master";

/// A machine that takes part: the host, or its master.
pub trait Machine {
    fn call(&self, function: &str, arguments: Arguments) -> Result<Return>;
    /// The value is the results of the states.
    fn run(&self, run: StateRun) -> Result<Return>;
}

/// What a host may fetch through the controller while it is being handed over: one repository, and
/// its key.
pub struct Mirror {
    repo: String,
    key_url: String,
}

impl Mirror {
    pub fn is_meant_by(file: &FileRef) -> bool {
        file.saltenv == MIRROR_ENV
    }

    /// The empty path stands for the key.
    pub fn fetch(&self, path: &str, into: &mut dyn std::io::Write) -> Result<()> {
        let plain = path
            .to_lowercase()
            .replace("%2b", "+")
            .replace("%7e", "~")
            .replace("%3a", ":");
        let stays_inside = !plain.contains("..")
            && plain
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"/._+~:-".contains(&byte));
        ensure!(stays_inside, "{path} is not a file of the repository");
        let url = if path.is_empty() {
            self.key_url.clone()
        } else {
            format!("{}/{path}", self.repo.trim_end_matches('/'))
        };
        Fetcher::Own.download(&url, true, into)
    }
}

pub struct Handoff {
    id: String,
    settings: Settings,
    /// What every run of a step starts from.
    blank_run: StateRun,
    results: Map,
}

impl Handoff {
    pub fn new(
        id: &str,
        jid: &str,
        master_config: &Map,
        roster_entry: &Map,
        given: Arguments,
    ) -> Result<Handoff> {
        ensure!(
            given.positional.is_empty(),
            "{FUNCTION} takes its settings by name, as in master=salt.example.com"
        );
        let settings = Settings::gather(master_config, roster_entry, given.keywords)?;
        let test = settings.test || master_config.is_set("test");
        let blank_run = StateRun {
            function: FUNCTION.into(),
            jid: jid.into(),
            test,
            failhard: true,
            ..StateRun::default()
        };
        Ok(Handoff {
            id: id.into(),
            settings,
            blank_run,
            results: Map::new(),
        })
    }

    /// The roster ID of the master, if its keys are to be reached over SSH.
    pub fn master_host(&self) -> Option<&str> {
        self.settings.master_host.as_deref()
    }

    pub fn mirror(&self, os_family: &str) -> Arc<Mirror> {
        let repo = self
            .settings
            .repo
            .clone()
            .unwrap_or_else(|| default_repository(os_family));
        Arc::new(Mirror {
            repo,
            key_url: self.settings.key_url.clone(),
        })
    }

    /// `master` is the `master_host`, or else this machine. Returns the results of the steps, as of
    /// any states.
    pub fn perform(
        mut self,
        host: &dyn Machine,
        is_windows: bool,
        master: &dyn Machine,
    ) -> Result<Return> {
        let Settings {
            version,
            repo,
            key_url,
            through_ssh,
            source_hash,
            force,
            timeout,
            master_pki,
            master_host,
            ..
        } = &self.settings;
        let pki = master_pki
            .clone()
            .or(master_host.as_ref().map(|_| USUAL_MASTER_PKI.into()));
        let master_key = pki.as_ref().map(|pki| {
            let key = read(master, pki.join("cluster.pub").into())
                .or_else(|_| read(master, pki.join("master.pub").into()));
            key.context(
                "cannot read the master's key; check `master_pki`, and that this user may read it",
            )
        });
        let master_key = master_key.transpose()?;
        let config = self
            .settings
            .minion_config(&self.id, master_key.as_deref().map(fingerprint))?;
        if !config.contains_key("master_finger") {
            log::warn!(
                "{}: the minion will trust whichever master answers first; set `master_finger` \
                 to pin it",
                self.id
            );
        }
        let package = map! {
            "version" => version,
            "repo" => repo.as_ref(),
            "key_url" => key_url,
            "through_ssh" => *through_ssh,
        };
        let mut prepare = vec![
            ("repository", package.clone()),
            (
                "identity",
                map! {"config" => config, "master_key" => master_key},
            ),
        ];
        let mut start = vec![
            ("installed", package),
            ("running", Map::new()),
            ("enrolled", map! {"timeout" => *timeout}),
        ];
        let mut public_key = format!("{PKI}/minion.pub");
        if is_windows {
            // There is no repository, and the installer sets aside settings that it finds.
            let installer = map! {"version" => version, "repo" => repo.as_ref(), "source_hash" => source_hash.as_ref(), "through_ssh" => *through_ssh};
            prepare[0] = (start.remove(0).0, installer);
            public_key = format!(r"{WINDOWS_PKI}\minion.pub");
        } else {
            ensure!(
                source_hash.is_none(),
                "`source_hash` is for Windows; here the repository's key vouches for the package"
            );
        }
        let mut accept = pki.map(|pki| map! {"pki_dir" => pki, "force" => *force});

        let mut succeeded = self.take_steps(host, prepare, false)?;
        if let Some(mut accept) = accept.take_if(|_| succeeded) {
            accept.insert("key", read(host, public_key.into()).ok());
            // Many hosts come to the master at once, and each writes only its own file.
            succeeded = self.take_steps(master, vec![("accepted", accept)], true)?;
        }
        succeeded = succeeded && self.take_steps(host, start, false)?;
        Ok(Return {
            value: Ok(self.results.into()),
            retcode: if succeeded { 0 } else { 2 },
        })
    }

    fn take_steps(
        &mut self,
        machine: &dyn Machine,
        steps: Vec<(&str, Map)>,
        concurrent: bool,
    ) -> Result<bool> {
        let chunk = |(order, (step, mut args)): (usize, (&str, Map))| {
            args.insert("order", order + 1);
            let (name, origin) = (
                Value::from(&self.id),
                Origin {
                    file: FUNCTION.into(),
                    line: 0,
                },
            );
            Chunk {
                id: format!("handoff-{step}"),
                name,
                state: "handoff".into(),
                fun: step.into(),
                saltenv: "base".into(),
                args,
                origin,
                ..Chunk::default()
            }
        };
        let chunks = steps.into_iter().enumerate().map(chunk).collect();
        let returned = machine.run(StateRun {
            chunks,
            concurrent,
            ..self.blank_run.clone()
        })?;
        match returned.value.map_err(|error| anyhow!(error))? {
            Value::Map(results) => append_results(&mut self.results, results),
            refusal => anyhow::bail!(
                refusal
                    .items()
                    .iter()
                    .map(Value::to_string)
                    .collect::<Vec<_>>()
                    .join("; ")
            ),
        }
        Ok(returned.retcode == 0)
    }
}

/// Adds the results of a later run to those of an earlier one, numbering on.
pub fn append_results(earlier: &mut Map, later: Map) {
    let next = earlier
        .values()
        .filter_map(|result| result.get("__run_num__")?.as_int())
        .max()
        .map_or(0, |last| last + 1);
    for (number, (tag, mut result)) in (next..).zip(later) {
        result
            .as_map_mut()
            .map(|result| result.insert("__run_num__", number));
        earlier.insert(tag, result);
    }
}

fn read(machine: &dyn Machine, path: Value) -> Result<String> {
    Ok(machine
        .call("file.read", vec![path].into())?
        .value
        .map_err(|error| anyhow!(error))?
        .to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_cannot_have_the_controller_fetch_anything_but_the_repository() {
        let mirror = Mirror {
            repo: "http://127.0.0.1:1/deb".into(),
            key_url: String::new(),
        };
        for path in ["../secret", "%2e%2e/secret", "pool?x=1", "a@b", "a b"] {
            let error = mirror.fetch(path, &mut Vec::new()).unwrap_err();
            assert_eq!(
                error.to_string(),
                format!("{path} is not a file of the repository")
            );
        }
    }
}
