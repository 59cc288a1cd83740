//! Whether a `Match` line applies.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use ipnet::IpNet;

use super::{Line, Settings, USE_OPENSSH, local_user, matches_list};
use crate::sys::interfaces;

impl Settings {
    /// From left to right, so that a command runs only if all before it holds.
    pub(super) fn matches(&self, line: &Line, is_final: bool) -> Result<bool> {
        let mut unsupported = None;
        let mut words = line.words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (name, joined) = word.split_once('=').unzip();
            let criterion = name.unwrap_or(word).trim_start_matches('!').to_lowercase();
            let met = match criterion.as_str() {
                "all" => Some(true),
                "final" | "canonical" => Some(is_final),
                _ => (joined.or_else(|| words.next()))
                    .context("a value is missing")
                    .and_then(|value| self.meets(&criterion, value))
                    .with_context(|| format!("{}: Match {criterion}", line.origin))?,
            };
            match met {
                Some(met) if met == word.starts_with('!') => return Ok(false),
                Some(_) => {}
                None => unsupported = Some(criterion),
            }
        }
        match unsupported {
            Some(criterion) => bail!(
                "{}: brine's own SSH client has no Match {criterion}; {USE_OPENSSH}",
                line.origin
            ),
            None => Ok(true),
        }
    }

    /// `None` if only OpenSSH can tell.
    fn meets(&self, criterion: &str, value: &str) -> Result<Option<bool>> {
        let subject = match criterion {
            "host" => &self.hostname,
            "originalhost" => &self.alias,
            "user" => &self.user,
            "localuser" => &local_user(),
            "tagged" => self.text("tag").unwrap_or_default(),
            "sessiontype" => "exec",
            "localnetwork" => return is_on_one_of(value).map(Some),
            "exec" => return self.succeeds(value).map(Some),
            _ => return Ok(None),
        };
        Ok(Some(matches_list(value.split(','), subject)))
    }

    fn succeeds(&self, command: &str) -> Result<bool> {
        self.check_names()?;
        let mut shell = Command::new(std::env::var_os("SHELL").unwrap_or("/bin/sh".into()));
        shell.args([
            "-c",
            &self.expand_with(command, &self.tokens_while_reading()),
        ]);
        shell.stdin(Stdio::null()).stdout(Stdio::null());
        let status = tokio::task::block_in_place(|| shell.status()).context("cannot run $SHELL")?;
        Ok(status.code().with_context(|| status.to_string())? == 0)
    }
}

fn is_on_one_of(networks: &str) -> Result<bool> {
    let interfaces = interfaces::all()?;
    let own = || {
        let up = interfaces.iter().filter(|interface| interface.up);
        up.flat_map(interfaces::Interface::addresses)
    };
    let mut found = false;
    for text in networks.split(',') {
        let network = (text.parse::<IpNet>())
            .or_else(|_| text.parse::<std::net::IpAddr>().map(IpNet::from))
            .with_context(|| format!("{text:?} is not a network"))?;
        found |= own().any(|address| network.contains(&address));
    }
    Ok(found)
}
