//! Filters that read the machine that renders: the controller for an SLS file, the host for a file template.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Context;

use crate::data::diff;
use crate::data::hash::Algorithm;
use crate::sys::unix::accounts::{User, find_line};
use crate::sys::unix::process;
use crate::template::python::{Method, Py, Python, none};

pub const FILTERS: &[(&str, Method)] = &[
    ("which", |value, _| {
        let found = process::find_program(value.expect_text()?, &process::search_path());
        Ok(found.map_or_else(none, |path| path.to_string_lossy().into()))
    }),
    ("get_uid", |value, _| {
        let user = find_line("passwd", 0, value.expect_text()?).and_then(|line| User::parse(&line));
        Ok(user.map_or_else(none, |user| user.uid.into()))
    }),
    ("file_hashsum", |value, args| {
        let algorithm = Algorithm::named(args.bind(["form"])?[0].text_or("sha256")?).context("no such hash type")?;
        Ok(algorithm.of_file(Path::new(value.expect_text()?))?.into())
    }),
    ("is_empty", |value, _| Ok(std::fs::metadata(value.expect_text()?).is_ok_and(|found| found.len() == 0).into())),
    ("is_text_file", |value, _| Ok(Py::from(begins_binary(value.expect_text()?, 512) == Some(false)))),
    ("is_bin_file", |value, _| Ok(Py::from(begins_binary(value.expect_text()?, 2048) == Some(true)))),
];

fn begins_binary(path: &str, length: u64) -> Option<bool> {
    let mut start = Vec::new();
    File::open(path).ok()?.take(length).read_to_end(&mut start).ok()?;
    Some(diff::is_binary(&start))
}
