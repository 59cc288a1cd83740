//! What a file holds when `file.serialize` merges into it.
//!
//! A `Value` cannot keep every scalar: a long number would be rounded, a date quoted, `0644` and
//! `on` respelt. So each of those is replaced by a stand-in while the data is merged and written,
//! and its own text is put back afterwards.

use crate::data::{json, yaml};
use crate::runtime::prelude::*;

pub struct Held {
    /// With stand-ins.
    pub data: Value,
    /// Starts each stand-in, which goes on with its number and `x`.
    prefix: String,
    /// The text and the meaning of each.
    originals: indexmap::IndexMap<String, Value>,
}

impl Held {
    pub fn read(format: &str, text: &str, scope: &Scope) -> Result<Held> {
        let prefix = format!("kept{:x}n", fastrand::u64(..));
        let mut held = Held {
            data: Value::Null,
            prefix,
            originals: Default::default(),
        };
        let text = text.trim_start_matches('\u{feff}');
        held.data = match format {
            "json" => json::load(&json::quote_numbers(text, &mut |number| {
                held.hide_number(number)
            }))?,
            "configparser" => held.read_sections(text)?.into(),
            "toml" => {
                let mut data = scope
                    .fetcher()?
                    .compute("load_toml", &(text, &held.prefix))?;
                held.hide_dates(&mut data);
                data
            }
            _ => yaml::load_with(text, &mut |scalar| {
                held.hide_scalar(scalar).map(Value::from)
            })?,
        };
        Ok(held)
    }

    fn stand_in(&mut self, text: &str, meaning: Value) -> String {
        format!(
            "{}{}x",
            self.prefix,
            self.originals.insert_full(text.to_owned(), meaning).0
        )
    }

    fn hide_scalar(&mut self, text: &str) -> Option<String> {
        let meaning = yaml::resolve(text);
        let survives = match &meaning {
            Some(Value::Null) => true,
            Some(value) => yaml::scalar_text(value) == text.to_lowercase(),
            None => !yaml::needs_quotes(text) || text == "<<",
        };
        (!survives).then(|| self.stand_in(text, meaning.unwrap_or(text.into())))
    }

    /// The reader of TOML has put the prefix before each.
    fn hide_dates(&mut self, value: &mut Value) {
        match value {
            Value::Map(map) => map.values_mut().for_each(|item| self.hide_dates(item)),
            Value::List(items) => items.iter_mut().for_each(|item| self.hide_dates(item)),
            Value::Str(text) => {
                if let Some(date) = text.strip_prefix(&self.prefix) {
                    *value = self.stand_in(date, date.into()).into();
                }
            }
            _ => {}
        }
    }

    fn hide_number(&mut self, text: &str) -> Option<String> {
        let survives = text
            .parse::<i64>()
            .is_ok_and(|number| number.to_string() == text);
        let meaning = (!survives).then(|| json::load(text).unwrap_or(text.into()))?;
        Some(self.stand_in(text, meaning))
    }

    /// As Python's configparser reads them. A line that it would refuse is an error, not left out.
    fn read_sections(&mut self, text: &str) -> Result<Map> {
        let mut sections = Map::new();
        let (mut section, mut last_key) = (None, None::<(String, usize)>);
        for (line, number) in text
            .lines()
            .zip(1..)
            .filter(|(line, _)| !line.trim().is_empty())
        {
            let (bare, indentation) = (line.trim(), line.len() - line.trim_start().len());
            let continued = last_key
                .as_ref()
                .filter(|(_, keys_indentation)| indentation > *keys_indentation);
            if bare.starts_with(['#', ';']) {
                continue;
            } else if let (Some((key, _)), Some(section)) = (continued, section) {
                if let Value::Str(value) = sections.child(section).entry(key.into()).or_default() {
                    value.extend(["\n", bare]);
                }
            } else if let Some(name) = bare
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
            {
                sections.child(name);
                (section, last_key) = (Some(name), None);
            } else if let (Some((key, value)), Some(section)) =
                (bare.split_once(['=', ':']), section)
            {
                let (key, folded) = (key.trim_end(), key.trim_end().to_lowercase());
                let key = if key == folded {
                    folded
                } else {
                    self.stand_in(key, folded.into())
                };
                let earlier = sections.child(section).insert(&key, value.trim_start());
                ensure!(
                    earlier.is_none(),
                    "line {number} repeats a key; ini.options_present can edit such a file"
                );
                last_key = Some((key, indentation));
            } else {
                bail!(
                    "line {number} is not a setting in a section; ini.options_present can edit \
                     such a file"
                );
            }
        }
        Ok(sections)
    }

