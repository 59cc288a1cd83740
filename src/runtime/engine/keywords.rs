//! The arguments that any state can have, which the engine reads rather than the state.

use anyhow::{Result, anyhow, ensure};

use crate::data::{Map, Value};

pub const REQUISITES: [&str; 17] = [
    "require",
    "require_any",
    "watch",
    "watch_any",
    "prereq",
    "onfail",
    "onfail_any",
    "onfail_all",
    "onchanges",
    "onchanges_any",
    "listen",
    "require_in",
    "watch_in",
    "prereq_in",
    "onfail_in",
    "onchanges_in",
    "listen_in",
];

const FLAGS: [&str; 6] = [
    "failhard",
    "force_reload_modules",
    "no_log",
    "parallel",
    "reload_grains",
    "reload_modules",
];
pub const GUARDS: [&str; 4] = ["check_cmd", "creates", "onlyif", "unless"];
const OTHERS: [&str; 13] = [
    "aggregate",
    "cmd_opts_exclude",
    "fire_event",
    "name",
    "order",
    "provider",
    "retry",
    "runas",
    "saltenv",
    "sfun",
    "umask",
    "use",
    "use_in",
];

/// Those that cannot matter here, each with the reason.
pub const MEANINGLESS: [(&str, &str); 4] = [
    (
        "onfail_stop",
        "Salt reads it only where it has the whole highstate, which a host under salt-ssh has not.",
    ),
    (
        "prerequired",
        "Salt once set it for itself, and no longer reads it.",
    ),
    (
        "reload_pillar",
        "As under salt-ssh, pillar is rendered on the controller before the run.",
    ),
    ("runas_password", "Only Windows needs it."),
];

/// The state's own arguments that its guards run with.
pub const OF_GUARDS: [&str; 7] = [
    "cwd",
    "root",
    "env",
    "prepend_path",
    "timeout",
    "success_retcodes",
    "shell",
];

pub fn is_global(keyword: &str) -> bool {
    [&REQUISITES[..], &FLAGS, &GUARDS, &OTHERS]
        .iter()
        .any(|keywords| keywords.contains(&keyword))
        || MEANINGLESS.iter().any(|(name, _)| *name == keyword)
        || keyword.starts_with("__")
}

/// One of `FLAGS`, if it is given. One that is neither true nor false fails its state, in `check`.
pub fn flag(arguments: &Map, keyword: &str) -> Option<bool> {
    arguments.get(keyword)?.as_flag().ok()
}

/// Fails for a keyword that would not hold its state back, or shape it, as its writer meant.
pub fn check(arguments: &Map) -> Result<()> {
    for keyword in FLAGS {
        arguments
            .get(keyword)
            .map(Value::as_flag)
            .transpose()
            .map_err(|error| anyhow!("`{keyword}` {error}"))?;
    }
    for written in arguments
        .keys()
        .filter_map(Value::as_str)
        .filter(|key| key.contains(char::is_uppercase))
    {
        let meant = written.to_lowercase();
        // `Listen` is a likely name for a template's variable.
        let is_known = [&REQUISITES[..], &FLAGS, &GUARDS, &["runas"]]
            .iter()
            .any(|known| known.contains(&&*meant));
        ensure!(
            !is_known || meant == "listen",
            "`{written}` would be ignored; write it as `{meant}`"
        );
    }
    Ok(())
}

/// For a state with `onlyif` or `unless`.
pub fn is_global_or_of_guards(keyword: &str) -> bool {
    is_global(keyword) || OF_GUARDS.contains(&keyword)
}
