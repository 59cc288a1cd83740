//! The mine. `mine.get` asks other hosts, each once in a job unless it has news.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::Host;
use crate::data::matcher::Matcher;
use crate::data::{Arguments, Map, Value, locked};
use crate::function::FromValue;
pub use crate::modules::mine::GET;
use crate::modules::mine::{DECLARED, Declaration, FORGET, KEEP};
use crate::roster::{Expression, Fields, Roster};

/// What a host can make the controller keep.
const MOST_SENT: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    /// The command line, or an SLS file.
    Operator,
    /// A pillar file. No pillar is read for it, since that would render the file again.
    Pillar,
    /// A thin, which may be lying: it gets only what `mine_functions` or `mine.send` offers.
    Host,
}

/// One host's entries.
#[derive(Default)]
pub struct Mined {
    called: Mutex<HashMap<String, Arc<OnceLock<Option<Value>>>>>,
    /// Each with its readers.
    sent: Mutex<HashMap<String, (Value, Map)>>,
}

/// What a host tells or asks about its own entries. `None` for any other call.
pub fn own_business(host: &Arc<Host>, request: &str, words: &[Value]) -> Option<Result<Value>> {
    let Mined { called, sent } = &host.mined;
    match (request, words) {
        (DECLARED, []) => return Some(declarations(host, true).map(Value::from)),
        (KEEP, [name, value, Value::Map(readers)]) => {
            let mut sent = locked(sent);
            if sent.len() >= MOST_SENT && !sent.contains_key(&name.to_string()) {
                return Some(Err(anyhow!("a host may send {MOST_SENT} entries at most")));
            }
            sent.insert(name.to_string(), (value.clone(), readers.clone()));
        }
        (FORGET, [] | [_]) => {
            let stays = |name: &String| {
                let names = words.first().map(Value::items);
                names.is_some_and(|names| !names.contains(&name.into()))
            };
            locked(called).retain(|name, _| stays(name));
            locked(sent).retain(|name, _| stays(name));
        }
        _ => return None,
    }
    Some(Ok(Value::Null))
}

fn matcher(roster: &Roster, target: &Value, kind: Option<&Value>) -> Result<Matcher> {
    let names = Vec::from_iter(target.items().iter().map(Value::to_string));
    roster.matcher(&Expression {
        kind: kind.map_or("glob".into(), Value::to_string),
        text: names.join(","),
    })
}

/// Hosts that cannot answer are left out with an error in the log, as in Salt. `may_read_pillar`
/// is asked before hosts are picked by theirs.
pub fn get(
    asking: &Arc<Host>,
    arguments: Arguments,
    asker: Asker,
    may_read_pillar: &dyn Fn() -> Result<()>,
) -> Result<Value> {
    let fleet = &asking.fleet;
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
    let kind = argument(2, "tgt_type").or(arguments.keywords.get("expr_form"));
    let matcher = matcher(&fleet.roster, target, kind)?;
    if matcher.needs_pillar() {
        ensure!(
            asker != Asker::Pillar,
            "a pillar file cannot pick hosts by their pillar"
        );
        may_read_pillar()?;
    }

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
        answer(host, &function, asking, asker)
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

/// The roster's win over pillar's, and those over the master's.
fn declarations(host: &Arc<Host>, reads_pillar: bool) -> Result<Map> {
    let offered = |source: &Map| Fields(source).map("mine_functions");
    let mut all = offered(&host.fleet.opts)?;
    if reads_pillar {
        all.extend(offered(&host.pillar()?)?);
    }
    all.extend(offered(&host.target.entry)?);
    Ok(all)
}

/// Whether the one that asks is among an entry's `allow_tgt`.
fn may_read(readers: &Map, asking: &Arc<Host>, asker: Asker) -> Result<bool> {
    let Some(target) = readers.get("allow_tgt") else {
        return Ok(true);
    };
    let allowed = matcher(&asking.fleet.roster, target, readers.get("allow_tgt_type"))?;
    ensure!(
        asker != Asker::Pillar || !allowed.needs_pillar(),
        "a pillar file cannot be matched to an `allow_tgt` by pillar"
    );
    asking.matches(&allowed)
}

fn answer(host: &Arc<Host>, name: &str, asking: &Arc<Host>, asker: Asker) -> Result<Option<Value>> {
    let sent = locked(&host.mined.sent).get(name).cloned();
    if let Some((value, readers)) = sent {
        return Ok(may_read(&readers, asking, asker)?.then_some(value));
    }
    let in_roster = host.target.entry.get("mine_functions").cloned();
    let in_roster = Map::from_value(in_roster.unwrap_or_default())?.contains_key(name);
    let declared = declarations(host, asker != Asker::Pillar && !in_roster)?.remove(name);
    if declared.is_none() && asker == Asker::Host {
        bail!("a template that is rendered on a host gets only what `mine_functions` lists");
    }
    let Declaration {
        function,
        arguments,
        readers,
    } = Declaration::read(name, &declared.unwrap_or_default());
    if !may_read(&readers, asking, asker)? {
        return Ok(None);
    }
    let cell = locked(&host.mined.called)
        .entry(name.to_owned())
        .or_default()
        .clone();
    let mut failure = None;
    let answer = cell.get_or_init(|| {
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
