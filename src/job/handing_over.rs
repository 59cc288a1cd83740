//! Gives `handoff` the machines of a job, for `minion.handoff` and for `--handoff`.

use std::sync::Arc;

use anyhow::Result;

use super::this_machine::ThisMachine;
use super::{Host, Task};
use crate::data::{Arguments, Value, map};
use crate::handoff::{self, FUNCTION, Handoff, Machine};
use crate::output::Report;
use crate::wire::{Call, Return, StateRun};

impl Machine for Arc<Host> {
    fn call(&self, function: &str, arguments: Arguments) -> Result<Return> {
        Host::call(
            self,
            Call {
                function: function.into(),
                arguments,
                saltenv: None,
            },
        )
    }

    fn run(&self, run: StateRun) -> Result<Return> {
        self.run_states(run)
    }
}

pub fn hand_over(host: &Arc<Host>, arguments: Arguments) -> Result<Return> {
    let fleet = &host.fleet;
    let handoff = Handoff::new(
        &host.target.id,
        &fleet.jid,
        &fleet.opts,
        &host.target.entry,
        arguments,
    )?;
    *host.mirror.lock().unwrap() =
        Some(handoff.mirror(host.grains()?.get_str("os_family").unwrap_or_default()));
    let is_windows = crate::runtime::windows::is_meant_by(&host.grains()?);
    let returned = match handoff.master_host().map(|id| fleet.host(id)).transpose()? {
        Some(master) => {
            let _kept_open = master.in_use.read();
            handoff.perform(host, is_windows, &master)
        }
        None => handoff.perform(host, is_windows, &ThisMachine),
    };
    *host.mirror.lock().unwrap() = None;
    returned
}

/// Follows a job that succeeded with the handoff, which is a dry run if the job was.
pub fn follow(host: &Arc<Host>, task: &Task, job: Report, master: &str) -> Report {
    if job.has_failed() {
        return job;
    }
    let mut settings = map! {"master" => master};
    if is_dry_run(task) || host.target.minion_opts.is_set("test") || host.fleet.opts.is_set("test")
    {
        settings.insert("test", true);
    }
    let handed = host.perform(&Task::Function {
        name: FUNCTION.into(),
        arguments: settings.into(),
    });
    let value = match (job.value, handed.value) {
        (Value::Map(mut results), Value::Map(steps)) if task.function().starts_with("state.") => {
            handoff::append_results(&mut results, steps);
            results
        }
        (returned, steps) => map! {task.function() => returned, FUNCTION => steps},
    };
    Report {
        value: value.into(),
        ..handed
    }
}

fn is_dry_run(task: &Task) -> bool {
    let Task::Function { name, arguments } = task else {
        return false;
    };
    let says_so =
        |(name, value): &(String, &Value)| name == "test" && value.as_flag().unwrap_or(true);
    name == "state.test" || super::vet::named(name, arguments).iter().any(says_so)
}
