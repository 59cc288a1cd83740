//! Reads `schedule`, of a pillar or of the master file.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::super::order::{Client, Order};
use super::timing::{self, Timing};
use crate::compile::Master;
use crate::data::{Arguments, Map, Value, map};
use crate::function::{Binder, FromValue, arguments};
use crate::roster::Expression;

/// Keys beside the jobs that would hold all of them back at times.
const UNSUPPORTED_FOR_ALL: [&str; 2] = ["skip_function", "skip_during_range"];

arguments! {
    pub struct Written {
        function: Option<String>,
        func: Option<String>,
        fun: Option<String>,
        args: Vec<Value>,
        kwargs: Map,
        timing: timing::Written,
        maxrunning: usize = 1,
        jid_include: bool = true,
        enabled: bool = true,
        return_job: bool = true,
        name: Option<String>,
        metadata: Map,
    }
}

pub type Schedule = Vec<Scheduled>;

#[derive(Clone)]
pub struct Scheduled {
    pub key: String,
    pub order: Order,
    pub timing: Timing,
    pub most_running: usize,
    pub is_silent: bool,
    /// What its returns say of it.
    pub label: Map,
}

#[derive(Clone, Copy)]
pub enum Side<'a> {
    /// Its functions are runners.
    Controller,
    Host(&'a str),
}

/// The jobs that are enabled, and by subject why others cannot run.
pub fn read(mut declared: Map, master: &Master, side: Side) -> (Schedule, Map) {
    if let Some(key) = UNSUPPORTED_FOR_ALL.iter().find(|key| declared.is_set(key)) {
        let fault = format!(
            "no job of `schedule` runs, since brine does not support its `{key}`; use `cron`"
        );
        return (Vec::new(), map! {"schedule" => fault});
    }
    let are_enabled = declared
        .remove("enabled")
        .is_none_or(|it| it.as_flag().unwrap_or(false));
    let splay = declared.remove("splay").unwrap_or_default();
    let (mut schedule, mut faults) = (Vec::new(), Map::new());
    for (key, written) in declared {
        match entry(key.to_string(), written, &splay, master, side) {
            Ok(job) => schedule.extend(job.filter(|_| are_enabled)),
            Err(error) => drop(faults.insert(
                format!("schedule {key}"),
                format!("the schedule {key}: {error:#}"),
            )),
        }
    }
    (schedule, faults)
}

fn entry(
    key: String,
    written: Value,
    splay: &Value,
    master: &Master,
    side: Side,
) -> Result<Option<Scheduled>> {
    let written = Map::from_value(written).map_err(|error| anyhow!("it {error}"))?;
    let mut binder = Binder::new("its job", written.into(), |_| false);
    let job: Written = binder.bind()?;
    if !job.enabled {
        return Ok(None);
    } else if let Some(unknown) = binder.leftovers().keys().next() {
        bail!(
            "brine does not support `{unknown}` in a schedule; it has intervals, `cron`, `splay` and `maxrunning`"
        );
    }
    ensure!(job.maxrunning > 0, "`maxrunning` must be at least 1");
    let order = Order {
        client: match side {
            Side::Controller => Client::Runner,
            Side::Host(id) => Client::Local(Expression {
                kind: "list".into(),
                text: id.into(),
            }),
        },
        function: job
            .function
            .or(job.func)
            .or(job.fun)
            .context("name its `function`")?,
        arguments: Arguments {
            positional: job.args,
            keywords: job.kwargs,
        },
    };
    order.vet(master)?;
    let mut label = map! {"schedule" => job.name.unwrap_or(key.clone())};
    label.extend((!job.metadata.is_empty()).then(|| ("metadata".into(), job.metadata.into())));
    Ok(Some(Scheduled {
        key,
        order,
        timing: Timing::read(job.timing, splay)?,
        // Salt counts only the jobs that it keeps track of.
        most_running: if job.jid_include {
            job.maxrunning
        } else {
            usize::MAX
        },
        is_silent: !job.return_job,
        label,
    }))
}
