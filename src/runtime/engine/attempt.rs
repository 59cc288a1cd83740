//! One state's turn: its guards, its plan, `check_cmd`, and `retry` around them all.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};

use super::foresight::{Foresight, Turn};
use super::limits::Limits;
use super::retry::Retry;
use super::{basis, guards, keywords, slots};
use crate::data::{Map, Value, map};
use crate::function::{Binder, Field, FromValue, Mode};
use crate::runtime::host::{Invocation, Live};
use crate::runtime::plan::Outcome;
use crate::runtime::registry::{self, StateEntry};
use crate::runtime::scope::Scope;
use crate::sys::Disturbances;
use crate::wire::Chunk;

const HIDDEN: &str = "**********";

pub struct Attempt<'a> {
    pub chunk: Arc<Chunk>,
    pub scope: &'a Scope,
    pub limits: &'a Limits,
    pub test: bool,
    /// A dry run, before changes that would have been made by its real turn.
    pub is_early: bool,
    pub triggers: Vec<Arc<Chunk>>,
    /// In a dry run, but not in the trial of a `prereq` before a real one.
    pub foresight: Option<&'a Foresight>,
    /// The states that its requisites lead to.
    pub needs: &'a dyn Fn() -> HashSet<*const Chunk>,
    pub is_for_plan: bool,
}

pub struct Report {
    pub outcome: Outcome,
    pub started: jiff::ZonedDateTime,
    pub duration: Duration,
    /// The state could not even be called, which Salt reports without its place and times.
    pub is_refusal: bool,
}

impl Report {
    pub fn instant(outcome: Outcome) -> Report {
        Report {
            outcome,
            started: jiff::ZonedDateTime::now(),
            duration: Duration::ZERO,
            is_refusal: false,
        }
    }

    /// Salt's dict for one state.
    pub fn into_result(self, chunk: &Chunk) -> Map {
        let Outcome {
            result,
            mut comment,
            mut changes,
            extra,
        } = self.outcome;
        if keywords::flag(&chunk.args, "no_log") == Some(true) {
            comment = HIDDEN.into();
            changes
                .values_mut()
                .for_each(|value| *value = HIDDEN.into());
        }
        let mut dict = map! {
            "name" => &chunk.name,
            "changes" => changes,
            "result" => result,
            "comment" => comment,
            "__sls__" => chunk.sls.as_ref(),
        };
        dict.extend(extra);
        if self.is_refusal {
            dict.remove("__sls__");
            return dict;
        }
        dict.insert(
            "start_time",
            self.started.strftime("%H:%M:%S%.6f").to_string(),
        );
        dict.insert("duration", self.duration.as_micros() as f64 / 1000.0);
        dict.insert("__id__", &chunk.id);
        dict
    }
}

