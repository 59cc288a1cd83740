//! Reading grains.

use crate::data::matcher::{Matcher, Subject};
use crate::modules::defaults::Table;
use crate::runtime::prelude::*;

exec! {
    /// A grain, or a part of one.
    "grains.get" | "grains.fetch" strict => get(Get {
        /// Its path, such as `ip_interfaces:eth0:0`.
        key: String,
        /// What to return if there is none.
        default: Value = "",
        /// What separates the steps of the path.
        delimiter: String = ":",
        /// Dicts always keep their order.
        _ordered: Needless,
    }),
    /// Whether a grain is there and is true.
    "grains.has_value" strict => has_value(Key {
        /// Its path.
        key: String,
    }),
    /// Whether a grain, as text, equals a value.
    "grains.equals" strict => equals(Equals {
        /// Its path.
        key: String,
        /// The value.
        value: Value,
    }),
    /// The named grains. Those that the host lacks are left out.
    "grains.item" => item(Item {
        /// Their names.
        args: Varargs,
        /// Hide what identifies the host.
        sanitize: bool,
    }),
    /// All grains.
    "grains.items" strict => items(Items {
        /// Hide what identifies the host.
        sanitize: bool,
    }),
    /// The names of all grains.
    "grains.ls" strict => ls(NoArguments),
    /// Choose an entry of a table by a grain.
    "grains.filter_by" strict => filter_by(FilterBy {
        /// The table. Its keys may be globs.
        lookup_dict: Map,
        /// The path of the grain.
        grain: String = "os_family",
        table: Table,
    }),
}

impl Scope {
    /// A grain by its path, computed now if it is a slow one.
    pub fn grain_at(&self, path: &str, delimiter: &str) -> Result<Option<Value>> {
        let name = path.split(delimiter).next().unwrap_or(path);
        Ok(self
            .grain(name)?
            .and_then(|value| map! {name => value}.traverse(path, delimiter).cloned()))
    }

    /// Whether a target expression picks this host, were its ID the one given.
    pub fn is_matched_by(&self, matcher: &Matcher, id: &str) -> Result<bool> {
        let mut grains = if matcher.grains_read().contains(&"*") {
            self.all_grains()?
        } else {
            Map::new()
        };
        for name in matcher.grains_read() {
            grains.extend(self.grain(name)?.map(|value| (name.into(), value)));
        }
        let pillar = if matcher.needs_pillar() {
            self.pillar()?
        } else {
            Default::default()
        };
        Ok(matcher.matches(Subject {
            id,
            grains: &grains,
            pillar: &pillar,
        }))
    }
}

fn get(args: Get, scope: &Scope) -> Result<Value> {
    Ok(scope
        .grain_at(&args.key, &args.delimiter)?
        .unwrap_or(args.default))
}

fn has_value(Key { key }: Key, scope: &Scope) -> Result<bool> {
    Ok(scope
        .grain_at(&key, ":")?
        .is_some_and(|value| value.is_truthy()))
}

fn equals(Equals { key, value }: Equals, scope: &Scope) -> Result<bool> {
    Ok(scope
        .grain_at(&key, ":")?
        .map(|grain| grain.to_string())
        .unwrap_or_default()
        == value.to_string())
}

fn item(Item { args, sanitize }: Item, scope: &Scope) -> Result<Map> {
    let found = args
        .texts()
        .into_iter()
        .map(|name| Ok(scope.grain(&name)?.map(|value| (name, value))));
    Ok(sanitized(
        found.filter_map(Result::transpose).collect::<Result<_>>()?,
        sanitize,
    ))
}

fn items(Items { sanitize }: Items, scope: &Scope) -> Result<Map> {
    Ok(sanitized(scope.all_grains()?, sanitize))
}

fn sanitized(mut grains: Map, is_wanted: bool) -> Map {
    for (name, value) in grains.iter_mut().filter(|_| is_wanted) {
        *value = match name.as_str().unwrap_or_default() {
            "domain" => "DOMAINNAME".into(),
            "fqdn" | "id" => "MINION.DOMAINNAME".into(),
            "host" | "localhost" | "nodename" => "MINION".into(),
            "serialnumber" => {
                let serial = value.to_string();
                serial
                    .chars()
                    .enumerate()
                    .map(|(at, c)| if at < serial.len() * 3 / 4 { c } else { 'X' })
                    .collect::<String>()
                    .into()
            }
            _ => continue,
        };
    }
    grains
}

fn ls(_: NoArguments, scope: &Scope) -> Result<Vec<Value>> {
    let mut names: Vec<Value> = scope.all_grains()?.keys().cloned().collect();
    names.sort_by(Value::key_order);
    Ok(names)
}

fn filter_by(args: FilterBy, scope: &Scope) -> Result<Value> {
    args.table.choose(
        &args.lookup_dict,
        scope.grain_at(&args.grain, ":")?.as_ref(),
    )
}
