//! The methods of lists and dicts.

use anyhow::{Context, Result, bail};

use super::access::place;
use super::operators::{check_items, equal, position, sort};
use super::{Args, Dict, Kind, List, Method, Py, Python, list, none, tuple};

fn as_list(value: &Py) -> Result<&List> {
    value
        .downcast_object_ref()
        .ok_or_else(|| value.wrong_type("a list"))
}

/// Changes a list in place. Such methods give `None`.
fn change(value: &Py, act: impl FnOnce(&mut Vec<Py>)) -> Result<Py> {
    act(&mut as_list(value)?.items());
    Ok(none())
}

fn index_of(value: &Py, args: Args) -> Result<usize> {
    position(&value.elements()?, &args.one("value")?)?.context("the value is not in the list")
}

/// Tuples have the first two.
pub const LIST_METHODS: &[(&str, Method)] = &[
    ("index", |value, args| Ok(index_of(value, args)?.into())),
    ("count", |value, args| {
        let wanted = args.one("value")?;
        Ok(value
            .elements()?
            .iter()
            .map(|item| equal(item, &wanted).map(usize::from))
            .sum::<Result<usize>>()?
            .into())
    }),
    ("append", |value, args| {
        let item = args.one("object")?;
        change(value, |items| items.push(item))
    }),
    ("extend", |value, args| {
        let more = args.one("iterable")?.elements()?;
        check_items(value.length()? + more.len())?;
        change(value, |items| items.extend(more))
    }),
    ("insert", |value, args| {
        let [index, item] = args.bind(["index", "object"])?;
        let (index, item, length) = (index.int_or(0)?, item.required()?.clone(), value.length()?);
        change(value, |items| {
            items.insert(
                place(index, length).unwrap_or(if index < 0 { 0 } else { length }),
                item,
            )
        })
    }),
    ("remove", |value, args| {
        let index = index_of(value, args)?;
        change(value, |items| drop(items.remove(index)))
    }),
    ("pop", |value, args| {
        let [index] = args.bind(["index"])?;
        let index = place(index.int_or(-1)?, value.length()?).context("pop index out of range")?;
        Ok(as_list(value)?.items().remove(index))
    }),
    ("sort", |value, args| {
        let [reverse] = args.bind(["reverse"])?;
        let sorted = sort(value.elements()?, reverse.flag()?, &|item| Ok(item.clone()))?;
        change(value, |items| *items = sorted)
    }),
    ("reverse", |value, _| change(value, |items| items.reverse())),
    ("clear", |value, _| change(value, Vec::clear)),
    ("copy", |value, _| Ok(list(value.elements()?))),
];

pub const DICT_METHODS: &[(&str, Method)] = &[
    ("get", |value, args| {
        let [key, default] = args.bind(["key", "default"])?;
        Ok(value
            .expect_dict()?
            .get(key.required()?.known()?)
            .unwrap_or_else(|| default.or(())))
    }),
    ("items", |value, _| {
        Ok(list(
            value
                .expect_dict()?
                .pairs()
                .into_iter()
                .map(|(key, item)| tuple([key, item])),
        ))
    }),
    ("keys", |value, _| Ok(list(value.elements()?))),
    ("values", |value, _| {
        Ok(list(value.expect_dict()?.entries().values().cloned()))
    }),
    ("update", |value, args| {
        value.expect_dict()?.update(args).map(|()| none())
    }),
    ("setdefault", |value, args| {
        let [key, default] = args.bind(["key", "default"])?;
        let (dict, key) = (value.expect_dict()?, key.required()?);
        dict.get(key).map_or_else(
            || {
                dict.insert(key.clone(), default.or(()))
                    .map(|()| default.or(()))
            },
            Ok,
        )
    }),
    ("pop", |value, args| {
        let [key, default] = args.bind(["key", "default"])?;
        let key = key.required()?.known()?;
        let removed = value.expect_dict()?.entries().shift_remove(key);
        removed
            .or(default.given)
            .with_context(|| format!("the dict has no key '{key}' to pop"))
    }),
    ("popitem", |value, args| {
        let (last, mut entries) = (
            args.bind(["last"])?[0].flag_or(true)?,
            value.expect_dict()?.entries(),
        );
        let popped = if last {
            entries.pop()
        } else {
            entries.shift_remove_index(0)
        };
        let (key, item) = popped.context("popitem(): dictionary is empty")?;
        Ok(tuple([key, item]))
    }),
    ("clear", |value, _| {
        value.expect_dict()?.entries().clear();
        Ok(none())
    }),
    ("copy", |value, _| {
        let original = value.expect_dict()?;
        let copy = if original.is_ordered {
            Dict::ordered()
        } else {
            Dict::default()
        };
        copy.entries().extend(original.pairs());
        Ok(Py::from_object(copy))
    }),
    ("fromkeys", |_, args| {
        let [keys, item] = args.bind(["iterable", "value"])?;
        let dict = Dict::default();
        keys.required()?
            .elements()?
            .into_iter()
            .try_for_each(|key| dict.insert(key, item.or(())))?;
        Ok(Py::from_object(dict))
    }),
];

impl Dict {
    /// Takes a dict or pairs, and keywords, as `dict()` does.
    pub fn update(&self, args: Args) -> Result<()> {
        let mut pairs = Vec::new();
        match args.positional.as_slice() {
            [] => {}
            [source] if matches!(source.view(), Kind::Dict(_)) => {
                pairs = source.expect_dict()?.pairs()
            }
            [source] => {
                for pair in source.elements()? {
                    let [key, item] = <[Py; 2]>::try_from(pair.elements()?)
                        .ok()
                        .context("expected a dict, or pairs")?;
                    pairs.push((key, item));
                }
            }
            _ => bail!("expected one dict, not several"),
        }
        pairs.extend(
            args.keywords
                .into_iter()
                .map(|(keyword, item)| (keyword.into(), item)),
        );
        pairs
            .into_iter()
            .try_for_each(|(key, item)| self.insert(key, item))
    }
}
