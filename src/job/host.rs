//! One host in one job: its session, what is known of it, and the way of a function from its name
//! to its return.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, RwLock, Weak};

use anyhow::{Context, Result, anyhow, bail};

use super::device::{self, Proxied};
use super::session::{OUTCOME_UNKNOWN, Pending, Session};
use super::{Fleet, Task, events, mine, raw_report, states, vouch};
use crate::compile::{Link, Minion, PillarCost, Question, Work};
use crate::data::matcher::{Matcher, Subject};
use crate::data::{Arguments, Map, Value};
use crate::handoff::{self, Mirror};
use crate::output::{Report, progress};
use crate::roster::Target;
use crate::runtime::fetcher::FETCHERS_ENV;
use crate::runtime::{self, Controller};
use crate::shim::Fetcher;
use crate::wire::{self, Call, FileInfo, FileRef, Level, Listing, Return, ToThin};

pub struct Host {
    pub target: Arc<Target>,
    pub(super) fleet: Arc<Fleet>,
    pub(super) minion: Minion,
    session: Mutex<Option<Arc<Session>>>,
    /// Set once it is known whether the host is a device.
    device: OnceLock<Result<Option<Proxied>, String>>,
    /// Read while another host's `mine.get` uses the session, so that it is not closed meanwhile.
    pub(super) in_use: RwLock<()>,
    pub(super) mined: mine::Mined,
    pub(super) templated: vouch::Templated,
    grains: Mutex<Option<Map>>,
    /// Whether to ask for the grains along with a call, so that its record costs no round trip.
    greets_early: AtomicBool,
    greeting: Mutex<Option<Pending>>,
    /// Whether the host has returned text of its own, which may hold pillar that an earlier job
    /// left there.
    has_answered: AtomicBool,
    /// While it is being handed over.
    pub(super) mirror: Mutex<Option<Arc<Mirror>>>,
}

impl Host {
    pub(super) fn new(fleet: &Arc<Fleet>, target: Target) -> Arc<Self> {
        Arc::new_cyclic(|host| Self {
            minion: Minion::new(
                fleet.master_of(&target.id),
                &target.id,
                &target.minion_opts,
                Arc::new(Asks(host.clone())),
            ),
            target: Arc::new(target),
            fleet: fleet.clone(),
            session: Mutex::default(),
            device: OnceLock::new(),
            in_use: RwLock::default(),
            mined: mine::Mined::default(),
            templated: vouch::Templated::default(),
            grains: Mutex::default(),
            greets_early: AtomicBool::default(),
            greeting: Mutex::default(),
            has_answered: AtomicBool::default(),
            mirror: Mutex::default(),
        })
    }

    /// What a thin is told first.
    pub fn introduction(&self) -> wire::Job {
        let Target {
            id,
            grains,
            umask,
            heartbeat,
            ..
        } = &*self.target;
        let patience = heartbeat.map_or(0, |(_, patience)| {
            patience.as_secs().try_into().unwrap_or(u32::MAX)
        });
        wire::Job {
            id: id.clone(),
            opts: self.minion.opts.clone(),
            grains: grains.clone(),
            umask: *umask,
            patience,
        }
    }

    /// A session that has failed stays failed, so that nothing is sent to the host a second time.
    fn session(self: &Arc<Self>) -> Result<Arc<Session>> {
        let mut slot = self.session.lock().unwrap();
        if let Some(session) = &*slot {
            return Ok(session.clone());
        }
        let answers = Arc::new(Answers(Arc::downgrade(self)));
        let session = Session::open(
            &self.fleet.runtime,
            self.fleet.dialer.clone(),
            self.target.clone(),
            self.introduction(),
            answers,
        )?;
        Ok(slot.insert(Arc::new(session)).clone())
    }

    fn device(&self) -> Result<Option<&Proxied>> {
        if device::is_device(&self.target) {
            return self.settle_device(|| Proxied::of_roster(self).map(Some));
        }
        Ok(self.device.get().and_then(|it| it.as_ref().ok()?.as_ref()))
    }

