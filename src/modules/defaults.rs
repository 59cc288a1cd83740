//! A formula's defaults: reading them, choosing among them and merging them.
//!
//! In a template, the functions that Salt lets change their argument do so too; see
//! `template::salt`.

use crate::data::pattern::fnmatch;
use crate::data::{json, merge, yaml};
use crate::runtime::prelude::*;
use crate::wire::FileRef;

arguments! {
    pub struct Table {
        /// A dict to merge over the entry.
        merge: Option<Value>,
        /// The key of the entry for when none matches.
        default: Value = "default",
        /// The key of an entry to merge under the chosen one.
        base: Option<Value>,
    }
}

exec! {
    /// A value from a formula's `defaults.yaml` or `defaults.json`.
    "defaults.get" strict => get(Get {
        /// The formula's folder, then any path in the file: `nginx:server:port`.
        key: String,
        /// What to return if there is none.
        default: Value = "",
    }),
    /// Merge one dict deeply over another.
    "defaults.merge" strict => merge_over(Merge {
        /// The lower dict.
        dest: Map,
        /// The upper dict.
        src: Map,
        /// Add to lists instead of replacing them.
        merge_lists: bool,
        /// In a template, change `dest` itself.
        _in_place: Needless,
        /// `None` always counts as an empty dict; without this, Salt fails on one.
        _convert_none: Needless,
    }),
    /// Merge the same defaults under each value of a dict.
    "defaults.update" strict => update(Update {
        /// A dict of dicts.
        dest: Map,
        /// What goes under each.
        defaults: Map,
        /// Add to lists instead of replacing them.
        merge_lists: bool = true,
        /// In a template, change `dest` itself.
        _in_place: Needless,
        /// `None` always counts as an empty dict; without this, Salt fails on one.
        _convert_none: Needless,
    }),
    /// A copy that shares nothing with the original.
    "defaults.deepcopy" strict => deep_copy(DeepCopy {
        /// The original.
        source: Value,
    }),
}

impl Table {
    /// The entry whose key matches the value, or the first of a list of values that has one.
    pub fn choose(self, entries: &Map, value: Option<&Value>) -> Result<Value> {
        let entry = |key: &Value| (**entries).get(key).filter(|entry| !entry.is_null());
        let matching = |text: String| {
            entries
                .keys()
                .find(|key| fnmatch(&text, &key.to_string()))
                .and_then(entry)
        };
        let candidates = value.map_or(&[][..], |value| {
            value.as_list().unwrap_or(std::slice::from_ref(value))
        });
        let chosen = candidates
            .iter()
            .map(Value::to_string)
            .find_map(matching)
            .or(entry(&self.default))
            .cloned();
        let chosen = match (self.base.as_ref().and_then(entry), chosen) {
            (Some(base @ Value::Map(_)), Some(chosen)) => over(base.clone(), chosen, false)?,
            (base, chosen) => chosen.or(base.cloned()).unwrap_or_default(),
        };
        self.merge
            .filter(Value::is_truthy)
            .map_or(Ok(chosen.clone()), |upper| over(chosen, upper, false))
    }
}

/// For `filter_by`: a dict merged over an entry, which may be missing.
pub fn over(lower: Value, upper: Value, merge_lists: bool) -> Result<Value> {
    match (lower, upper) {
        (Value::Null, upper @ Value::Map(_)) => Ok(upper),
        (Value::Map(mut lower), Value::Map(upper)) => {
            merge::update(&mut lower, upper, merge_lists);
            Ok(lower.into())
        }
        (lower, upper) => {
            bail!(
                "filter_by can merge only dictionaries, not a {} over a {}",
                upper.type_name(),
                lower.type_name()
            )
        }
    }
}

fn get(Get { key, default }: Get, scope: &Scope) -> Result<Value> {
    let (formula, path) = key.split_once(':').unwrap_or((&key, ""));
    for (extension, parse) in [("yaml", yaml::load as fn(&str) -> _), ("json", json::load)] {
        let file = FileRef {
            saltenv: scope.saltenv().into(),
            path: format!("{formula}/defaults.{extension}"),
        };
        if let Some(content) = scope.served_bytes(&file)? {
            let all = parse(str::from_utf8(&content)?).with_context(|| file.path.clone())?;
            return Ok(path
                .split_terminator(':')
                .try_fold(&all, Value::step)
                .cloned()
                .unwrap_or(default));
        }
    }
    Ok(if path.is_empty() {
        Value::Null
    } else {
        default
    })
}

fn merge_over(mut args: Merge, _: &Scope) -> Result<Map> {
    merge::update(&mut args.dest, args.src, args.merge_lists);
    Ok(args.dest)
}

fn update(args: Update, _: &Scope) -> Result<Map> {
    let filled = |(name, own): (Value, Value)| {
        let mut filled = args.defaults.clone();
        merge::update(
            &mut filled,
            Map::from_value(own).with_context(|| format!("defaults.update: {name}"))?,
            args.merge_lists,
        );
        Ok((name, filled))
    };
    args.dest.clone().into_iter().map(filled).collect()
}

fn deep_copy(DeepCopy { source }: DeepCopy, _: &Scope) -> Result<Value> {
    Ok(source)
}
