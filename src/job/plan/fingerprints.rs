//! Salted hashes of all that a host's review rested on, each under a name that says what differs.

use crate::data::hash::Algorithm::Sha256;
use crate::data::{Map, Value, map};
use crate::runtime::engine::basis;
use crate::wire::{Chunk, StateRun};

const MOST_NAMED: usize = 10;

/// Each kind, with the words for one that is new, gone, and changed.
const KINDS: [(&str, [&str; 3]); 7] = [
    (
        "host",
        [
            "the host's NAME is new",
            "the host's NAME is gone",
            "the host's NAME is another",
        ],
    ),
    (
        "source",
        ["NAME is new", "NAME is no longer used", "NAME has changed"],
    ),
    (
        "pillar",
        [
            "pillar NAME is new",
            "pillar NAME is gone",
            "pillar NAME has changed",
        ],
    ),
    (
        "state",
        [
            "the state NAME is new",
            "the state NAME is gone",
            "the state NAME has changed",
        ],
    ),
    (
        "file",
        [
            "NAME would now change",
            "NAME would no longer change",
            "NAME has changed on the host",
        ],
    ),
    ("content", ["", "", "NAME would get other content"]),
    ("prediction", ["", "", "NAME would do something else"]),
];

pub struct Fingerprints<'a> {
    salt: &'a str,
    /// By kind, then by the hash of a name, which may hold a secret: that name, and its hash.
    pub all: Map,
}

fn label(chunk: &Chunk) -> String {
    let name = Some(chunk.name.to_string()).filter(|name| *name != chunk.id);
    let name = name.map(|name| format!(" {name}")).unwrap_or_default();
    format!("'{}' ({}{name})", chunk.id, chunk.function())
}

impl<'a> Fingerprints<'a> {
    /// Those of the controller's side.
    pub fn of_run(salt: &'a str, run: &StateRun, host: Map, sources: Map) -> Fingerprints<'a> {
        let mut prints = Fingerprints {
            salt,
            all: Map::new(),
        };
        for (kind, values) in [
            ("host", &host),
            ("source", &sources),
            ("pillar", &run.pillar),
        ] {
            values
                .iter()
                .for_each(|(name, value)| prints.add(kind, name.to_string(), value));
        }
        for chunk in &run.chunks {
            // Its number moves when another state is added, which is said of that one.
            let mut args = chunk.args.clone();
            args.retain(|name, order| {
                name != "order" || order.as_int().is_none_or(|it| it < 10_000)
            });
            prints.add("state", label(chunk), &map! {&chunk.saltenv => args}.into());
        }
        prints
    }

    fn add(&mut self, kind: &str, name: String, value: &Value) {
        let hash = |text: &str| {
            Sha256.of_bytes(format!("{} {text}", self.salt).as_bytes())[..32].to_owned()
        };
        let slot = self.all.child(kind).entry(hash(&name).into()).or_default();
        // Two states may have one name, or write one file.
        let earlier = slot.items().get(1).cloned().unwrap_or_default();
        *slot = vec![name, hash(&format!("{earlier} {}", value.repr()))].into();
    }

    /// Adds those of a dry run, and takes from its results what was sent only for them.
    pub fn add_results(&mut self, run: &StateRun, results: &mut Map) {
        let labels = Map::from_iter(run.chunks.iter().map(|chunk| (chunk.tag(), label(chunk))));
        let mut in_order = Vec::from_iter(results.iter_mut());
        // States that run in parallel end in any order.
        in_order.sort_by_key(|(tag, _)| tag.to_string());
        for (tag, result) in in_order {
            let Some(result) = result.as_map_mut() else {
                continue;
            };
            let files = result.remove(basis::KEY).unwrap_or_default();
            for (path, sides) in files.as_map().into_iter().flatten() {
                for (kind, side) in ["file", "content"].into_iter().zip(sides.items()) {
                    self.add(kind, path.to_string(), side);
                }
            }
            let mut changes = result.get("changes").and_then(Value::as_map).cloned();
            changes
                .iter_mut()
                .for_each(|changes| drop(changes.remove("pid")));
            let verdict = result.get("result").cloned().unwrap_or_default();
            let comment = result.get("comment").filter(|_| verdict.is_null());
            let prediction = vec![verdict, changes.into(), comment.into()];
            let name = labels.get(&tag.to_string()).unwrap_or(tag).to_string();
            self.add("prediction", name, &Value::from(prediction).sorted());
        }
    }
}

/// Only the names: a hash that happens to hold a short secret's digits must stay whole.
pub fn masked(all: &Map) -> Map {
    let (mut all, mask) = (all.clone(), crate::secrets::job_mask());
    for part in all
        .values_mut()
        .filter_map(Value::as_map_mut)
        .flat_map(|kind| kind.values_mut())
    {
        if let Value::List(sides) = part {
            sides
                .iter_mut()
                .take(1)
                .for_each(|name| *name = mask.value(name));
        }
    }
    all
}

/// Sentences on how the kinds in `now` differ from the plan's. Empty if they do not.
pub fn differences(planned: &Map, now: &Map, kinds: &[&str]) -> Vec<String> {
    let (none, mut found) = (Map::new(), Vec::new());
    for (kind, [new, gone, changed]) in KINDS.iter().filter(|(kind, _)| kinds.contains(kind)) {
        let [old, now] =
            [planned, now].map(|all| all.get(kind).and_then(Value::as_map).unwrap_or(&none));
        let is_added = |(key, _): &(&Value, _)| !old.contains_key(&key.to_string());
        for (key, part) in old.iter().chain(now.iter().filter(is_added)) {
            let hash = |side: &Map| side.get(&key.to_string())?.items().get(1).cloned();
            let words = match (hash(old), hash(now)) {
                (None, _) => new,
                (_, None) => gone,
                (old, now) if old != now => changed,
                _ => continue,
            };
            let name = Value::from(part.items().first()).to_string();
            found.push(if words.is_empty() { changed } else { words }.replace("NAME", &name));
        }
    }
    let more = found.len().saturating_sub(MOST_NAMED);
    found.truncate(MOST_NAMED);
    found.extend((more > 0).then(|| format!("and {more} more")));
    found
}
