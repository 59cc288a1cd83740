//! Grains that the host keeps in `/etc/salt/grains`.

use super::stored::Nesting;
use crate::runtime::prelude::*;

arguments! {
    pub struct Valued {
        /// The grain.
        name: String,
        /// The value; for a list, one item or several.
        value: Value,
        nesting: Nesting,
    }
}

state! {
    /// Fail unless a grain is set.
    "grains.exists" strict => exists(Exists {
        /// The grain.
        name: String,
        nesting: Nesting,
    }),
    /// Keep a grain at a value.
    "grains.present" strict => present(Present {
        grain: Valued,
        /// Let a dict or list replace a value, or be replaced.
        force: bool,
    }),
    /// Keep a grain without a value.
    "grains.absent" strict => absent(Absent {
        /// The grain.
        name: String,
        /// Delete its name too.
        destructive: bool,
        nesting: Nesting,
        /// Even if it is a dict or list.
        force: bool,
    }),
    /// Keep items in a grain that is a list, making it if need be.
    "grains.list_present" strict => list_present(Valued),
    /// Keep items out of a grain that is a list.
    "grains.list_absent" strict => list_absent(Valued),
    /// Keep an item in a list that exists.
    "grains.append" strict => append(Append {
        grain: Valued,
        /// Turn a single value into a list first.
        convert: bool,
    }),
}

/// `grains` are the top-level ones as they are to be.
fn save(
    predicted: String,
    foreseen: Map,
    grains: Map,
    destructive: bool,
    done: String,
    changes: Map,
) -> Plan {
    Plan::change(predicted, foreseen, move |live| {
        live.save_grains(grains, destructive)
            .map(|_| Outcome::ok(done).with_changes(changes))
    })
}

fn items_of(host: &Host, name: &str) -> Result<Vec<Value>> {
    match host.nested_grain(name)?.filter(Value::is_truthy) {
        Some(Value::List(items)) => Ok(items),
        Some(_) => bail!("Grain {name} is not a valid list"),
        None => Ok(Vec::new()),
    }
}

fn exists(Exists { name, nesting }: Exists, host: &Host) -> Result<Plan> {
    host.nested_grain(&nesting.path(&name))?
        .map(|_| Plan::already_right("Grain exists"))
        .context("Grain does not exist")
}

fn present(
    Present {
        grain: Valued {
            name,
            value,
            nesting,
        },
        force,
    }: Present,
    host: &Host,
) -> Result<Plan> {
    let name = nesting.path(&name);
    let (verb, foreseen) = match host.nested_grain(&name)? {
        Some(old) if old == value => return Ok(Plan::already_right("Grain is already set")),
        Some(_) => ("changed", map! {"changed" => map! {&name => value.clone()}}),
        None => ("added", map! {"new" => &name}),
    };
    let (done, grains) = (
        format!("Set grain {name} to {value}"),
        host.grain_set_to(&name, Some(value), force)?,
    );
    Ok(save(
        format!("Grain {name} is set to be {verb}"),
        foreseen,
        grains.clone(),
        false,
        done,
        grains,
    ))
}

fn absent(
    Absent {
        name,
        destructive,
        nesting,
        force,
    }: Absent,
    host: &Host,
) -> Result<Plan> {
    let name = nesting.path(&name);
    let (predicted, done, changes) = match host.nested_grain(&name)? {
        None => return Ok(Plan::already_right(format!("Grain {name} does not exist"))),
        Some(_) if destructive => (
            format!("Grain {name} is set to be deleted"),
            format!("Grain {name} was deleted"),
            map! {"deleted" => &name},
        ),
        Some(Value::Null) => return Ok(Plan::already_right("Grain is already set")),
        Some(_) => (
            format!("Value for grain {name} is set to be deleted (None)"),
            format!("Value for grain {name} was set to None"),
            map! {"grain" => &name, "value" => ()},
        ),
    };
    let grains = host.grain_set_to(&name, (!destructive).then_some(Value::Null), force)?;
    Ok(save(
        predicted,
        changes.clone(),
        grains,
        destructive,
        done,
        changes,
    ))
}

