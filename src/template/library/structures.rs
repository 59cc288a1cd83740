//! Filters of dicts, nested values and values of any kind.

use anyhow::{Context, Result, ensure};

use super::sequences::sifted;
use crate::data::{Value, yaml};
use crate::template::python::operators::{check_items, equal};
use crate::template::python::{
    Args, Dict, Function, Kind, Method, Py, Python, Undefined, access, dict, from_data, generator,
    list, none, to_data, tuple,
};

const MAX_DEPTH: usize = 100;

pub const FILTERS: &[(&str, Method)] = &[
    ("default d", |value, args| {
        let [default, if_false] = args.bind(["default_value", "boolean"])?;
        let is_unset =
            matches!(value.view(), Kind::Undefined(_)) || (if_false.flag()? && !value.is_true());
        Ok(if is_unset {
            default.or("")
        } else {
            value.clone()
        })
    }),
    ("attr", |value, args| {
        let name = args.one("name")?.text()?;
        Ok(access::member(value, &name)?
            .unwrap_or_else(|| Undefined::because(format!("'{name}' is undefined"), false)))
    }),
    ("method_call", |value, mut args| {
        call_method(value, args.shift()?.expect_text()?, args)
    }),
    ("items", |value, _| {
        let pairs = if let Kind::Undefined(_) = value.view() {
            Vec::new()
        } else {
            value.expect_dict()?.pairs()
        };
        Ok(generator(
            pairs
                .into_iter()
                .map(|(key, item)| tuple([key, item]))
                .collect(),
        ))
    }),
    ("is_list", |value, _| {
        Ok(super::test("list", value, Args::default())?.into())
    }),
    ("is_iter", |value, _| Ok(is_nested(value).into())),
    ("sequence", |value, _| {
        Ok(if is_nested(value) {
            value.clone()
        } else {
            list([value.clone()])
        })
    }),
    ("traverse", |value, args| {
        let [key, default, delimiter] = args.bind(["key", "default", "delimiter"])?;
        let steps = match key.required()?.view() {
            Kind::Text(path) => path.split(delimiter.text_or(":")?).map(Py::from).collect(),
            Kind::Int(_) => vec![key.or(())],
            _ => key.required()?.elements()?,
        };
        Ok(steps
            .iter()
            .try_fold(value.known()?.clone(), |value, key| step(&value, key))
            .unwrap_or_else(|| default.or(())))
    }),
    ("flatten", |value, args| {
        let [levels, keep_nulls] = args.bind(["levels", "preserve_nulls"])?;
        let mut flat = Vec::new();
        flatten(
            value,
            0,
            levels.size_or(MAX_DEPTH + 1)?,
            keep_nulls.flag()?,
            &mut flat,
        )?;
        Ok(list(flat))
    }),
    ("set_dict_key_value", |value, args| {
        nested(value, args, |_, given| Ok(given))
    }),
    ("update_dict_key_value", |value, args| {
        nested(value, args, |old, given| {
            grown(old, Py::from_object(Dict::default()), "update", given)
        })
    }),
    ("append_dict_key_value", |value, args| {
        nested(value, args, |old, given| {
            grown(old, list([(); 0]), "append", given)
        })
    }),
    ("extend_dict_key_value", |value, args| {
        nested(value, args, |old, given| {
            grown(old, list([(); 0]), "extend", given)
        })
    }),
    ("compare_lists", |old, args| {
        let new = args.one("new")?;
        let sides = [
            ("new", sifted(&new, old, false)?),
            ("old", sifted(old, &new, false)?),
        ];
        Ok(dict(
            sides
                .into_iter()
                .filter(|(_, items)| !items.is_empty())
                .map(|(side, items)| (side, list(items))),
        ))
    }),
    ("compare_dicts", |old, args| {
        let (new, differences) = (args.one("new")?, Dict::default());
        for key in [old.elements()?, new.elements()?].concat() {
            let [was, is] = [old.expect_dict()?, new.expect_dict()?].map(|side| side.get(&key));
            if !was
                .as_ref()
                .zip(is.as_ref())
                .map_or(Ok(false), |(was, is)| equal(was, is))?
            {
                differences.insert(
                    key,
                    dict([
                        ("old", was.unwrap_or("".into())),
                        ("new", is.unwrap_or("".into())),
                    ]),
                )?;
            }
        }
        Ok(Py::from_object(differences))
    }),
    ("to_entries", |value, _| {
        let pairs = match value.view() {
            Kind::Dict(dict) => dict.pairs(),
            _ => value
                .elements()?
                .into_iter()
                .enumerate()
                .map(|(index, item)| (index.into(), item))
                .collect(),
        };
        Ok(list(
            pairs
                .into_iter()
                .map(|(key, item)| dict([("key", key), ("value", item)])),
        ))
    }),
    ("from_entries", |value, _| {
        let entries = Dict::default();
        for entry in value.elements()? {
            let parts = entry.expect_dict()?.pairs();
            let part = |names: &[&str]| {
                parts
                    .iter()
                    .find(|(name, _)| names.contains(&&*name.to_string().to_lowercase()))
                    .map(|(_, part)| part.clone())
            };
            entries.insert(
                part(&["key", "name"]).context("an entry has no key")?,
                part(&["value"]).unwrap_or_else(none),
            )?;
        }
        Ok(Py::from_object(entries))
    }),
    (
        "json_encode_dict json_decode_dict json_encode_list json_decode_list",
        |value, _| Ok(from_data(&encoded(to_data(value.known()?, false)?))),
    ),
];

