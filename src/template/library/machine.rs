//! Filters that read the machine that renders.

use std::cell::Cell;
use std::path::Path;

use anyhow::{Context, Result};

use crate::data::diff;
use crate::data::hash::Algorithm;
use crate::template::Machine;
use crate::template::python::{Method, Py, Python, none};

thread_local! {
    /// Set by each rendering. Filters are given only values, and call one another, as `map` does.
    pub static MACHINE: Cell<Option<&'static dyn Machine>> = const { Cell::new(None) };
}

pub fn machine() -> Result<&'static dyn Machine> {
    MACHINE.get().context("no template is being rendered")
}

pub const FILTERS: &[(&str, Method)] = &[
    ("which", |value, _| {
        let found = machine()?.find_program(value.expect_text()?);
        Ok(found.map_or_else(none, |path| path.to_string_lossy().into()))
    }),
    ("get_uid", |value, _| {
        Ok(machine()?
            .uid_of(value.expect_text()?)
            .map_or_else(none, Py::from))
    }),
    ("file_hashsum", |value, args| {
        let algorithm = Algorithm::named(args.bind(["form"])?[0].text_or("sha256")?)
            .context("no such hash type")?;
        Ok(machine()?.file_digest(path(value)?, algorithm)?.into())
    }),
    ("is_empty", |value, _| {
        Ok(Py::from(machine()?.file_size(path(value)?) == Some(0)))
    }),
    ("is_text_file", |value, _| {
        Ok(Py::from(begins_binary(value, 512)? == Some(false)))
    }),
    ("is_bin_file", |value, _| {
        Ok(Py::from(begins_binary(value, 2048)? == Some(true)))
    }),
];

fn path(value: &Py) -> Result<&Path> {
    value.expect_text().map(Path::new)
}

fn begins_binary(file: &Py, length: u64) -> Result<Option<bool>> {
    let start = machine()?.file_start(path(file)?, length);
    Ok(start.map(|start| diff::is_binary(&start)))
}
