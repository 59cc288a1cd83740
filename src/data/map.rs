//! A dictionary that keeps its order and, as YAML allows, takes any value as a key.

use std::hash::{Hash, Hasher};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use indexmap::{Equivalent, IndexMap};

use super::Value;

/// The methods here take text keys. For other keys, use the `IndexMap` that it derefs to:
/// `(*map).get(&key)`. A clone shares its entries until one of the two is changed.
#[derive(Clone, Debug, Default, Eq)]
pub struct Map {
    entries: Arc<IndexMap<Value, Value>>,
    /// Salt has an `OrderedDict` here, whose keys `| yaml` does not sort. As in Salt, this does not
    /// reach the host.
    pub is_ordered: bool,
}

impl PartialEq for Map {
    fn eq(&self, other: &Map) -> bool {
        self.entries == other.entries
    }
}

/// Builds a [`Map`]: `map! {"old" => "", "new" => version}`.
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::data::Map::from_pairs(vec![
            $(($crate::data::Value::from($key), $crate::data::Value::from($value))),*
        ])
    };
}
pub(crate) use map;

struct TextKey<'a>(&'a str);

impl Hash for TextKey<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Equivalent<Value> for TextKey<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key == self.0
    }
}

impl Map {
    pub fn new() -> Map {
        Map::default()
    }

    pub fn from_pairs(pairs: Vec<(Value, Value)>) -> Map {
        Map {
            entries: Arc::new(pairs.into_iter().collect()),
            is_ordered: false,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.entries.get(&TextKey(key))
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        (**self).get_mut(&TextKey(key))
    }

    pub fn get_str(&self, key: &str) -> Option<&str> {
        self.get(key)?.as_str()
    }

    /// Whether the key is there and its value is true by Python's rules.
    pub fn is_set(&self, key: &str) -> bool {
        self.get(key).is_some_and(Value::is_truthy)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn insert(&mut self, key: impl Into<Value>, value: impl Into<Value>) -> Option<Value> {
        (**self).insert(key.into(), value.into())
    }

    /// Removes a key and keeps the others in order.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let index = self.entries.get_index_of(&TextKey(key))?;
        self.shift_remove_index(index).map(|(_, value)| value)
    }

    /// The map under a key, which becomes an empty one first if it is missing or something else.
    pub fn child(&mut self, key: impl Into<Value>) -> &mut Map {
        let slot = self.entry(key.into()).or_default();
        if slot.as_map().is_none() {
            *slot = Value::Map(Map::new());
        }
        slot.as_map_mut().expect("just made a map")
    }
}

impl Deref for Map {
    type Target = IndexMap<Value, Value>;

    fn deref(&self) -> &Self::Target {
        &self.entries
    }
}

impl DerefMut for Map {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Arc::make_mut(&mut self.entries)
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Map {
        Map::from_pairs(
            pairs
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    }
}

impl IntoIterator for Map {
    type Item = (Value, Value);
    type IntoIter = indexmap::map::IntoIter<Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        Arc::unwrap_or_clone(self.entries).into_iter()
    }
}

impl<'a> IntoIterator for &'a Map {
    type Item = (&'a Value, &'a Value);
    type IntoIter = indexmap::map::Iter<'a, Value, Value>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.iter()
    }
}
