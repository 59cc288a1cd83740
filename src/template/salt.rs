//! `salt['x.y']` and `salt.x.y`.

use std::fmt::{self, Debug, Formatter};
use std::sync::Arc;

use anyhow::{Context, Result};
use minijinja::value::Object;

use super::python::{Args, Dict, Function, Held, Kind, Py, Python, from_data};
use super::{Surroundings, budget};
use crate::data::{Arguments, Map, meter};

const RENDERERS: [&str; 2] = ["slsutil.renderer", "jinja.load_map"];

/// Functions that pass their values on without looking at them, so that one which is undefined does
/// no harm.
const MOVERS: [&str; 8] = [
    "pillar.get",
    "grains.get",
    "config.get",
    "grains.filter_by",
    "pillar.filter_by",
    "defaults.merge",
    "slsutil.merge",
    "slsutil.update",
];

pub struct Functions {
    surroundings: Arc<dyn Surroundings>,
    /// `cmd.` once `salt.cmd` has been read.
    prefix: String,
}

impl Debug for Functions {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "<salt.{}>", self.prefix)
    }
}

impl Object for Functions {
    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

impl Functions {
    pub fn new(surroundings: Arc<dyn Surroundings>) -> Functions {
        Functions {
            surroundings,
            prefix: String::new(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.surroundings.has_function(name)
    }

    pub fn member(&self, name: &str) -> Py {
        let (surroundings, name) = (self.surroundings.clone(), format!("{}{name}", self.prefix));
        match name.as_str() {
            "get" => Function::value(move |args| {
                let [name, default] = args.bind(["key", "default"])?;
                let functions = Functions::new(surroundings.clone());
                Ok(if functions.has(name.text()?) {
                    functions.member(name.text()?)
                } else {
                    default.or(())
                })
            }),
            _ if name.contains('.') => {
                Function::value(move |args| call(&*surroundings, &name, &args))
            }
            _ => Py::from_object(Functions {
                surroundings,
                prefix: name + ".",
            }),
        }
    }
}

fn call(surroundings: &dyn Surroundings, function: &str, args: &Args) -> Result<Py> {
    let mut held = Held::default();
    let only_moves = MOVERS.contains(&function);
    let mut data = |value: &Py| {
        if only_moves {
            held.data(value)
        } else {
            value.data()
        }
    };
    let arguments = Arguments {
        positional: args
            .positional
            .iter()
            .map(&mut data)
            .collect::<Result<_>>()?,
        keywords: args
            .keywords
            .iter()
            .map(|(keyword, value)| Ok((keyword, data(value)?)))
            .collect::<Result<_>>()?,
    };
    // The first argument says what to look up or merge, and a token would silently match nothing.
    args.positional.first().map(Py::known).transpose()?;
    let renders = RENDERERS.contains(&function);
    let effort = if renders {
        budget::RENDERING
    } else {
        budget::CALL
    };
    let result = meter::at_flat_rate(effort, || surroundings.call(function, arguments))
        .with_context(|| format!("salt['{function}'] failed"))?;
    budget::allow_for_result(&result);
    let changed = changed_in_place(surroundings, function, args)?;
    match (changed.as_ref().map(Py::view), held.restore(&result)) {
        (Some(Kind::Dict(dict)), result) if result.expect_dict().is_ok() => {
            absorb(dict, result.expect_dict()?)?
        }
        (_, result) => return Ok(result),
    }
    Ok(changed.unwrap_or_default())
}

/// Functions get copies. For those of Salt's that change an argument and return it, this finds that
/// argument.
fn changed_in_place(
    surroundings: &dyn Surroundings,
    function: &str,
    args: &Args,
) -> Result<Option<Py>> {
    let given = |position: usize, name: &str| {
        let by_name = args
            .keywords
            .iter()
            .find(|(keyword, _)| keyword == name)
            .map(|(_, value)| value);
        args.positional.get(position).or(by_name).cloned()
    };
    let is_set = |position, name| given(position, name).map(|flag| flag.is_true());
    Ok(match function {
        "slsutil.update" => given(0, "dest"),
        "defaults.merge" | "defaults.update" if is_set(3, "in_place") != Some(false) => {
            given(0, "dest")
        }
        "pillar.get" if is_set(2, "merge") == Some(true) && is_set(3, "delimiter").is_none() => {
            given(1, "default")
        }
        "grains.filter_by" | "pillar.filter_by" => {
            // Asked about a table whose values are its own keys, the function tells which entry it
            // chose.
            let Some(table) = given(0, "lookup_dict") else {
                return Ok(None);
            };
            let table = table.expect_dict()?;
            let keys = table
                .pairs()
                .into_iter()
                .filter(|(_, value)| !value.is_none())
                .map(|(key, _)| key.data());
            let keys: Map = keys
                .map(|key| key.map(|key| (key.clone(), key)))
                .collect::<Result<_>>()?;
            let mut arguments = Arguments::from(vec![keys.into()]);
            for (position, name) in [
                (
                    1,
                    function
                        .trim_end_matches(".filter_by")
                        .trim_end_matches('s'),
                ),
                (3, "default"),
            ] {
                if let Some(value) = given(position, name) {
                    arguments.keywords.insert(name, value.data()?);
                }
            }
            let chosen = table.get(&from_data(&surroundings.call(function, arguments)?));
            // Merging the two makes a new dict.
            chosen.xor(
                given(4, "base")
                    .filter(Py::is_true)
                    .and_then(|base| table.get(&base)),
            )
        }
        _ => None,
    })
}

/// Makes a dict equal to one that grew out of a copy of it, keeping the lists and dicts in it that
/// others may hold too.
fn absorb(dict: &Dict, grown: &Dict) -> Result<()> {
    let keys = |dict: &Dict| Vec::from_iter(dict.entries().keys().cloned());
    for (key, value) in grown.pairs() {
        let present = dict.get(&key).unwrap_or_default();
        match (present.view(), value.view()) {
            (Kind::Dict(inner), Kind::Dict(more)) if keys(more).starts_with(&keys(inner)) => {
                absorb(inner, more)?
            }
            (Kind::List(_) | Kind::Tuple(_), Kind::List(_))
                if present.data().ok() == value.data().ok() => {}
            _ => dict.insert(key, value)?,
        }
    }
    Ok(())
}
