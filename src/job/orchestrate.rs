//! Orchestration: an SLS file whose states run on the controller, and whose `salt` states reach the
//! roster's hosts.

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::{Fleet, Ledger, Records, Task, batch_size, new_jid};
use crate::bus::Source;
use crate::data::matcher::Matcher;
use crate::output::Report;
use crate::roster::{Expression, Fields};
use crate::runtime::prelude::*;

/// How often a host that is out of time is hung up on, since its work may connect anew.
const HANG_UP_AGAIN: Duration = Duration::from_millis(20);

/// The fleet of the running orchestration. Kept with `Scope::memo`.
#[derive(Default)]
pub struct Stage(pub Option<Arc<Fleet>>);

arguments! {
    #[derive(Clone)]
    pub struct Audience {
        /// The target.
        tgt: Vec<String>,
        /// Its kind: `glob`, `list`, `pcre`, `grain`, `pillar`, `compound`, `nodegroup` and so on.
        tgt_type: String = "glob",
        /// Work through the hosts in batches of a count or a percentage.
        batch: Option<String>,
        /// Start no further batch once a host has failed.
        failhard: bool,
        /// Take only this many of the hosts, at random.
        subset: Option<usize>,
        /// Hosts that may fail.
        fail_minions: Vec<String>,
        /// Fail for a listed host that the roster lacks. With `False`, a `salt.state` may also
        /// match no host at all.
        expect_minions: Option<bool>,
        /// Seconds after which a host that has not returned fails. It ends the state that it is on,
        /// and starts no other.
        timeout: Option<f64>,
        /// Every host is reached over SSH.
        _ssh: Needless,
        /// Salt passes it between its own parts.
        _orchestration_jid: Needless,
        _roster: Unsupported,
        _ret: Unsupported,
        _ret_config: Unsupported,
        _ret_kwargs: Unsupported,
    }
}

state! {
    /// Under `--orchestrate`: apply states to hosts.
    "salt.state" => state(States {
        audience: Audience,
        /// The SLS files.
        sls: Vec<String>,
        /// Apply the top file instead.
        highstate: bool,
        /// Apply this top file instead.
        top: Option<String>,
        /// Pillar to merge over each host's own.
        pillar: Map,
        /// The environment of the SLS files.
        saltenv: Option<String>,
        /// The environment of the pillar.
        pillarenv: Option<String>,
        /// States to leave out.
        exclude: Option<Value>,
        /// Make this step a dry run.
        test: bool,
        /// How many hosts may fail.
        allow_fail: usize = 0,
        /// Wait for another run on a host.
        queue: bool,
        /// Run beside another.
        concurrent: bool,
    }),
    /// Under `--orchestrate`: call a function on hosts.
    "salt.function" => function(Function {
        /// The function.
        name: String,
        audience: Audience,
        /// Its arguments.
        arg: Value = (),
        /// Its keyword arguments.
        kwarg: Map,
        /// A function of the controller that is given each return, and answers whether it is a
        /// success.
        fail_function: Option<String>,
    }),
}

