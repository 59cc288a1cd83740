//! Salt's options, held to one table: each works, stops the run by name, or cannot matter here.

#[cfg(test)]
mod page;
mod table;

use std::collections::{HashMap, HashSet};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result, bail, ensure};

use self::table::{Row, SECTIONS};
use crate::data::{Map, Value, locked, yaml};
use crate::function::FromValue;

/// Set only under `--local`: the folder in which the thin works.
pub const LOCAL_FOLDER: &str = "__local__";
const HOUR: f64 = 3600.0;

/// Whose options they are. A minion's are `ssh_minion_opts` and the roster's `minion_opts`.
#[derive(Clone, Copy)]
pub enum Side {
    Master,
    Minion,
}

/// Each text says what the option does, what to do instead, or why it cannot matter.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(test),
    expect(dead_code, reason = "some texts are only for docs/settings.md")
)]
enum Treatment {
    Honoured(&'static str),
    /// For the master: every host gets it, as if it were among its own.
    ForEveryHost,
    /// Anything but Salt's default stops the run.
    Refused(&'static str),
    /// The part of brine that would need it fails, so that other jobs can share the file.
    RefusedWhenUsed(&'static str),
    /// It changes no host, but whoever set it expects something that will not happen.
    Warned(&'static str),
    Meaningless(&'static str),
    /// For a minion: as for the master.
    Same,
}

struct Setting {
    name: &'static str,
    default: &'static str,
    row: &'static Row,
}

impl Row {
    fn settings(&'static self) -> impl Iterator<Item = Setting> {
        let parts = self
            .options
            .split_whitespace()
            .map(|option| option.split_once('=').unwrap_or((option, "")));
        parts.map(move |(name, default)| Setting {
            name,
            default,
            row: self,
        })
    }

    fn treatment(&self, side: Side) -> Treatment {
        match (side, self.minion) {
            (Side::Master, _) | (_, Treatment::Same) => self.master,
            (Side::Minion, own) => own,
        }
    }
}

fn all() -> impl Iterator<Item = Setting> {
    SECTIONS
        .iter()
        .flat_map(|(_, rows)| *rows)
        .flat_map(Row::settings)
}

static BY_NAME: LazyLock<HashMap<&str, Setting>> =
    LazyLock::new(|| all().map(|setting| (setting.name, setting)).collect());

/// Fails for an option that brine would not obey, and gives the others their types. Keys that Salt
/// does not know are the user's own.
pub fn read(mut opts: Map, side: Side) -> Result<Map> {
    for (key, value) in opts.iter_mut() {
        let Some(key) = key.as_str() else { continue };
        let Some(setting) = BY_NAME.get(key.to_lowercase().as_str()) else {
            continue;
        };
        ensure!(
            key == setting.name,
            "`{key}` would be ignored; write it as `{}`",
            setting.name
        );
        setting.read(value, side)?;
    }
    if let Some(older) = opts
        .get("environment")
        .filter(|_| !opts.is_set("saltenv"))
        .cloned()
    {
        opts.insert("saltenv", older);
    }
    match side {
        Side::Master => add_implied(&mut opts)?,
        Side::Minion => check_providers(&opts)?,
    }
    Ok(opts)
}

impl Setting {
    /// Errors never show the value, which may be a secret.
    fn read(&self, value: &mut Value, side: Side) -> Result<()> {
        let (name, treatment) = (self.name, self.row.treatment(side));
        if value.is_null() || matches!(treatment, Treatment::Meaningless(_)) {
            return Ok(());
        }
        let default = yaml::argument(self.default);
        *value = typed_like(&default, std::mem::take(value))
            .map_err(|error| anyhow::anyhow!("`{name}` {error}"))?;
        let is_default = if default.is_truthy() {
            *value == default
        } else {
            !value.is_truthy()
        };
        match treatment {
            Treatment::Refused(advice) if !is_default => {
                bail!("brine does not support `{name}`. {advice}")
            }
            Treatment::Warned(advice) if !is_default => warn_once(name, advice),
            _ => {}
        }
        Ok(())
    }
}

fn typed_like(default: &Value, value: Value) -> Result<Value> {
    Ok(match default {
        Value::Bool(_) => value.as_flag()?.into(),
        Value::Int(_) => u64::from_value(value)?.into(),
        Value::Map(_) => Map::from_value(value)?.into(),
        _ => value,
    })
}

/// A roster's defaults are read again for each host.
fn warn_once(name: &'static str, advice: &str) {
    static WARNED: LazyLock<Mutex<HashSet<&str>>> = LazyLock::new(Mutex::default);
    if locked(&WARNED).insert(name) {
        log::warn!("`{name}` has no effect here. {advice}");
    }
}

fn add_implied(opts: &mut Map) -> Result<()> {
    if opts.is_set("failhard") {
        opts.entry("batch_failhard".into()).or_insert(true.into());
    }
    if let Some(hours) = opts
        .get("keep_jobs")
        .filter(|hours| !hours.is_null())
        .cloned()
    {
        let hours = f64::from_value(hours)
            .ok()
            .context("`keep_jobs` must be a number of hours")?;
        opts.entry("keep_jobs_seconds".into())
            .or_insert((hours * HOUR).into());
    }
    Ok(())
}

fn check_providers(opts: &Map) -> Result<()> {
    for module in opts
        .get("providers")
        .and_then(Value::as_map)
        .into_iter()
        .flat_map(|providers| providers.keys())
    {
        ensure!(
            module == "pkg" || module == "service",
            "brine has `providers` for pkg and service only; remove the one for {module}"
        );
    }
    Ok(())
}

/// The master's options that every host gets. No others travel.
pub fn for_every_host(master: &Map) -> Map {
    let travels = |name: &str| match BY_NAME.get(name) {
        _ if name == "saltenv" => master.is_set("lock_saltenv"),
        Some(setting) => matches!(setting.row.master, Treatment::ForEveryHost),
        None => false,
    };
    master
        .iter()
        .filter(|(name, _)| name.as_str().is_some_and(travels))
        .collect()
}

#[cfg(test)]
mod tests;