fn list_present(
    Valued {
        name,
        value,
        nesting,
    }: Valued,
    host: &Host,
) -> Result<Plan> {
    let name = nesting.path(&name);
    let old = items_of(host, &name)?;
    let (there, new): (Vec<_>, Vec<_>) = value
        .items()
        .iter()
        .cloned()
        .partition(|item| old.contains(item));
    if new.is_empty() {
        return Ok(Plan::already_right(format!(
            "Value {value} is already in grain {name} (or pending)"
        )));
    }
    let value = if value.as_list().is_some() {
        new.clone().into()
    } else {
        value
    };
    let (predicted, foreseen) = match old.is_empty() {
        true => (
            format!("Grain {name} is set to be added"),
            host.nested_grain(&name)?.unwrap_or("".into()),
        ),
        false => (
            format!("Value {value} is set to be appended to grain {name}"),
            old.clone().into(),
        ),
    };
    let skipped = (!there.is_empty()).then(|| {
        format!(
            "Removed value {} from update due to value found in \"{name}\" (or pending).\n",
            Value::from(there)
        )
    });
    let done = format!(
        "{}Append value {value} to grain {name}",
        skipped.unwrap_or_default()
    );
    let grains = host.grain_with(&name, Some([old, new].concat().into()), false)?;
    Ok(save(
        predicted,
        map! {"new" => foreseen},
        grains.clone(),
        false,
        done,
        map! {"new" => grains},
    ))
}

fn list_absent(
    Valued {
        name,
        value,
        nesting,
    }: Valued,
    host: &Host,
) -> Result<Plan> {
    let name = nesting.path(&name);
    let old = items_of(host, &name)?;
    let comment = |there: &str| {
        let line = |item| {
            format!(
                "Value {item} {} grain {name}",
                if old.contains(item) {
                    there
                } else {
                    "is absent from"
                }
            )
        };
        value
            .items()
            .iter()
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let (predicted, done) = (
        comment("is set to be deleted from"),
        comment("was deleted from"),
    );
    let (deleted, kept): (Vec<_>, Vec<_>) = old
        .iter()
        .cloned()
        .partition(|item| value.items().contains(item));
    if deleted.is_empty() {
        return Ok(Plan::already_right(if old.is_empty() {
            format!("Grain {name} does not exist")
        } else {
            done
        }));
    }
    let changes = map! {"deleted" => deleted};
    Ok(save(
        predicted,
        changes.clone(),
        host.grain_with(&name, Some(kept.into()), false)?,
        false,
        done,
        changes,
    ))
}

fn append(
    Append {
        grain: Valued {
            name,
            value,
            nesting,
        },
        convert,
    }: Append,
    host: &Host,
) -> Result<Plan> {
    let name = nesting.path(&name);
    let old = host
        .nested_grain(&name)?
        .with_context(|| format!("Grain {name} does not exist"))?;
    let predicted = match old.as_list() {
        Some(items) if value.items().iter().all(|item| items.contains(item)) => {
            return Ok(Plan::already_right(format!(
                "Value {value} is already in the list for grain {name}"
            )));
        }
        Some(_) => format!("Value {value} in grain {name} is set to be added"),
        None if convert => {
            format!("Grain {name} is set to be converted to list and value {value} will be added")
        }
        None => bail!("Grain {name} is not a valid list"),
    };
    let grains = host.grain_with(
        &name,
        Some([old.items(), value.items()].concat().into()),
        false,
    )?;
    let (done, changes) = (
        format!("Value {value} was added to grain {name}"),
        map! {"added" => value},
    );
    Ok(save(
        predicted,
        changes.clone(),
        grains,
        false,
        done,
        changes,
    ))
}