impl Audience {
    /// The sessions stay open for the next step. A host that could not be asked whether it matches
    /// has failed.
    fn perform(&self, mut task: Task, allow_fail: usize, scope: &Scope) -> Result<Vec<Report>> {
        let fleet = scope
            .memo(|stage: &mut Stage| stage.0.clone())
            .context("this state works only under `brine --orchestrate`")?;
        ensure!(!self.tgt.is_empty(), "`tgt` is missing; name the hosts");
        let limit = self
            .timeout
            .filter(|seconds| *seconds != 0.0)
            .map(Duration::try_from_secs_f64)
            .transpose();
        let limit = limit
            .ok()
            .context("`timeout` must be a number of seconds")?;
        // The orchestration's own `test=False` has overruled the master's `test`, and must on the
        // hosts too.
        if let Task::Function { name, arguments } = &mut task
            && name.starts_with("state.")
            && fleet.opts.is_set("test")
        {
            arguments
                .keywords
                .entry("test".into())
                .or_insert(false.into());
        }
        let kind = if self.tgt.len() > 1 {
            "list"
        } else {
            &self.tgt_type
        };
        let target = Expression {
            kind: kind.into(),
            text: self.tgt.join(","),
        };
        let (mut ids, mut reports) = self.select(&target, &fleet)?;
        if let Some(count) = self.subset {
            fastrand::shuffle(&mut ids);
            ids.truncate(count);
        }
        let everyone = ids.iter().chain(reports.iter().map(|report| &report.id));
        let everyone = Vec::from_iter(everyone.map(String::as_str));
        let records = Records::new(Fields(&fleet.opts))?.aside();
        let mut description = task.described(&target.text);
        description.insert("cause", format!("orchestration {}", fleet.jid));
        let ledger = Ledger::open(&fleet, &task, new_jid(), records, description, &everyone);
        let tag = format!("salt/run/{}/args", fleet.jid);
        ledger.publish(tag, Source::Controller, || {
            let kind = if task.function().starts_with("state.") { "state" } else { "function" };
            let tgt = super::command_line::shown_target(&target.text);
            map! {"type" => kind, "tgt" => tgt, "name" => task.function(), "args" => map! {"arg" => task.shown_arguments()}}
        });
        ledger.announce(&target, &everyone);
        reports.iter().for_each(|report| ledger.add(report));
        for batch in ids.chunks(batch_size(self.batch.as_deref(), ids.len())?) {
            if (self.failhard || fleet.opts.is_set("failhard"))
                && self.failures(&reports).len() > allow_fail
            {
                break;
            }
            let or_failure = |id: &str, report: Result<Report>| {
                let report = report.unwrap_or_else(|error| Report::failure(id, &error));
                ledger.add(&report);
                report
            };
            reports.extend(fleet.each(
                batch,
                |host| Ok(perform_within(limit, host, &task)),
                or_failure,
            ));
        }
        Ok(reports)
    }

    /// The hosts that match, and the failures of those that could not be asked or are not there.
    fn select(
        &self,
        target: &Expression,
        fleet: &Arc<Fleet>,
    ) -> Result<(Vec<String>, Vec<Report>)> {
        let matcher = fleet.roster.matcher(target)?;
        let candidates = fleet.roster.candidates(&matcher);
        let is_known = |id: &&String| candidates.iter().any(|(known, _)| known == *id);
        let absent = anyhow!(
            "Minion did not return: {} has no such host",
            fleet.roster.source.display()
        );
        let missing = match &matcher {
            Matcher::List(ids) if self.expect_minions == Some(true) => ids
                .iter()
                .filter(|id| !is_known(id))
                .map(|id| Report::failure(id, &absent))
                .collect(),
            _ => Vec::new(),
        };
        let (ids, mut reports) = fleet.select(&matcher, candidates);
        reports.extend(missing);
        Ok((ids, reports))
    }

    fn nobody(&self) -> String {
        format!(
            "No minions returned: no hosts match '{}'; -H lists the roster",
            self.tgt.join(",")
        )
    }

    fn failures<'a>(&self, reports: &'a [Report]) -> Vec<&'a str> {
        let may_fail = |id: &str| {
            self.fail_minions
                .iter()
                .flat_map(|ids| ids.split(','))
                .any(|allowed| allowed.trim() == id)
        };
        reports
            .iter()
            .filter(|report| report.has_failed() && !may_fail(&report.id))
            .map(|report| report.id.as_str())
            .collect()
    }
}

fn perform_within(limit: Option<Duration>, host: &Arc<super::Host>, task: &Task) -> Report {
    let Some(limit) = limit else {
        return host.perform(task);
    };
    let (working, ended) = mpsc::channel::<()>();
    let watch = move || {
        let mut is_late = false;
        while ended.recv_timeout(if is_late { HANG_UP_AGAIN } else { limit })
            == Err(RecvTimeoutError::Timeout)
        {
            is_late = true;
            host.release();
        }
        is_late
    };
    std::thread::scope(|threads| {
        let watcher = threads.spawn(watch);
        let report = host.perform(task);
        drop(working);
        if !watcher.join().unwrap_or(true) {
            return report;
        }
        let late = anyhow!(
            "Minion did not return within the step's timeout of {limit:?}; what it began may \
             still run"
        );
        log::error!("{}: {late}", report.id);
        // The results of states say how far it came.
        if report.value.as_map().is_some() {
            Report {
                retcode: 1,
                ..report
            }
        } else {
            Report::failure(&report.id, &late)
        }
    })
}

fn returns<'a>(reports: impl IntoIterator<Item = &'a Report>) -> Map {
    reports
        .into_iter()
        .map(|report| (&report.id, &report.value))
        .collect()
}

