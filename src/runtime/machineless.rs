//! What may run for a device. Its engine is on the controller, so all that would read or change a
//! machine is refused by name. The lists name what is allowed, so that a new function is not.

use super::engine::slots;
use super::prelude::*;
use super::{DEVICE, python, registry};
use crate::wire::Chunk;

/// A name that ends in a dot stands for its module. Of these, only functions that take a `Scope`.
const COMPUTING: [&str; 16] = [
    "config.",
    "cp.list_master",
    "defaults.",
    "file.basename",
    "file.dirname",
    "grains.",
    "hashutil.",
    "jinja.",
    "log.",
    "match.",
    "network.",
    "pillar.",
    "random.",
    "saltutil.",
    "slsutil.merge",
    "slsutil.update",
];
const OTHER_FUNCTIONS: [&str; 9] = [
    "net.",
    "sys.doc",
    "test.arg",
    "test.echo",
    "test.false",
    "test.ping",
    "test.sleep",
    "test.true",
    "test.version",
];
const STATES: [&str; 3] = ["netconfig", "test", "module"];
/// Each runs a command, looks for a file, or says how to.
const OF_A_MACHINE: [&str; 4] = ["check_cmd", "creates", "runas", "umask"];
const REASON: &str = "this host is a device, which has only a command line";

fn is_among(names: &[&str], function: &str) -> bool {
    let covers =
        |name: &&str| *name == function || name.ends_with('.') && function.starts_with(name);
    names.iter().any(covers)
}

pub fn permit_function(opts: &Map, function: &str) -> Result<()> {
    if !opts.is_set(DEVICE) {
        return Ok(());
    }
    ensure!(
        !python::may_have(opts, "function", function),
        "'{function}' is not available: the tree's Python may define it, and {REASON}"
    );
    let is_harmless = |entry: &registry::Exec| {
        is_among(&OTHER_FUNCTIONS, function)
            || !entry.body.needs_host && is_among(&COMPUTING, function)
    };
    ensure!(
        registry::find_exec(function).is_some_and(is_harmless),
        "'{function}' is not available: {REASON}; `sys.doc net` lists what it can do"
    );
    Ok(())
}

pub fn permit_state(opts: &Map, chunk: &Chunk) -> Result<()> {
    if !opts.is_set(DEVICE) {
        return Ok(());
    }
    let function = chunk.function();
    let judged = judge(opts, chunk, &function);
    judged.with_context(|| format!("{}: State '{function}' may not run", chunk.origin))
}

fn judge(opts: &Map, chunk: &Chunk, function: &str) -> Result<()> {
    ensure!(
        !python::may_have(opts, "state", function),
        "the tree's Python may define it, and {REASON}"
    );
    ensure!(
        STATES.contains(&&*chunk.state) && registry::find_state(function).is_some(),
        "{REASON}; use netconfig.managed"
    );
    let is_given = |key: &&&str| chunk.args.get(key).is_some_and(|it| !it.is_null());
    if let Some(keyword) = OF_A_MACHINE.iter().find(is_given) {
        bail!("`{keyword}` needs a machine, and {REASON}; remove it");
    }
    // A slot could make the device's text a template.
    let mut arguments = Vec::from_iter(chunk.args.values().chain([&chunk.name]));
    for keyword in ["onlyif", "unless"] {
        for condition in chunk.args.get(keyword).map_or(&[][..], Value::items) {
            ensure!(
                condition.as_str().is_none(),
                "a command in `{keyword}` needs a shell, and {REASON}; use a dict with `fun`"
            );
            arguments.extend(condition.as_map().into_iter().flat_map(|it| it.values()));
        }
    }
    if let Some(called) = arguments.into_iter().flat_map(slots::functions).next() {
        bail!(
            "the slot that calls {called} is not filled, since {REASON}; call it in the SLS file"
        );
    }
    Ok(())
}
