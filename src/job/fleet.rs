//! The hosts of one job, each with at most one session, and the threads that work on them.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use nix::sys::resource::{Resource, getrlimit};

use super::dial::{Dialer, NOT_RUN};
use super::host::Host;
use crate::bus::{Outlet, Publisher};
use crate::compile::{Master, PillarCost};
use crate::data::matcher::Matcher;
use crate::data::{Map, Value, cores, map};
use crate::output::{Printer, Report, progress};
use crate::roster::{Fields, Roster};
use crate::shim::hold::Holder;
use crate::ssh::Client;

/// Templates recurse. Untouched pages cost nothing.
const STACK_SIZE: usize = 64 << 20;
/// A host in progress is mostly waited for. `ssh::pace` spares a bastion.
const HOSTS_PER_CORE: usize = 50;
const MOST_HOSTS: usize = 200;
/// The pipes of a `ProxyCommand` or `ssh`, and the files being served.
const OPEN_FILES_PER_HOST: u64 = 8;

pub struct Fleet {
    pub opts: Map,
    pub master: Arc<Master>,
    pub roster: Arc<Roster>,
    pub printer: Printer,
    pub jid: String,
    pub(super) dialer: Arc<Dialer>,
    pub(super) runtime: tokio::runtime::Handle,
    pub(super) pillar_cost: PillarCost,
    pub(super) outlet: Arc<dyn Outlet>,
    pub(super) errand: Option<Errand>,
    max_procs: usize,
    hosts: Mutex<HashMap<String, Arc<Host>>>,
}

/// What is known of a job that a watch starts.
#[derive(Default)]
pub struct Errand {
    /// The schedule or the reaction, for the record.
    pub cause: String,
    /// Where it is not whoever runs brine.
    pub user: Option<&'static str>,
    /// A schedule's name and metadata. As in Salt, its returns have these, and no event begins it.
    pub schedule: Map,
    /// Its returns are neither published nor kept.
    pub is_silent: bool,
    /// The texts of a host's event that are among its arguments.
    pub hearsay: Vec<Value>,
    /// For the hosts that stay with an earlier tree.
    pub masters: HashMap<String, Arc<Master>>,
}

/// The ways out of a fleet.
pub struct Wiring {
    pub dialer: Arc<Dialer>,
    pub outlet: Arc<dyn Outlet>,
    pub runtime: tokio::runtime::Handle,
}

pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    // The blocking threads answer hosts, and may wait for one another through `mine.get`.
    builder
        .enable_all()
        .thread_stack_size(STACK_SIZE)
        .max_blocking_threads(1 << 14);
    builder.build().context("cannot start threads")
}

/// The time, and never the same twice.
pub fn new_jid() -> String {
    static LAST: Mutex<jiff::Timestamp> = Mutex::new(jiff::Timestamp::UNIX_EPOCH);
    let mut last = LAST.lock().unwrap();
    *last = jiff::Timestamp::now().max(*last + Duration::from_micros(1));
    last.strftime("%Y%m%d%H%M%S%6f").to_string()
}

fn default_max_procs() -> usize {
    let files = getrlimit(Resource::RLIMIT_NOFILE).map_or(1024, |(soft, _)| soft);
    let by_files = usize::try_from(files / OPEN_FILES_PER_HOST).unwrap_or(usize::MAX);
    (cores::count() * HOSTS_PER_CORE)
        .min(MOST_HOSTS)
        .min(by_files)
}

impl Fleet {
    pub fn new(
        opts: Map,
        master: Arc<Master>,
        roster: Roster,
        client: Arc<Client>,
        jid: String,
        runtime: tokio::runtime::Handle,
    ) -> Result<Arc<Self>> {
        let fields = Fields(&opts);
        let persist = fields
            .seconds("ssh_persist")?
            .filter(|idle| !idle.is_zero() && !opts.is_set("raw_shell"));
        let holder = persist.map(|idle| {
            Holder::reach(idle, client.config_files()).context("cannot hold connections")
        });
        let dialer = Dialer {
            holder: holder.transpose()?,
            ..Dialer::new(client, fields)?
        };
        let wiring = Wiring {
            dialer: Arc::new(dialer),
            outlet: Arc::new(Publisher::new(&opts)),
            runtime,
        };
        Self::wired(opts, master, roster.into(), jid, wiring, None)
    }

    pub fn wired(
        opts: Map,
        master: Arc<Master>,
        roster: Arc<Roster>,
        jid: String,
        Wiring {
            dialer,
            outlet,
            runtime,
        }: Wiring,
        errand: Option<Errand>,
    ) -> Result<Arc<Self>> {
        let max_procs = Fields(&opts)
            .number("ssh_max_procs")?
            .unwrap_or_else(default_max_procs)
            .max(1);
        let printer = match errand {
            Some(_) => Printer::new(&map! {"output" => "quiet"}, &jid)?,
            None => Printer::new(&opts, &jid)?,
        };
        Ok(Arc::new(Self {
            opts,
            pillar_cost: master.pillar_cost(),
            master,
            roster,
            printer,
            jid,
            dialer,
            runtime,
            outlet,
            errand,
            max_procs,
            hosts: Mutex::default(),
        }))
    }