impl Attempt<'_> {
    pub fn once(&self) -> Report {
        if let Some(outcome) = self.limits.objection(&self.chunk, self.scope.opts()) {
            return Report::instant(outcome);
        }
        let (started, clock) = (jiff::ZonedDateTime::now(), Instant::now());
        let turn = self.foresight.map(|it| it.turn(&self.chunk, self.needs));
        let mut outcome = match self.prepare(turn.as_ref()) {
            Err(error) => {
                let reason = format!("{error:#}");
                let lack = reason
                    .split_once("Reason: ")
                    .filter(|_| is_about_host(&reason));
                match lack.and_then(|(_, lack)| turn.as_ref()?.despite_lack(lack)) {
                    Some(outcome) => outcome,
                    None => {
                        return Report {
                            is_refusal: true,
                            ..Report::instant(Outcome::failed(reason))
                        };
                    }
                }
            }
            Ok((entry, live)) => {
                let mut outcome = self.guarded(entry, &live, turn.as_ref());
                let mut changes = live.recorded();
                changes.extend(outcome.changes);
                outcome.changes = changes;
                outcome
            }
        };
        let is_python = registry::find_state(&self.chunk.function()).is_none();
        if is_python || outcome.result != Some(true) || !outcome.changes.is_empty() {
            self.scope.memo(|count: &mut Disturbances| count.0 += 1);
        }
        let made = turn.map(|turn| turn.end(&outcome, is_python));
        let has_basis = self.is_for_plan && !self.scope.is_for_device();
        if let Some(made) = made.filter(|_| has_basis && outcome.result.is_none()) {
            let basis = basis::of(&self.chunk, &outcome.changes, &made);
            outcome.extra.insert(basis::KEY, basis);
        }
        self.reload_after(&outcome);
        Report {
            outcome,
            started,
            duration: clock.elapsed(),
            is_refusal: false,
        }
    }

    fn reload_after(&self, outcome: &Outcome) {
        let asks = |keyword| keywords::flag(&self.chunk.args, keyword) == Some(true);
        if asks("reload_grains") {
            self.scope.reload_grains();
        }
        let may_bring_library =
            asks("reload_modules") || ["pkg", "pip"].contains(&self.chunk.state.as_str());
        if asks("force_reload_modules") || (may_bring_library && !outcome.changes.is_empty()) {
            crate::runtime::python::forget_modules(self.scope);
        }
    }

    fn prepare(&self, turn: Option<&Turn>) -> Result<(&'static StateEntry, Live)> {
        let (chunk, function) = (&self.chunk, self.chunk.function());
        if chunk.name.is_truthy() && chunk.name.as_str().is_none() {
            let (name, kind) = (&chunk.name, chunk.name.type_name());
            bail!(
                "ID '{name}' in SLS '{}' is not formed as a string, but is a {kind}\n",
                Value::from(chunk.sls.as_ref())
            );
        }
        let entry =
            crate::runtime::python::find_state(self.scope, &function).map_err(|reason| {
                anyhow!(
                    "State '{function}' was not found in SLS '{}'\nReason: {reason:#} ({})\n",
                    Value::from(chunk.sls.as_ref()),
                    chunk.origin
                )
            })?;
        Retry::of(chunk).with_context(|| format!("{}: retry", chunk.origin))?;
        let given = |keyword| chunk.args.get(keyword).filter(|value| !value.is_null());
        let umask = match given("umask").map(|umask| (umask, Mode::from_value(umask.clone()))) {
            Some((umask, Err(_))) => bail!("Invalid umask: {umask}\n"),
            Some((_, Ok(Mode(umask)))) => Some(umask),
            None => self.scope.invocation.umask,
        };
        let invocation = Invocation {
            runas: given("runas").map(Value::to_string),
            umask,
            chunk: Some(chunk.clone()),
            triggers: self.triggers.clone(),
            sight: turn.map(|turn| turn.sight.clone()),
            ..Invocation::default()
        };
        let saltenv = given("saltenv").map_or_else(|| chunk.saltenv.clone(), Value::to_string);
        let live = Live::new(
            self.scope
                .with_saltenv(&saltenv)
                .with_invocation(invocation),
        );
        let is_built_in =
            registry::find_state(&function).is_some_and(|own| std::ptr::eq(own, entry));
        if is_built_in && let Err(reason) = host_suits(entry, &chunk.state, &live) {
            bail!(
                "State '{function}' was not found in SLS '{}'\nReason: {reason:#}\n",
                Value::from(chunk.sls.as_ref())
            );
        }
        Ok((entry, live))
    }

    fn guarded(&self, entry: &StateEntry, live: &Live, turn: Option<&Turn>) -> Outcome {
        let mut outcome = match guards::veto(&self.chunk, live) {
            Ok(Some(veto)) => {
                let anyway = turn.and_then(|turn| turn.despite_guards(&veto));
                anyway
                    .unwrap_or(Outcome::ok(veto))
                    .with_extra("skip_watch", true)
            }
            Ok(None) => {
                let done = self.plan_and_act(entry, live);
                let outcome = done.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")));
                match turn {
                    Some(turn) => turn.judge(outcome),
                    None => outcome,
                }
            }
            Err(error) => return self.unanswered(error, live).with_extra("skip_watch", true),
        };
        let checks_itself = || {
            Field::flatten(entry.0.fields)
                .iter()
                .any(|field| field.name() == "check_cmd")
        };
        if let Some(commands) = self
            .chunk
            .args
            .get("check_cmd")
            .filter(|it| it.is_truthy() && !checks_itself())
        {
            let judged = match guards::all_succeed(commands, &self.chunk, live) {
                Ok(true) => Outcome::ok("check_cmd determined the state succeeded"),
                Ok(false) => Outcome::failed("check_cmd determined the state failed"),
                Err(error) => self.unanswered(error, live),
            };
            (outcome.result, outcome.comment) = (judged.result, judged.comment);
        }
        outcome
    }

    /// A guard that cannot run fails its state, unless it only lacks what an earlier state may be
    /// about to make.
    fn unanswered(&self, error: anyhow::Error, live: &Live) -> Outcome {
        if self.is_early && guards::lacks_surroundings(&self.chunk, live) {
            return Outcome::pending(format!(
                "{error:#}. An earlier state may mend that, and then this one may run"
            ));
        }
        Outcome::failed(format!("{error:#}"))
    }

    fn plan_and_act(&self, entry: &StateEntry, live: &Live) -> Result<Outcome> {
        let chunk = &self.chunk;
        let mut arguments = map! {"name" => &chunk.name};
        arguments.extend(chunk.args.clone());
        slots::fill(&mut arguments, live)?;
        let name = arguments.get("name").cloned().unwrap_or_default();
        let reserved: fn(&str) -> bool = match () {
            // It is handed the arguments of whichever state watches.
            () if chunk.fun == "mod_watch" && !takes_any_keyword(entry) => |_| true,
            () if chunk.args.contains_key("onlyif") || chunk.args.contains_key("unless") => {
                keywords::is_global_or_of_guards
            }
            () => keywords::is_global,
        };
        let plan = (entry.0.body)(
            entry,
            &mut Binder::new(&chunk.function(), arguments.into(), reserved),
            live,
        )?;
        let mut outcome = if self.test {
            plan.rehearse(live)?
        } else {
            plan.carry_out(live)?
        };
        outcome.extra.entry("name".into()).or_insert(name);
        Ok(outcome)
    }
}

/// Whether a module is there, but will not load on the host as it is.
fn is_about_host(reason: &str) -> bool {
    reason.contains("__virtual__ returned False") || reason.contains(" did not load: ")
}

fn host_suits(entry: &StateEntry, module: &str, live: &Live) -> Result<()> {
    live.check_providers()?;
    entry
        .0
        .needs
        .map_or(Ok(()), |check| check(live))
        .with_context(|| format!("'{module}' __virtual__ returned False"))
}

fn takes_any_keyword(entry: &StateEntry) -> bool {
    Field::flatten(entry.0.fields)
        .iter()
        .any(|field| field.prefix == "**")
}
