//! Jinja's and Salt's filters, tests and global functions.

mod addresses;
mod checks;
mod encodings;
pub mod globals;
mod machine;
mod markup;
mod numbers;
mod random;
mod sequences;
mod strings;
mod structures;

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};

pub use self::machine::SURROUNDINGS;
use super::Unavailable;
use super::python::{Args, Method, Py, Undefined, Unknown, find};
use crate::function::nearest;

static FILTERS: LazyLock<HashMap<&str, Method>> = LazyLock::new(|| {
    let tables = [
        strings::FILTERS,
        numbers::FILTERS,
        sequences::FILTERS,
        structures::FILTERS,
        encodings::FILTERS,
        addresses::FILTERS,
        machine::FILTERS,
        markup::FILTERS,
        random::FILTERS,
    ];
    tables
        .into_iter()
        .flatten()
        .flat_map(|(names, filter)| names.split(' ').map(|name| (name, *filter)))
        .collect()
});

pub fn filter(name: &str, value: &Py, args: Args) -> Result<Py> {
    let Some(filter) = FILTERS.get(name) else {
        let hint =
            nearest(name, FILTERS.keys().copied()).map(|near| format!("; did you mean '{near}'?"));
        let hint = hint.unwrap_or_default();
        bail!(Unavailable(format!(
            "brine has no filter named '{name}'{hint}"
        )));
    };
    match filter(value, args) {
        // Salt's serializers pass an undefined value on, so that `| default` can follow them.
        Err(error) if matches!(name, "yaml" | "json" | "tojson") && error.is::<Unknown>() => {
            Ok(Undefined::because(
                error.to_string(),
                error
                    .downcast_ref()
                    .is_some_and(|it: &Unknown| it.is_literal),
            ))
        }
        result => result.with_context(|| format!("in the filter '{name}'")),
    }
}

pub fn test(name: &str, value: &Py, args: Args) -> Result<bool> {
    let test = find(checks::TESTS, name)
        .ok_or_else(|| Unavailable(format!("there is no test named '{name}'")))?;
    test(value, args).with_context(|| format!("in the test '{name}'"))
}
