//! `a.b`, `a[b]` and `a[b:c]`, with Jinja's fallback from one of the first two to the other.

use anyhow::{Result, bail, ensure};

use super::{
    Function, Kind, Method, Module, Namespace, Py, Python, Undefined, containers, find, list, text,
    tuple,
};
use crate::template::salt::Functions;

/// A method if there is one, else an item.
pub fn attribute(owner: &Py, name: &str) -> Result<Py> {
    let found = match member(owner, name)? {
        None => element(owner, &name.into()),
        found => found,
    };
    Ok(found.unwrap_or_else(|| {
        Undefined::because(missing(owner, &format!("attribute '{name}'")), true)
    }))
}

/// An item if there is one, else a method.
pub fn item(owner: &Py, key: &Py) -> Result<Py> {
    let found = match element(owner, key.known()?) {
        None => member(owner, key.as_str().unwrap_or_default())?,
        found => found,
    };
    let what = || {
        Ok::<_, anyhow::Error>(format!(
            "{} {}",
            if key.is_number() {
                "element"
            } else {
                "attribute"
            },
            key.repr()?
        ))
    };
    found.map_or_else(
        || Ok(Undefined::because(missing(owner, &what()?), false)),
        Ok,
    )
}

fn missing(owner: &Py, what: &str) -> String {
    match owner.downcast_object_ref::<Module>() {
        Some(module) => format!("{} has no {what}", module.file),
        None if owner.is_none() => format!("'None' has no {what}"),
        None => format!("'{} object' has no {what}", owner.type_name()),
    }
}

pub fn member(owner: &Py, name: &str) -> Result<Option<Py>> {
    let methods: &[(&str, Method)] = match owner.view() {
        Kind::Text(_) => text::METHODS,
        Kind::Bytes(_) => text::BYTES_METHODS,
        Kind::Dict(_) => containers::DICT_METHODS,
        Kind::List(_) => containers::LIST_METHODS,
        Kind::Tuple(items) if items.len() == 2 && matches!(name, "grouper" | "list") => {
            // What `groupby` gives.
            return Ok(Some(items[usize::from(name == "list")].clone()));
        }
        Kind::Tuple(_) => &containers::LIST_METHODS[..2],
        Kind::Undefined(undefined) => return Err(undefined.error()),
        Kind::Other => return Ok(object_member(owner, name)),
        _ => &[],
    };
    let owner = owner.clone();
    Ok(find(methods, name).map(|method| Function::value(move |args| method(&owner, args))))
}

fn object_member(owner: &Py, name: &str) -> Option<Py> {
    if let Some(Namespace(attributes)) = owner.downcast_object_ref() {
        return attributes.get(&name.into());
    } else if let Some(functions) = owner.downcast_object_ref::<Functions>() {
        return Some(functions.member(name));
    }
    // What is left is the engine's: a module's exports, or `loop`.
    let owner = owner
        .downcast_object_ref::<Module>()
        .map_or(owner, |module| &module.exports);
    let found = owner
        .get_attr(name)
        .ok()
        .filter(|value| !value.is_undefined());
    found.or_else(|| super::super::library::globals::loop_method(owner, name))
}

fn element(owner: &Py, key: &Py) -> Option<Py> {
    let index = |length: usize| place(key.expect_int().ok()?, length);
    match owner.view() {
        Kind::Dict(dict) => dict.get(key),
        Kind::List(list) => {
            let items = list.items();
            index(items.len()).map(|index| items[index].clone())
        }
        Kind::Tuple(items) => index(items.len()).map(|index| items[index].clone()),
        Kind::Text(text) => text.chars().nth(index(text.chars().count())?).map(Py::from),
        Kind::Bytes(bytes) => index(bytes.len()).map(|index| bytes[index].into()),
        _ => None,
    }
}

/// An index that may count from the end.
pub fn place(index: i128, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 {
        index + length as i128
    } else {
        index
    })
    .ok()
    .filter(|&index| index < length)
}

pub fn slice(owner: &Py, bounds: &[Py]) -> Result<Py> {
    if !matches!(
        owner.known()?.view(),
        Kind::Text(_) | Kind::List(_) | Kind::Tuple(_)
    ) {
        bail!("'{}' object cannot be sliced", owner.type_name());
    }
    let bound = |index: usize| {
        bounds
            .get(index)
            .filter(|bound| !bound.is_none())
            .map(Py::expect_int)
            .transpose()
    };
    let (items, step) = (owner.elements()?, bound(2)?.unwrap_or(1));
    ensure!(step != 0, "slice step cannot be zero");
    let length = items.len() as i128;
    let (low, high) = if step > 0 {
        (0, length)
    } else {
        (-1, length - 1)
    };
    let clamp = |bound: i128| {
        if bound < 0 {
            (bound + length).max(low)
        } else {
            bound.min(high)
        }
    };
    let start = bound(0)?.map_or(if step > 0 { low } else { high }, clamp);
    let stop = bound(1)?.map_or(if step > 0 { high } else { low }, clamp);
    let picked = std::iter::successors(Some(start), |index| index.checked_add(step))
        .take_while(|&index| if step > 0 { index < stop } else { index > stop })
        .map(|index| &items[index as usize]);
    Ok(match owner.view() {
        Kind::Text(_) => picked.filter_map(Py::as_str).collect::<String>().into(),
        Kind::Tuple(_) => tuple(picked.cloned()),
        _ => list(picked.cloned()),
    })
}
