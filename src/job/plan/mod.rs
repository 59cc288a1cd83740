//! `--plan` and `--apply-plan`: a dry run that is saved, and a real one that is held to it.

mod file;
mod fingerprints;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};

pub use self::file::{PlanFile, PlannedHost};
use self::fingerprints::{Fingerprints, differences};
use super::{Host, Task};
use crate::compile::Work;
use crate::data::{Arguments, Map, Value, locked, map};
use crate::output::Report;
use crate::secrets;
use crate::wire::{Return, StateRun};

/// The functions that run states.
pub const PLANNABLE: [&str; 9] = [
    "state.apply",
    "state.highstate",
    "state.sls",
    "state.sls_id",
    "state.top",
    "state.single",
    "state.low",
    "state.high",
    "state.template_str",
];
const OF_CONTROLLER: [&str; 4] = ["host", "source", "pillar", "state"];
const OF_HOST: [&str; 3] = ["file", "content", "prediction"];

pub enum Planning {
    Making(Making),
    Applying(PlanFile),
}

pub struct Making {
    salt: String,
    fingerprints: Mutex<HashMap<String, Map>>,
    reports: Mutex<Vec<Report>>,
}

impl Making {
    pub fn new() -> Result<Making> {
        Ok(Making {
            salt: hex::encode(crate::sys::READER.noise()?),
            fingerprints: Mutex::default(),
            reports: Mutex::default(),
        })
    }

    /// Masked only now, when the secrets of every host are known.
    pub fn finish(&self, command_line: Map) -> PlanFile {
        let (mask, mut all) = (secrets::job_mask(), locked(&self.fingerprints));
        let mut reports = std::mem::take(&mut *locked(&self.reports));
        reports.sort_by(|a, b| a.id.cmp(&b.id));
        let planned = |report: Report| PlannedHost {
            fingerprints: fingerprints::masked(&all.remove(&report.id).unwrap_or_default()),
            report: Report {
                value: mask.value(&report.value),
                ..report
            },
        };
        PlanFile {
            made: format!("{:.0}", jiff::Timestamp::now()),
            command_line,
            salt: self.salt.clone(),
            hosts: reports.into_iter().map(planned).collect(),
        }
    }
}

impl Planning {
    pub(super) fn perform(&self, host: &Arc<Host>, task: &Task) -> Report {
        let Task::Function { name, arguments } = task else {
            return host.perform(task);
        };
        host.reporting(name, || match self {
            Planning::Making(making) => make(making, host, name, arguments),
            Planning::Applying(plan) => apply(plan, host, name, arguments),
        })
    }

    /// Every host's, also of one that was not reached.
    pub(super) fn note(&self, report: &Report) {
        if let Planning::Making(making) = self {
            locked(&making.reports).push(report.clone());
        }
    }
}

/// The run, or else why the states do not compile.
fn compile(host: &Host, function: &str, arguments: Arguments) -> Result<Result<StateRun, Return>> {
    Ok(match host.minion.prepare(function, arguments)? {
        Work::Run(run) => Ok(*run),
        Work::Done(returned) => Err(returned),
        Work::Call(_) => bail!("{function} runs no states"),
    })
}

fn as_dry_run(arguments: &Arguments) -> Arguments {
    let mut arguments = arguments.clone();
    arguments.keywords.insert("test", true);
    arguments
}

fn fingerprints<'a>(salt: &'a str, host: &Arc<Host>, run: &StateRun) -> Result<Fingerprints<'a>> {
    let entry = &host.login()?.entry;
    let identity = map! {
        "address" => Value::from_iter(["host", "port"].map(|key| entry.get(key).cloned())),
        "account" => host.grains()?.get("username"),
        "machine_id" => host.grains()?.get("machine_id"),
    };
    Ok(Fingerprints::of_run(
        salt,
        run,
        identity,
        host.minion.sources_of(run)?,
    ))
}

/// False if it did not run to its end.
fn rehearse(host: &Arc<Host>, run: &StateRun, prints: &mut Fingerprints) -> Result<(Return, bool)> {
    let mut returned = host.run_states_unheard(StateRun {
        is_for_plan: true,
        ..run.clone()
    })?;
    let Ok(Value::Map(results)) = &mut returned.value else {
        return Ok((returned, false));
    };
    prints.add_results(run, results);
    let is_whole = !results.values().any(super::states::is_unreported);
    Ok((returned, is_whole))
}

fn make(
    making: &Making,
    host: &Arc<Host>,
    function: &str,
    arguments: &Arguments,
) -> Result<Return> {
    let run = match compile(host, function, as_dry_run(arguments))? {
        Ok(run) => run,
        Err(refusal) => return Ok(refusal),
    };
    let mut prints = fingerprints(&making.salt, host, &run)?;
    let (returned, is_whole) = rehearse(host, &run, &mut prints)?;
    if is_whole {
        locked(&making.fingerprints).insert(host.target.id.clone(), prints.all);
    }
    Ok(returned)
}

fn apply(
    plan: &PlanFile,
    host: &Arc<Host>,
    function: &str,
    arguments: &Arguments,
) -> Result<Return> {
    let planned = plan.hosts.iter().find(|it| it.report.id == host.target.id);
    let planned = planned
        .map(|it| &it.fingerprints)
        .filter(|it| !it.is_empty());
    let planned =
        planned.context("Not applied: its dry run did not succeed when the plan was made")?;
    let hold = |now: &Map, kinds: &[&str], advice: &str| {
        let found = differences(planned, now, kinds);
        ensure!(
            found.is_empty(),
            "Not applied, and nothing was changed: it is no longer as it was reviewed.\n- {}\n{advice}",
            found.join("\n- ")
        );
        Ok(())
    };
    let dry = match compile(host, function, as_dry_run(arguments))? {
        Ok(run) => run,
        Err(refusal) => return Ok(refusal),
    };
    let mut prints = fingerprints(&plan.salt, host, &dry)?;
    hold(&prints.all, &OF_CONTROLLER, "Make a new plan.")?;
    let (predicted, is_whole) = rehearse(host, &dry, &mut prints)?;
    if !is_whole {
        return Ok(predicted);
    }
    hold(&prints.all, &OF_HOST, "Make a new plan.")?;
    if arguments
        .keywords
        .get("test")
        .is_some_and(|test| test.as_flag().unwrap_or(true))
    {
        return Ok(predicted);
    }
    // An SLS file may read `opts.test`.
    let real = match compile(host, function, arguments.clone())? {
        Ok(run) => run,
        Err(refusal) => return Ok(refusal),
    };
    ensure!(
        !real.test,
        "Not applied: the config sets `test`; give test=False to overrule it"
    );
    let advice = "Its states render differently outside a dry run, so no plan can show them.";
    hold(
        &fingerprints(&plan.salt, host, &real)?.all,
        &OF_CONTROLLER,
        advice,
    )?;
    host.run_states(StateRun {
        jid: host.fleet.jid.clone(),
        ..real
    })
}
