//! JSON in the layout of Python's `json.dumps`.

use std::fmt::Write;

use super::{Mistake, Value};

#[derive(Clone, Copy, Debug)]
pub struct Style<'a> {
    /// Spaces per level, or `None` for one line.
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    /// What follows an item and a key, in place of Python's choice.
    pub separators: Option<(&'a str, &'a str)>,
}

/// The defaults of `salt.utils.json.dumps`.
pub const ONE_LINE: Style = Style {
    indent: None,
    sort_keys: false,
    ensure_ascii: false,
    separators: None,
};

/// Starts a string that stands for an integer, which serde_json would round.
const LONG_INTEGER: &str = "\u{10fffe}integer ";

/// An integer beyond 127 bits is read as text.
pub fn load(text: &str) -> Result<Value, Mistake> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let is_long =
        |number: &str| !number.contains(['.', 'e', 'E']) && number.parse::<i64>().is_err();
    let quoted = quote_numbers(text, &mut |number| {
        is_long(number).then(|| format!("{LONG_INTEGER}{number}"))
    });
    let mut value = serde_json::from_str(&quoted).map_err(|error| {
        let message = error
            .to_string()
            .split(" at line ")
            .next()
            .unwrap_or_default()
            .to_owned();
        Mistake {
            line: error.line(),
            column: error.column(),
            message,
        }
    })?;
    if quoted.len() > text.len() {
        unquote_integers(&mut value);
    }
    Ok(value)
}

fn unquote_integers(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(unquote_integers),
        Value::Map(map) => map.values_mut().for_each(unquote_integers),
        Value::Str(text) => {
            if let Some(digits) = text.strip_prefix(LONG_INTEGER) {
                *value = digits
                    .parse()
                    .ok()
                    .and_then(Value::integer)
                    .unwrap_or_else(|| digits.into());
            }
        }
        _ => {}
    }
}

/// JSON text with a string in the place of each number for which `replace` gives one.
pub fn quote_numbers(mut rest: &str, replace: &mut dyn FnMut(&str) -> Option<String>) -> String {
    let mut text = String::with_capacity(rest.len());
    while let Some(start) = rest.find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
        text += &rest[..start];
        let (token, after) = rest[start..].split_at(token_length(&rest[start..]));
        match token.parse::<f64>().ok().and_then(|_| replace(token)) {
            Some(replacement) => text.extend(["\"", &replacement, "\""]),
            None => text += token,
        }
        rest = after;
    }
    text + rest
}

/// Of the JSON string or number that starts the text.
fn token_length(text: &str) -> usize {
    let Some(inside) = text.strip_prefix('"') else {
        return text
            .find(|c: char| !c.is_ascii_digit() && !"+-.eE".contains(c))
            .unwrap_or(text.len());
    };
    let mut is_escaped = false;
    let closing = inside.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    closing.map_or(text.len(), |at| at + 2)
}

pub fn dump(value: &Value, style: Style) -> String {
    let mut text = String::new();
    style.write(value, 0, &mut text);
    text
}

impl Style<'_> {
    fn write(self, value: &Value, depth: usize, out: &mut String) {
        match value {
            Value::Null => out.push_str("null"),
            Value::Bool(flag) => out.push_str(&flag.to_string()),
            Value::Str(text) => self.quote(text, out),
            Value::Bytes(bytes) => self.quote(&String::from_utf8_lossy(bytes), out),
            Value::List(items) => self.enclose(
                ['[', ']'],
                items.iter().map(|item| (None, item)).collect(),
                depth,
                out,
            ),
            Value::Map(map) => {
                let mut entries: Vec<_> = map.iter().collect();
                if self.sort_keys {
                    entries.sort_by(|a, b| a.0.key_order(b.0));
                }
                self.enclose(
                    ['{', '}'],
                    entries
                        .into_iter()
                        .map(|(key, item)| (Some(key), item))
                        .collect(),
                    depth,
                    out,
                );
            }
            number => out.push_str(
                &number
                    .repr()
                    .replace("inf", "Infinity")
                    .replace("nan", "NaN"),
            ),
        }
    }

    fn enclose(
        self,
        brackets: [char; 2],
        entries: Vec<(Option<&Value>, &Value)>,
        depth: usize,
        out: &mut String,
    ) {
        let (after_item, after_key) = self
            .separators
            .unwrap_or((if self.indent.is_some() { "," } else { ", " }, ": "));
        let new_line = |depth: usize, out: &mut String| {
            if let Some(indent) = self.indent {
                out.push('\n');
                out.push_str(&" ".repeat(indent * depth));
            }
        };
        out.push(brackets[0]);
        for (index, (key, item)) in entries.iter().enumerate() {
            if index > 0 {
                out.push_str(after_item);
            }
            new_line(depth + 1, out);
            if let Some(key) = key {
                self.quote(
                    &key.as_str()
                        .map_or_else(|| dump(key, ONE_LINE), str::to_owned),
                    out,
                );
                out.push_str(after_key);
            }
            self.write(item, depth + 1, out);
        }
        if !entries.is_empty() {
            new_line(depth, out);
        }
        out.push(brackets[1]);
    }

    fn quote(self, text: &str, out: &mut String) {
        let quoted = serde_json::to_string(text).expect("text always serializes");
        if !self.ensure_ascii {
            return out.push_str(&quoted);
        }
        for c in quoted.chars() {
            if c.is_ascii() {
                out.push(c);
                continue;
            }
            for unit in c.encode_utf16(&mut [0; 2]) {
                let _ = write!(out, "\\u{unit:04x}");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{random, yaml};

    #[test]
    fn long_integers_stay_exact_from_yaml_over_the_wire_to_json() {
        let text = "[18446744073709551615, -9223372036854775809, 123456789012345678901234567890]";
        let value = yaml::load(text).unwrap();
        let sent: Value = rmp_serde::from_slice(&rmp_serde::to_vec(&value).unwrap()).unwrap();
        assert_eq!(dump(&sent, ONE_LINE), text);
        assert_eq!(load(text).unwrap(), value);
    }

    #[test]
    fn the_layout_is_pythons() {
        let value = yaml::load("{b: [1.0, {}], a: 😀, 1: ~}").unwrap();
        assert_eq!(
            dump(&value, ONE_LINE),
            r#"{"b": [1.0, {}], "a": "😀", "1": null}"#
        );
        let style = Style {
            indent: Some(1),
            sort_keys: true,
            ensure_ascii: true,
            ..ONE_LINE
        };
        assert_eq!(
            dump(&value, style),
            "{\n \"1\": null,\n \"a\": \"\\ud83d\\ude00\",\n \"b\": [\n  1.0,\n  {}\n ]\n}"
        );
    }

    #[test]
    fn what_is_dumped_loads_as_it_was() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..1000 {
            let value = random::value(&mut rng, 3);
            let style = Style {
                indent: rng.bool().then_some(2),
                ensure_ascii: rng.bool(),
                ..ONE_LINE
            };
            assert_eq!(load(&dump(&value, style)).unwrap(), value);
        }
    }
}
