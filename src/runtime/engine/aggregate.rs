//! `state_aggregate` and `aggregate`: the first of several package states does the work of all, in
//! one call of the package manager. Each of the others still has its turn, and finds nothing to do.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::keywords::{GUARDS, REQUISITES};
use crate::data::{Map, Value, locked, map};
use crate::wire::Chunk;

const JOINABLE: [&str; 4] = ["installed", "latest", "removed", "purged"];
/// As in Salt.
const LARGEST_GROUP: usize = 500;
/// What may differ between states that are joined, besides their requisites.
const OWN_ARGUMENTS: [&str; 6] = ["aggregate", "name", "order", "pkgs", "sources", "version"];

pub struct Aggregation {
    setting: Value,
    /// The states that have been offered to a group, by their chunks' indices.
    taken: Mutex<HashSet<usize>>,
    /// Those whose packages another state has changed.
    changed: Mutex<HashSet<usize>>,
}

pub struct Group {
    /// The first state, with the packages of all.
    pub chunk: Arc<Chunk>,
    followers: Vec<(usize, Vec<String>)>,
}

/// Each package's version or source, which may be null.
type Packages = IndexMap<String, Value>;

impl Aggregation {
    pub fn new(setting: Option<Value>) -> Aggregation {
        Aggregation {
            setting: setting.unwrap_or_default(),
            taken: Mutex::default(),
            changed: Mutex::default(),
        }
    }

    fn allows(&self, chunk: &Chunk) -> bool {
        let wanted = match chunk.args.get("aggregate").unwrap_or(&self.setting) {
            Value::List(modules) => modules.iter().any(|it| it.as_str() == Some("pkg")),
            flag => flag.as_flag().unwrap_or(false),
        };
        // Only its own turn can tell whether a guarded state is to run.
        let mut loners = GUARDS.iter().chain(&["hold", "parallel"]);
        wanted
            && chunk.state == "pkg"
            && JOINABLE.contains(&chunk.fun.as_str())
            && !loners.any(|keyword| chunk.args.contains_key(keyword))
    }

    /// `later` gives the states still to come, in order, each with whether it is sure to run.
    pub fn group<'a>(
        &self,
        (index, first): (usize, &Chunk),
        later: impl Iterator<Item = (usize, &'a Chunk, bool)>,
    ) -> Option<Group> {
        let mut taken = locked(&self.taken);
        if !self.allows(first) || !taken.insert(index) {
            return None;
        }
        let (key, mut all) = packages_of(first)?;
        let mut followers = Vec::new();
        // A new repository may change what the states after it install.
        for (index, chunk, is_sure) in later.take_while(|(_, it, _)| it.state != "pkgrepo") {
            let fits = is_sure && self.allows(chunk) && !taken.contains(&index);
            let Some((own_key, own)) = packages_of(chunk).filter(|_| fits) else {
                continue;
            };
            let agrees = |(name, given): (_, &Value)| all.get(name).is_none_or(|it| it == given);
            if own_key == key && manner(chunk) == manner(first) && own.iter().all(agrees) {
                followers.push((index, own.keys().cloned().collect()));
                taken.insert(index);
                all.extend(own);
            }
            if followers.len() + 1 == LARGEST_GROUP {
                break;
            }
        }
        let mut chunk = first.clone();
        let entry = |(name, given): (String, Value)| match given {
            Value::Null => Value::from(name),
            given => map! {name => given}.into(),
        };
        chunk.args.remove("version");
        chunk
            .args
            .insert(key, Vec::from_iter(all.into_iter().map(entry)));
        (!followers.is_empty()).then(|| Group {
            chunk: chunk.into(),
            followers,
        })
    }

    pub fn note(&self, group: &Group, changes: &Map) {
        // `pkg.purged` sorts its changes under these.
        let lists = ["installed", "removed"].map(|key| changes.get(key).and_then(Value::as_map));
        let has_changed = |name: &String| {
            let mut lists = lists.iter().flatten().chain([&changes]);
            lists.any(|list| list.contains_key(name))
        };
        let changed = (group.followers.iter()).filter(|(_, names)| names.iter().any(has_changed));
        locked(&self.changed).extend(changed.map(|(index, _)| *index));
    }

    /// So that what watches a state is set off, although an earlier one reports the change.
    pub fn was_changed_for(&self, index: usize) -> bool {
        locked(&self.changed).contains(&index)
    }
}

/// All of a state but its packages.
fn manner(chunk: &Chunk) -> (&str, &str, Map) {
    let is_shared = |key: &str| {
        !OWN_ARGUMENTS.contains(&key) && !REQUISITES.contains(&key) && !key.starts_with("__")
    };
    let shared = (chunk.args.iter()).filter(|(key, _)| key.as_str().is_none_or(is_shared));
    (&chunk.fun, &chunk.saltenv, shared.collect())
}

/// With the argument that lists them. `None` for anything out of the ordinary, which is left to the
/// state itself.
fn packages_of(chunk: &Chunk) -> Option<(&'static str, Packages)> {
    let given = |key| chunk.args.get(key).filter(|value| !value.is_null());
    let version = given("version").cloned().unwrap_or_default();
    let alone = [map! {&chunk.name => version}.into()];
    let (key, entries) = match (given("pkgs"), given("sources")) {
        (None, None) => ("pkgs", &alone[..]),
        (Some(Value::List(entries)), None) => ("pkgs", &entries[..]),
        (None, Some(Value::List(entries))) => ("sources", &entries[..]),
        _ => return None,
    };
    let mut packages = Packages::new();
    for entry in entries {
        let pairs = entry.as_map().cloned();
        for (name, given) in pairs.unwrap_or_else(|| map! {entry => ()}) {
            let is_plain = |name: &&str| !name.contains([',', '=', '<', '>', '(']);
            packages.insert(name.as_str().filter(is_plain)?.to_owned(), given);
        }
    }
    (!packages.is_empty()).then_some((key, packages))
}
