//! Finds a reaction that triggers itself by way of a beacon.
//!
//! Nothing says who changed a file. An event that comes while the reaction to a like one runs may be
//! its echo. After a few of those in a row the reaction is slowed down: if the events come from
//! elsewhere, one then falls into a pause, and the count starts anew.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::super::TICK;
use super::super::review::Nature;
use crate::bus::Event;
use crate::data::locked;

const SLOWED_FROM: usize = 4;
pub const STOPPED_AT: usize = 7;
const PAUSE: Duration = Duration::from_secs(1);
const MEMORY: Duration = Duration::from_secs(60);

/// By what the events have in common.
#[derive(Default)]
pub struct Echoes(Mutex<HashMap<String, Series>>);

struct Series {
    /// How many echoes led to its latest reaction.
    depth: usize,
    running: usize,
    /// When the last reaction ended.
    ended: Option<Instant>,
    /// When the last event came that cannot be an echo.
    renewed: Instant,
}

/// An event of a beacon that sees what a reaction does.
pub struct Arrival {
    likeness: String,
    /// How long after a reaction its echo may come.
    delay: Duration,
    time: Instant,
    pub depth: usize,
    pub is_blind_to_states: bool,
}

impl Echoes {
    pub fn arrive(&self, event: &Event, beacon: &Nature) -> Option<Arrival> {
        let text = |key| event.data.get_str(key).unwrap_or_default();
        let is_prompt = beacon.module == "inotify" && beacon.interval <= Duration::from_secs(1);
        let likeness = match beacon.module.as_str() {
            "inotify" => [text("path"), text("change")].concat(),
            "log" => text("raw")
                .chars()
                .filter(|c| !c.is_ascii_digit())
                .take(200)
                .collect(),
            _ => return None,
        };
        let likeness = format!("{} {likeness}", event.tag);
        let delay = Duration::from_millis(300)
            + if is_prompt {
                Duration::ZERO
            } else {
                beacon.interval
            };
        let (mut all, time) = (locked(&self.0), Instant::now());
        let fresh = Series {
            depth: 0,
            running: 0,
            ended: None,
            renewed: time,
        };
        let series = all.entry(likeness.clone()).or_insert(fresh);
        let may_be_echo =
            series.running > 0 || series.ended.is_some_and(|then| then.elapsed() < delay);
        if !may_be_echo {
            (series.depth, series.renewed) = (0, time);
        }
        Some(Arrival {
            depth: if may_be_echo { series.depth + 1 } else { 0 },
            likeness,
            delay,
            time,
            // `log` only waits, and then tells what was written meanwhile.
            is_blind_to_states: beacon.rests_during_states && beacon.module == "inotify",
        })
    }

    fn with<T>(&self, arrival: &Arrival, work: impl FnOnce(&mut Series) -> T) -> Option<T> {
        locked(&self.0).get_mut(&arrival.likeness).map(work)
    }

    pub fn react(&self, arrival: &Arrival, is_stopping: impl Fn() -> bool, work: impl FnOnce()) {
        let depth = |series: &Series| {
            if series.renewed > arrival.time {
                0
            } else {
                arrival.depth
            }
        };
        let must_wait = |series: &mut Series| {
            let is_quiet = series.running == 0
                && series
                    .ended
                    .is_none_or(|then| then.elapsed() > arrival.delay + PAUSE);
            depth(series) >= SLOWED_FROM && !is_quiet
        };
        while self.with(arrival, must_wait) == Some(true) && !is_stopping() {
            std::thread::sleep(TICK);
        }
        self.with(arrival, |series| {
            (series.depth, series.running) = (series.depth.max(depth(series)), series.running + 1)
        });
        work();
        self.with(arrival, |series| {
            (series.running, series.ended) =
                (series.running.saturating_sub(1), Some(Instant::now()))
        });
    }

    pub fn tidy(&self) {
        let is_recent = |series: &Series| {
            series
                .ended
                .unwrap_or(series.renewed)
                .max(series.renewed)
                .elapsed()
                < MEMORY
        };
        locked(&self.0).retain(|_, series| series.running > 0 || is_recent(series));
    }
}
