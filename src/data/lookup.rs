//! Finding a value by a path such as `app:servers:0`, and putting keys in order.

use std::cmp::Ordering;

use super::{Map, Value, yaml};

impl Map {
    /// Follows a path as `pillar.get` does.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<&Value> {
        let mut steps = path.split(delimiter);
        let first = self.step(steps.next()?)?;
        steps.try_fold(first, Value::step)
    }

    /// Sorts the keys, unless text is mixed with other kinds: Python cannot compare those, so
    /// PyYAML leaves them.
    pub fn sort_like_python(&mut self) {
        let texts = self.keys().filter_map(Value::as_str).count();
        if texts == 0 || texts == self.len() {
            self.sort_by(|a, _, b, _| a.key_order(b));
        }
    }

    /// `ports:80` finds the key `80` as well as `"80"`.
    fn step(&self, key: &str) -> Option<&Value> {
        self.get(key).or_else(|| {
            let has_typed_keys = self.keys().any(|key| key.as_str().is_none());
            has_typed_keys.then(|| (**self).get(&yaml::argument(key)))?
        })
    }
}

impl Value {
    /// One step of a path. In a list, a key is first sought in each mapping, and then taken as a
    /// position.
    pub fn step(&self, key: &str) -> Option<&Value> {
        let items = match self {
            Value::Map(map) => return map.step(key),
            other => other.as_list()?,
        };
        let mut maps = items.iter().filter_map(Value::as_map);
        let Ok(index) = key.parse::<i64>() else {
            return maps.find_map(|map| map.get(key));
        };
        let position = if index < 0 {
            index + items.len() as i64
        } else {
            index
        };
        maps.find_map(|map| (**map).get(&Value::Int(index)))
            .or_else(|| items.get(usize::try_from(position).ok()?))
    }

    /// The order of sorted keys: numbers by size, then the rest by their text.
    pub fn key_order(&self, other: &Value) -> Ordering {
        match (self.as_float(), other.as_float(), self, other) {
            (_, _, Value::Str(a), Value::Str(b)) => a.cmp(b),
            (Some(a), Some(b), ..) => a.total_cmp(&b),
            (None, None, ..) => self.to_string().cmp(&other.to_string()),
            (a, b, ..) => a.is_none().cmp(&b.is_none()),
        }
    }

    /// A copy whose maps, at every depth, have their keys sorted.
    pub fn sorted(&self) -> Value {
        match self {
            Value::List(items) => items.iter().map(Value::sorted).collect(),
            Value::Map(map) => {
                let mut map: Map = map
                    .iter()
                    .map(|(key, value)| (key, value.sorted()))
                    .collect();
                map.sort_like_python();
                Value::Map(map)
            }
            scalar => scalar.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::data::yaml;

    #[test]
    fn paths_pass_through_lists_and_numbered_keys() {
        let value = yaml::load("{l: [{h: a}, {h: b}], p: {80: http}, z: 0}").unwrap();
        let find = |path| {
            value
                .as_map()
                .unwrap()
                .traverse(path, ":")
                .map(ToString::to_string)
                .unwrap_or_default()
        };
        assert_eq!(
            ["l:1:h", "l:h", "l:-1:h", "p:80", "z:deeper", "l:2"].map(find),
            ["b", "a", "b", "http", "", ""]
        );
    }
}
