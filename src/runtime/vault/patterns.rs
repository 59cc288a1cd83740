//! Names such as `roles/{pillar[roles]}`, in Python's `str.format`, where a list gives one name for
//! each of its items.

use anyhow::{Context, Result, ensure};

use crate::data::{Map, Value};

/// A host chooses its own grains.
const MOST_NAMES: usize = 1000;

/// None at all, as in Salt, if the facts lack a field.
pub fn expand(pattern: &str, facts: &Map) -> Result<Vec<String>> {
    // Each name so far, with the item that each field stands for in it.
    let mut names = vec![(String::new(), Map::new())];
    let mut rest = pattern;
    while let Some((text, after)) = rest.split_once('{') {
        let parts = after.split_once('}');
        let (field, after) = parts.with_context(|| format!("{pattern} lacks a closing brace"))?;
        let items = choices(field, facts);
        let mut longer = Vec::new();
        for (name, chosen) in &names {
            for item in chosen.get(field).map_or(&items[..], std::slice::from_ref) {
                let mut chosen = chosen.clone();
                chosen.insert(field, item);
                longer.push((format!("{name}{text}{item}"), chosen));
                ensure!(
                    longer.len() <= MOST_NAMES,
                    "{pattern} stands for more than {MOST_NAMES} names"
                );
            }
        }
        (names, rest) = (longer, after);
    }
    Ok(names.into_iter().map(|(name, _)| name + rest).collect())
}

fn choices(field: &str, facts: &Map) -> Vec<Value> {
    let mut steps = field.split('[').map(|step| step.trim_end_matches(']'));
    let first = steps.next().and_then(|name| facts.get(name));
    match first.and_then(|first| steps.try_fold(first, Value::step)) {
        Some(Value::Map(map)) => map.keys().cloned().collect(),
        Some(Value::List(items)) => items.clone(),
        other => Vec::from_iter(other.cloned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{map, random};

    fn names(pattern: &str) -> Result<Vec<String>> {
        let pillar = map! {"roles" => vec!["a", "{minion}"], "deep" => map! {"k" => 1}};
        expand(pattern, &map! {"minion" => "m", "pillar" => pillar})
    }

    #[test]
    fn a_list_gives_a_name_for_each_item_which_is_not_read_again() {
        assert_eq!(
            names("{pillar[roles]}/{minion}/{pillar[roles]}!").unwrap(),
            ["a/m/a!", "{minion}/m/{minion}!"]
        );
        assert_eq!(names("{pillar[deep]}{pillar[deep][k]}").unwrap(), ["k1"]);
        assert!(names("a/{pillar[absent]}").unwrap().is_empty());
    }

    #[test]
    fn any_text_without_a_field_is_its_own_name_and_an_open_field_is_an_error() {
        let mut rng = fastrand::Rng::with_seed(2);
        for text in (0..2000).map(|_| random::text(&mut rng)) {
            match text.rsplit_once('{') {
                None => assert_eq!(names(&text).unwrap(), [text]),
                Some((_, last)) => assert_eq!(names(&text).is_ok(), last.contains('}')),
            }
        }
    }
}
