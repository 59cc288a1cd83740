//! Jobs whose work is done on the controller: Salt's runners, orchestration among them, and what a
//! reactor gives to `caller`.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::events::{self, Herald};
use super::orchestrate::Stage;
use super::this_machine::Conductor;
use super::{Fleet, Ledger, ORCHESTRATE, Records, Task};
use crate::bus::Source;
use crate::compile::{Minion, Work};
use crate::data::{Arguments, Map, Value, map};
use crate::function::{Binder, arguments};
use crate::output::Report;
use crate::roster::Fields;
use crate::runtime::{Scope, Setup, engine};
use crate::wire::{Call, Return, StateRun};

const ORCHESTRATIONS: [&str; 3] = [ORCHESTRATE, "state.orch", "state.sls"];
const SEND: &str = "event.send";

arguments! {
    pub struct Sending {
        tag: String,
        data: Map,
    }
}

pub fn own_id() -> String {
    format!("{}_master", crate::sys::os::hostname())
}

pub fn vet(function: &str) -> Result<()> {
    ensure!(
        ORCHESTRATIONS.contains(&function) || function == SEND,
        "brine has no runner {function}; it has {ORCHESTRATE} and {SEND}"
    );
    Ok(())
}

/// Records the work, and gives it the means to publish.
fn accounted(
    fleet: &Fleet,
    task: &Task,
    work: impl FnOnce(&Ledger) -> Result<(Return, Value)>,
) -> Result<Report> {
    let (id, records) = (own_id(), Records::new(Fields(&fleet.opts))?.aside());
    if fleet.errand.is_none() {
        records.prune();
    }
    let ledger = Ledger::open(
        fleet,
        task,
        fleet.jid.clone(),
        records,
        task.described(&id),
        &[&id],
    );
    let done = work(&ledger);
    let (report, pillar) = match &done {
        Ok((Return { value, retcode }, pillar)) => {
            let value = value.clone().unwrap_or_else(Value::from);
            (
                Report {
                    id,
                    value,
                    retcode: *retcode,
                },
                pillar.clone(),
            )
        }
        Err(error) => (Report::failure(&id, error), Value::Null),
    };
    ledger.record(&report, || Some(vec![pillar, fleet.pillars_seen()].into()));
    done.map(|_| report)
}

/// The arguments of an orchestration are those of `state.sls`.
pub fn run(fleet: &Arc<Fleet>, function: &str, arguments: Arguments) -> Result<Report> {
    vet(function)?;
    let name = if function == SEND { SEND } else { ORCHESTRATE };
    let task = Task::Function {
        name: name.into(),
        arguments: arguments.clone(),
    };
    accounted(fleet, &task, |ledger| {
        let publish = |ending: &str, more: Map| {
            // A return holds what hosts have said.
            let source = if more.is_empty() {
                Source::Controller
            } else {
                Source::Answer(own_id())
            };
            ledger.publish(format!("salt/run/{}/{ending}", fleet.jid), source, || {
                let mut arguments = task.shown_arguments();
                arguments
                    .last_mut()
                    .and_then(Value::as_map_mut)
                    .map(|it| it.remove("__kwarg__"));
                let mut data =
                    map! {"fun" => format!("runner.{function}"), "fun_args" => arguments};
                let user = fleet.errand.as_ref().and_then(|errand| errand.user);
                data.extend(user.map(|user| ("user".into(), user.into())));
                data.extend(more);
                data
            })
        };
        publish("new", Map::new());
        let done = match name {
            SEND => send(fleet, arguments).map(|value| {
                (
                    Return {
                        value: Ok(value),
                        retcode: 0,
                    },
                    Value::Null,
                )
            }),
            _ => perform(fleet, "state.sls", arguments, true),
        };
        let (value, has_succeeded) = match &done {
            Ok((
                Return {
                    value: Ok(results),
                    retcode,
                },
                _,
            )) if name == ORCHESTRATE => {
                let data = map! {own_id() => results};
                let status = i32::from(*retcode != 0);
                (
                    map! {"data" => data, "outputter" => "highstate", "retcode" => status}.into(),
                    status == 0,
                )
            }
            Ok((Return { value, retcode }, _)) => {
                (value.clone().unwrap_or_else(Value::from), *retcode == 0)
            }
            Err(error) => (format!("{error:#}").into(), false),
        };
        publish("ret", map! {"return" => value, "success" => has_succeeded});
        done
    })
}

/// An execution function, with the controller as its host.
pub fn call(fleet: &Arc<Fleet>, function: &str, arguments: Arguments) -> Result<Report> {
    let task = Task::Function {
        name: function.into(),
        arguments: arguments.clone(),
    };
    accounted(fleet, &task, |_| perform(fleet, function, arguments, false))
}

fn send(fleet: &Fleet, arguments: Arguments) -> Result<Value> {
    let mut binder = Binder::new(SEND, arguments, |_| false);
    let Sending { tag, data } = binder.bind()?;
    if let Some(unknown) = binder.leftovers().keys().next() {
        bail!("the runner {SEND} has no argument `{unknown}`; put it in `data`");
    }
    let arguments = vec![Value::from(tag), data.into()].into();
    events::fire(
        fleet,
        None,
        Call {
            arguments,
            ..Call::default()
        },
    )
}

/// Also returns the pillar that it had.
fn perform(
    fleet: &Arc<Fleet>,
    function: &str,
    arguments: Arguments,
    orchestrates: bool,
) -> Result<(Return, Value)> {
    let link = Arc::new(Conductor::new(fleet.clone()));
    let minion = Arc::new(Minion::new(
        &fleet.master,
        &own_id(),
        &Map::new(),
        link.clone(),
    ));
    let scope = Scope::new(Setup {
        id: own_id(),
        opts: fleet.master.rendering_here(minion.opts.clone()),
        grains: Map::new(),
        umask: None,
        controller: minion.clone(),
        remote: None,
    });
    let returned = match link.while_in(&scope, || minion.prepare(function, arguments))? {
        Work::Run(run) => {
            scope.memo(|stage: &mut Stage| stage.0 = orchestrates.then(|| fleet.clone()));
            let herald = Herald::new(fleet, None, &run);
            // The lock is for changing this machine, which may be one of an orchestration's hosts.
            let concurrent = orchestrates || run.concurrent;
            engine::run_to_end(
                StateRun {
                    concurrent,
                    queue: true,
                    jid: fleet.jid.clone(),
                    ..*run
                },
                &scope,
                &|| fleet.is_interrupted(),
                &|tag, result| herald.ended(tag, result),
            )
        }
        Work::Done(returned) => returned,
        Work::Call(call) => scope.call_unprompted(&call.function, call.arguments),
    };
    crate::runtime::python::forget_modules(&scope);
    Ok((returned, minion.pillar_seen().into()))
}
