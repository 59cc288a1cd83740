//! Runs one function on the hosts that a target picks: matching, batches, output and the record.

mod command_line;
mod device;
mod dial;
mod events;
mod fleet;
mod handing_over;
mod host;
mod ledger;
mod mine;
mod orchestrate;
pub mod plan;
mod pulse;
mod record;
mod redact;
mod returner;
pub mod runner;
mod session;
mod states;
mod this_machine;
mod veil;
mod vet;
mod vouch;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use crate::data::{Arguments, Map, Value, map};
use crate::output::{Report, progress, returns_diff};
use crate::roster::{Expression, Fields};
pub use device::is_device;
pub use dial::Dialer;
pub use events::{LONGEST_TAG, from_minion};
pub use fleet::{Errand, Fleet, Wiring, new_jid, runtime};
pub use host::Host;
use ledger::Ledger;
pub use record::{Record, Records};
pub use session::{OUTCOME_UNKNOWN, Session};
pub use vet::named as named_arguments;

/// What a task under `--orchestrate` is called.
pub const ORCHESTRATE: &str = "state.orchestrate";

#[derive(Clone, PartialEq)]
pub enum Task {
    Function {
        name: String,
        arguments: Arguments,
    },
    /// A line for the login shell.
    Raw(String),
}

pub struct Job {
    pub target: Expression,
    /// Limits the target to these hosts.
    pub only: Option<Vec<String>>,
    pub task: Task,
    /// What the record keeps of the command line, so that it can be run again.
    pub command_line: Map,
    pub planning: Option<plan::Planning>,
}

/// How a job ended on one host.
pub struct Verdict {
    pub id: String,
    pub has_failed: bool,
    pub has_drifted: bool,
}

impl Verdict {
    pub fn of(report: &Report) -> Verdict {
        Verdict {
            id: report.id.clone(),
            has_failed: report.has_failed(),
            has_drifted: report.has_drifted(),
        }
    }
}

/// A count, or a percentage of the hosts.
pub fn batch_size(size: Option<&str>, hosts: usize) -> Result<usize> {
    let size = match size.map(|size| size.strip_suffix('%').ok_or(size)) {
        None => Some(hosts.max(1)),
        Some(Ok(percent)) => {
            let percent = percent.parse::<f64>().ok().filter(|percent| *percent > 0.0);
            percent.map(|percent| ((hosts as f64 * percent / 100.0) as usize).max(1))
        }
        Some(Err(count)) => count.parse().ok().filter(|count| *count > 0),
    };
    size.context("a batch size is a count such as 10, or a percentage such as 25%")
}

impl Task {
    pub fn function(&self) -> &str {
        match self {
            Self::Function { name, .. } => name,
            Self::Raw(_) => "ssh._raw",
        }
    }
}

impl Job {
    /// The hosts that match, and those that could not be asked. It is an error if there are none of
    /// either.
    pub fn select(&self, fleet: &Arc<Fleet>) -> Result<(Vec<String>, Vec<Report>)> {
        if let Some(plan::Planning::Applying(plan)) = &self.planning {
            let ids = plan.hosts.iter().map(|host| host.report.id.clone());
            let is_wanted = |id: &String| self.only.as_ref().is_none_or(|only| only.contains(id));
            return Ok((ids.filter(is_wanted).collect(), Vec::new()));
        }
        let matcher = fleet.roster.matcher(&self.target)?;
        let mut candidates = fleet.roster.candidates(&matcher);
        candidates.retain(|(id, _)| self.only.as_ref().is_none_or(|only| only.contains(id)));
        let (matched, unknown) = fleet.select(&matcher, candidates);
        let source = &fleet.roster.source;
        let hint = if source.is_absolute() && !source.exists() {
            ", which does not exist"
        } else {
            ""
        };
        ensure!(
            !matched.is_empty() || !unknown.is_empty(),
            "No hosts match '{}' in {}{hint}; -H lists the roster",
            self.target.text,
            source.display()
        );
        Ok((matched, unknown))
    }

