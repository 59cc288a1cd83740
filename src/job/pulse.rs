//! What heartbeats show of how far a thin has been heard.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;

pub struct Pulse {
    /// When the last one that was answered was sent.
    confirmed: Timestamp,
    on_their_way: VecDeque<Timestamp>,
    /// The link has never stood still for longer.
    longest_stall: Duration,
}

impl Pulse {
    pub fn new(now: Timestamp) -> Pulse {
        Pulse {
            confirmed: now,
            on_their_way: VecDeque::new(),
            longest_stall: Duration::ZERO,
        }
    }

    pub fn sent(&mut self, now: Timestamp) {
        self.on_their_way.push_back(now);
    }

    pub fn answered(&mut self, now: Timestamp) {
        if let Some(sent) = self.on_their_way.pop_front() {
            let stall = (now.as_millisecond() - self.confirmed.as_millisecond()).unsigned_abs();
            self.longest_stall = self.longest_stall.max(Duration::from_millis(stall));
            self.confirmed = sent;
        }
    }

    /// All that the thin had to say by then has come. When a frame came shows nothing, since it may
    /// have waited for a link to be mended; and a beacon does not look while its report waits.
    pub fn heard_until(&self) -> Timestamp {
        self.confirmed
            .checked_sub(self.longest_stall)
            .unwrap_or(Timestamp::UNIX_EPOCH)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_that_have_waited_vouch_for_nothing_after_the_cut() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut pulse = Pulse::new(at(100));
        pulse.sent(at(105));
        pulse.answered(at(105));
        assert_eq!(pulse.heard_until(), at(100));
        // The link is cut at 106, and mended at 121.
        [110, 115, 120]
            .into_iter()
            .for_each(|second| pulse.sent(at(second)));
        (0..4).for_each(|_| pulse.answered(at(121)));
        assert_eq!(pulse.heard_until(), at(104));
    }
}