    /// Nothing connects until the host is asked for something.
    pub fn host(self: &Arc<Self>, id: &str) -> Result<Arc<Host>> {
        let mut hosts = self.hosts.lock().unwrap();
        if !hosts.contains_key(id) {
            let target = self.roster.target(id)?;
            crate::secrets::mark_named(&target.entry);
            hosts.insert(id.to_owned(), Host::new(self, target));
        }
        Ok(hosts[id].clone())
    }

    pub(super) fn master_of(&self, id: &str) -> &Arc<Master> {
        let own = self
            .errand
            .as_ref()
            .and_then(|errand| errand.masters.get(id));
        own.unwrap_or(&self.master)
    }

    pub(super) fn hearsay(&self) -> Vec<Value> {
        Vec::from_iter(self.errand.iter().flat_map(|errand| errand.hearsay.clone()))
    }

    /// The pillars that have been rendered.
    pub(super) fn pillars_seen(&self) -> Value {
        let hosts = self.hosts.lock().unwrap();
        hosts
            .values()
            .map(|host| host.minion.pillar_seen())
            .collect()
    }

    pub(super) fn known_host(&self, id: &str) -> Option<Arc<Host>> {
        self.hosts.lock().unwrap().get(id).cloned()
    }

    /// Start nothing new, and let running states end.
    pub fn interrupt(&self) {
        self.dialer.interrupt.send_replace(true);
    }

    pub fn is_interrupted(&self) -> bool {
        self.dialer.is_interrupted()
    }

    /// Sleeps, unless the job is interrupted.
    pub fn pause(&self, time: Duration) {
        self.runtime.block_on(async {
            tokio::time::timeout(time, self.dialer.interrupted())
                .await
                .ok()
        });
    }

    /// Runs `work` for each host, `--max-procs` at once, and hands `done` each outcome as it comes.
    pub fn each<T: Send, R: Send>(
        self: &Arc<Self>,
        ids: &[String],
        work: impl Fn(&Arc<Host>) -> Result<T> + Sync,
        done: impl Fn(&str, Result<T>) -> R + Sync,
    ) -> Vec<R> {
        let queue = Mutex::new(ids.iter().enumerate());
        let outcomes = Mutex::new(Vec::new());
        let worker = || {
            while let Some((place, id)) = { queue.lock().unwrap().next() } {
                let attempt = || {
                    if self.is_interrupted() {
                        Err(anyhow!(NOT_RUN))
                    } else {
                        work(&self.host(id)?)
                    }
                };
                let outcome = std::panic::catch_unwind(AssertUnwindSafe(attempt));
                let outcome = done(
                    id,
                    outcome.unwrap_or_else(|_| Err(anyhow!("brine has a fault, described above"))),
                );
                outcomes.lock().unwrap().push((place, outcome));
            }
        };
        std::thread::scope(|scope| {
            let spawn = |_| {
                std::thread::Builder::new()
                    .stack_size(STACK_SIZE)
                    .spawn_scoped(scope, worker)
                    .ok()
            };
            // Where the system allows fewer threads, those do all the work.
            if (0..ids.len().min(self.max_procs)).map_while(spawn).count() == 0 {
                worker();
            }
        });
        let mut outcomes = outcomes.into_inner().unwrap();
        outcomes.sort_by_key(|(place, _)| *place);
        outcomes.into_iter().map(|(_, outcome)| outcome).collect()
    }

    /// The hosts that match, and a report for each that had to be asked and could not be.
    pub fn select(
        self: &Arc<Self>,
        matcher: &Matcher,
        candidates: Vec<(String, bool)>,
    ) -> (Vec<String>, Vec<Report>) {
        let unsure: Vec<String> = candidates
            .iter()
            .filter(|(_, must_ask)| *must_ask)
            .map(|(id, _)| id.clone())
            .collect();
        let ask = |host: &Arc<Host>| {
            progress::doing(&host.target.id, "matching");
            let matches = host.matches(matcher);
            progress::idle(&host.target.id);
            if !matches!(matches, Ok(true)) {
                host.release();
            }
            matches.context("cannot tell whether this host matches the target")
        };
        let mut verdicts: HashMap<_, _> = self
            .each(&unsure, ask, |id, matches| (id.to_owned(), matches))
            .into_iter()
            .collect();
        let (mut matched, mut unknown) = (Vec::new(), Vec::new());
        for (id, _) in candidates {
            match verdicts.remove(&id).unwrap_or(Ok(true)) {
                Ok(true) => matched.push(id),
                Ok(false) => {}
                Err(error) => unknown.push(Report::failure(&id, &error)),
            }
        }
        (matched, unknown)
    }

    /// Ends the sessions that are still open.
    pub fn close(&self) {
        let hosts = std::mem::take(&mut *self.hosts.lock().unwrap());
        hosts.values().for_each(|host| host.release());
    }
}
