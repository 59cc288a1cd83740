//! Mail aliases.

use super::aliases::check_alias;
use crate::runtime::prelude::*;

state! {
    /// Keep a mail alias.
    "alias.present" strict => present(Present {
        /// The alias.
        name: String,
        /// One recipient or several.
        target: Value,
    }),
    /// Keep a mail alias undefined.
    "alias.absent" strict => absent(Absent {
        /// The alias.
        name: String,
    }),
}

fn present(Present { name, target }: Present, host: &Host) -> Result<Plan> {
    let recipients = Vec::<String>::from_value(target.clone())?.join(", ");
    check_alias(&name, &recipients)?;
    if host.aliases()?.get_str(&name) == Some(&recipients) {
        return Ok(Plan::already_right(format!("Alias {name} already present")));
    }
    let (predicted, done) = (
        format!("Alias {name} -> {target} is set to be added"),
        format!("Set email alias {name} -> {target}"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {"alias" => &name},
        move |live| live.set_alias(&name, Some(&recipients)),
    ))
}

fn absent(Absent { name }: Absent, host: &Host) -> Result<Plan> {
    if !host.aliases()?.contains_key(&name) {
        return Ok(Plan::already_right(format!("Alias {name} already absent")));
    }
    let (predicted, done) = (
        format!("Alias {name} is set to be removed"),
        format!("Removed alias {name}"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {"alias" => &name},
        move |live| live.set_alias(&name, None),
    ))
}
