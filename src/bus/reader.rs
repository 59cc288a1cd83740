//! Those who read the bus. Each has a queue of its own, so a slow one loses only its own events.

use std::collections::VecDeque;
use std::io::{self, Write};
use std::sync::{Arc, Condvar, Mutex, PoisonError, Weak};
use std::time::Duration;

use super::{Event, OWN_GAP, PRESENT};
use crate::data::{locked, map};

const MOST_QUEUED: usize = 16 << 20;
/// What a page that has just been opened shows of the past.
const MOST_RECENT: usize = 200;

#[derive(Default)]
pub struct Readers(Mutex<Audience>);

#[derive(Default)]
struct Audience {
    readers: Vec<Weak<Reader>>,
    recent: Queue,
    presence: Option<Arc<str>>,
}

#[derive(Default)]
pub struct Reader {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Clone, Default)]
struct Queue {
    lines: VecDeque<Arc<str>>,
    bytes: usize,
    /// How many were dropped before the first.
    missed: usize,
    is_writing: bool,
}

impl Queue {
    fn push(&mut self, line: &Arc<str>, most_lines: usize) {
        self.bytes += line.len();
        self.lines.push_back(line.clone());
        while self.lines.len() > most_lines || self.bytes > MOST_QUEUED && self.lines.len() > 1 {
            self.pop();
            self.missed += 1;
        }
    }

    fn pop(&mut self) -> Option<Arc<str>> {
        self.lines
            .pop_front()
            .inspect(|line| self.bytes -= line.len())
    }
}

impl Readers {
    pub fn tell(&self, event: &Event) {
        let line = event.line().into();
        let mut audience = locked(&self.0);
        audience.readers.retain(|reader| {
            let reader = reader.upgrade().inspect(|reader| {
                locked(&reader.queue).push(&line, usize::MAX);
                reader.changed.notify_all();
            });
            reader.is_some()
        });
        match event.tag == PRESENT {
            true => audience.presence = Some(line),
            false => audience.recent.push(&line, MOST_RECENT),
        }
    }

    pub fn add(&self, from_recent: bool) -> Arc<Reader> {
        let (reader, mut audience) = (Arc::<Reader>::default(), locked(&self.0));
        if from_recent {
            let past = audience.recent.lines.iter().chain(&audience.presence);
            past.for_each(|line| locked(&reader.queue).push(line, usize::MAX));
        }
        audience.readers.push(Arc::downgrade(&reader));
        reader
    }

    /// Gives each reader this long to take what is left.
    pub fn flush(&self, patience: Duration) {
        let readers = locked(&self.0).readers.clone();
        for reader in readers.iter().filter_map(Weak::upgrade) {
            let is_busy = |queue: &mut Queue| queue.is_writing || !queue.lines.is_empty();
            drop(
                reader
                    .changed
                    .wait_timeout_while(locked(&reader.queue), patience, is_busy),
            );
        }
    }
}

impl Reader {
    /// Waits for the next line. Where some were dropped, an event that says so takes their place.
    fn next(&self) -> Arc<str> {
        let mut queue = locked(&self.queue);
        queue.is_writing = false;
        self.changed.notify_all();
        let queue = self
            .changed
            .wait_while(queue, |queue| queue.lines.is_empty());
        let mut queue = queue.unwrap_or_else(PoisonError::into_inner);
        queue.is_writing = true;
        match std::mem::take(&mut queue.missed) {
            0 => queue.pop().unwrap_or_default(),
            missed => {
                let gap = map! {"dropped" => missed, "reason" => "this reader was too slow"};
                Event::own(OWN_GAP, gap).line().into()
            }
        }
    }

    pub fn write_into(&self, mut output: impl Write) -> io::Result<()> {
        loop {
            output.write_all(self.next().as_bytes())?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bus::parse;

    #[test]
    fn a_slow_reader_is_told_how_many_it_lost_and_a_quick_one_loses_none() {
        let readers = Readers::default();
        let (slow, quick) = (readers.add(false), readers.add(false));
        let mut event = Event::own("a", map! {});
        event.shown.1.insert("text", "x".repeat(MOST_QUEUED / 8));
        for _ in 0..10 {
            readers.tell(&event);
            assert!(quick.next().starts_with(r#"{"tag": "a""#));
        }
        let (tag, gap) = parse(&slow.next()).unwrap();
        assert_eq!((&*tag, gap.get("dropped")), ("brine/gap", Some(&3.into())));
        assert_eq!(locked(&slow.queue).lines.len(), 7);
    }
}
