//! Which hosts are connected.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Watch;
use crate::bus::PRESENT;
use crate::data::{Map, locked, map};

/// A master's `loop_interval`.
const REPETITION: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Presence(Mutex<Roll>);

#[derive(Default)]
struct Roll {
    /// Each with why it is absent, if it is.
    hosts: BTreeMap<String, Result<(), String>>,
    /// `None` if it has changed since.
    told: Option<Instant>,
}

impl Presence {
    pub fn has(&self, id: &str) -> bool {
        locked(&self.0).hosts.get(id).is_some_and(Result::is_ok)
    }

    /// With `None` the host is no longer watched. Returns whether that is news.
    pub fn set(&self, watch: &Arc<Watch>, id: &str, now: Option<Result<(), String>>) -> bool {
        let mut roll = locked(&self.0);
        let before = match now.clone() {
            Some(now) => roll.hosts.insert(id.into(), now),
            None => roll.hosts.remove(id),
        };
        roll.told = roll.told.filter(|_| before == now);
        drop(roll);
        let [was_there, is_there] = [&before, &now].map(|it| *it == Some(Ok(())));
        if was_there != is_there {
            let [new, lost] =
                [is_there, was_there].map(|holds| Vec::from_iter(holds.then_some(id)));
            watch.publish("salt/presence/change", map! {"new" => new, "lost" => lost});
        }
        before != now
    }

    pub fn tell(&self, watch: &Arc<Watch>) {
        let mut roll = locked(&self.0);
        if roll.told.is_some_and(|then| then.elapsed() < REPETITION) {
            return;
        }
        roll.told = Some(Instant::now());
        let present = roll.hosts.iter().filter(|it| it.1.is_ok()).map(|it| it.0);
        let absent = roll
            .hosts
            .iter()
            .filter_map(|(id, it)| Some((id, it.as_ref().err()?)));
        let data = map! {"present" => Vec::from_iter(present), "absent" => Map::from_iter(absent)};
        drop(roll);
        watch.publish(PRESENT, data);
    }
}
