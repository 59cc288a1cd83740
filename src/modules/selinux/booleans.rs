//! SELinux's booleans: their functions and their state.

use crate::runtime::fields::one_word;
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name, words};

exec! {
    /// Every boolean, with its `State`, its `Default` at boot and its `Description`.
    "selinux.list_sebool" strict => list(NoArguments),
    /// The same of one; empty if there is none.
    "selinux.getsebool" strict => get(Get {
        /// Its name.
        boolean: String,
    }),
    /// Set a boolean.
    "selinux.setsebool" strict => set_one(SetOne {
        /// Its name.
        boolean: String,
        /// `on` or `off`.
        value: Value,
        /// Keep it across a reboot.
        persist: bool,
    }),
    /// Set several at once.
    "selinux.setsebools" strict => set(Set {
        /// Their names and values.
        pairs: Map,
        /// Keep them across a reboot.
        persist: bool,
    }),
}

state! {
    /// Keep a boolean of the policy on or off.
    "selinux.boolean" strict => boolean(Boolean {
        /// Its name.
        name: String,
        /// `on` or `off`.
        value: Value = (),
        /// Several in place of `name`: names, or names with values of their own.
        booleans: Value = (),
        /// Keep it across a reboot.
        persist: bool,
    }),
}

/// A row of `semanage boolean --list`: `NAME (STATE , DEFAULT) DESCRIPTION`.
fn row(line: &str) -> Option<(&str, Map)> {
    let (name, rest) = line.split_once('(')?;
    let (values, description) = rest.split_once(')')?;
    let (state, default) = values.split_once(',')?;
    let row = map! {
        "State" => state.trim(),
        "Default" => default.trim(),
        "Description" => words(description).join(" "),
    };
    Some((name.trim(), row))
}

fn list(_: NoArguments, host: &Host) -> Result<Map> {
    let listing = host.ask(Query::new("semanage").args(["boolean", "--list"]))?;
    Ok(listing.lines().filter_map(row).collect())
}

fn get(Get { boolean }: Get, host: &Host) -> Result<Value> {
    Ok(list(NoArguments {}, host)?
        .remove(&boolean)
        .unwrap_or(Map::new().into()))
}

fn on_or_off(name: &Value, value: &Value) -> Result<&'static str> {
    match value.to_string().to_lowercase().as_str() {
        "1" | "on" | "yes" | "true" => Ok("on"),
        "0" | "off" | "no" | "false" => Ok("off"),
        _ => bail!("{value} is not a valid value for the boolean {name}"),
    }
}

fn set(Set { pairs, persist }: Set, live: &Live) -> Result<bool> {
    let mut command = Command::new("setsebool").arg_if(persist, "-P");
    for (name, value) in &pairs {
        one_word("a boolean", plain_name(&name.to_string())?, &['='])?;
        command = command.arg(format!("{name}={}", on_or_off(name, value)?));
    }
    live.must(command).map(|_| true)
}

fn set_one(
    SetOne {
        boolean,
        value,
        persist,
    }: SetOne,
    live: &Live,
) -> Result<bool> {
    let pairs = map! {boolean => value};
    set(Set { pairs, persist }, live)
}

fn listed(words: &str, names: &Map) -> String {
    let names: std::collections::BTreeSet<_> = names.keys().map(Value::to_string).collect();
    format!(
        "The following booleans {words}: {}",
        Vec::from_iter(names).join(", ")
    )
}

fn boolean(
    Boolean {
        name,
        value,
        booleans,
        persist,
    }: Boolean,
    host: &Host,
) -> Result<Plan> {
    let named = if booleans.is_truthy() {
        booleans
    } else {
        name.into()
    };
    let existing = list(NoArguments {}, host)?;
    let (mut right, mut pairs, mut changes) = (Map::new(), Map::new(), Map::new());
    for item in named.items() {
        for (name, value) in item.as_map().cloned().unwrap_or(map! {item => &value}) {
            let found = existing
                .get(&name.to_string())
                .with_context(|| format!("Boolean {name} is not available"))?;
            let wanted = on_or_off(&name, &value)?;
            let (old, new) = match persist {
                true => (
                    vec![found.get("State"), found.get("Default")].into(),
                    vec![wanted; 2].into(),
                ),
                false => (Value::from(found.get("State")), Value::from(wanted)),
            };
            if old == new {
                right.insert(name, wanted);
            } else {
                changes.insert(&name, old_new(old, new));
                pairs.insert(name, wanted);
            }
        }
    }
    let kept = listed("were in the correct state", &right);
    if pairs.is_empty() {
        return Ok(Plan::already_right(kept));
    }
    let kept = if right.is_empty() {
        String::new()
    } else {
        kept + "\n"
    };
    let predicted = kept.clone() + &listed("would be changed", &pairs);
    let done = Outcome::ok(kept + &listed("have been changed", &pairs));
    Ok(Plan::change(predicted, changes.clone(), move |live| {
        set(Set { pairs, persist }, live).context("Failed to set the booleans")?;
        Ok(done.with_changes(changes))
    }))
}
