//! Judges a command line's arguments before any host is touched: one that is lost could make a dry
//! run a real one.

use anyhow::{Result, bail, ensure};

use super::{ORCHESTRATE, Task};
use crate::compile::{self, Master};
use crate::data::{Arguments, Map, Value};
use crate::function::{Binder, asks_for_dry_run};
use crate::runtime::engine::keywords;
use crate::runtime::{registry, windows};

impl Task {
    /// A tree's own Python is left to judge its arguments itself.
    pub fn vet(&self, master: &Master) -> Result<()> {
        let Task::Function { name, arguments } = self else {
            return Ok(());
        };
        if let Some(test) = arguments
            .keywords
            .get("test")
            .filter(|_| !name.starts_with("test."))
        {
            let is_blank = matches!(test, Value::List(_) | Value::Map(_))
                || test.to_string().trim().is_empty();
            ensure!(
                !is_blank,
                "`test=` has no value; write test=True or test=False"
            );
        }
        let compiled = if name == ORCHESTRATE {
            "state.sls"
        } else {
            name
        };
        if let Some(mut given) = compile::vet_state_call(compiled, arguments.clone())? {
            let single = given.remove("fun").map(|function| function.to_string());
            let built_in = single.filter(|function| !master.may_have_python("state", function));
            return built_in.map_or(Ok(()), |function| vet_state(&function, given));
        }
        match registry::find_exec(name).filter(|_| !master.may_have_python("function", name)) {
            Some(entry) => vet_function(entry, name, arguments),
            None => Ok(()),
        }
    }
}

fn vet_function(entry: &registry::Exec, name: &str, arguments: &Arguments) -> Result<()> {
    let undeclared = entry.undeclared(&arguments.keywords);
    if entry.body.needs_host && undeclared.iter().any(|keyword| asks_for_dry_run(keyword)) {
        bail!(
            "{name} has no dry run, so nothing was done; for one, use a state: state.single \
             FUNCTION … test=True"
        );
    }
    if let Some(keyword) = undeclared
        .first()
        .filter(|_| !entry.reads_any_keyword(&arguments.keywords))
    {
        bail!(entry.unknown_keyword(keyword));
    }
    // Which kind of path is whole is for the host to judge.
    let mut arguments = arguments.clone();
    for value in arguments
        .positional
        .iter_mut()
        .chain(arguments.keywords.values_mut())
    {
        if value.as_str().is_some_and(windows::is_whole_path) {
            *value = format!("/{value}").into();
        }
    }
    (entry.body.vet)(entry, &mut Binder::new(name, arguments, |_| false))
}

fn vet_state(function: &str, given: Map) -> Result<()> {
    let Some(entry) = registry::find_state(function) else {
        return Ok(());
    };
    let mut undeclared = entry.0.undeclared(&given);
    undeclared.retain(|keyword| !keywords::is_global_or_of_guards(keyword));
    if let Some(keyword) = undeclared.iter().find(|keyword| asks_for_dry_run(keyword)) {
        bail!("state.single has no argument '{keyword}'. Did you mean 'test'?");
    }
    if let Some(keyword) = undeclared
        .first()
        .filter(|_| !entry.0.reads_any_keyword(&given))
    {
        bail!(entry.0.unknown_keyword(keyword));
    }
    Ok(())
}

/// The name of each argument that is given by position, as far as brine knows the function.
pub fn positional_names(function: &str) -> Vec<&'static str> {
    let of_state_call = || compile::state_call_parameters(function).to_vec();
    registry::find_exec(function).map_or_else(of_state_call, |entry| entry.positional_names())
}

/// Each argument with its name, or with an empty one.
pub fn named<'a>(function: &str, arguments: &'a Arguments) -> Vec<(String, &'a Value)> {
    let names = positional_names(function)
        .into_iter()
        .chain(std::iter::repeat(""))
        .map(String::from);
    let keywords = arguments
        .keywords
        .iter()
        .map(|(name, value)| (name.to_string(), value));
    names.zip(&arguments.positional).chain(keywords).collect()
}
