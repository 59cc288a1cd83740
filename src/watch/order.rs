//! The jobs that schedules and reactions ask for.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Watch;
use super::site::Site;
use crate::compile::Master;
use crate::data::{Arguments, locked};
use crate::job::{self, Errand, Fleet, Job, Task, Verdict, Wiring, runner};
use crate::roster::Expression;

#[derive(Clone)]
pub struct Order {
    pub client: Client,
    pub function: String,
    pub arguments: Arguments,
}

/// Salt's names for where a function runs.
#[derive(Clone)]
pub enum Client {
    Local(Expression),
    Runner,
    Caller,
}

pub fn fleet(
    watch: &Arc<Watch>,
    site: &Site,
    master: &Arc<Master>,
    errand: Errand,
    causes: Vec<String>,
) -> Result<Arc<Fleet>> {
    let wiring = Wiring {
        dialer: watch.dialer.clone(),
        outlet: watch.inlet(causes),
        runtime: watch.runtime.clone(),
    };
    Fleet::wired(
        site.opts.clone(),
        master.clone(),
        site.roster.clone(),
        job::new_jid(),
        wiring,
        Some(errand),
    )
}

impl Order {
    fn task(&self) -> Task {
        Task::Function {
            name: self.function.clone(),
            arguments: self.arguments.clone(),
        }
    }

    /// Whether all that it does to a host is done under the lock of state runs.
    pub fn takes_lock(&self) -> bool {
        matches!(self.client, Client::Local(_))
            && self.function.starts_with("state.")
            && !self.arguments.keywords.is_set("concurrent")
    }

    pub fn vet(&self, master: &Master) -> Result<()> {
        self.task().mark_secrets();
        match self.client {
            Client::Runner => runner::vet(&self.function),
            _ => self.task().vet(master),
        }
    }

    /// Logs how it went. `causes` are the reactions that have led to it.
    pub fn carry_out(
        &self,
        watch: &Arc<Watch>,
        mut errand: Errand,
        causes: Vec<String>,
    ) -> Result<()> {
        let _at_work = watch.at_work.read();
        if watch.is_stopping() {
            return Ok(());
        }
        let standings = locked(&watch.standings).clone();
        errand.masters.extend(
            standings
                .into_iter()
                .map(|(id, standing)| (id, standing.site.master.clone())),
        );
        let (cause, master) = (errand.cause.clone(), locked(&watch.own_site).master.clone());
        let fleet = fleet(watch, &watch.site(), &master, errand, causes)?;
        let verdicts = self.perform(&fleet);
        fleet.close();
        for Verdict {
            id,
            has_failed,
            has_drifted,
        } in verdicts?
        {
            let job = format!("{} for {cause} (job {})", self.function, fleet.jid);
            match (has_failed, has_drifted) {
                (true, _) => log::error!("{id}: {job} failed"),
                (false, true) => log::info!("{id}: {job} found something to change"),
                (false, false) => log::debug!("{id}: {job} succeeded"),
            }
        }
        Ok(())
    }

    fn perform(&self, fleet: &Arc<Fleet>) -> Result<Vec<Verdict>> {
        let report = match &self.client {
            Client::Runner => runner::run(fleet, &self.function, self.arguments.clone())?,
            Client::Caller => {
                let report = runner::call(fleet, &self.function, self.arguments.clone())?;
                // As in Salt it has no events, which would tell of this.
                ensure!(
                    !report.has_failed(),
                    "{} failed; see `brine --show-job {}`",
                    self.function,
                    fleet.jid
                );
                report
            }
            Client::Local(target) => {
                let job = Job {
                    command_line: self.task().described(&target.text),
                    target: target.clone(),
                    only: None,
                    task: self.task(),
                    planning: None,
                };
                return job.run(fleet);
            }
        };
        Ok(vec![Verdict::of(&report)])
    }
}
