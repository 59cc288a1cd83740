//! What a handoff is to do: the master config's `handoff:`, overridden by the roster entry's, then
//! the command line's.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use crate::data::{Map, Value, merge};
use crate::function::{Binder, Field, Param, Rest, arguments, nearest};
use crate::runtime::manuals::{Manual, OnController};

arguments! {
    pub struct Settings {
        /// The master's address, or a list of them. Any of these can be in `handoff:` instead.
        master: Value = (),
        /// A release such as `3008`, or a version such as `'3008.4'`; it is pinned.
        version: String = "3008",
        /// A mirror of Salt's repository.
        repo: Option<String>,
        /// The key that signs the repository.
        key_url: String =
            "https://packages.broadcom.com/artifactory/api/security/keypair/SaltProjectKey/public",
        /// Fetch the repository through the controller; by default, if the host cannot reach it.
        through_ssh: Option<bool>,
/// On Windows: the checksum of the installer, which a `repo` without HTTPS needs.
source_hash: Option<String>,
        /// The master's `pki_dir`: on this machine, or on `master_host`.
        master_pki: Option<PathBuf>,
        /// The master's roster ID.
        master_host: Option<String>,
        /// Replace another accepted key of this ID, or a rejected one.
        force: bool,
        /// Seconds to wait for the master's answer.
        timeout: u64 = 120,
        /// Make it a dry run.
        test: bool,
        /// Further settings of the minion.
        minion: Map,
        /// Further settings of the minion, such as `master_finger`.
        rest: Rest,
    }
}

inventory::submit! { OnController(manuals) }

fn manuals() -> Vec<Manual> {
    let doc = "Install a Salt minion and enrol it with its master. All arguments go by name.";
    vec![Manual {
        name: super::FUNCTION,
        doc,
        fields: Field::flatten(Settings::FIELDS),
        strict: false,
    }]
}

impl Settings {
    pub fn gather(master_config: &Map, roster_entry: &Map, given: Map) -> Result<Settings> {
        let mut all = Map::new();
        for (place, holder) in [
            ("the master config", master_config),
            ("the roster", roster_entry),
        ] {
            match holder.get("handoff") {
                None | Some(Value::Null) => {}
                Some(Value::Map(settings)) => merge::update(&mut all, settings.clone(), false),
                Some(_) => bail!("`handoff` in {place} must be a dict of settings"),
            }
        }
        merge::update(&mut all, given, false);
        let settings: Settings = Binder::new(super::FUNCTION, all.into(), |_| false).bind()?;
        ensure!(
            settings.master.is_truthy(),
            "{} needs the master's address: pass master=NAME",
            super::FUNCTION
        );
        let is_version = settings
            .version
            .split('.')
            .all(|part| part.parse::<u32>().is_ok());
        ensure!(
            is_version,
            "`version` must be a release like 3008, or a version like '3008.4'"
        );
        // A misspelt `test` or `repo` must not pass for a setting of the minion.
        for key in settings.rest.0.keys().map(Value::to_string) {
            let near = nearest(&key, Settings::FIELDS.iter().map(Field::name))
                .filter(|near| strsim::damerau_levenshtein(near, &key) <= 2);
            near.map_or(Ok(()), |near| {
                Err(anyhow::anyhow!(
                    "did you mean `{near}` for `{key}`? If the minion takes it, put it under \
                     `minion`"
                ))
            })?;
        }
        Ok(settings)
    }

    /// All that is not brine's own is the minion's.
    pub fn minion_config(&self, id: &str, master_finger: Option<String>) -> Result<Map> {
        let mut config = crate::data::map! {"master" => &self.master};
        config.extend(self.rest.0.clone());
        config.extend(self.minion.clone());
        config.insert("id", id);
        if let Some(actual) = master_finger.filter(|_| {
            config
                .get_str("hash_type")
                .is_none_or(|kind| kind == "sha256")
        }) {
            let given = config.insert("master_finger", &actual);
            given
                .is_none_or(|given| given == *actual.as_str())
                .then_some(())
                .with_context(|| {
                    format!("`master_finger` is not that of the master's key, {actual}")
                })?;
        }
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;

    #[test]
    fn nearer_settings_win_and_the_id_is_always_the_rosters() {
        let master = map! {
            "handoff" => map! {
                "master" => "far",
                "version" => 3006,
                "log_level" => "info",
                "id" => "other",
            },
        };
        let settings = Settings::gather(
            &master,
            &map! {"handoff" => map! {"master" => "near"}},
            map! {"version" => 3008},
        )
        .unwrap();
        assert_eq!(settings.version, "3008");
        assert_eq!(
            settings.minion_config("007", None).unwrap(),
            map! {"master" => "near", "log_level" => "info", "id" => "007"}
        );
    }

    #[test]
    fn a_misspelt_dry_run_is_refused() {
        let error = Settings::gather(
            &Map::new(),
            &Map::new(),
            map! {"master" => "m", "tset" => true},
        )
        .err()
        .unwrap();
        assert!(error.to_string().contains("`test`"));
    }
}