    fn settle_device(
        &self,
        find: impl FnOnce() -> Result<Option<Proxied>>,
    ) -> Result<Option<&Proxied>> {
        let settled = self
            .device
            .get_or_init(|| find().map_err(|error| format!("{error:#}")));
        settled
            .as_ref()
            .map(Option::as_ref)
            .map_err(|error| anyhow!("{error}"))
    }

    /// Only when no thin has started is pillar asked whether the host is a device, so that other
    /// hosts pay nothing.
    fn reach<T>(
        &self,
        by_thin: impl FnOnce() -> Result<T>,
        as_device: impl FnOnce(&Proxied) -> Result<T>,
    ) -> Result<T> {
        if let Some(device) = self.device()? {
            return as_device(device);
        }
        let done = by_thin();
        let has_no_thin = |error: &anyhow::Error| !format!("{error:#}").contains(OUTCOME_UNKNOWN);
        if !done.as_ref().is_err_and(has_no_thin) {
            self.device.get_or_init(|| Ok(None));
            return done;
        } else if self.fleet.pillar_cost == PillarCost::Nothing || self.fleet.is_interrupted() {
            return done;
        }
        self.settle_device(|| Proxied::discover(self))?
            .map_or(done, as_device)
    }

    /// Where brine logs in. A device's `proxy` may say otherwise than the roster.
    pub(super) fn login(&self) -> Result<&Target> {
        Ok(self.device()?.map_or(&self.target, |device| &device.target))
    }

    /// Ends the session, unless another host is using it: that is left for `Fleet::close`.
    pub fn release(&self) {
        let Ok(unused) = self.in_use.try_write() else {
            return;
        };
        let session = self.session.lock().unwrap().take();
        if let Some(Ok(Some(device))) = self.device.get() {
            device.log_out();
        }
        drop(unused);
        session.inspect(|session| session.close());
    }

    /// Calls a function in the thin, or for a device.
    pub fn call(self: &Arc<Self>, call: Call) -> Result<Return> {
        let sent = call.clone();
        self.reach(|| self.call_thin(sent), |device| device.call(self, call))
            .inspect(|_| self.has_answered.store(true, Ordering::Relaxed))
    }

    fn call_thin(self: &Arc<Self>, call: Call) -> Result<Return> {
        let session = self.session()?;
        let pending = session.send(|number| ToThin::Call(number, call))?;
        if self.greets_early.swap(false, Ordering::Relaxed) && self.grains.lock().unwrap().is_none()
        {
            *self.greeting.lock().unwrap() = Some(session.send(ToThin::Greet)?);
        }
        pending.wait(drop)
    }

    /// The quick grains. The ID and the roster's grains are the roster's, whatever the host says.
    pub fn grains(self: &Arc<Self>) -> Result<Map> {
        self.reach(|| self.greet(), Proxied::grains)
    }

    fn greet(self: &Arc<Self>) -> Result<Map> {
        let mut slot = self.grains.lock().unwrap();
        if slot.is_none() {
            let sent = self.greeting.lock().unwrap().take();
            let greeting = sent.map_or_else(|| self.session()?.send(ToThin::Greet), Ok)?;
            let returned = greeting.wait(drop)?.value.map_err(|error| anyhow!(error));
            let Value::Map(mut grains) = returned.context("cannot read the grains")? else {
                bail!("the grains are not a dict")
            };
            grains.extend(self.target.grains.clone());
            grains.insert("id", self.target.id.as_str());
            *slot = Some(grains);
        }
        Ok(slot.clone().unwrap_or_default())
    }

    pub fn pillar(self: &Arc<Self>) -> Result<Map> {
        self.minion.pillar().inspect(crate::secrets::mark_named)
    }

    /// What `--why` says.
    pub fn explain(&self, question: &Question) -> Result<Value> {
        self.minion.explain(question)
    }

    pub(super) fn expect_record(&self) {
        self.greets_early.store(
            self.fleet.pillar_cost == PillarCost::Rendering,
            Ordering::Relaxed,
        );
    }

