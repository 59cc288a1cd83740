//! The beacons at work, each on a thread of its own, so that a slow one holds up no other.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, TryRecvError};
use std::time::Duration;

use super::{Beacon, GAP, REPORT, Seen, USUAL_INTERVAL};
use crate::data::locked;
use crate::runtime::prelude::*;
use crate::sys::lock::Lock;
use crate::wire::Level;

const EVENTS_IN_A_REPORT: usize = 100;

/// By name: the settings, and what ends the beacon when it is dropped.
#[derive(Default)]
pub struct Running(Mutex<HashMap<Value, (Value, mpsc::Sender<()>)>>);

impl Running {
    /// One whose settings are the same goes on. A changed one is armed before its forerunner ends.
    pub fn replace(&self, wanted: Map, scope: &Scope) -> Result<()> {
        anyhow::ensure!(
            !cfg!(windows) || wanted.is_empty(),
            "beacons are not available on Windows; take them out for this host"
        );
        let mut running = locked(&self.0);
        running.retain(|name, _| (*wanted).contains_key(name));
        for (name, settings) in wanted {
            if running.get(&name).is_some_and(|(old, _)| *old == settings) {
                continue;
            }
            let (stop, stopped) = mpsc::channel();
            let mut lookout = Lookout {
                beacon: Beacon::read(&name.to_string(), &settings)?,
                name: name.clone(),
                scope: scope.clone(),
                complaint: None,
            };
            let lock = lookout.lock_to_heed()?;
            let armed = lookout.beacon.sensor.arm(scope);
            lookout.complain_of(armed);
            crate::template::spawn_renderer(move || lookout.keep(&stopped, lock.as_deref()))?;
            running.insert(name, (settings, stop));
        }
        Ok(())
    }
}

struct Lookout {
    beacon: Beacon,
    name: Value,
    scope: Scope,
    complaint: Option<String>,
}

impl Lookout {
    fn lock_to_heed(&self) -> Result<Option<PathBuf>> {
        let Beacon {
            rests_during_states,
            sensor,
            ..
        } = &self.beacon;
        (*rests_during_states && !sensor.knows_of_state_runs())
            .then(Lock::place)
            .transpose()
    }

    /// Returns whether to go on.
    fn wait(&self, stopped: &Receiver<()>) -> bool {
        let Beacon {
            interval, sensor, ..
        } = &self.beacon;
        let has_waited =
            interval.is_none() && self.complaint.is_none() && sensor.wait(USUAL_INTERVAL);
        match has_waited {
            true => stopped.try_recv() == Err(TryRecvError::Empty),
            false => {
                let time = self.beacon.interval().max(Duration::from_millis(100));
                stopped.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
            }
        }
    }

    fn keep(&mut self, stopped: &Receiver<()>, lock: Option<&Path>) {
        while self.wait(stopped) {
            if lock.is_some_and(Lock::is_held_at) {
                continue;
            }
            let mut seen = Seen::default();
            let looked = self.beacon.sensor.look(&self.scope.anew(), &mut seen);
            let is_done = looked.is_ok() && self.beacon.runs_once;
            let told = self.tell(seen);
            self.complain_of(looked.and(told));
            if is_done {
                return;
            }
        }
    }

    fn tell(&self, Seen { events, gap }: Seen) -> Result<()> {
        let tell = |request, what: Value| {
            let words = vec![self.name.clone(), what];
            self.scope.ask_controller(request, words.into()).map(drop)
        };
        for some in events.chunks(EVENTS_IN_A_REPORT) {
            tell(REPORT, some.to_vec().into())?;
        }
        gap.map_or(Ok(()), |reason| tell(GAP, reason.into()))
    }

    /// The same trouble is told once.
    fn complain_of(&mut self, outcome: Result<()>) {
        let complaint = outcome.err().map(|error| format!("{error:#}"));
        if let Some(text) = complaint.as_ref().filter(|_| complaint != self.complaint) {
            self.scope
                .log(Level::Error, format!("the beacon {}: {text}", self.name));
        }
        self.complaint = complaint;
    }
}
