//! The functions of JMESPath.

use std::cmp::Ordering;

use anyhow::{Context, Result, bail};
use jmespath::ast::Ast;

use super::{evaluate, order};
use crate::data::Value::{Float, Int, List, Str};
use crate::data::{Map, Value, json};

pub fn call(name: &str, arguments: &[Ast], current: &Value) -> Result<Value> {
    let answer = match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, list])
        | ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
            match evaluate(list, current)? {
                List(items) => {
                    let keys = items.iter().map(|item| evaluate(ast, item));
                    by_keys(name, &items, &keys.collect::<Result<Vec<_>>>()?)
                }
                _ => None,
            }
        }
        _ => {
            let values = arguments.iter().map(|part| evaluate(part, current));
            let values = values.collect::<Result<Vec<_>>>()?;
            if !NAMES.split(' ').any(|known| known == name) {
                bail!("JMESPath has no function {name}()");
            }
            plain(name, &values)
        }
    };
    answer.with_context(|| format!("{name}() cannot take these arguments"))
}

const NAMES: &str = "abs avg ceil contains ends_with floor join keys length map max max_by merge \
    min min_by not_null reverse sort sort_by starts_with sum to_array to_number to_string type \
    values";

/// To be ordered, the keys must all be numbers or all be texts.
fn by_keys(name: &str, items: &[Value], keys: &[Value]) -> Option<Value> {
    if name == "map" {
        return Some(keys.iter().collect());
    }
    for key in keys {
        order(key, &keys[0])?;
    }
    let mut places = Vec::from_iter(0..items.len());
    let rank = |a: &usize, b: &usize| order(&keys[*a], &keys[*b]).unwrap_or(Ordering::Equal);
    match name {
        "max" | "max_by" => places.sort_by(|a, b| rank(b, a)),
        _ => places.sort_by(rank),
    }
    let mut ordered = places.into_iter().map(|at| &items[at]);
    Some(match name {
        "sort" | "sort_by" => ordered.collect(),
        _ => ordered.next().into(),
    })
}

fn sum(items: &[Value]) -> Option<Value> {
    let whole = |item: &Value| item.as_int().map(i128::from);
    match items.iter().map(whole).sum() {
        Some(total) => Value::integer(total),
        None => items
            .iter()
            .map(Value::as_float)
            .sum::<Option<_>>()
            .map(Float),
    }
}

/// `None` if the arguments are not of the number and the types that the function takes.
fn plain(name: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (name, arguments) {
        ("abs", [Int(number)]) => number.unsigned_abs().into(),
        ("abs", [Float(number)]) => number.abs().into(),
        ("ceil" | "floor", [Int(number)]) => Int(*number),
        ("ceil", [Float(number)]) => Value::integer(number.ceil() as i128)?,
        ("floor", [Float(number)]) => Value::integer(number.floor() as i128)?,
        ("sum", [List(items)]) => sum(items)?,
        ("avg", [List(items)]) if items.is_empty() => Value::Null,
        ("avg", [List(items)]) => Float(sum(items)?.as_float()? / items.len() as f64),
        ("contains", [List(items), item]) => items.contains(item).into(),
        ("contains", [Str(text), Str(part)]) => text.contains(part).into(),
        ("starts_with", [Str(text), Str(part)]) => text.starts_with(part).into(),
        ("ends_with", [Str(text), Str(part)]) => text.ends_with(part).into(),
        ("join", [Str(between), List(items)]) => {
            let texts = items.iter().map(Value::as_str);
            texts.collect::<Option<Vec<_>>>()?.join(between).into()
        }
        ("keys", [Value::Map(map)]) => map.keys().collect(),
        ("values", [Value::Map(map)]) => map.values().collect(),
        ("length", [Str(text)]) => text.chars().count().into(),
        ("length", [List(items)]) => items.len().into(),
        ("length", [Value::Map(map)]) => map.len().into(),
        ("sort" | "min" | "max", [List(items)]) => by_keys(name, items, items)?,
        ("merge", [_, ..]) => {
            let maps = arguments.iter().map(Value::as_map);
            Map::from_iter(maps.collect::<Option<Vec<_>>>()?.into_iter().flatten()).into()
        }
        ("not_null", [_, ..]) => arguments.iter().find(|it| !it.is_null()).into(),
        ("reverse", [Str(text)]) => String::from_iter(text.chars().rev()).into(),
        ("reverse", [List(items)]) => items.iter().rev().collect(),
        ("to_array", [same @ List(_)]) | ("to_string", [same @ Str(_)]) => same.clone(),
        ("to_array", [item]) => List(vec![item.clone()]),
        ("to_string", [value]) => {
            let style = json::Style {
                separators: Some((",", ":")),
                ensure_ascii: true,
                ..json::ONE_LINE
            };
            json::dump(value, style).into()
        }
        ("to_number", [Str(text)]) => {
            let whole = text.trim().parse().ok().and_then(Value::integer);
            whole.or(text.trim().parse().ok().map(Float)).into()
        }
        ("to_number", [value]) => value.as_float().map(|_| value).into(),
        ("type", [value]) => Value::from(match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Int(_) | Value::Huge(_) | Float(_) => "number",
            Str(_) | Value::Bytes(_) => "string",
            List(_) => "array",
            Value::Map(_) => "object",
        }),
        _ => return None,
    })
}
