//! Filters that read the machine that renders.

use std::cell::RefCell;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};

use crate::data::hash::Algorithm;
use crate::data::{Arguments, diff};
use crate::template::python::{Args, Method, Py, Python, from_data, list, none};
use crate::template::{Machine, Surroundings};

thread_local! {
    /// Set by each rendering. Filters are given only values, and call one another, as `map` does.
    pub static SURROUNDINGS: RefCell<Option<Arc<dyn Surroundings>>> = const { RefCell::new(None) };
}

pub fn surroundings() -> Result<Arc<dyn Surroundings>> {
    SURROUNDINGS
        .with_borrow(Clone::clone)
        .context("no template is being rendered")
}

pub fn machine() -> Result<&'static dyn Machine> {
    let machine = surroundings()?.machine();
    machine.context("the template is not meant for this machine")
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
    ("list_files", |value, _| {
        let below = machine()?.descendants(path(value)?)?;
        let names = below.iter().map(|path| Py::from(path.to_string_lossy()));
        Ok(list([value.clone()].into_iter().chain(names)))
    }),
    ("dns_check", dns_check),
    ("http_query", |value, args| {
        let positional = [value].into_iter().chain(&args.positional).map(Py::data);
        let keywords = args.keywords.iter();
        let keywords = keywords.map(|(name, value)| Ok((name, value.data()?)));
        let arguments = Arguments {
            positional: positional.collect::<Result<_>>()?,
            keywords: keywords.collect::<Result<_>>()?,
        };
        let answer = surroundings()?.call_here("http.query", arguments)?;
        Ok(from_data(&answer))
    }),
];

/// The first of a name's addresses that answers on the port, or else its first.
fn dns_check(value: &Py, args: Args) -> Result<Py> {
    // `safe` only chooses which exception Salt raises.
    let [port, _safe, ipv6] = args.bind(["port", "safe", "ipv6"])?;
    let port = port.required()?.text()?.parse().context("the port")?;
    let (name, machine) = (value.expect_text()?, machine()?);
    let mut addresses = machine.addresses_of(name);
    match ipv6.some().map(Py::truth).transpose()? {
        Some(true) if addresses.iter().any(IpAddr::is_ipv6) => addresses.retain(IpAddr::is_ipv6),
        Some(_) => addresses.retain(IpAddr::is_ipv4),
        None => {}
    }
    let answers = |address: &&IpAddr| machine.answers_at(SocketAddr::new(**address, port));
    let chosen = addresses.iter().find(answers).or(addresses.first());
    Ok(
        match chosen.with_context(|| format!("DNS lookup of '{name}' failed"))? {
            IpAddr::V6(address) => format!("[{address}]").into(),
            address => address.to_string().into(),
        },
    )
}

fn path(value: &Py) -> Result<&Path> {
    value.expect_text().map(Path::new)
}

fn begins_binary(file: &Py, length: u64) -> Result<Option<bool>> {
    let start = machine()?.file_start(path(file)?, length);
    Ok(start.map(|start| diff::is_binary(&start)))
}
