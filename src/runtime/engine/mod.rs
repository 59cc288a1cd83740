//! Runs low state: `graph` orders it, `requisites` judges whether each state's turn is due,
//! `attempt` runs it.

mod aggregate;
mod attempt;
pub mod basis;
pub mod foresight;
pub mod graph;
mod guards;
pub mod keywords;
pub mod limits;
mod listen;
mod lock;
mod requisites;
mod retry;
pub mod slots;

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexSet;

use self::aggregate::Aggregation;
use self::attempt::{Attempt, Report};
use self::foresight::Foresight;
use self::graph::{Graph, Kind, Role, Step};
use self::limits::{Limits, Seats};
use self::requisites::{Ending, Verdict};
use super::plan::Outcome;
use super::scope::Scope;
use crate::data::{Map, Value, locked};
use crate::wire::{Chunk, Return, StateRun};

const PARALLEL_STACK: usize = 64 << 20;

/// Whoever wants to hear of a run as it goes.
pub trait Observer: Sync {
    fn started(&self, chunk: &Chunk, total: usize);
    fn ended(&self, tag: String, result: Map);
    /// Whether to start no further state.
    fn is_stopped(&self) -> bool;
}

/// The states of the running job, for those that look at others, as `file.accumulated` does. Kept
/// with `Scope::memo`.
#[derive(Default)]
pub struct LowState(pub Vec<Arc<Chunk>>);

/// Returns whether no state failed, or else why the run did not start or did not finish.
pub fn run(mut run: StateRun, scope: &Scope, observer: &dyn Observer) -> Result<bool, Vec<String>> {
    let graph = graph::sort(&run.chunks)?;
    run.queue |= scope.opts().is_set("state_queue");
    let explained = |error: anyhow::Error| vec![format!("{error:#}")];
    let _lock = lock::take(&run, observer).map_err(explained)?;
    let scope = scope.with_pillar(run.pillar);
    scope.learn_files(run.ahead);
    let mut opts = Map::clone(scope.opts());
    opts.insert("test", run.test);
    if let Some(mode) = scope.restriction("backup_mode", true).map_err(explained)? {
        opts.insert("backup_mode", mode);
    }
    let scope = scope.with_opts(opts);
    if !run.borrowed.is_empty() {
        super::python::prepare_to_borrow(&scope, &run.borrowed).map_err(explained)?;
    }
    let limits = Limits::of(&scope).map_err(explained)?;
    let chunks: Vec<Arc<Chunk>> = run.chunks.into_iter().map(Arc::new).collect();
    scope.memo(|low: &mut LowState| low.0.clone_from(&chunks));
    let foresees = scope
        .opts()
        .get("test_foresight")
        .is_none_or(Value::is_truthy);
    let aggregates = scope.restriction("state_aggregate", true);
    let engine = Engine {
        aggregation: Aggregation::new(aggregates.map_err(explained)?),
        endings: graph.steps.iter().map(|_| OnceLock::new()).collect(),
        digests: graph.steps.iter().map(|_| OnceLock::new()).collect(),
        graph,
        chunks,
        limits,
        seats: Seats::of(scope.opts()),
        scope,
        observer,
        test: run.test,
        foresight: (run.is_for_plan || run.test && foresees).then(Foresight::default),
        is_for_plan: run.is_for_plan,
        failhard: run.failhard,
        numbered: AtomicUsize::new(0),
        has_pending: AtomicBool::new(false),
        failed: AtomicBool::new(false),
        failed_hard: AtomicBool::new(false),
        cut_short: AtomicBool::new(false),
    };
    engine.take_steps();
    engine.notify_listeners();
    if engine.cut_short.into_inner() {
        return Err(vec![
            "The run was stopped; the states not reported did not start".into(),
        ]);
    }
    Ok(!engine.failed.into_inner())
}

/// Runs states on this side of the link, and shows `ended` each tag and result. The value is their
/// results, or else the errors.
pub fn run_to_end(
    states: StateRun,
    scope: &Scope,
    is_stopped: &(dyn Fn() -> bool + Sync),
    ended: &(dyn Fn(&str, &Map) + Sync),
) -> Return {
    struct Collector<'a>(
        Mutex<Map>,
        &'a (dyn Fn() -> bool + Sync),
        &'a (dyn Fn(&str, &Map) + Sync),
    );
    impl Observer for Collector<'_> {
        fn started(&self, _: &Chunk, _: usize) {}

        fn ended(&self, tag: String, result: Map) {
            self.2(&tag, &result);
            locked(&self.0).insert(tag, result);
        }

        fn is_stopped(&self) -> bool {
            self.1()
        }
    }
    let collector = Collector(Mutex::default(), is_stopped, ended);
    let ended = run(states, scope, &collector);
    match (ended, std::mem::take(&mut *locked(&collector.0))) {
        (Err(errors), results) if results.is_empty() => Return {
            value: Ok(errors.into()),
            retcode: 1,
        },
        (ended, results) => Return {
            value: Ok(results.into()),
            retcode: if ended == Ok(true) { 0 } else { 2 },
        },
    }
}

