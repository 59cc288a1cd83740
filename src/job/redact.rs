//! What a record keeps of a host's return.

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

use crate::data::{Map, Value};
use crate::secrets;

pub const OMITTED: &str = "(not recorded)";
/// Shorter text in pillar is too common elsewhere to be struck out.
const SHORTEST_SECRET: usize = 4;

/// Drops what states changed, which may hold pillar in any disguise, and strikes pillar's text from
/// the rest.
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
    let texts = secrets::texts_in(pillar);
    let lines = texts
        .iter()
        .flat_map(|text| text.lines())
        .map(str::trim)
        .filter(|line| line.len() >= SHORTEST_SECRET);
    let pillar = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(lines)?;
    Ok(strike(&secrets::job_mask().value(value), &pillar))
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

fn strike(value: &Value, pillar: &AhoCorasick) -> Value {
    match value {
        Value::Map(map) => Value::Map(Map::from_iter(map.iter().map(|(key, inner)| {
            let is_state = map.contains_key("__run_num__");
            match (key.as_str(), inner) {
                (Some("changes"), Value::Map(changes)) if is_state => {
                    let keys = changes.keys().map(|key| (strike(key, pillar), OMITTED));
                    (key.clone(), Value::Map(keys.collect()))
                }
                (Some("comment"), Value::Str(comment)) if is_state => {
                    (key.clone(), strike(&without_diffs(comment).into(), pillar))
                }
                _ if is_state => (key.clone(), strike(inner, pillar)),
                _ => (strike(key, pillar), strike(inner, pillar)),
            }
        }))),
        Value::List(items) => items.iter().map(|item| strike(item, pillar)).collect(),
        Value::Bytes(bytes) if pillar.is_match(bytes) => OMITTED.into(),
        Value::Str(text) => {
            let mut struck = String::new();
            pillar.replace_all_with(text, &mut struck, |found, _, struck| {
                // Its number keeps two states apart whose names differ only in pillar.
                struck.push_str(&format!("<pillar {}>", found.pattern().as_usize()));
                true
            });
            struck.into()
        }
        other => other.clone(),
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
