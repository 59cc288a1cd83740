//! The functions that every template has.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail, ensure};

use crate::template::python::{self, Args, Dict, Function, Namespace, Py, Python, list, operators};

/// The limit of Jinja's sandbox, which Salt uses.
const MAX_RANGE: usize = 100_000;

type Global = fn(Args) -> Result<Py>;

const GLOBALS: &[(&str, Global)] = &[
    ("range", range),
    ("dict", |args| {
        filled(Dict::default(), args).map(Py::from_object)
    }),
    ("odict", |args| {
        filled(Dict::ordered(), args).map(Py::from_object)
    }),
    ("namespace", |args| {
        Ok(Py::from_object(Namespace(filled(Dict::default(), args)?)))
    }),
    ("raise", |args| bail!(args.one("msg")?.text()?)),
    ("joiner", |args| {
        let ([separator], calls) = (args.bind(["sep"])?, AtomicUsize::new(0));
        Ok(Function::value(move |_| {
            Ok(if calls.fetch_add(1, Ordering::Relaxed) == 0 {
                "".into()
            } else {
                separator.or(", ")
            })
        }))
    }),
    ("cycler", cycler),
    ("lipsum", filler_text),
];

pub fn find(name: &str) -> Option<Py> {
    if name == "__stack__" {
        let traverse = Function::value(|mut args| super::filter("traverse", &args.shift()?, args));
        return Some(python::dict([("traverse", traverse)]));
    }
    python::find(GLOBALS, name).map(Function::value)
}

fn filled(dict: Dict, args: Args) -> Result<Dict> {
    dict.update(args).map(|()| dict)
}

fn range(args: Args) -> Result<Py> {
    let numbers = args
        .positional
        .iter()
        .map(Py::expect_int)
        .collect::<Result<Vec<_>>>()?;
    let (start, stop, step) = match numbers[..] {
        [stop] => (0, stop, 1),
        [start, stop] => (start, stop, 1),
        [start, stop, step] if step != 0 => (start, stop, step),
        _ => bail!("range takes a stop; or a start, a stop and perhaps a step that is not zero"),
    };
    let numbers = std::iter::successors(Some(start), |number| number.checked_add(step))
        .take_while(|&number| {
            if step > 0 {
                number < stop
            } else {
                number > stop
            }
        })
        .take(MAX_RANGE + 1);
    let range = list(numbers.map(operators::integer));
    ensure!(
        range.length()? <= MAX_RANGE,
        "a range may have at most {MAX_RANGE} numbers"
    );
    Ok(range)
}

fn filler_text(args: Args) -> Result<Py> {
    const WORDS: [&str; 8] = [
        "lorem", "ipsum", "dolor", "sit", "amet", "elit", "sed", "magna",
    ];
    let [count, html, least, most] = args.bind(["n", "html", "min", "max"])?;
    let (count, lengths) = (count.size_or(5)?, least.size_or(20)?..most.size_or(100)?);
    ensure!(!lengths.is_empty(), "min must be below max");
    python::check_size(count.saturating_mul(lengths.end * 6))?;
    let (open, close, between) = match html.flag_or(true)? {
        true => ("<p>", "</p>", "\n"),
        false => ("", "", "\n\n"),
    };
    let paragraph = |_| {
        let word = |_| format!(" {}", WORDS[fastrand::usize(..WORDS.len())]);
        let rest = String::from_iter((1..fastrand::usize(lengths.clone())).map(word));
        format!("{open}Lorem{rest}.{close}")
    };
    Ok(Vec::from_iter((0..count).map(paragraph))
        .join(between)
        .into())
}

fn cycler(args: Args) -> Result<Py> {
    let cycler = Arc::new(Namespace(Dict::default()));
    cycler.0.insert(
        "current".into(),
        args.positional
            .first()
            .context("cycler needs items")?
            .clone(),
    )?;
    let (itself, turns) = (Arc::downgrade(&cycler), AtomicUsize::new(0));
    let next = Function::value(move |_| {
        let turn = turns.fetch_add(1, Ordering::Relaxed);
        let item = |turn: usize| args.positional[turn % args.positional.len()].clone();
        itself
            .upgrade()
            .map(|cycler| cycler.0.insert("current".into(), item(turn + 1)))
            .transpose()?;
        Ok(item(turn))
    });
    cycler.0.insert("next".into(), next)?;
    Ok(Py::from_dyn_object(cycler))
}

/// `loop.cycle` and `loop.changed`.
pub fn loop_method(owner: &Py, name: &str) -> Option<Py> {
    let (index, owner) = (owner.get_attr("index0").ok()?.as_usize()?, owner.clone());
    match name {
        "cycle" => Some(Function::value(move |args| {
            Ok(args.positional[index
                .checked_rem(args.positional.len())
                .context("no items for cycling given")?]
            .clone())
        })),
        "changed" => Some(Function::value(move |args| {
            let seen = Py::from(list(args.positional).repr()?);
            Ok(owner.call_method(
                &mut minijinja::Environment::empty().empty_state(),
                "changed",
                &[seen],
            )?)
        })),
        _ => None,
    }
}