struct Engine<'a> {
    chunks: Vec<Arc<Chunk>>,
    graph: Graph,
    /// By step. `None` for one that the run stopped before.
    endings: Vec<OnceLock<Option<Ending>>>,
    /// By step, for groups: the members that can matter to a verdict.
    digests: Vec<OnceLock<Option<Vec<usize>>>>,
    aggregation: Aggregation,
    limits: Limits,
    seats: Seats,
    scope: Scope,
    observer: &'a dyn Observer,
    test: bool,
    foresight: Option<Foresight>,
    is_for_plan: bool,
    failhard: bool,
    numbered: AtomicUsize,
    /// A state has predicted a change, so the host is not as later states would find it.
    has_pending: AtomicBool,
    failed: AtomicBool,
    failed_hard: AtomicBool,
    cut_short: AtomicBool,
}

impl Engine<'_> {
    fn take_steps(&self) {
        std::thread::scope(|threads| {
            for &index in &self.graph.sequence {
                let step = &self.graph.steps[index];
                let take = move || *self.endings[index].get_or_init(|| self.take_step(step));
                let thread = || {
                    // Taken here, so that the states start in their order.
                    let seat = self.seats.wait_for_one();
                    std::thread::Builder::new()
                        .stack_size(PARALLEL_STACK)
                        .spawn_scoped(threads, move || {
                            let _seat = seat;
                            take()
                        })
                };
                if !self.is_parallel(step) || thread().is_err() {
                    take();
                }
            }
        });
    }

    fn is_parallel(&self, step: &Step) -> bool {
        step.role == Role::Run
            && keywords::flag(&self.chunks[step.chunk].args, "parallel") == Some(true)
    }

    fn attempt(&self, chunk: Arc<Chunk>) -> Attempt<'_> {
        let is_early = self.test && self.has_pending.load(Ordering::Relaxed);
        Attempt {
            chunk,
            scope: &self.scope,
            limits: &self.limits,
            test: self.test,
            is_early,
            triggers: Vec::new(),
            foresight: self.foresight.as_ref(),
            needs: &HashSet::new,
            is_for_plan: self.is_for_plan,
        }
    }

    /// All the states that a step's requisites lead to.
    fn needs_of(&self, step: &Step) -> HashSet<*const Chunk> {
        let (mut seen, mut waiting) = (HashSet::new(), vec![step]);
        while let Some(step) = waiting.pop() {
            let new = step.needs.iter().filter(|(_, other)| seen.insert(*other));
            waiting.extend(new.map(|(_, other)| &self.graph.steps[*other]));
        }
        let address = |step: usize| Arc::as_ptr(&self.chunks[self.graph.steps[step].chunk]);
        seen.retain(|&step| self.graph.steps[step].role != Role::Group);
        seen.into_iter().map(address).collect()
    }

    /// The dry run of a `prereq`'s target, which comes before the state that names it.
    fn trial(&self, attempt: Attempt) -> Ending {
        let mut opts = Map::clone(self.scope.opts());
        opts.insert("test", true);
        let scope = &self.scope.with_opts(opts);
        Ending::of(
            &Attempt {
                scope,
                test: true,
                is_early: true,
                foresight: None,
                ..attempt
            }
            .once()
            .outcome,
            true,
        )
    }

    fn may_start(&self) -> bool {
        if self.observer.is_stopped() {
            self.cut_short.store(true, Ordering::Relaxed);
        }
        !self.cut_short.load(Ordering::Relaxed)
    }

    /// Waits for all that a step needs. `None` if the run stopped before one of them.
    fn endings_for(&self, step: &Step) -> Option<Vec<(Kind, &Arc<Chunk>, Ending)>> {
        let mut needs = IndexSet::new();
        for &(kind, other) in &step.needs {
            let group = &self.graph.steps[other];
            if group.role != Role::Group {
                needs.insert((kind, other));
                continue;
            }
            let digest = self.digests[other].get_or_init(|| self.digest(group));
            needs.extend(digest.as_ref()?.iter().map(|&member| (kind, member)));
        }
        let ended = |(kind, other): (Kind, usize)| {
            let chunk = &self.chunks[self.graph.steps[other].chunk];
            Some((kind, chunk, (*self.endings[other].wait())?))
        };
        needs.into_iter().map(ended).collect()
    }

    /// One member for each way of ending, and all that a verdict would name.
    fn digest(&self, group: &Step) -> Option<Vec<usize>> {
        let (mut kept, mut seen) = (Vec::new(), Vec::new());
        for &(kind, member) in &group.needs {
            let ending = (*self.endings[member].wait())?;
            let is_new = !seen.contains(&ending);
            seen.extend(is_new.then_some(ending));
            kept.extend((is_new || ending.is_named_under(kind)).then_some(member));
        }
        Some(kept)
    }

    fn take_step(&self, step: &Step) -> Option<Ending> {
        let chunk = &self.chunks[step.chunk];
        let mut has_failed_trial = false;
        if let Some(trial) = step.trial {
            // Its trial was held back by its requisites, and that stands as its result.
            let ending = (*self.endings[trial].wait())?;
            if !ending.ran {
                return Some(ending);
            }
            has_failed_trial = ending.result == Some(false);
        }
        let needs = self.endings_for(step)?;
        if self.failed_hard.load(Ordering::Relaxed) || !self.may_start() {
            return None;
        }
        let attempt = Attempt {
            needs: &|| self.needs_of(step),
            ..self.attempt(chunk.clone())
        };
        let (report, ran) = match requisites::judge(&needs) {
            Verdict::Hold(outcome) => (
                self.numbered(Report::instant(outcome.with_extra("__state_ran__", false))),
                false,
            ),
            _ if step.role == Role::Trial => return Some(self.trial(attempt)),
            Verdict::Run => (self.run_with_its_group(step, &attempt), true),
            Verdict::RunOrReact(triggers) => {
                let report = self.run_state(&attempt);
                // A prediction of its own says more than a reaction to changes that are only guessed.
                let is_sure = |need: &(_, _, Ending)| need.2.changed;
                if report.outcome.changes.is_empty()
                    && (report.outcome.result.is_some() || needs.iter().any(is_sure))
                    && !report.outcome.extra.is_set("skip_watch")
                    && super::python::reacts(&self.scope, chunk)
                {
                    (
                        self.run_state(&Attempt {
                            chunk: as_mod_watch(chunk).into(),
                            triggers,
                            ..attempt
                        }),
                        true,
                    )
                } else {
                    (report, true)
                }
            }
        };
        let is_foreseen = self.foresight.is_some()
            && (self.is_for_plan || !foresight::is_only_due(chunk, &report.outcome));
        // The failure is its own, so it sets off an `onfail`.
        let mut ending = Ending {
            may_change: is_foreseen && report.outcome.result.is_none(),
            ..Ending::of(&report.outcome, ran || has_failed_trial)
        };
        ending.changed |= self.aggregation.was_changed_for(step.chunk);
        self.publish(chunk, report);
        Some(ending)
    }

    /// Whether a state has only to wait for its turn.
    fn is_sure_to_run(&self, step: &Step) -> bool {
        let is_met = |&(kind, other): &(Kind, usize)| {
            let needed = &self.graph.steps[other];
            let members = match needed.role {
                Role::Group => &needed.needs[..],
                _ => &[(kind, other)],
            };
            let has_gone_well = |&(_, member): &(Kind, usize)| matches!(self.endings[member].get(), Some(Some(it)) if it.result != Some(false));
            matches!(kind, Kind::Require | Kind::Watch) && members.iter().all(has_gone_well)
        };
        let objection = || (self.limits).objection(&self.chunks[step.chunk], self.scope.opts());
        step.trial.is_none() && step.needs.iter().all(is_met) && objection().is_none()
    }

    fn run_with_its_group(&self, step: &Step, attempt: &Attempt) -> Report {
        let later = (self.graph.sequence.iter())
            .filter(|&&index| self.endings[index].get().is_none())
            .map(|&index| &self.graph.steps[index])
            .filter(|step| step.role == Role::Run)
            .map(|step| {
                let chunk = &*self.chunks[step.chunk];
                let is_sure = chunk.state == "pkg" && self.is_sure_to_run(step);
                (step.chunk, chunk, is_sure)
            });
        let Some(group) = self.aggregation.group((step.chunk, &attempt.chunk), later) else {
            return self.run_state(attempt);
        };
        self.observer.started(&attempt.chunk, self.chunks.len());
        let joined = Attempt {
            needs: attempt.needs,
            ..self.attempt(group.chunk.clone())
        };
        let together = joined.once();
        self.aggregation.note(&group, &together.outcome.changes);
        if together.outcome.result != Some(false) {
            return self.numbered(together);
        }
        // Another state's package may be at fault, so each tries its own.
        let mut alone = self.run_state(attempt);
        alone.outcome.changes.extend(together.outcome.changes);
        alone
    }

    fn run_state(&self, attempt: &Attempt) -> Report {
        self.observer.started(&attempt.chunk, self.chunks.len());
        let mut report = retry::repeat(attempt, &|| self.numbered(attempt.once()), &|| {
            self.observer.is_stopped()
        });
        if keywords::flag(&attempt.chunk.args, "parallel") == Some(true) {
            report.outcome.extra.insert("__parallel__", true);
        }
        report
    }

    /// Salt counts every try, so a state that is retried or reacts to a watch leaves a gap in the
    /// numbers.
    fn numbered(&self, mut report: Report) -> Report {
        report
            .outcome
            .extra
            .insert("__run_num__", self.numbered.fetch_add(1, Ordering::Relaxed));
        report
    }

    fn publish(&self, chunk: &Chunk, mut report: Report) {
        self.limits.conceal(chunk, &mut report.outcome.changes);
        if report.outcome.result.is_none() {
            self.has_pending.store(true, Ordering::Relaxed);
        }
        if report.outcome.result == Some(false) {
            self.failed.store(true, Ordering::Relaxed);
            if !self.test && keywords::flag(&chunk.args, "failhard").unwrap_or(self.failhard) {
                self.failed_hard.store(true, Ordering::Relaxed);
            }
        }
        let inner = report.outcome.extra.remove("sub_state_run");
        self.observer.ended(chunk.tag(), report.into_result(chunk));
        for run in inner.unwrap_or_default().items() {
            self.publish_inner(chunk, run);
        }
    }

    /// A state that another ran for itself has a result of its own, which no requisite sees.
    fn publish_inner(&self, outer: &Chunk, run: &Value) {
        let low = |key| run.get("low").and_then(|low| low.get(key));
        let text = |value: Option<&Value>| value.map(Value::to_string).unwrap_or_default();
        let chunk = Chunk {
            state: text(low("state")),
            fun: text(low("fun")),
            name: low("name").unwrap_or(&outer.name).clone(),
            ..outer.clone()
        };
        if self.chunks.iter().any(|own| own.tag() == chunk.tag()) {
            return;
        }
        let changes = run.get("changes").and_then(Value::as_map);
        let outcome = Outcome::new(
            run.get("result").and_then(Value::as_bool),
            text(run.get("comment")),
        )
        .with_changes(changes.cloned().unwrap_or_default())
        .with_extra("__state_ran__", true)
        // Salt counts before it numbers these, so the next state has the same number.
        .with_extra(
            "__run_num__",
            self.numbered.fetch_add(1, Ordering::Relaxed) + 1,
        );
        self.publish(&chunk, Report::instant(outcome));
    }

    /// As in Salt, this happens even after a hard failure.
    fn notify_listeners(&self) {
        let changed = |index: usize| {
            self.endings[index]
                .get()
                .copied()
                .flatten()
                .is_some_and(|ending| ending.changed || ending.may_change)
        };
        let (listeners, mistakes) = listen::listeners(&self.chunks, &self.graph, &changed);
        self.failed_hard.store(false, Ordering::Relaxed);
        for listener in listeners {
            if self.failed_hard.load(Ordering::Relaxed) || !self.may_start() {
                break;
            }
            let attempt = self.attempt(listener.into());
            self.publish(&attempt.chunk, self.run_state(&attempt));
        }
        for (chunk, outcome) in mistakes {
            self.publish(
                &chunk,
                self.numbered(Report {
                    is_refusal: true,
                    ..Report::instant(outcome)
                }),
            );
        }
    }
}

fn as_mod_watch(chunk: &Chunk) -> Chunk {
    let mut watcher = chunk.clone();
    watcher.args.insert(
        "sfun",
        std::mem::replace(&mut watcher.fun, "mod_watch".into()),
    );
    watcher
}
