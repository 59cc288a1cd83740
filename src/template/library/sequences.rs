//! Filters of lists.

use std::cmp::Ordering;

use anyhow::{Context, Result, ensure};

use crate::template::python::operators::{check_items, contains, equal, operate, order, sort};
use crate::template::python::{
    Args, Kind, Members, Method, Py, Python, Undefined, access, generator, list, none, text, tuple,
};

pub const FILTERS: &[(&str, Method)] = &[
    ("length count", |value, _| Ok(value.length()?.into())),
    ("list", |value, _| Ok(list(value.elements()?))),
    ("first", |value, _| {
        Ok(or_undefined(value.elements()?.into_iter().next()))
    }),
    ("last", |value, _| Ok(or_undefined(value.elements()?.pop()))),
    ("random", |value, _| {
        Ok(or_undefined(fastrand::choice(value.elements()?)))
    }),
    ("reverse", |value, _| {
        Ok(match value.view() {
            Kind::Text(text) => text.chars().rev().collect::<String>().into(),
            _ => generator(value.elements()?.into_iter().rev().collect()),
        })
    }),
    ("join", |value, args| {
        let [separator, attribute] = args.bind(["d", "attribute"])?;
        let parts = picked(value, attribute.some())?
            .iter()
            .map(Py::text)
            .collect::<Result<Vec<_>>>()?;
        text::join(&parts, &separator.or("").text()?)
    }),
    ("sum", |value, args| {
        let [attribute, start] = args.bind(["attribute", "start"])?;
        picked(value, attribute.some())?
            .iter()
            .try_fold(start.or(0), |sum, item| operate(&sum, "+", item))
    }),
    ("avg", |value, _| match value.view() {
        Kind::List(_) => operate(
            &super::filter("sum", value, Args::default())?,
            "/",
            &value.length()?.into(),
        ),
        _ => super::filter("float", value, Args::default()),
    }),
    ("min", |value, _| extreme(value, Ordering::Less)),
    ("max", |value, _| extreme(value, Ordering::Greater)),
    ("sort", |value, args| {
        let [reverse, case_sensitive, attribute] =
            args.bind(["reverse", "case_sensitive", "attribute"])?;
        let paths = match attribute.some().and_then(Py::as_str) {
            Some(paths) => paths.split(',').map(|path| Some(Py::from(path))).collect(),
            None => vec![attribute.some().cloned()],
        };
        let exact = case_sensitive.flag()?;
        let key = |item: &Py| {
            Ok(tuple(
                paths
                    .iter()
                    .map(|path| Ok(folded(pick(item, path.as_ref())?, exact)))
                    .collect::<Result<Vec<_>>>()?,
            ))
        };
        Ok(list(sort(value.elements()?, reverse.flag()?, &key)?))
    }),
    ("sorted_ignorecase", |value, _| {
        Ok(list(sort(value.elements()?, false, &|item| {
            Ok(folded(item.clone(), false))
        })?))
    }),
    ("dictsort", |value, args| {
        let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
        let (exact, by) = (case_sensitive.flag()?, by.text_or("key")?);
        let side = Py::from(
            ["key", "value"]
                .iter()
                .position(|side| *side == by)
                .context("sort by 'key' or by 'value'")?,
        );
        let pairs = value
            .expect_dict()?
            .pairs()
            .into_iter()
            .map(|(key, item)| tuple([key, item]))
            .collect();
        Ok(list(sort(pairs, reverse.flag()?, &|pair| {
            Ok(folded(access::item(pair, &side)?, exact))
        })?))
    }),
    ("groupby", group_by),
    ("map", map),
    ("select", |value, args| select(value, None, args, true)),
    ("reject", |value, args| select(value, None, args, false)),
    ("selectattr", |value, mut args| {
        select(value, Some(&args.shift()?), args, true)
    }),
    ("rejectattr", |value, mut args| {
        select(value, Some(&args.shift()?), args, false)
    }),
    ("batch", |value, args| {
        let [size, filler] = args.bind(["linecount", "fill_with"])?;
        let size = check_items(size.size_or(0)?.max(1))?;
        let padded = |batch: &[Py]| {
            list(
                batch
                    .iter()
                    .cloned()
                    .chain(filler.some().into_iter().cycle().cloned())
                    .take(size),
            )
        };
        Ok(generator(
            value.elements()?.chunks(size).map(padded).collect(),
        ))
    }),
    ("slice", |value, args| {
        let [count, filler] = args.bind(["slices", "fill_with"])?;
        let (count, mut items) = (
            check_items(count.size_or(0)?.max(1))?,
            value.elements()?.into_iter(),
        );
        let (size, longer) = (items.len() / count, items.len() % count);
        let column = |index| {
            let filler = filler.some().filter(|_| index >= longer).cloned();
            list(
                items
                    .by_ref()
                    .take(size + usize::from(index < longer))
                    .chain(filler),
            )
        };
        Ok(generator((0..count).map(column).collect()))
    }),
    ("unique", |value, _| distinct(value.elements()?)),
    ("union", |value, args| {
        distinct([value.elements()?, args.one("lst2")?.elements()?].concat())
    }),
    ("intersect", |value, args| {
        distinct(sifted(value, &args.one("lst2")?, true)?)
    }),
    ("difference", |value, args| {
        distinct(sifted(value, &args.one("lst2")?, false)?)
    }),
    ("symmetric_difference", |value, args| {
        let other = args.one("lst2")?;
        distinct([sifted(value, &other, false)?, sifted(&other, value, false)?].concat())
    }),
    ("zip", |value, args| zip(value, &args.positional, None)),
    ("zip_longest", |value, mut args| {
        let filler = args.keyword("fillvalue").unwrap_or_else(none);
        zip(value, &args.positional, Some(filler))
    }),
    ("compress", |value, args| {
        let pairs = value
            .elements()?
            .into_iter()
            .zip(args.one("selectors")?.elements()?);
        Ok(generator(
            pairs
                .filter(|(_, wanted)| wanted.is_true())
                .map(|(item, _)| item)
                .collect(),
        ))
    }),
    ("product", |value, mut args| {
        let repeat = args
            .keyword("repeat")
            .map_or(Ok(1), |repeat| repeat.expect_int())?;
        let pools = [value]
            .into_iter()
            .chain(&args.positional)
            .map(Py::elements)
            .collect::<Result<Vec<_>>>()?;
        let count = pools.len().saturating_mul(usize::try_from(repeat)?);
        choose(
            &pools
                .iter()
                .cycle()
                .take(count.min(MAX_CHOSEN + 1))
                .collect::<Vec<_>>(),
            |_, _| true,
        )
    }),
    ("permutations", |value, args| {
        choose_from(value, args, |chosen, next| !chosen.contains(&next))
    }),
    ("combinations", |value, args| {
        choose_from(value, args, |chosen, next| chosen.last() < Some(&next))
    }),
    ("combinations_with_replacement", |value, args| {
        choose_from(value, args, |chosen, next| chosen.last() <= Some(&next))
    }),
    ("exactly_n_true", |value, args| {
        Ok((count_true(value)? as i128 == args.bind(["amount"])?[0].int_or(1)?).into())
    }),
    ("exactly_one_true", |value, _| {
        Ok((count_true(value)? == 1).into())
    }),
    ("substring_in_list", |value, args| {
        let texts = args.one("list_to_search")?.elements()?;
        Ok(texts
            .iter()
            .map(|text| contains(text, value))
            .collect::<Result<Vec<_>>>()?
            .contains(&true)
            .into())
    }),
];

