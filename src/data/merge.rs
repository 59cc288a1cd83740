//! Salt's ways of laying one mapping over another.

use anyhow::{Result, bail};

use super::{Map, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Strategy {
    /// Mappings merge at every depth; anything else is replaced.
    #[default]
    Recurse,
    /// Top-level keys are replaced whole.
    Overwrite,
    /// Each of the first mapping's keys that both have gets a list of both values.
    List,
}

impl Strategy {
    pub fn named(name: &str) -> Result<Strategy> {
        Ok(match name {
            "smart" | "recurse" | "none" => Strategy::Recurse,
            "overwrite" => Strategy::Overwrite,
            "list" => Strategy::List,
            _ => bail!(
                "'{name}' is not a merging strategy of brine; use smart, recurse, overwrite, \
                 list or none"
            ),
        })
    }

    pub fn merge(self, base: &mut Map, over: Map, merge_lists: bool) {
        match self {
            Strategy::Recurse => update(base, over, merge_lists),
            Strategy::Overwrite => base.extend(over),
            Strategy::List => {
                for (key, value) in over {
                    if let Some(slot) = (**base).get_mut(&key) {
                        *slot = Value::List(vec![std::mem::take(slot), value]);
                    }
                }
            }
        }
    }
}

/// Merges mappings deeply. With `merge_lists`, a list gains the items that it lacked instead of
/// being replaced.
pub fn update(base: &mut Map, over: Map, merge_lists: bool) {
    for (key, value) in over {
        match (base.entry(key).or_default(), value) {
            (Value::Map(inner), Value::Map(value)) => update(inner, value, merge_lists),
            (Value::List(items), Value::List(mut more)) if merge_lists => {
                more.retain(|item| !items.contains(item));
                items.extend(more);
            }
            (slot, value) => *slot = value,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{map, random, yaml};

    #[test]
    fn each_strategy_settles_a_clash_its_own_way() {
        let merged = |strategy: Strategy, merge_lists| {
            let [mut base, over] = ["{n: {x: 1}, l: [1, 2]}", "{n: {y: 2}, l: [2, 3]}"]
                .map(|text| yaml::load(text).unwrap().as_map().unwrap().clone());
            strategy.merge(&mut base, over, merge_lists);
            Value::Map(base).repr()
        };
        assert_eq!(
            merged(Strategy::Recurse, false),
            "{'n': {'x': 1, 'y': 2}, 'l': [2, 3]}"
        );
        assert_eq!(
            merged(Strategy::Recurse, true),
            "{'n': {'x': 1, 'y': 2}, 'l': [1, 2, 3]}"
        );
        assert_eq!(
            merged(Strategy::Overwrite, true),
            "{'n': {'y': 2}, 'l': [2, 3]}"
        );
        assert_eq!(
            merged(Strategy::List, false),
            "{'n': [{'x': 1}, {'y': 2}], 'l': [[1, 2], [2, 3]]}"
        );
    }

    #[test]
    fn merging_the_same_thing_again_changes_nothing() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..2000 {
            let [mut once, over] = [(); 2].map(|()| map! {"k" => random::value(&mut rng, 3)});
            let merge_lists = rng.bool();
            update(&mut once, over.clone(), merge_lists);
            let mut twice = once.clone();
            update(&mut twice, over, merge_lists);
            assert_eq!(once, twice);
        }
    }
}
