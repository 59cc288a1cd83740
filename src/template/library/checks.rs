//! What can follow `is`.

use anyhow::Result;

use super::strings::pattern;
use crate::template::python::operators::{compare, equal, is_number, operate};
use crate::template::python::{Args, Function, Kind, Macro, Py, Python, find, text};

type Test = fn(&Py, Args) -> Result<bool>;

fn leaves(value: &Py, divisor: &Py, remainder: i64) -> Result<bool> {
    equal(&operate(value, "%", divisor)?, &remainder.into())
}

fn is_collection(value: &Py) -> bool {
    matches!(
        value.view(),
        Kind::Text(_) | Kind::Bytes(_) | Kind::List(_) | Kind::Tuple(_) | Kind::Dict(_)
    )
}

pub const TESTS: &[(&str, Test)] = &[
    ("defined", |value, _| {
        Ok(!matches!(value.view(), Kind::Undefined(_)))
    }),
    ("undefined", |value, _| {
        Ok(matches!(value.view(), Kind::Undefined(_)))
    }),
    ("none", |value, _| Ok(value.is_none())),
    ("string", |value, _| {
        Ok(matches!(value.view(), Kind::Text(_)))
    }),
    ("mapping", |value, _| {
        Ok(matches!(value.view(), Kind::Dict(_)))
    }),
    ("list", |value, _| {
        Ok(matches!(value.view(), Kind::List(list) if !list.is_generator))
    }),
    ("sequence", |value, _| Ok(is_collection(value))),
    ("iterable", |value, _| Ok(is_collection(value.known()?))),
    ("number", |value, _| Ok(is_number(value))),
    ("integer", |value, _| {
        Ok(matches!(value.view(), Kind::Int(_)))
    }),
    ("float", |value, _| {
        Ok(matches!(value.view(), Kind::Float(_)))
    }),
    ("boolean", |value, _| {
        Ok(matches!(value.view(), Kind::Bool(_)))
    }),
    ("true", |value, _| {
        Ok(matches!(value.view(), Kind::Bool(true)))
    }),
    ("false", |value, _| {
        Ok(matches!(value.view(), Kind::Bool(false)))
    }),
    ("callable", |value, _| {
        let is_function = value.downcast_object_ref::<Function>().is_some()
            || value.downcast_object_ref::<Macro>().is_some();
        Ok(is_function || matches!(value.view(), Kind::Undefined(_)))
    }),
    ("sameas", |value, args| {
        Ok(minijinja::tests::is_sameas(value, &args.one("other")?))
    }),
    ("odd", |value, _| leaves(value, &2.into(), 1)),
    ("even", |value, _| leaves(value, &2.into(), 0)),
    ("divisibleby", |value, args| {
        leaves(value, &args.one("num")?, 0)
    }),
    ("lower", |value, _| {
        Ok(text::has_case(&value.text()?, str::to_lowercase))
    }),
    ("upper", |value, _| {
        Ok(text::has_case(&value.text()?, str::to_uppercase))
    }),
    ("in", |value, args| compare(value, "in", &args.one("seq")?)),
    ("== eq equalto", |value, args| {
        compare(value, "==", &args.one("other")?)
    }),
    ("!= ne", |value, args| {
        compare(value, "!=", &args.one("other")?)
    }),
    ("< lt lessthan", |value, args| {
        compare(value, "<", &args.one("other")?)
    }),
    ("<= le", |value, args| {
        compare(value, "<=", &args.one("other")?)
    }),
    ("> gt greaterthan", |value, args| {
        compare(value, ">", &args.one("other")?)
    }),
    (">= ge", |value, args| {
        compare(value, ">=", &args.one("other")?)
    }),
    ("match", |value, args| {
        Ok(pattern(args)?.match_start(value.expect_text()?)?.is_some())
    }),
    ("filter", |value, _| {
        Ok(super::FILTERS.contains_key(value.expect_text()?))
    }),
    ("test", |value, _| {
        Ok(find(TESTS, value.expect_text()?).is_some())
    }),
];
