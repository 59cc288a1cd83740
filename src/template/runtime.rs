//! The operations that a translated template is made of.

use std::cell::Cell;

use anyhow::{Context, Result, bail};
use minijinja::value::Rest;
use minijinja::{Environment, State};

use super::engine::to_engine;
use super::python::{
    Args, Cursor, Dict, Function, Kind, List, Macro, Namespace, Py, Python, Undefined, access,
    list, none, operators, tuple,
};
use super::{budget, confine, library};
use crate::data::meter::BYTES_PER_EFFORT;

/// Gets the value before the `|`, then the arguments, in the number that the translation gives
/// them.
pub type Operation = fn(&mut State, &Py, &[Py]) -> Result<Py>;

pub fn install(environment: &mut Environment<'static>, name: &'static str, operation: Operation) {
    environment.add_filter(
        name,
        move |state: &mut State, value: &Py, given: Rest<Py>| {
            let texts = given.iter().chain([value]).filter_map(Py::as_str);
            budget::spend(budget::STEP + texts.map(str::len).sum::<usize>() / BYTES_PER_EFFORT)
                .and_then(|()| operation(state, value, &given))
                .map_err(to_engine)
        },
    );
}

pub const OPERATIONS: &[(&str, Operation)] = &[
    ("variable", |state, value, given| {
        if !value.is_undefined() {
            return Ok(value.clone());
        }
        Ok(lenient_if_allowed(
            state,
            Undefined::because(format!("'{}' is undefined", given[0]), true),
        ))
    }),
    ("absent", |_, value, _| Ok(value.is_undefined().into())),
    ("known", |_, value, _| value.known().cloned()),
    ("no_else", |_, _, _| {
        Ok(Undefined::lenient(
            "an inline 'if' was false and has no 'else'".into(),
        ))
    }),
    ("negate", |_, value, _| Ok((!value.truth()?).into())),
    ("sign", |_, value, given| {
        match (value.view(), given[0].expect_text()?) {
            (Kind::Float(number), "-") => Ok((-number).into()),
            (_, sign) => operators::operate(&0.into(), sign, value),
        }
    }),
    ("operate", |_, value, given| {
        operators::operate(value, given[0].expect_text()?, &given[1])
    }),
    ("compare", |_, value, given| {
        let mut left = value.clone();
        for step in given[0].elements()?.chunks(2) {
            if !operators::compare(&left, step[0].expect_text()?, &step[1])? {
                return Ok(false.into());
            }
            left = step[1].clone();
        }
        Ok(true.into())
    }),
    ("attribute", |state, value, given| {
        Ok(lenient_if_allowed(
            state,
            access::attribute(value, given[0].expect_text()?)?,
        ))
    }),
    ("item", |state, value, given| {
        Ok(lenient_if_allowed(state, access::item(value, &given[0])?))
    }),
    ("slice", |_, value, given| access::slice(value, given)),
    ("assign", |_, value, given| {
        let Namespace(attributes) = value
            .downcast_object_ref()
            .context("only a namespace() has attributes to set")?;
        attributes
            .insert(given[0].clone(), given[1].clone())
            .map(|()| none())
    }),
    ("list", |_, items, _| Ok(list(items.elements()?))),
    ("dict", |_, parts, _| {
        let dict = Dict::default();
        parts
            .elements()?
            .chunks(2)
            .try_for_each(|pair| dict.insert(pair[0].clone(), pair[1].clone()))?;
        Ok(Py::from_object(dict))
    }),
    ("iterate", |_, value, _| {
        let list = match value.downcast_object() {
            Some(list) => list,
            None => List::new(value.elements()?, false).into(),
        };
        Ok(Py::from_object(Cursor(list)))
    }),
    ("spread", |_, items, given| {
        Ok(tuple([items.elements()?, given[0].elements()?].concat()))
    }),
    ("spread_keywords", |_, parts, given| {
        let more = given[0]
            .expect_dict()?
            .pairs()
            .into_iter()
            .flat_map(|(key, value)| [key, value]);
        Ok(tuple(parts.elements()?.into_iter().chain(more)))
    }),
    ("macro", |_, body, given| {
        let (name, parameters, extras) =
            (given[0].text()?, given[1].elements()?, given[2].elements()?);
        Ok(Py::from_object(Macro {
            name,
            parameters,
            extras,
            body: body.clone(),
        }))
    }),
    ("call", call),
    ("filter", |_, value, given| {
        let name = given[0].expect_text()?;
        library::filter(name, value, unpack(&given[1..])?)
            .inspect(|output| confine::note_filter(name, value, output))
    }),
    ("test", |_, value, given| {
        Ok(library::test(given[0].expect_text()?, value, unpack(&given[1..])?)?.into())
    }),
];

thread_local! {
    /// The template's key and the line.
    pub static CALL_SITE: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

fn call(state: &mut State, callee: &Py, given: &[Py]) -> Result<Py> {
    if let Some(Function(body)) = callee.downcast_object_ref() {
        CALL_SITE.set(
            state
                .name()
                .parse()
                .ok()
                .zip(given.get(2).and_then(Py::as_usize)),
        );
        return body(unpack(given)?);
    }
    match (callee.downcast_object_ref::<Macro>(), callee.view()) {
        (Some(callee), _) => confine::note_macro(|| callee.call(state, unpack(given)?)),
        (_, Kind::Undefined(undefined)) => Err(undefined.error()),
        _ => bail!("'{}' object is not callable", callee.type_name()),
    }
}

fn unpack(given: &[Py]) -> Result<Args> {
    let keyword = |pair: &[Py]| Ok((pair[0].expect_text()?.to_owned(), pair[1].clone()));
    let keywords = given[1]
        .elements()?
        .chunks(2)
        .map(keyword)
        .collect::<Result<_>>()?;
    Ok(Args {
        positional: given[0].elements()?,
        keywords,
    })
}

/// Salt's `allow_undefined`.
fn lenient_if_allowed(state: &State, value: Py) -> Py {
    match value.view() {
        Kind::Undefined(undefined) if state.lookup("_b_lenient").is_some() => {
            Undefined::lenient(undefined.error().to_string())
        }
        _ => value,
    }
}