fn or_undefined(item: Option<Py>) -> Py {
    item.unwrap_or_else(|| Undefined::because("is undefined: the sequence is empty".into(), true))
}

/// The part of an item that an `attribute=` argument names, such as `address.0`.
fn pick(item: &Py, path: Option<&Py>) -> Result<Py> {
    match (path, path.and_then(Py::as_str)) {
        (_, Some(path)) => path.split('.').try_fold(item.clone(), |item, step| {
            access::item(&item, &step.parse::<u32>().map_or(step.into(), Py::from))
        }),
        (Some(index), _) => access::item(item, index),
        (None, _) => Ok(item.clone()),
    }
}

fn pick_or(item: &Py, path: &Py, default: Option<&Py>) -> Result<Py> {
    let found = pick(item, Some(path))?;
    Ok(default
        .filter(|_| matches!(found.view(), Kind::Undefined(_)))
        .cloned()
        .unwrap_or(found))
}

fn picked(value: &Py, path: Option<&Py>) -> Result<Vec<Py>> {
    value
        .elements()?
        .iter()
        .map(|item| pick(item, path))
        .collect()
}

fn folded(value: Py, case_sensitive: bool) -> Py {
    match value.view() {
        Kind::Text(text) if !case_sensitive => text.to_lowercase().into(),
        _ => value,
    }
}

fn extreme(value: &Py, wanted: Ordering) -> Result<Py> {
    let mut items = value.elements()?.into_iter();
    let first = items.next().context("the sequence is empty")?;
    items.try_fold(first, |best, item| {
        Ok(if order(&item, &best)? == wanted {
            item
        } else {
            best
        })
    })
}

