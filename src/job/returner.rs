//! `master_job_cache`: gives a job and its returns to a returner that is borrowed from Salt.

use std::sync::Mutex;

use anyhow::{Context, Result};

use super::{Fleet, Job};
use crate::data::{Arguments, Value, locked, map};
use crate::output::Report;
use crate::runtime::Scope;
use crate::runtime::python::plugins;

pub struct Returner<'a> {
    name: &'a str,
    fleet: &'a Fleet,
    function: &'a str,
    /// One call at a time, so that one interpreter does.
    scope: Mutex<Scope>,
}

impl<'a> Returner<'a> {
    /// `None` for Salt's default, whose place brine's own records take.
    pub fn begin(job: &'a Job, fleet: &'a Fleet) -> Result<Option<Returner<'a>>> {
        let name = fleet.opts.get_str("master_job_cache");
        let Some(name) = name.filter(|name| !["", "local_cache"].contains(name)) else {
            return Ok(None);
        };
        if !fleet.master.has_salt() {
            log::warn!("`master_job_cache` has no effect without a Salt to borrow {name} from");
            return Ok(None);
        }
        let returner = Returner {
            name,
            fleet,
            function: job.task.function(),
            scope: fleet.master.scope().into(),
        };
        // They come without the secrets, after the target and the function.
        let words = job.command_line.get("words").map_or(&[][..], Value::items);
        let load = map! {
            "jid" => &fleet.jid,
            "tgt_type" => &job.target.kind,
            "tgt" => &job.target.text,
            "user" => std::env::var("USER").unwrap_or("root".into()),
            "fun" => returner.function,
            "arg" => Value::from_iter(words.iter().skip(2)),
        };
        returner.call("prep_jid", map! {"passed_jid" => &fleet.jid}.into())?;
        returner.call(
            "save_load",
            vec![Value::from(&fleet.jid), load.into()].into(),
        )?;
        Ok(Some(returner))
    }

    /// The host's work is done, so a failure here is only logged.
    pub fn add(&self, report: &Report) {
        let returned = map! {
            "jid" => &self.fleet.jid,
            "id" => &report.id,
            "return" => self.fleet.printer.masked(report.value.clone()),
            "fun" => self.function,
        };
        if let Err(error) = self.call("returner", vec![Value::from(returned)].into()) {
            log::error!("{}: {error:#}", report.id);
        }
    }

    fn call(&self, function: &str, arguments: Arguments) -> Result<Value> {
        let function = format!("{}.{function}", self.name);
        plugins::call(&locked(&self.scope), "returner", &function, arguments)
            .with_context(|| format!("master_job_cache: {function}"))
    }
}
