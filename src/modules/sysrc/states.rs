//! The variables of FreeBSD's `rc.conf`.

use super::functions::{Setting, Variable, remove, set};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

state! {
    /// Keep a variable at a value.
    "sysrc.managed" => managed(Setting),
    /// Keep a variable unset.
    "sysrc.absent" => absent(Variable),
}

fn described(name: &str, found: Option<(String, String)>) -> Option<Map> {
    found.map(|(file, value)| map! {file => map! {name => value}})
}

fn managed(setting: Setting, host: &Host) -> Result<Plan> {
    let (name, value, found) = (
        setting.variable.name.clone(),
        setting.text(),
        setting.variable.find(host)?,
    );
    if found.as_ref().is_some_and(|(_, old)| *old == value) {
        return Ok(Plan::already_right(format!(
            "{name} is already set to the desired value."
        )));
    }
    let old = described(&name, found);
    let foreseen = old_new(old.clone(), format!("{name} = {value} will be set."));
    Ok(Plan::change(
        format!(r#"The value of "{name}" will be changed!"#),
        foreseen,
        move |live| {
            Ok(
                Outcome::ok(format!(r#"The value of "{name}" was changed!"#))
                    .with_changes(old_new(old, set(setting, live)?)),
            )
        },
    ))
}

fn absent(variable: Variable, host: &Host) -> Result<Plan> {
    let name = variable.name.clone();
    let Some(old) = described(&name, variable.find(host)?) else {
        return Ok(Plan::already_right(format!(
            r#""{name}" is already absent."#
        )));
    };
    let predicted = format!(r#""{name}" will be removed."#);
    Ok(Plan::change(
        &predicted,
        old_new(old.clone(), &predicted),
        move |live| {
            Ok(Outcome::ok(format!(r#""{name}" was removed!"#))
                .with_changes(old_new(old, remove(variable, live)?)))
        },
    ))
}
