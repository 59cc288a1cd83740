//! Python's `str()` and `repr()`, which templates and Salt's comments both show.

use std::fmt::{self, Display, Formatter, Write};

use super::Value;

impl Display for Value {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Value::Str(text) => out.pad(text),
            other => out.pad(&other.repr()),
        }
    }
}

impl Value {
    /// Python's `repr()`.
    pub fn repr(&self) -> String {
        match self {
            Value::Null => "None".into(),
            Value::Bool(true) => "True".into(),
            Value::Bool(false) => "False".into(),
            Value::Int(number) => number.to_string(),
            Value::Huge(number) => number.to_string(),
            Value::Float(number) => float_repr(*number),
            Value::Str(text) => quoted(text.chars(), false),
            Value::Bytes(bytes) => format!(
                "b{}",
                quoted(bytes.iter().map(|&byte| char::from(byte)), true)
            ),
            Value::List(items) => format!(
                "[{}]",
                items.iter().map(Value::repr).collect::<Vec<_>>().join(", ")
            ),
            Value::Map(map) => {
                let pairs: Vec<_> = map
                    .iter()
                    .map(|(key, value)| format!("{}: {}", key.repr(), value.repr()))
                    .collect();
                format!("{{{}}}", pairs.join(", "))
            }
        }
    }
}

fn float_repr(number: f64) -> String {
    // Rust's `{:?}` turns to exponents at the same sizes as Python, but writes them bare: `1e16`,
    // `1e-7`.
    let text = format!("{number:?}").to_lowercase();
    match text
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

fn quoted(chars: impl Iterator<Item = char> + Clone, ascii_only: bool) -> String {
    let holds = |wanted| chars.clone().any(|c| c == wanted);
    let quote = if holds('\'') && !holds('"') {
        '"'
    } else {
        '\''
    };
    let mut text = String::from(quote);
    for c in chars {
        let unprintable =
            c.is_control() || (c.is_whitespace() && c != ' ') || (ascii_only && !c.is_ascii());
        let _ = match c {
            '\n' => text.write_str("\\n"),
            '\r' => text.write_str("\\r"),
            '\t' => text.write_str("\\t"),
            _ if c == quote || c == '\\' => write!(text, "\\{c}"),
            _ if unprintable && c <= '\u{ff}' => write!(text, "\\x{:02x}", c as u32),
            _ if unprintable => write!(text, "\\u{:04x}", c as u32),
            _ => text.write_char(c),
        };
    }
    text.push(quote);
    text
}

#[cfg(test)]
mod tests {
    use crate::data::{Value, map};

    #[test]
    fn floats_print_as_in_python() {
        let printed = [1.0, 0.1, 1e15, 1e16, 1e-4, 1.5e-5, f64::INFINITY, f64::NAN]
            .map(|n| Value::Float(n).repr());
        assert_eq!(
            printed,
            [
                "1.0",
                "0.1",
                "1000000000000000.0",
                "1e+16",
                "0.0001",
                "1.5e-05",
                "inf",
                "nan"
            ]
        );
    }

    #[test]
    fn containers_quote_their_text() {
        let value = Value::from(map! {
            "it's" => vec![Value::Null, true.into(), "é\n\x1b".into()],
            1 => Value::Bytes(vec![255]),
        });
        assert_eq!(
            value.to_string(),
            r#"{"it's": [None, True, 'é\n\x1b'], 1: b'\xff'}"#
        );
    }
}