    pub fn run(&self, fleet: &Arc<Fleet>) -> Result<Vec<Verdict>> {
        let opts = Fields(&fleet.opts);
        let (batch, pause, stops_early) = (
            opts.text("batch")?,
            opts.seconds("batch_wait")?,
            opts.is_on("batch_failhard")?,
        );
        batch_size(batch.as_deref(), 1)?;
        let (records, salt_master) = (Records::new(opts)?, opts.text("handoff_master")?);
        let (matched, unknown) = self.select(fleet)?;
        let everyone: Vec<&str> = matched
            .iter()
            .chain(unknown.iter().map(|report| &report.id))
            .map(String::as_str)
            .collect();
        progress::expect(everyone.len());

        let function = self.task.function();
        let records = if fleet.errand.is_some() {
            records.aside()
        } else {
            records
        };
        let description = self.command_line.clone();
        let ledger = Ledger::open(
            fleet,
            &self.task,
            fleet.jid.clone(),
            records,
            description,
            &everyone,
        );
        ledger.announce(&self.target, &everyone);
        let returner = returner::Returner::begin(self, fleet)?;
        fleet.printer.event("new", || {
            let Expression { kind, text } = self.target.clone();
            map! {"fun" => function, "tgt" => text, "tgt_type" => kind, "minions" => everyone}
        });
        let conclude = |report: Report| {
            let host = fleet.known_host(&report.id);
            ledger.add(&report);
            self.planning
                .iter()
                .for_each(|planning| planning.note(&report));
            returner.iter().for_each(|returner| returner.add(&report));
            let verdict = Verdict::of(&report);
            progress::done(verdict.has_failed);
            fleet.printer.report(report, function);
            host.inspect(|host| host.release());
            verdict
        };

        let mut verdicts = Vec::new();
        let mut has_failed = false;
        for (index, ids) in matched
            .chunks(batch_size(batch.as_deref(), matched.len())?)
            .enumerate()
        {
            if has_failed && stops_early {
                let skipped = anyhow!("Not run: a host in an earlier batch failed");
                verdicts.extend(ids.iter().map(|id| conclude(Report::failure(id, &skipped))));
                continue;
            }
            if index > 0 {
                fleet.pause(pause.unwrap_or(Duration::ZERO));
            }
            let perform = |host: &Arc<Host>| {
                ledger.expect(host);
                let report = match &self.planning {
                    Some(planning) => planning.perform(host, &self.task),
                    None => host.perform(&self.task),
                };
                if returns_diff(function) && !report.has_failed() {
                    // Rendering marks its secrets. The change is made, so its errors fail nothing.
                    host.pillar().ok();
                }
                Ok(match &salt_master {
                    Some(master) => handing_over::follow(host, &self.task, report, master),
                    None => report,
                })
            };
            verdicts.extend(fleet.each(ids, perform, |id, report| {
                conclude(report.unwrap_or_else(|error| Report::failure(id, &error)))
            }));
            has_failed = verdicts.iter().any(|verdict| verdict.has_failed);
        }
        verdicts.extend(unknown.into_iter().map(conclude));
        Ok(verdicts)
    }
}

/// What `-r` returns, as Salt lays it out.
fn raw_report(id: &str, finished: crate::ssh::Finished) -> Report {
    let crate::ssh::Finished {
        stdout,
        stderr,
        status,
    } = finished;
    let mut value = map! {
        "stdout" => stdout,
        "stderr" => stderr,
        "retcode" => i64::from(status),
        "parsed" => Value::Null,
    };
    if status != 0 {
        value.insert("_error", "The command resulted in a non-zero exit code");
    }
    Report {
        id: id.to_owned(),
        value: value.into(),
        retcode: status.try_into().unwrap_or(i32::MAX),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_rounds_down_but_never_to_nothing() {
        assert_eq!(
            ["25%", "1%", "3", "150%"].map(|size| batch_size(Some(size), 10).unwrap()),
            [2, 1, 3, 15]
        );
        assert!(
            ["0", "0%", "-1", "half"]
                .iter()
                .all(|size| batch_size(Some(size), 10).is_err())
        );
    }
}
