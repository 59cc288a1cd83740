//! What a record keeps of a host's return.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use anyhow::Result;

use super::veil::Veil;
use crate::data::{Map, Value};
use crate::secrets;

pub const OMITTED: &str = "(not recorded)";
/// Shorter text in pillar is too common elsewhere to be struck out.
pub const SHORTEST_SECRET: usize = 4;

/// Drops what states changed, which may hold pillar in any disguise, except for veiled diffs, and
/// strikes pillar's text from the rest.
/// `None` is a pillar that is not known, and then any text may be part of it.
pub fn without_pillar(value: &Value, pillar: Option<&Value>) -> Result<Value> {
    let Some(pillar) = pillar else {
        let has_text = secrets::texts_in(value)
            .iter()
            .any(|text| text.len() >= SHORTEST_SECRET);
        return Ok(if has_text {
            OMITTED.into()
        } else {
            value.clone()
        });
    };
    let value = secrets::job_mask().value(value);
    let present = Fragments::of(&value);
    let (mut lines, mut numbers, mut count) = (Vec::new(), Vec::new(), 0);
    each_text(pillar, false, &mut |text| {
        let text = String::from_utf8_lossy(text);
        let own = text.lines().map(str::trim);
        for line in own.filter(|line| line.len() >= SHORTEST_SECRET) {
            if present.may_hold(line.as_bytes()) {
                lines.push(line.to_owned());
                numbers.push(count);
            }
            count += 1;
        }
    });
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .build(lines)?;
    Ok(strike(
        value,
        &Pillar {
            searcher,
            numbers,
            veil: Veil::new(pillar),
        },
    ))
}

/// The lines of a pillar that a return may hold, each with its number among all.
struct Pillar<'a> {
    veil: Veil<'a>,
    searcher: AhoCorasick,
    numbers: Vec<usize>,
}

/// Which runs of bytes a return has, by their hashes. A pillar may be far larger than a return, and
/// a searcher for all of it would cost many times its size.
struct Fragments(Vec<bool>);

impl Fragments {
    const BITS: u32 = 18;

    fn slots(text: &[u8]) -> impl Iterator<Item = usize> {
        text.array_windows::<SHORTEST_SECRET>().map(|bytes| {
            (u32::from_le_bytes(*bytes).wrapping_mul(0x9e37_79b1) >> (32 - Self::BITS)) as usize
        })
    }

    fn of(value: &Value) -> Fragments {
        let mut is_present = vec![false; 1 << Self::BITS];
        each_text(value, true, &mut |text| {
            Self::slots(text).for_each(|slot| is_present[slot] = true)
        });
        Fragments(is_present)
    }

    fn may_hold(&self, line: &[u8]) -> bool {
        Self::slots(line).all(|slot| self.0[slot])
    }
}

fn each_text(value: &Value, with_keys: bool, visit: &mut dyn FnMut(&[u8])) {
    match value {
        Value::Map(map) => {
            for (key, inner) in map {
                if with_keys {
                    each_text(key, true, visit);
                }
                each_text(inner, with_keys, visit);
            }
        }
        Value::List(items) => items.iter().for_each(|it| each_text(it, with_keys, visit)),
        Value::Null | Value::Bool(_) => {}
        Value::Bytes(bytes) => visit(bytes),
        Value::Str(text) => visit(text.as_bytes()),
        number => visit(number.to_string().as_bytes()),
    }
}

/// A dry run gives the content of a new file in its comment.
fn without_diffs(comment: &str) -> String {
    let mut is_inside = false;
    let kept = comment.split_inclusive('\n').filter(|line| {
        is_inside = line.starts_with("--- ") || is_inside && line.starts_with(['+', '@', '\\']);
        !is_inside
    });
    kept.collect()
}

/// `file.recurse` has each file's diff under its path.
fn only_diffs(changes: Map, pillar: &Pillar) -> Map {
    let entry = |(key, change): (Value, Value)| {
        let kept = match change {
            Value::Str(text) if key == *"diff" => pillar.veil.over(&text).map(Value::from),
            Value::Map(inner) if inner.contains_key("diff") => {
                Some(only_diffs(inner, pillar).into())
            }
            _ => None,
        };
        (strike(key, pillar), kept.unwrap_or(OMITTED.into()))
    };
    changes.into_iter().map(entry).collect()
}

/// Takes the value apart as it goes, so that a large return is not held once more.
fn strike(value: Value, pillar: &Pillar) -> Value {
    match value {
        Value::Map(map) => {
            let is_state = map.contains_key("__run_num__");
            let entry = |(key, inner): (Value, Value)| match (key.as_str(), inner) {
                (Some("changes"), Value::Map(changes)) if is_state => {
                    (key, only_diffs(changes, pillar).into())
                }
                (Some("comment"), Value::Str(comment)) if is_state => {
                    (key, strike(without_diffs(&comment).into(), pillar))
                }
                (_, inner) if is_state => (key, strike(inner, pillar)),
                (_, inner) => (strike(key, pillar), strike(inner, pillar)),
            };
            Value::Map(map.into_iter().map(entry).collect())
        }
        Value::List(items) => items.iter().map(|it| strike(it.clone(), pillar)).collect(),
        Value::Bytes(bytes) if pillar.searcher.is_match(&*bytes) => OMITTED.into(),
        Value::Str(text) => {
            let mut struck = String::new();
            pillar
                .searcher
                .replace_all_with(&text, &mut struck, |found, _, struck| {
                    // Its number keeps two states apart whose names differ only in pillar.
                    struck.push_str(&format!(
                        "<pillar {}>",
                        pillar.numbers[found.pattern().as_usize()]
                    ));
                    true
                });
            struck.into()
        }
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml;

    #[test]
    fn pillar_is_struck_from_names_and_comments_and_changes_are_dropped() {
        let pillar =
            yaml::load("db: {users: [alice, brian], key: \"first-line\\nsecond-line\"}").unwrap();
        let run = "{alice: {__run_num__: 0, comment: ran second-line, changes: {diff: Zmlyc3Q=}}, \
             brian: {__run_num__: 1}}";
        let kept = "{<pillar 0>: {__run_num__: 0, comment: ran <pillar 3>, changes: {diff: (not \
             recorded)}}, <pillar 1>: {__run_num__: 1}}";
        assert_eq!(
            without_pillar(&yaml::load(run).unwrap(), Some(&pillar)).unwrap(),
            yaml::load(kept).unwrap()
        );
    }

    #[test]
    fn no_text_is_kept_when_the_pillar_is_not_known() {
        assert_eq!(
            without_pillar(&vec!["some text"].into(), None).unwrap(),
            Value::from(OMITTED)
        );
        assert_eq!(
            without_pillar(&true.into(), None).unwrap(),
            Value::Bool(true)
        );
    }
}