    /// The pillar that a report may hold. `None` if that cannot be learnt in passing.
    pub(super) fn pillar_to_strike(self: &Arc<Self>, report: &Report) -> Option<Map> {
        let seen = self.minion.pillar_seen();
        let is_known = !seen.is_empty() || self.fleet.pillar_cost == PillarCost::Nothing;
        if is_known || !self.has_answered.load(Ordering::Relaxed) || report.is_of_states() {
            return Some(seen);
        }
        let has_greeted = matches!(self.device(), Ok(Some(_)))
            || self.greeting.lock().unwrap().is_some()
            || self.grains.lock().unwrap().is_some();
        if self.fleet.pillar_cost == PillarCost::External || !has_greeted {
            return None;
        }
        self.fleet.master_of(&self.target.id).inert_pillar(
            &self.target.id,
            &self.target.minion_opts,
            self.grains().ok()?,
        )
    }

    pub fn matches(self: &Arc<Self>, matcher: &Matcher) -> Result<bool> {
        let mut grains = self.grains()?;
        let is_missing =
            |name: &&str| runtime::grains::SLOW.contains(name) && !grains.contains_key(name);
        let slow: Vec<Value> = matcher
            .grains_read()
            .into_iter()
            .filter(is_missing)
            .map(Value::from)
            .collect();
        if !slow.is_empty() {
            let call = Call {
                function: "grains.item".into(),
                arguments: slow.clone().into(),
                saltenv: None,
            };
            let found = self.call(call)?.value.map_err(|error| anyhow!(error))?;
            grains.extend(slow.into_iter().filter_map(|name| {
                Some((name.clone(), found.as_map()?.get(name.as_str()?)?.clone()))
            }));
        }
        let pillar = if matcher.needs_pillar() {
            self.pillar()?
        } else {
            Map::new()
        };
        Ok(matcher.matches(Subject {
            id: &self.target.id,
            grains: &grains,
            pillar: &pillar,
        }))
    }

    /// Does what the operator could type: any function, `state.*` included, or a raw command. May
    /// be called again.
    pub fn perform(self: &Arc<Self>, task: &Task) -> Report {
        match task {
            Task::Raw(line) => self.showing_progress(task.function(), || {
                let (fleet, login) = (&self.fleet, self.login()?);
                let done = fleet.runtime.block_on(fleet.dialer.run_raw(login, line))?;
                self.has_answered.store(true, Ordering::Relaxed);
                Ok(raw_report(&self.target.id, done))
            }),
            Task::Function { name, arguments } => {
                self.reporting(name, || self.run(name, arguments.clone()))
            }
        }
    }

    pub(super) fn reporting(
        &self,
        function: &str,
        work: impl FnOnce() -> Result<Return>,
    ) -> Report {
        self.showing_progress(function, || {
            let Return { value, retcode } = work()?;
            Ok(Report {
                id: self.target.id.clone(),
                retcode: if value.is_err() && retcode == 0 {
                    1
                } else {
                    retcode
                },
                value: value.unwrap_or_else(Value::from),
            })
        })
    }

    fn showing_progress(&self, function: &str, work: impl FnOnce() -> Result<Report>) -> Report {
        let id = &self.target.id;
        progress::doing(id, function);
        let report = work();
        progress::idle(id);
        report.unwrap_or_else(|error| Report::failure(id, &error))
    }

    pub(super) fn run(self: &Arc<Self>, function: &str, arguments: Arguments) -> Result<Return> {
        if function == mine::GET {
            let asker = if arguments.keywords.is_set(crate::modules::mine::FROM_PILLAR) {
                mine::Asker::Pillar
            } else {
                mine::Asker::Operator
            };
            return Ok(Return {
                value: Ok(mine::get(self, arguments, asker, &|| Ok(()))?),
                retcode: 0,
            });
        }
        if function == handoff::FUNCTION && self.device()?.is_none() {
            return super::handing_over::hand_over(self, arguments);
        }
        match self.minion.prepare(function, arguments)? {
            Work::Done(returned) => Ok(returned),
            Work::Call(call) => self.call(call),
            Work::Run(run) => self.run_states(wire::StateRun {
                jid: self.fleet.jid.clone(),
                ..*run
            }),
        }
    }