/// Despite their names, all four of Salt's filters turn each text into bytes.
fn encoded(value: Value) -> Value {
    match value {
        Value::Str(text) => Value::Bytes(text.into_bytes()),
        Value::List(items) => items.into_iter().map(encoded).collect(),
        Value::Map(pairs) => {
            let pairs = pairs.into_iter();
            Value::Map(
                pairs
                    .map(|(key, item)| (encoded(key), encoded(item)))
                    .collect(),
            )
        }
        other => other,
    }
}

fn is_nested(value: &Py) -> bool {
    matches!(value.view(), Kind::List(_) | Kind::Tuple(_) | Kind::Dict(_))
}

fn call_method(value: &Py, name: &str, args: Args) -> Result<Py> {
    match access::member(value, name)?
        .as_ref()
        .and_then(Py::downcast_object_ref)
    {
        Some(Function(method)) => method(args),
        None => Ok(none()),
    }
}

/// `Value::step`, giving the value itself rather than a copy.
fn step(value: &Py, key: &Py) -> Option<Py> {
    let typed = || {
        key.as_str()
            .map_or(key.clone(), |key| from_data(&yaml::argument(key)))
    };
    match value.view() {
        Kind::Dict(dict) => dict.get(key).or_else(|| dict.get(&typed())),
        Kind::List(_) => {
            let (items, index) = (value.elements().ok()?, key.to_string().parse::<i64>().ok());
            let key = index.map_or(key.clone(), Py::from);
            let embedded = items
                .iter()
                .find_map(|item| item.downcast_object_ref::<Dict>()?.get(&key));
            embedded.or_else(|| Some(items[access::place(index?.into(), items.len())?].clone()))
        }
        _ => None,
    }
}

fn flatten(
    value: &Py,
    depth: usize,
    levels: usize,
    keep_nulls: bool,
    flat: &mut Vec<Py>,
) -> Result<()> {
    ensure!(
        depth < MAX_DEPTH,
        "the list holds itself, or is nested more than {MAX_DEPTH} deep"
    );
    for item in value.elements()? {
        if is_nested(&item) && depth < levels {
            flatten(&item, depth + 1, levels, keep_nulls, flat)?;
        } else if keep_nulls || !(item.is_none() || matches!(item.as_str(), Some("None" | "null")))
        {
            flat.push(item);
        }
    }
    check_items(flat.len()).map(drop)
}

/// Changes the value at a path, making the dicts on the way.
fn nested(value: &Py, args: Args, change: fn(Option<Py>, Py) -> Result<Py>) -> Result<Py> {
    let [keys, given, delimiter, ordered] =
        args.bind(["keys", "value", "delimiter", "ordered_dict"])?;
    let mut keys: Vec<Py> = keys
        .text()?
        .split(delimiter.text_or(":")?)
        .map(Py::from)
        .collect();
    let (last, mut holder) = (keys.pop().unwrap_or_default(), value.clone());
    for key in keys {
        let fresh = if ordered.flag()? {
            Dict::ordered()
        } else {
            Dict::default()
        };
        let inner = holder
            .expect_dict()?
            .get(&key)
            .filter(|inner| matches!(inner.view(), Kind::Dict(_)));
        let inner = inner.unwrap_or_else(|| Py::from_object(fresh));
        holder.expect_dict()?.insert(key, inner.clone())?;
        holder = inner;
    }
    let holder = holder.expect_dict()?;
    holder.insert(
        last.clone(),
        change(holder.get(&last), given.required()?.clone())?,
    )?;
    Ok(value.clone())
}

fn grown(old: Option<Py>, empty: Py, method: &str, given: Py) -> Result<Py> {
    let value = old.filter(|old| !old.is_none()).unwrap_or(empty.clone());
    ensure!(
        value.type_name() == empty.type_name(),
        "the last key holds a {}, which cannot {method}",
        value.type_name()
    );
    call_method(
        &value,
        method,
        Args {
            positional: vec![given],
            keywords: Vec::new(),
        },
    )
    .map(|_| value)
}
