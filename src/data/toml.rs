//! Writing TOML, laid out as Python's `toml` does, so that a file which Salt wrote stays as it is.
//! `fetch::toml` reads it.

use std::collections::VecDeque;

use anyhow::{Context, Result, bail};

use super::{Map, Value};

/// Tables that are still to be written, with their dotted names. The shallowest come first.
type Waiting<'a> = VecDeque<(String, &'a Map)>;

pub fn dump(value: &Value) -> Result<String> {
    let top = value.as_map().context("TOML needs a dict at the top")?;
    let mut waiting = Waiting::new();
    let mut text = body(top, "", &mut waiting)?;
    while let Some((name, table)) = waiting.pop_front() {
        let own = body(table, &format!("{name}."), &mut waiting)?;
        if !own.is_empty() || !has_tables(table) {
            let needs_gap = !text.is_empty() && !text.ends_with("\n\n");
            text += &format!("{}[{name}]\n{own}", if needs_gap { "\n" } else { "" });
        }
    }
    Ok(text)
}

fn has_tables(table: &Map) -> bool {
    table.values().any(|value| value.as_map().is_some())
}

/// A table's plain values, then its arrays of tables. TOML has no `None`: such a key is left out.
fn body<'a>(table: &'a Map, prefix: &str, waiting: &mut Waiting<'a>) -> Result<String> {
    let (mut plain, mut arrays) = (String::new(), String::new());
    for (name, value) in table {
        let name = key(name);
        let tables = value.as_list().filter(|items| !items.is_empty());
        let tables = tables.and_then(|items| items.iter().map(Value::as_map).collect());
        match (value, tables) {
            (Value::Null, _) => {}
            (Value::Map(inner), _) => waiting.push_back((format!("{prefix}{name}"), inner)),
            (_, None::<Vec<&Map>>) => plain += &format!("{name} = {}\n", inline(value)?),
            (_, Some(tables)) => {
                for table in tables {
                    arrays += &array_item(table, &format!("{prefix}{name}"))?;
                }
            }
        }
    }
    Ok(plain + &arrays)
}

fn array_item(table: &Map, name: &str) -> Result<String> {
    let mut waiting = Waiting::new();
    let own = body(table, &format!("{name}."), &mut waiting)?;
    let mut text = match own.starts_with('[') {
        true => format!("[[{name}]]\n\n{own}"),
        false => format!("[[{name}]]\n{own}\n"),
    };
    while let Some((name, table)) = waiting.pop_front() {
        let own = body(table, &format!("{name}."), &mut waiting)?;
        if !own.is_empty() || !has_tables(table) {
            text += &format!("[{name}]\n{own}");
        }
    }
    Ok(text)
}

fn key(name: &Value) -> String {
    let name = name.to_string();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !name.is_empty() && name.chars().all(is_plain) {
        name
    } else {
        quoted(&name)
    }
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.into(),
    });
    format!("\"{}\"", String::from_iter(escaped))
}

fn inline(value: &Value) -> Result<String> {
    Ok(match value {
        Value::Str(text) => quoted(text),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(_) | Value::Huge(_) => value.to_string(),
        Value::Float(_) => value.to_string().replace("e-0", "e-"),
        Value::List(items) => {
            let items = items.iter().map(|item| Ok(format!(" {},", inline(item)?)));
            format!("[{}]", items.collect::<Result<String>>()?)
        }
        Value::Map(table) => {
            let set = table.iter().filter(|(_, item)| !item.is_null());
            let pairs = set.map(|(name, item)| Ok(format!("{} = {}", key(name), inline(item)?)));
            format!("{{ {} }}", pairs.collect::<Result<Vec<_>>>()?.join(", "))
        }
        Value::Null | Value::Bytes(_) => bail!("TOML cannot hold a {}", value.type_name()),
    })
}
