//! `mine.get`: asks other hosts, each once in a job.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{Fleet, Host};
use crate::data::{Arguments, Map, Value};
use crate::roster::{Expression, Fields};

pub const GET: &str = "mine.get";

#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    /// The command line, or an SLS file.
    Operator,
    /// A pillar file. No pillar is read for it, since that would render the file again.
    Pillar,
    /// A thin, which may be lying: it gets only what `mine_functions` offers, and cannot probe
    /// pillar by matching.
    Host,
}

/// Hosts that cannot answer are left out with an error in the log, as in Salt.
pub fn get(fleet: &Arc<Fleet>, arguments: Arguments, asker: Asker) -> Result<Value> {
    let argument = |place: usize, name| {
        arguments
            .positional
            .get(place)
            .or(arguments.keywords.get(name))
    };
    let (Some(target), Some(function)) = (argument(0, "tgt"), argument(1, "fun")) else {
        bail!("mine.get needs a target and a function")
    };
    if argument(5, "regular_minions").is_some_and(Value::is_truthy) {
        bail!("mine.get cannot ask regular minions: brine reaches only the roster's hosts");
    }
    if argument(3, "roster")
        .is_some_and(|format| *format != *fleet.opts.get_str("roster").unwrap_or("flat"))
    {
        bail!("mine.get can use only the job's own roster");
    }
    let kind = argument(2, "tgt_type")
        .or(arguments.keywords.get("expr_form"))
        .map_or("glob".into(), Value::to_string);
    let text = target
        .items()
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join(",");
    let matcher = fleet.roster.matcher(&Expression { kind, text })?;
    ensure!(
        asker == Asker::Operator || !matcher.needs_pillar(),
        "only SLS files can pick hosts by their pillar"
    );

    let function = function.to_string();
    let candidates = fleet.roster.candidates(&matcher);
    let ids: Vec<String> = candidates.iter().map(|(id, _)| id.clone()).collect();
    let ask = |host: &Arc<Host>| {
        let _in_use = host.in_use.read().unwrap();
        let must_match = candidates
            .iter()
            .any(|(id, must_ask)| *must_ask && *id == host.target.id);
        if must_match && !host.matches(&matcher)? {
            return Ok(None);
        }
        answer(host, &function, asker)
    };
    // These threads are apart from the job's own, so hosts that ask each other cannot all be left
    // waiting.
    let answers = fleet.each(&ids, ask, |id, answer| {
        let answer = answer
            .inspect_err(|error| log::error!("mine.get {function} leaves out {id}: {error:#}"));
        Some((id.to_owned(), answer.ok()??))
    });
    Ok(Map::from_iter(answers.into_iter().flatten()).into())
}

fn answer(host: &Arc<Host>, name: &str, asker: Asker) -> Result<Option<Value>> {
    let offered = |source: &Map| anyhow::Ok(Fields(source).map("mine_functions")?.remove(name));
    let declared = match offered(&host.target.entry)? {
        Some(declared) => Some(declared),
        None if asker != Asker::Pillar => offered(&host.pillar()?)?.or(offered(&host.fleet.opts)?),
        None => offered(&host.fleet.opts)?,
    };
    if declared.is_none() && asker == Asker::Host {
        bail!("a template that is rendered on a host gets only what `mine_functions` lists");
    }
    let cell = host
        .mined
        .lock()
        .unwrap()
        .entry(name.to_owned())
        .or_default()
        .clone();
    let mut failure = None;
    let answer = cell.get_or_init(|| {
        let (function, arguments) = call_for(name, declared.unwrap_or_default());
        let returned = host
            .call(crate::wire::Call {
                function,
                arguments,
                saltenv: None,
            })
            .and_then(|returned| {
                let value = returned.value.map_err(|error| anyhow!(error))?;
                Some(value)
                    .filter(|_| returned.retcode == 0)
                    .context("the function failed")
            });
        returned.map_err(|error| failure = Some(error)).ok()
    });
    failure.map_or(Ok(answer.clone()), Err)
}

/// A declaration holds keywords or a list of arguments, and with `mine_function` among them its
/// name is an alias.
fn call_for(name: &str, declared: Value) -> (String, Arguments) {
    let mut arguments = Arguments::default();
    for item in declared.items().iter().filter(|_| !declared.is_null()) {
        match item {
            Value::Map(keywords) => arguments.keywords.extend(keywords.clone()),
            other => arguments.positional.push(other.clone()),
        }
    }
    (
        arguments
            .keywords
            .remove("mine_function")
            .map_or(name.to_owned(), |function| function.to_string()),
        arguments,
    )
}
