//! The functions of `git` about its settings.

use super::repository::{Access, Repository};
use crate::function::CommaList;
use crate::runtime::prelude::*;

arguments! {
    pub struct Level {
        /// The repository whose settings are meant.
        cwd: Option<AbsPath>,
        /// The user's own settings, in place of a repository's.
        global: bool,
        /// All of the key's values.
        all: bool,
        access: Access,
        /// A failure is never logged apart from the answer.
        _ignore_retcode: Needless,
    }
    pub struct Matching {
        /// The key.
        key: String,
        /// Only the values that match this.
        value_regex: Option<String>,
        level: Level,
    }
}

exec! {
    /// A setting's value, or `None`.
    #[positions(2, "user password ignore_retcode output_encoding")]
    "git.config_get" strict => config_get(ConfigGet {
        /// The key.
        key: String,
        level: Level,
    }),
    /// The values of the keys that match a regular expression.
    #[positions(3, "user password ignore_retcode")]
    "git.config_get_regexp" | "git.config_get_regex" strict => config_get_regexp(Matching),
    /// Set a setting, and return its values.
    #[positions(4, "user password")]
    "git.config_set" strict => config_set(ConfigSet {
        /// The key.
        key: String,
        /// Its value.
        value: Option<String>,
        /// Several values.
        multivar: CommaList,
        level: Level,
        /// Keep the values that it has.
        add: bool,
    }),
    /// Unset a setting.
    #[positions(3, "user password ignore_retcode")]
    "git.config_unset" strict => config_unset(Matching),
}

impl Level {
    fn open(&self, host: &Host) -> Result<Repository> {
        ensure!(
            self.global || self.cwd.is_some(),
            "'cwd' argument required unless global=True"
        );
        host.repository(self.cwd.as_deref().unwrap_or(Path::new("/")), &self.access)
    }
}

fn config_get(ConfigGet { key, level }: ConfigGet, host: &Host) -> Result<Value> {
    let values = level.open(host)?.values(host, level.global, &key)?;
    Ok(if level.all {
        values.into()
    } else {
        values.and_then(|mut values| values.pop()).into()
    })
}

fn config_get_regexp(
    Matching {
        key,
        value_regex,
        level,
    }: Matching,
    host: &Host,
) -> Result<Map> {
    Ok(level
        .open(host)?
        .settings(host, level.global, &key, value_regex.as_deref())?
        .into_iter()
        .collect())
}

fn config_set(
    ConfigSet {
        key,
        value,
        multivar,
        level,
        add,
    }: ConfigSet,
    live: &Live,
) -> Result<Option<Vec<String>>> {
    ensure!(
        value.is_some() == multivar.0.is_empty(),
        "Only one of 'value' and 'multivar' is permitted, and one is needed"
    );
    let repository = level.open(live)?;
    repository.set_values(
        live,
        level.global,
        &key,
        &value.map_or(multivar.0, |value| vec![value]),
        !add,
    )?;
    repository.values(live, level.global, &key)
}

fn config_unset(
    Matching {
        key,
        value_regex,
        level,
    }: Matching,
    live: &Live,
) -> Result<bool> {
    let unset = level.open(live)?.config(level.global).args([
        if level.all { "--unset-all" } else { "--unset" },
        "--",
        &key,
    ]);
    live.must(unset.args(value_regex)).map(|_| true)
}
