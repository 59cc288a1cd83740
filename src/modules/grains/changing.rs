//! The functions of `grains` that change `/etc/salt/grains`.

use super::stored::Nesting;
use crate::runtime::prelude::*;

arguments! {
    pub struct Saving {
        /// Delete a grain whose value is `None`, rather than save that.
        destructive: bool,
        /// Pillar is rendered anew for each run.
        _refresh_pillar: Needless,
    }
    pub struct Item {
        /// The grain.
        key: String,
        /// The value.
        val: Value,
    }
}

exec! {
    /// Set a top-level grain.
    "grains.setval" strict => setval(SetVal { item: Item, saving: Saving }),
    /// Set several top-level grains.
    "grains.setvals" strict => setvals(SetVals {
        /// The grains.
        grains: Map,
        saving: Saving,
    }),
    /// Set a grain, which may be nested.
    "grains.set" strict => set(Set {
        /// The grain.
        key: String,
        /// The value.
        val: Value = "",
        /// Let a dict or list replace a value, or be replaced.
        force: bool,
        /// Delete the grain if the value is `None`.
        destructive: bool,
        nesting: Nesting,
    }),
    /// Set a grain to `None`.
    "grains.delval" strict => delval(DelVal {
        /// The grain.
        key: String,
        /// Delete its name too.
        destructive: bool,
        /// Even if it is a dict or list.
        force: bool,
    }),
    /// Delete a grain.
    "grains.delkey" strict => delkey(DelKey {
        /// The grain.
        key: String,
        /// Even if it is a dict or list.
        force: bool,
    }),
    /// Add to a grain that is a list.
    "grains.append" strict => append(Append {
        item: Item,
        /// Turn a single value into a list first.
        convert: bool,
        nesting: Nesting,
    }),
    /// Take an item out of a grain that is a list.
    "grains.remove" strict => remove(Remove { item: Item, nesting: Nesting }),
}

fn setval(SetVal { item, saving }: SetVal, live: &Live) -> Result<Map> {
    live.save_grains(map! {item.key => item.val}, saving.destructive)
}

fn setvals(SetVals { grains, saving }: SetVals, live: &Live) -> Result<Map> {
    live.save_grains(grains, saving.destructive)
}

fn assign(live: &Live, path: &str, value: Value, force: bool, destructive: bool) -> Result<Map> {
    let value = Some(value).filter(|value| !(destructive && value.is_null()));
    let (result, comment, changes) = match live.grain_set_to(path, value.clone(), force) {
        _ if value.is_some() && live.nested_grain(path)? == value => {
            (true, "Grain is already set".to_owned(), Map::new())
        }
        Ok(grains) => (true, String::new(), live.save_grains(grains, destructive)?),
        Err(refusal) => (false, refusal.to_string(), Map::new()),
    };
    Ok(map! {"comment" => comment, "changes" => changes, "result" => result})
}

fn set(
    Set {
        key,
        val,
        force,
        destructive,
        nesting,
    }: Set,
    live: &Live,
) -> Result<Map> {
    assign(live, &nesting.path(&key), val, force, destructive)
}

fn delval(
    DelVal {
        key,
        destructive,
        force,
    }: DelVal,
    live: &Live,
) -> Result<Map> {
    assign(live, &key, Value::Null, force, destructive)
}

fn delkey(DelKey { key, force }: DelKey, live: &Live) -> Result<Map> {
    assign(live, &key, Value::Null, force, true)
}

fn append(
    Append {
        item: Item { key, val },
        convert,
        nesting,
    }: Append,
    live: &Live,
) -> Result<Value> {
    let old = live
        .nested_grain(&nesting.path(&key))?
        .unwrap_or(Value::List(Vec::new()));
    ensure!(
        convert || old.as_list().is_some(),
        "The key {key} is not a valid list"
    );
    if old.items().contains(&val) {
        return Ok(format!("The val {val} was already in the list {key}").into());
    }
    live.save_list_grain(&nesting.path(&key), [old.items(), val.items()].concat())
        .map(Value::from)
}

fn remove(
    Remove {
        item: Item { key, val },
        nesting,
    }: Remove,
    live: &Live,
) -> Result<Value> {
    let old = live
        .nested_grain(&nesting.path(&key))?
        .unwrap_or(Value::List(Vec::new()));
    let items = old
        .as_list()
        .with_context(|| format!("The key {key} is not a valid list"))?;
    if !items.contains(&val) {
        return Ok(format!("The val {val} was not in the list {key}").into());
    }
    live.save_list_grain(
        &nesting.path(&key),
        items.iter().filter(|item| **item != val).cloned().collect(),
    )
    .map(Value::from)
}
