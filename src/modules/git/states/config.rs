//! Git's settings.

use crate::function::CommaList;
use crate::modules::git::is_usable;
use crate::modules::git::repository::{Access, Repository, said};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

arguments! {
    pub struct Level {
        /// The repository whose settings are meant.
        repo: Option<AbsPath>,
        /// The user's own settings, in place of a repository's.
        global: bool,
        access: Access,
    }
}

state! {
    /// Keep a git setting at a value.
    #[needs(is_usable)]
    "git.config_set" strict => config_set(Set {
        /// The key.
        name: String,
        /// Its value.
        value: Option<String>,
        /// Several values, in place of `value`.
        multivar: Option<CommaList>,
        level: Level,
    }),
    /// Keep git settings unset.
    #[needs(is_usable)]
    "git.config_unset" strict => config_unset(Unset {
        /// A regular expression for the whole key.
        name: String,
        /// Only the values that match this.
        value_regex: Option<String>,
        /// Also unset keys that have several values.
        all: bool,
        level: Level,
    }),
}

impl Level {
    fn open(&self, host: &Host) -> Result<Repository> {
        ensure!(
            self.global || self.repo.is_some(),
            "Non-global config options require the 'repo' argument to be set"
        );
        host.repository(self.repo.as_deref().unwrap_or(Path::new("/")), &self.access)
    }
}

fn config_set(
    Set {
        name,
        value,
        multivar,
        level,
    }: Set,
    host: &Host,
) -> Result<Plan> {
    let (shown, values) = match (value, multivar) {
        (Some(value), None) => (format!("'{value}'"), vec![value]),
        (None, Some(CommaList(values))) => (Value::from(values.clone()).to_string(), values),
        _ => bail!("Only one of 'value' and 'multivar' is permitted, and one is needed"),
    };
    let (repository, global) = (level.open(host)?, level.global);
    let key = format!("{}'{name}'", if global { "Global key " } else { "" });
    let old = repository.values(host, global, &name)?;
    if old.as_ref() == Some(&values) {
        return Ok(Plan::already_right(format!(
            "{key} is already set to {shown}"
        )));
    }
    let (verb, change) = (
        if old.is_some() { "set to" } else { "added as" },
        old_new(old, values.clone()),
    );
    Ok(Plan::change(
        format!("{key} would be {verb} {shown}"),
        change.clone(),
        move |live| {
            repository
                .set_values(live, global, &name, &values, true)
                .with_context(|| format!("Failed to set '{name}'"))?;
            Ok(
                Outcome::ok(format!("{key} was {verb} {shown}"))
                    .with_changes(map! {name => change}),
            )
        },
    ))
}

fn config_unset(
    Unset {
        name,
        value_regex,
        all,
        level,
    }: Unset,
    host: &Host,
) -> Result<Plan> {
    let (repository, global) = (level.open(host)?, level.global);
    let keys = format!("^{}$", name.trim_start_matches('^').trim_end_matches('$'));
    let found = repository.settings(host, global, &keys, value_regex.as_deref())?;
    if found.is_empty() {
        return Ok(Plan::already_right("No matching keys are set"));
    }
    let several = found.iter().filter(|(_, values)| values.len() > 1 && !all);
    let several = several
        .map(|(key, values)| format!("{key} ({})", values.join(", ")))
        .collect::<Vec<_>>()
        .join("; ");
    let matched = match value_regex {
        Some(_) => "Multiple values are matched by value_regex for the following keys",
        None => "Multivar(s) matched by the key expression",
    };
    ensure!(
        several.is_empty(),
        "{matched} (set 'all' to True to force removal): {several}"
    );
    let predicted = format!("{} key(s) would have value(s) unset", found.len());
    Ok(Plan::change(
        predicted,
        found.clone().into_iter().collect(),
        move |live| {
            for (key, values) in found {
                said(
                    live.run(
                        &repository
                            .config(global)
                            .args(["--unset-all", "--", &key])
                            .args(&value_regex),
                    )?,
                )?;
                live.record(key, values);
            }
            Ok(Outcome::ok("Value(s) successfully unset"))
        },
    ))
}