    pub(super) fn run_states(self: &Arc<Self>, mut run: wire::StateRun) -> Result<Return> {
        self.templated.note(&run);
        // Nobody is there to try again.
        run.queue |= self.fleet.errand.is_some();
        self.follow(run, true)
    }

    /// Without an event for each state.
    pub(super) fn run_states_unheard(self: &Arc<Self>, run: wire::StateRun) -> Result<Return> {
        let run = wire::StateRun {
            jid: self.fleet.jid.clone(),
            ..run
        };
        self.follow(run, false)
    }

    fn follow(self: &Arc<Self>, run: wire::StateRun, has_events: bool) -> Result<Return> {
        let perform = |run, observe: &mut (dyn FnMut(wire::FromThin) + Send)| match self.device()? {
            Some(device) => device.run(self, run, observe),
            None => (self.session()?).request(|number| ToThin::Run(number, Box::new(run)), observe),
        };
        states::run(perform, &self.target.id, run, &self.fleet, has_events)
    }
}

/// Asks the host what rendering needs to know.
struct Asks(Weak<Host>);

impl Link for Asks {
    fn grains(&self) -> Result<Map> {
        self.0.upgrade().context("the job has ended")?.grains()
    }

    fn hearsay(&self) -> Vec<Value> {
        self.0
            .upgrade()
            .map(|host| host.fleet.hearsay())
            .unwrap_or_default()
    }
}

impl runtime::Remote for Asks {
    fn call(&self, call: Call) -> Result<Return> {
        let host = self.0.upgrade().context("the job has ended")?;
        let only_compiles = [
            "state.sls_exists",
            "state.id_exists",
            "state.show_",
            "state.graph",
        ]
        .iter()
        .any(|name| call.function.starts_with(name));
        if call.function == mine::GET || only_compiles {
            return host.run(&call.function, call.arguments);
        }
        host.call(call)
    }
}

/// Answers what a host's thin asks.
pub(super) struct Answers(pub Weak<Host>);

impl Answers {
    fn host(&self) -> Result<Arc<Host>> {
        self.0.upgrade().context("the job has ended")
    }
}

impl Controller for Answers {
    fn pillar(&self) -> Result<Map> {
        self.host()?.pillar()
    }

    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        self.host()?.minion.info(file)
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        if file.saltenv == FETCHERS_ENV {
            return Ok(Fetcher::for_target(&file.path)?.id);
        }
        self.host()?.minion.hash(file)
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        if file.saltenv == FETCHERS_ENV {
            return Ok(into.write_all(&Fetcher::for_target(&file.path)?.gzipped)?);
        }
        let host = self.host()?;
        let mirror = host
            .mirror
            .lock()
            .unwrap()
            .clone()
            .filter(|_| Mirror::is_meant_by(file));
        match mirror {
            Some(mirror) => mirror.fetch(&file.path, into),
            None => host.minion.read(file, into),
        }
    }

    fn list(&self, folder: &FileRef) -> Result<Listing> {
        self.host()?.minion.list(folder)
    }

    fn call(&self, call: Call) -> Result<Value> {
        let host = self.host()?;
        let vouch = || vouch::vouch(&host, &call);
        if call.function == crate::modules::event::FIRE {
            return events::fire(&host.fleet, Some(&host.target.id), call);
        } else if call.function == mine::GET {
            return mine::get(&host, call.arguments.clone(), mine::Asker::Host, &vouch);
        } else if vouch::OF_SECRETS.contains(&call.function.as_str()) {
            return vouch().and_then(|()| vouch::read_secret(&host, &call));
        }
        mine::own_business(&host, &call.function, &call.arguments.positional)
            .unwrap_or_else(|| host.minion.call(call))
    }

    fn log(&self, level: Level, message: String) {
        if let Ok(host) = self.host() {
            host.minion.log(level, message);
        }
    }
}
