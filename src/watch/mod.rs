//! `brine --watch`: a master's bus, scheduler, beacons and reactor, over held connections.
//!
//! Each host has a `sentinel`: a thread here, and a thin there that runs its beacons. Each job is an
//! ordinary one, with a thin of its own on the same connection.

mod flood;
mod order;
mod presence;
mod reactor;
mod reload;
mod review;
mod schedule;
mod sentinel;
mod site;

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, RwLock};
use std::time::{Duration, Instant};

use anyhow::Result;

use self::flood::Floods;
use self::presence::Presence;
use self::reactor::Reactor;
use self::review::Standing;
use self::schedule::Timetable;
use self::site::Site;
pub use self::site::Sources;
use crate::bus::{self, Address, Event, Outlet, Readers, Source};
use crate::data::{Map, locked, map};
use crate::job::{Dialer, Records};
use crate::roster::Fields;

const TICK: Duration = Duration::from_millis(100);
const PRUNING: Duration = Duration::from_secs(600);
/// How many hosts' pillars are rendered at once.
const MOST_REVIEWS: usize = 16;

pub struct Watch {
    sources: Sources,
    site: Mutex<Arc<Site>>,
    /// The last one whose states were good, for orchestrations.
    own_site: Mutex<Arc<Site>>,
    dialer: Arc<Dialer>,
    runtime: tokio::runtime::Handle,
    readers: Arc<Readers>,
    floods: Floods,
    presence: Presence,
    reactor: Reactor,
    timetable: Timetable,
    /// The hosts that have a sentinel.
    attended: Mutex<HashSet<String>>,
    standings: Mutex<HashMap<String, Arc<Standing>>>,
    reviews: tokio::sync::Semaphore,
    /// Each job holds it for reading, so the end can wait for all.
    at_work: RwLock<()>,
    is_reload_wanted: AtomicBool,
    _only_one: std::fs::File,
}

/// Takes a job's events to the bus, with the reactions that led to the job.
struct Inlet {
    watch: Arc<Watch>,
    causes: Vec<String>,
}

impl Outlet for Inlet {
    fn is_heard(&self) -> bool {
        true
    }

    fn publish(&self, event: Event) -> bool {
        self.watch.take(event, &self.causes)
    }
}

/// Starts a thread with room to render.
fn spawn(work: impl FnOnce() + Send + 'static) -> bool {
    let spawned = crate::template::spawn_renderer(work);
    spawned
        .inspect_err(|error| log::error!("cannot start a thread: {error}"))
        .is_ok()
}

impl Watch {
    /// Opens the bus, and dials nobody yet.
    pub fn new(sources: Sources, runtime: tokio::runtime::Handle) -> Result<Arc<Watch>> {
        let site = Arc::new(Site::load(&sources, None)?);
        site.ensure_hosts()?;
        let (listener, only_one) = Address::of(&site.opts).bind()?;
        let watch = Arc::new(Watch {
            dialer: Dialer::new(sources.client.clone(), Fields(&site.opts))?.into(),
            sources,
            own_site: site.clone().into(),
            site: site.into(),
            runtime,
            readers: Arc::default(),
            floods: Floods::default(),
            presence: Presence::default(),
            reactor: Reactor::default(),
            timetable: Timetable::default(),
            attended: Mutex::default(),
            standings: Mutex::default(),
            reviews: tokio::sync::Semaphore::new(MOST_REVIEWS),
            at_work: RwLock::default(),
            is_reload_wanted: AtomicBool::default(),
            _only_one: only_one,
        });
        bus::serve(listener, watch.readers.clone(), watch.inlet(Vec::new()));
        Ok(watch)
    }

    /// Returns once it has been stopped, and its jobs have ended.
    pub fn run(self: &Arc<Self>) {
        let watch = self.clone();
        spawn(move || reload::follow(&watch));
        let mut pruned = Instant::now();
        self.timetable.set(None, &self.site().schedule);
        while !self.is_stopping() {
            self.timetable.start_due(self);
            self.presence.tell(self);
            self.floods.tell(self);
            self.reactor.tidy();
            if pruned.elapsed() > PRUNING {
                pruned = Instant::now();
                let records = Records::new(Fields(&self.site().opts));
                spawn(move || records.iter().for_each(|records| records.aside().prune()));
            }
            std::thread::sleep(TICK);
        }
        drop(self.at_work.write());
        self.readers.tell(&Event::own(bus::STOPPED, Map::new()));
        self.readers.flush(Duration::from_secs(1));
    }

    /// Start nothing new, and let running states end.
    pub fn stop(&self) {
        self.dialer.interrupt.send_replace(true);
    }

    pub fn is_stopping(&self) -> bool {
        self.dialer.is_interrupted()
    }

    pub fn reload(&self) {
        self.is_reload_wanted.store(true, Ordering::Relaxed);
    }

    fn site(&self) -> Arc<Site> {
        locked(&self.site).clone()
    }

    fn standing(&self, id: &str) -> Option<Arc<Standing>> {
        locked(&self.standings).get(id).cloned()
    }

    fn inlet(self: &Arc<Self>, causes: Vec<String>) -> Arc<dyn Outlet> {
        Arc::new(Inlet {
            watch: self.clone(),
            causes,
        })
    }

    /// The one way onto the bus. Returns whether the event was let in.
    fn take(self: &Arc<Self>, mut event: Event, causes: &[String]) -> bool {
        let site = self.site();
        let size = event.trim(site.largest_event);
        if let Source::Host(id) = &event.source
            && !self.floods.admit(id, size, Instant::now())
        {
            return false;
        }
        self.readers.tell(&event);
        self.reactor.hear(self, site, event, size, causes);
        true
    }

    fn publish(self: &Arc<Self>, tag: impl Into<String>, data: Map) {
        self.take(Event::own(tag, data), &[]);
    }

    /// Tells that some of a host's events are missing. `extent` says when, or how many.
    fn report_gap(self: &Arc<Self>, id: &str, reason: &str, extent: Map) {
        let words = extent.iter().map(|(key, value)| format!("{key} {value}"));
        log::warn!(
            "{id}: a gap in its events ({}): {reason}",
            Vec::from_iter(words).join(", ")
        );
        let mut data = map! {"id" => id, "reason" => reason};
        data.extend(extent);
        self.take(
            Event::new(format!("brine/gap/{id}"), data, Source::Answer(id.into())),
            &[],
        );
    }
}
