//! The variables that the run's later commands get.

use super::functions::{Manner, current, known_as};
use crate::runtime::prelude::*;

state! {
    /// Set variables for the rest of the run.
    "environ.setenv" strict => setenv(SetEnv {
        /// The variable, unless `value` is a dict.
        name: String,
        /// Text, `False`, or a dict of variables.
        value: Value,
        manner: Manner,
    }),
}

fn setenv(
    SetEnv {
        name,
        value,
        manner,
    }: SetEnv,
    host: &Host,
) -> Result<Plan> {
    let wanted = match value {
        Value::Map(variables) => variables,
        Value::Str(_) | Value::Bool(false) => map! {name => value},
        _ => bail!("Environ value must be string, dict or False"),
    };
    let (wanted, current) = (manner.resolve(host, wanted), current(host));
    let mut changes = wanted.clone();
    changes.retain(|name, value| {
        current
            .get(&known_as(&name.to_string()))
            .unwrap_or(&Value::Null)
            != value
    });
    // A session may have begun before the registry was changed, so only that counts.
    #[cfg(windows)]
    if let Some(key) = manner.lasting_key()? {
        changes = super::permanent::differing(host, &key, &wanted)?;
    }
    let right = |tense| {
        Outcome::ok(format!(
            "Environ values {tense} already set with the correct values"
        ))
    };
    // Salt's dry run reports success either way.
    Ok(match changes.is_empty() {
        true => Plan::predict(right("are"), move |live| {
            if cfg!(windows) {
                manner.apply(live, wanted)?;
            }
            Ok(right("were"))
        }),
        false => {
            Plan::predict(
                Outcome::ok("Environ values will be changed").with_changes(changes),
                move |live| {
                    Ok(Outcome::ok("Environ values were set")
                        .with_changes(manner.apply(live, wanted)?))
                },
            )
        }
    })
}
