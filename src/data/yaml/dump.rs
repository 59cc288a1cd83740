//! Writes values as PyYAML does through libyaml.

use std::fmt::Write;

use base64::Engine;

use super::libyaml::Emitter;
use super::scalar;
use crate::data::Value;

/// PyYAML's `default_flow_style`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    /// `False`: block style throughout.
    Never,
    /// `None`: brackets for the lists and maps that hold only scalars.
    Innermost,
    /// `True`: brackets throughout.
    Always,
}

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub flow: Flow,
    pub indent: i32,
    /// Where long lines fold; -1 for nowhere.
    pub width: i32,
    /// Write letters beyond ASCII as they are.
    pub unicode: bool,
    /// Begin with `---`.
    pub explicit_start: bool,
    /// End with `...`.
    pub explicit_end: bool,
}

impl From<Flow> for Style {
    fn from(flow: Flow) -> Style {
        Style {
            flow,
            indent: 2,
            width: 80,
            unicode: true,
            explicit_start: false,
            explicit_end: false,
        }
    }
}

/// Keys keep their order; for PyYAML's sorted ones, pass `value.sorted()`.
pub fn dump(value: &Value, flow: Flow) -> String {
    dump_with(value, flow.into())
}

pub fn dump_with(value: &Value, style: Style) -> String {
    Emitter::document(style, |emitter| emit(value, style.flow, emitter))
}

fn emit(value: &Value, flow: Flow, emitter: &mut Emitter) {
    let is_scalar =
        |value: &Value| !matches!(value, Value::List(_) | Value::Map(_) | Value::Bytes(_));
    let in_brackets =
        |only_scalars: bool| flow == Flow::Always || (flow == Flow::Innermost && only_scalars);
    match value {
        Value::List(items) => {
            emitter.sequence(in_brackets(items.iter().all(is_scalar)), |emitter| {
                items.iter().for_each(|item| emit(item, flow, emitter));
            })
        }
        Value::Map(map) => emitter.mapping(in_brackets(map.values().all(is_scalar)), |emitter| {
            map.iter()
                .flat_map(|(key, item)| [key, item])
                .for_each(|part| emit(part, flow, emitter));
        }),
        Value::Bytes(bytes) => {
            let lines: String = bytes
                .chunks(57)
                .map(|line| base64::engine::general_purpose::STANDARD.encode(line) + "\n")
                .collect();
            emitter.tagged_block(c"tag:yaml.org,2002:binary", &lines);
        }
        Value::Str(text) => emitter.text(text, scalar::needs_quotes(text)),
        other => emitter.word(&scalar_text(other)),
    }
}

/// How a number, a boolean or `None` is spelt.
pub fn scalar_text(value: &Value) -> String {
    match value {
        Value::Null => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        Value::Float(number) if !number.is_finite() => {
            value.repr().replace("inf", ".inf").replace("nan", ".nan")
        }
        // YAML 1.1 needs the point to see a float.
        Value::Float(_) if !value.repr().contains('.') => value.repr().replace('e', ".0e"),
        other => other.to_string(),
    }
}

/// The text as one double-quoted scalar on one line. With `unicode`, letters beyond ASCII are left
/// as they are.
pub fn double_quoted(text: &str, unicode: bool) -> String {
    const NAMED: &str = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{a0}\u{2028}\u{2029}";
    const NAMES: &[u8] = b"0abtnvfre\"\\N_LP";
    let mut quoted = String::from('"');
    for c in text.chars() {
        let _ = match (NAMED.chars().position(|named| named == c), c as u32) {
            (Some(index), _) => write!(quoted, "\\{}", char::from(NAMES[index])),
            (_, 0x20..=0x7e) => quoted.write_char(c),
            (_, 0xa0..=0xd7ff) if unicode => quoted.write_char(c),
            (_, code @ ..=0xff) => write!(quoted, "\\x{code:02X}"),
            (_, code @ ..=0xffff) => write!(quoted, "\\u{code:04X}"),
            (_, code) => write!(quoted, "\\U{code:08X}"),
        };
    }
    quoted + "\""
}
