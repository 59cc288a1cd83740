//! The limit on what a host may say of its own accord.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::Watch;
use crate::data::{locked, map};

const PER_SECOND: f64 = 100.0;
const AT_ONCE: f64 = 1000.0;
/// An event counts once more for each this many bytes.
const BYTES_PER_EVENT: usize = 4096;
const BETWEEN_REPORTS: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Floods(Mutex<HashMap<String, Bucket>>);

struct Bucket {
    room: f64,
    filled: Instant,
    /// Since the last report.
    dropped: usize,
    reported: Option<Instant>,
}

pub fn weight(size: usize) -> usize {
    1 + size / BYTES_PER_EVENT
}

impl Floods {
    pub fn admit(&self, id: &str, size: usize, now: Instant) -> bool {
        let mut buckets = locked(&self.0);
        let full = Bucket {
            room: AT_ONCE,
            filled: now,
            dropped: 0,
            reported: None,
        };
        let bucket = buckets.entry(id.into()).or_insert(full);
        let gained = (now - bucket.filled).as_secs_f64() * PER_SECOND;
        (bucket.room, bucket.filled) =
            ((bucket.room + gained).min(AT_ONCE), now.max(bucket.filled));
        // The room may be overdrawn, or a large event might never fit.
        let is_admitted = bucket.room >= 1.0;
        bucket.room -= if is_admitted {
            weight(size) as f64
        } else {
            0.0
        };
        bucket.dropped += usize::from(!is_admitted);
        is_admitted
    }

    pub fn tell(&self, watch: &Arc<Watch>) {
        let mut due = Vec::new();
        for (id, bucket) in locked(&self.0).iter_mut().filter(|it| it.1.dropped > 0) {
            if bucket
                .reported
                .is_none_or(|then| then.elapsed() >= BETWEEN_REPORTS)
            {
                bucket.reported = Some(Instant::now());
                due.push((id.clone(), std::mem::take(&mut bucket.dropped)));
            }
        }
        for (id, dropped) in due {
            let reason = format!(
                "a flood: a host may send {AT_ONCE} events at once, and then {PER_SECOND} a second"
            );
            watch.report_gap(&id, &reason, map! {"dropped" => dropped});
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_uses_up_only_its_own_hosts_room_and_large_events_sooner() {
        let (floods, start) = (Floods::default(), Instant::now());
        let admitted = |id, size, seconds| {
            let now = start + Duration::from_secs(seconds);
            (0..5000).filter(|_| floods.admit(id, size, now)).count()
        };
        assert_eq!(
            [
                admitted("a", 10, 0),
                admitted("a", 10, 2),
                admitted("b", 10, 2),
                admitted("c", 99 * 4096, 2)
            ],
            [1000, 200, 1000, 10]
        );
        assert_eq!(locked(&floods.0)["a"].dropped, 8800);
    }
}