    /// The original of the stand-in whose number starts the text, and what follows that.
    fn original<'a>(&self, text: &'a str) -> Option<((&String, &Value), &'a str)> {
        let (number, rest) = text.split_once('x')?;
        Some((self.originals.get_index(number.parse().ok()?)?, rest))
    }

    /// The value without stand-ins.
    pub fn meaning(&self, value: &Value) -> Value {
        match value {
            Value::List(items) => items.iter().map(|item| self.meaning(item)).collect(),
            Value::Map(map) => Map::from_iter(
                map.iter()
                    .map(|(key, it)| (self.meaning(key), self.meaning(it))),
            )
            .into(),
            scalar => {
                let original = scalar
                    .as_str()
                    .and_then(|text| self.original(text.strip_prefix(&self.prefix)?));
                original.map_or(scalar, |((_, meaning), _)| meaning).clone()
            }
        }
    }

    /// Lays `over` on `base`, mappings at every depth. What means the same already stays as it was
    /// written.
    pub fn merge(&self, base: &mut Value, over: &Value) {
        let (Value::Map(inner), Value::Map(over)) = (&mut *base, over) else {
            if self.meaning(base) != *over {
                *base = over.clone();
            }
            return;
        };
        let spellings: Map = inner.keys().map(|key| (self.meaning(key), key)).collect();
        for (key, value) in over {
            self.merge(
                inner
                    .entry((*spellings).get(key).unwrap_or(key).clone())
                    .or_default(),
                value,
            );
        }
    }

    /// Written text with each original in the place of its stand-in.
    pub fn restore(&self, format: &str, written: &str) -> String {
        let quote = if matches!(format, "json" | "toml") {
            "\""
        } else {
            ""
        };
        let opening = format!("{quote}{}", self.prefix);
        let mut pieces = written.split(&opening);
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            match self.original(piece) {
                Some(((original, _), rest)) => {
                    text.extend([original, rest.strip_prefix(quote).unwrap_or(rest)])
                }
                None => text.extend([&opening, piece]),
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::random;

    #[test]
    fn any_json_number_is_written_back_digit_for_digit() {
        let mut rng = fastrand::Rng::with_seed(8);
        for _ in 0..500 {
            let digits: String = (0..rng.usize(1..60)).map(|_| rng.char('1'..='9')).collect();
            let number = [
                ["", "-"][rng.usize(..2)],
                &digits,
                ["", ".10", "e400", ".5E-3"][rng.usize(..4)],
            ]
            .concat();
            let other = json::dump(&random::value(&mut rng, 2), json::ONE_LINE);
            let text = format!(r#"{{"a\"1.50\\": [{number}], "b": {other}}}"#);
            let held = Held::read("json", &text, &Live::for_tests()).unwrap();
            assert_eq!(
                held.restore("json", &json::dump(&held.data, json::ONE_LINE)),
                text
            );
        }
    }

    #[test]
    fn yaml_scalars_keep_their_spelling_unless_the_merge_changes_them() {
        let text = "on: yes\nmode: 0644\nday: 2024-01-02\nid: \
            123456789012345678901234567890\nports: 22:22\nold: 1.50\n";
        let held = Held::read("yaml", text, &Live::for_tests()).unwrap();
        let mut merged = held.data.clone();
        held.merge(&mut merged, &map! {true => true, "old" => 2}.into());
        assert_eq!(
            held.restore("yaml", &yaml::dump(&merged, yaml::Flow::Never)),
            text.replace("1.50", "2")
        );
    }
}
