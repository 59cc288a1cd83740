//! Frames on their way to the controller. A thread of its own writes them, so that a dead link
//! never blocks a state.

use std::io::Write;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::data::locked;

pub struct Outbox {
    queue: Mutex<Queue>,
    changed: Condvar,
    /// How long a frame that is not urgent waits for company. Each write wakes sshd and the
    /// controller, which costs more than a quick state does.
    linger: Duration,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    is_urgent: bool,
    is_closed: bool,
}

impl Outbox {
    pub fn new(linger: Duration) -> Outbox {
        Outbox {
            queue: Mutex::default(),
            changed: Condvar::new(),
            linger,
        }
    }

    pub fn add(&self, frame: &[u8], is_urgent: bool) {
        let mut queue = locked(&self.queue);
        let wakes = is_urgent || queue.bytes.is_empty();
        queue.bytes.extend(frame);
        queue.is_urgent |= is_urgent;
        drop(queue);
        if wakes {
            self.changed.notify_one();
        }
    }

    /// Ends the wait of what has been added.
    pub fn hurry(&self) {
        if !locked(&self.queue).bytes.is_empty() {
            self.add(&[], true);
        }
    }

    pub fn close(&self) {
        locked(&self.queue).is_closed = true;
        self.add(&[], true);
    }

    /// Returns once it is closed and all is written. After a write fails, the rest is dropped.
    pub fn write_into(&self, mut output: impl Write) {
        let mut is_broken = false;
        loop {
            let queue = self.changed.wait_while(locked(&self.queue), |queue| {
                queue.bytes.is_empty() && !queue.is_closed
            });
            let queue = queue.unwrap_or_else(PoisonError::into_inner);
            let waited = self
                .changed
                .wait_timeout_while(queue, self.linger, |queue| !queue.is_urgent);
            let Queue {
                bytes, is_closed, ..
            } = std::mem::take(&mut *waited.unwrap_or_else(PoisonError::into_inner).0);
            is_broken = is_broken || output.write_all(&bytes).is_err();
            if is_closed {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::sync::Arc;

    use super::*;

    const FOREVER: Duration = Duration::from_secs(1 << 20);

    fn start(linger: Duration) -> (Arc<Outbox>, std::io::PipeReader) {
        let (reader, writer) = std::io::pipe().unwrap();
        let outbox = Arc::new(Outbox::new(linger));
        let writing = outbox.clone();
        std::thread::spawn(move || writing.write_into(writer));
        (outbox, reader)
    }

    fn next_write(reader: &mut impl Read) -> String {
        let mut bytes = [0; 64];
        let count = reader.read(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes[..count]).into_owned()
    }

    #[test]
    fn waiting_frames_leave_together_with_an_urgent_one_or_when_hurried_or_in_time() {
        let (outbox, mut reader) = start(FOREVER);
        outbox.add(b"a", false);
        outbox.add(b"b", false);
        outbox.add(b"c", true);
        assert_eq!(next_write(&mut reader), "abc");
        outbox.add(b"d", false);
        outbox.hurry();
        assert_eq!(next_write(&mut reader), "d");

        let (outbox, mut reader) = start(Duration::from_millis(1));
        outbox.add(b"alone", false);
        assert_eq!(next_write(&mut reader), "alone");
    }

    #[test]
    fn all_that_was_added_before_the_close_arrives_in_order() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let (outbox, mut reader) = start(FOREVER);
            let frames: Vec<_> = (0..random.u8(..20))
                .map(|n| vec![n; random.usize(..20_000)])
                .collect();
            frames
                .iter()
                .for_each(|frame| outbox.add(frame, random.bool()));
            outbox.close();
            let mut arrived = Vec::new();
            reader.read_to_end(&mut arrived).unwrap();
            assert!(arrived == frames.concat());
        }
    }
}