fn group_by(value: &Py, args: Args) -> Result<Py> {
    let [attribute, default, case_sensitive] =
        args.bind(["attribute", "default", "case_sensitive"])?;
    let label = |item: &Py| pick_or(item, attribute.required()?, default.some());
    let key = |item: &Py| Ok(folded(label(item)?, case_sensitive.flag()?));
    let mut groups: Vec<Vec<Py>> = Vec::new();
    for item in sort(value.elements()?, false, &key)? {
        match groups.last_mut() {
            Some(group) if equal(&key(&group[0])?, &key(&item)?)? => group.push(item),
            _ => groups.push(vec![item]),
        }
    }
    Ok(list(
        groups
            .into_iter()
            .map(|group| Ok(tuple([label(&group[0])?, list(group)])))
            .collect::<Result<Vec<_>>>()?,
    ))
}

/// Jinja's `map` and `select` take anything false for an empty sequence.
fn elements_if_any(value: &Py) -> Result<Vec<Py>> {
    if value.truth()? {
        value.elements()
    } else {
        Ok(Vec::new())
    }
}

fn map(value: &Py, mut args: Args) -> Result<Py> {
    let items = elements_if_any(value)?;
    let mapped: Result<_> = if args.positional.is_empty() {
        let [attribute, default] = args.bind(["attribute", "default"])?;
        items
            .iter()
            .map(|item| pick_or(item, attribute.required()?, default.some()))
            .collect()
    } else {
        let name = args.shift()?;
        items
            .iter()
            .map(|item| super::filter(name.expect_text()?, item, args.clone()))
            .collect()
    };
    Ok(generator(mapped?))
}

fn select(value: &Py, path: Option<&Py>, mut args: Args, wanted: bool) -> Result<Py> {
    let test = (!args.positional.is_empty()).then(|| args.positional.remove(0));
    let mut kept = Vec::new();
    for item in elements_if_any(value)? {
        let tried = pick(&item, path)?;
        let passes = match &test {
            Some(test) => super::test(test.expect_text()?, &tried, args.clone())?,
            None => tried.truth()?,
        };
        kept.extend((passes == wanted).then_some(item));
    }
    Ok(generator(kept))
}

fn distinct(items: Vec<Py>) -> Result<Py> {
    let (mut kept, mut seen) = (Vec::new(), Members::default());
    for item in items {
        if seen.insert(item.clone())? {
            kept.push(item);
        }
    }
    Ok(list(kept))
}

/// The items that are, or are not, in the other.
pub fn sifted(value: &Py, other: &Py, wanted: bool) -> Result<Vec<Py>> {
    let members = match other.view() {
        Kind::List(_) | Kind::Tuple(_) => Some(Members::of(other.elements()?)?),
        _ => None,
    };
    let judged = value.elements()?.into_iter().map(|item| {
        let is_in = match &members {
            Some(members) => members.contains(&item)?,
            None => contains(other, &item)?,
        };
        Ok((is_in == wanted).then_some(item))
    });
    judged.filter_map(Result::transpose).collect()
}

fn count_true(value: &Py) -> Result<usize> {
    value
        .elements()?
        .iter()
        .map(|item| item.truth().map(usize::from))
        .sum()
}

fn zip(first: &Py, others: &[Py], filler: Option<Py>) -> Result<Py> {
    let columns = [first]
        .into_iter()
        .chain(others)
        .map(Py::elements)
        .collect::<Result<Vec<_>>>()?;
    let longest = columns.iter().map(Vec::len).max().unwrap_or(0);
    let row = |index| {
        columns
            .iter()
            .map(|column| column.get(index).or(filler.as_ref()).cloned())
            .collect::<Option<Vec<Py>>>()
    };
    Ok(generator((0..longest).map_while(row).map(tuple).collect()))
}

const MAX_CHOSEN: usize = 100;
/// Whether a position in a pool may follow those chosen so far.
type Rule = fn(&[usize], usize) -> bool;

fn choose_from(value: &Py, args: Args, allowed: Rule) -> Result<Py> {
    let ([count], pool) = (args.bind(["r"])?, value.elements()?);
    choose(
        &vec![&pool; count.size_or(pool.len())?.min(MAX_CHOSEN + 1)],
        allowed,
    )
}

/// Every way to take one item from each pool.
fn choose(pools: &[&Vec<Py>], allowed: Rule) -> Result<Py> {
    ensure!(
        pools.len() <= MAX_CHOSEN,
        "at most {MAX_CHOSEN} items can be combined"
    );
    let mut choices = vec![Vec::new()];
    for pool in pools {
        check_items(choices.len().saturating_mul(pool.len()))?;
        let extend = |chosen: &Vec<usize>| {
            (0..pool.len())
                .filter(|&next| allowed(chosen, next))
                .map(|next| [chosen, &[next][..]].concat())
                .collect::<Vec<_>>()
        };
        choices = choices.iter().flat_map(extend).collect();
    }
    let items = |chosen: Vec<usize>| {
        tuple(
            chosen
                .into_iter()
                .zip(pools)
                .map(|(index, pool)| pool[index].clone()),
        )
    };
    Ok(generator(choices.into_iter().map(items).collect()))
}
