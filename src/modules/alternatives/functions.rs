//! The functions of `alternatives`.

use super::groups::{Choice, Group, Registration};
use crate::runtime::prelude::*;

exec! {
    /// What the system's tool says about a group.
    "alternatives.display" strict => display(Group),
    /// The chosen program, or `False`.
    "alternatives.show_current" strict => show_current(Group),
    /// The link that leads to the chosen program, or `False`.
    "alternatives.show_link" strict => show_link(Group),
    /// Whether a program is registered.
    "alternatives.check_exists" strict => check_exists(Choice),
    /// Whether a program is the chosen one.
    "alternatives.check_installed" strict => check_installed(Choice),
    /// Register a program.
    "alternatives.install" strict => install(Registration),
    /// Take a program out of a group.
    "alternatives.remove" strict => remove(Choice),
    /// Choose a program.
    "alternatives.set" strict => set(Choice),
    /// Let priorities choose.
    "alternatives.auto" strict => auto(Group),
}

fn display(group: Group, host: &Host) -> Result<String> {
    group.display(host)
}

fn show_current(group: Group, host: &Host) -> Result<Value> {
    Ok(group.current(host)?.map_or(false.into(), Value::from))
}

fn show_link(Group { name }: Group, host: &Host) -> Result<Value> {
    let records = ["dpkg/alternatives", "alternatives", "rpm/alternatives"]
        .map(|folder| format!("/var/lib/{folder}/{name}"));
    let link = records
        .iter()
        .find_map(|record| host.lines_of(record).ok()?.into_iter().nth(1));
    Ok(link.map_or(false.into(), Value::from))
}

fn check_exists(Choice { group, path }: Choice, host: &Host) -> Result<bool> {
    group.offers(host, &path)
}

fn check_installed(Choice { group, path }: Choice, host: &Host) -> Result<bool> {
    Ok(group.current(host)? == Some(path))
}

fn install(registration: Registration, live: &Live) -> Result<String> {
    registration.install(live)
}

fn remove(Choice { group, path }: Choice, live: &Live) -> Result<String> {
    group.change(live, "--remove", Some(&path))
}

fn set(Choice { group, path }: Choice, live: &Live) -> Result<String> {
    group.change(live, "--set", Some(&path))
}

fn auto(group: Group, live: &Live) -> Result<String> {
    group.change(live, "--auto", None)
}