fn state(mut args: States, _: &Host) -> Result<Plan> {
    args.audience.expect_minions.get_or_insert(true);
    ensure!(
        args.highstate || args.top.is_some() || !args.sls.is_empty(),
        "No highstate or sls specified, no execution made"
    );
    let args = std::rc::Rc::new(args);
    let for_dry_run = args.clone();
    Ok(Plan::Deferred(
        Box::new(move |host| apply(&for_dry_run, true, host)),
        Box::new(move |live| apply(&args, args.test, live)),
    ))
}

fn apply(args: &States, test: bool, scope: &Scope) -> Result<Outcome> {
    let (name, subject) = match &args.top {
        _ if args.highstate => ("state.highstate", None),
        Some(top) => ("state.top", Some(top.clone())),
        None => ("state.sls", Some(args.sls.join(","))),
    };
    let mut keywords = map! {
        "test" => test,
        "pillar" => args.pillar.clone(),
        "saltenv" => args.saltenv.as_ref(),
        "pillarenv" => args.pillarenv.as_ref(),
        "exclude" => args.exclude.as_ref(),
        "queue" => args.queue,
        "concurrent" => args.concurrent,
    };
    keywords.retain(|_, value| value.is_truthy());
    let arguments = Arguments {
        positional: subject.into_iter().map(Value::from).collect(),
        keywords,
    };
    let reports = args.audience.perform(
        Task::Function {
            name: name.into(),
            arguments,
        },
        args.allow_fail,
        scope,
    )?;
    ensure!(
        !reports.is_empty() || args.audience.expect_minions == Some(false),
        args.audience.nobody()
    );
    let (changed, unchanged): (Vec<_>, Vec<_>) = reports
        .iter()
        .partition(|report| report.has_drifted() || report.has_failed());
    let changes = if changed.is_empty() {
        Map::new()
    } else {
        map! {"out" => "highstate", "ret" => returns(changed.iter().copied())}
    };
    let failed = args.audience.failures(&reports);
    if failed.len() > args.allow_fail {
        return Ok(
            Outcome::failed(format!("Run failed on minions: {}", failed.join(", ")))
                .with_changes(changes),
        );
    }
    let mut comment = "States ran successfully.".to_owned();
    for (verb, hosts) in [("Updating", &changed), ("No changes made to", &unchanged)]
        .into_iter()
        .filter(|(_, hosts)| !hosts.is_empty())
    {
        comment += &format!(
            " {verb} {}.",
            hosts
                .iter()
                .map(|report| report.id.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        );
    }
    // A host's own `test` option makes its part a dry run, whatever the step is.
    let mut results = reports
        .iter()
        .filter_map(|report| report.value.as_map())
        .flat_map(|states| states.values());
    let is_predicted = results.any(|state| state.get("result").is_some_and(Value::is_null));
    let is_pending = (test || is_predicted) && !changes.is_empty();
    Ok(Outcome::new((!is_pending).then_some(true), comment).with_changes(changes))
}

fn function(
    Function {
        name,
        audience,
        arg,
        kwarg,
        fail_function,
    }: Function,
    _: &Host,
) -> Result<Plan> {
    let positional = arg.as_str().map_or_else(
        || arg.items().to_vec(),
        |words| words.split_whitespace().map(Value::from).collect(),
    );
    Ok(Plan::change(
        format!(
            "Function {name} would be executed on target {}",
            audience.tgt.join(",")
        ),
        Map::new(),
        move |live| {
            let task = Task::Function {
                name: name.clone(),
                arguments: Arguments {
                    positional,
                    keywords: kwarg,
                },
            };
            let mut reports = audience.perform(task, 0, live)?;
            ensure!(!reports.is_empty(), audience.nobody());
            for report in &mut reports {
                let judged = fail_function
                    .as_ref()
                    .map(|judge| live.call(judge, vec![report.value.clone()].into()))
                    .transpose()?;
                if report.value == Value::Bool(false)
                    || judged.is_some_and(|verdict| !verdict.is_truthy())
                {
                    report.retcode = 1;
                }
            }
            let ran = format!(
                "Function {name} ran on {}.",
                reports
                    .iter()
                    .map(|report| report.id.as_str())
                    .collect::<Vec<_>>()
                    .join(", ")
            );
            let outcome = match &audience.failures(&reports)[..] {
                [] => Outcome::ok(format!("Function ran successfully. {ran}")),
                failed => Outcome::failed(format!(
                    "Running function {name} failed on minions: {} {ran}",
                    failed.join(", ")
                )),
            };
            Ok(outcome.with_changes(map! {"ret" => returns(&reports)}))
        },
    ))
}
