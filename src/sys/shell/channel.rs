//! Requests to the host's `sh`, and the notices of the commands that it has started.
//!
//! All comes on one stream. A line that starts with the token may stand anywhere in it, since such
//! a line is written at once; the rest is the answer to the one request that is open.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex};

use super::errors;
use super::script::Script;
use crate::data::locked;

/// Room for both streams of a command.
const LONGEST_ANSWER: usize = 300 << 20;
const LONGEST_NOTICE: usize = 100;
/// A command has six at most.
const MOST_NOTICES: usize = 16;

pub struct Answer {
    pub status: i32,
    pub bytes: Vec<u8>,
}

/// What has happened, and its number.
pub type Notice = (String, i32);
type Listeners = Arc<Mutex<HashMap<u64, SyncSender<Notice>>>>;

pub struct Channel {
    turn: Mutex<(Box<dyn Write + Send>, Receiver<Answer>)>,
    listeners: Listeners,
}

struct Sorter {
    token: Vec<u8>,
    bytes: Vec<u8>,
    /// No token starts before this.
    searched: usize,
    answers: SyncSender<Answer>,
    listeners: Listeners,
}

impl Sorter {
    fn take(&mut self, more: &[u8]) -> Result<(), &'static str> {
        self.bytes.extend(more);
        loop {
            let Some(start) = find(&self.bytes[self.searched..], &self.token) else {
                self.searched = self
                    .searched
                    .max(self.bytes.len().saturating_sub(self.token.len()));
                return (self.bytes.len() <= LONGEST_ANSWER)
                    .then_some(())
                    .ok_or("the host's shell says too much");
            };
            self.searched += start;
            let rest = &self.bytes[self.searched + self.token.len()..];
            let Some(length) = rest
                .iter()
                .take(LONGEST_NOTICE)
                .position(|byte| *byte == b'\n')
            else {
                return (rest.len() < LONGEST_NOTICE).then_some(()).ok_or(NONSENSE);
            };
            let line = String::from_utf8_lossy(&rest[..length]).into_owned();
            self.bytes
                .drain(self.searched..=self.searched + self.token.len() + length);
            self.deliver(&line).ok_or(NONSENSE)?;
        }
    }

    fn deliver(&mut self, line: &str) -> Option<()> {
        match Vec::from_iter(line.split_whitespace())[..] {
            ["end", status] => {
                let rest = self.bytes.split_off(std::mem::take(&mut self.searched));
                let bytes = std::mem::replace(&mut self.bytes, rest);
                self.answers
                    .send(Answer {
                        status: status.parse().ok()?,
                        bytes,
                    })
                    .ok()
            }
            [command, what, number] => {
                let notice = (what.into(), number.parse().ok()?);
                // Nobody waits any more for what a command has left behind.
                locked(&self.listeners)
                    .get(&command.parse().ok()?)
                    .map(|it| it.try_send(notice));
                Some(())
            }
            _ => None,
        }
    }
}

const NONSENSE: &str = "the host's shell has said what makes no sense here";

pub fn find(bytes: &[u8], wanted: &[u8]) -> Option<usize> {
    memchr::memmem::find(bytes, wanted)
}

impl Channel {
    /// `ended` is told why, once nothing more will come.
    pub fn open(
        mut from: impl Read + Send + 'static,
        to: impl Write + Send + 'static,
        token: &str,
        ended: impl FnOnce(&str) + Send + 'static,
    ) -> Channel {
        // A host that answers unasked must wait, or it could fill the memory.
        let ((answers, answered), listeners) = (mpsc::sync_channel(1), Listeners::default());
        let mut sorter = Sorter {
            token: token.into(),
            bytes: Vec::new(),
            searched: 0,
            answers,
            listeners: listeners.clone(),
        };
        std::thread::spawn(move || {
            let mut piece = vec![0; 1 << 16];
            let reason = loop {
                match from
                    .read(&mut piece)
                    .map(|size| (size, sorter.take(&piece[..size])))
                {
                    Ok((1.., Ok(()))) => {}
                    Ok((_, Err(reason))) => break reason,
                    _ => break "the connection was lost",
                }
            };
            ended(reason);
            locked(&sorter.listeners).clear();
        });
        Channel {
            turn: Mutex::new((Box::new(to), answered)),
            listeners,
        }
    }

    /// For what is no request. It must print nothing.
    pub fn tell(&self, script: &str) -> io::Result<()> {
        locked(&self.turn).0.write_all(script.as_bytes())
    }

    /// The braces keep a request that is cut short from running at all.
    pub fn exchange(&self, script: Script) -> io::Result<Answer> {
        let request = [
            b"{ ",
            &script.into_bytes()?[..],
            b"\n} </dev/null 2>&1; notice end $?\n",
        ]
        .concat();
        let mut turn = locked(&self.turn);
        turn.0.write_all(&request)?;
        turn.1.recv().map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    /// What a request prints. If it fails, that is the error.
    pub fn ask(&self, script: Script) -> io::Result<Vec<u8>> {
        match self.exchange(script)? {
            Answer { status: 0, bytes } => Ok(bytes),
            failed => Err(errors::from_complaint(&failed.bytes, failed.status)),
        }
    }

    pub fn listen(&self, command: u64) -> Notices {
        let (sender, receiver) = mpsc::sync_channel(MOST_NOTICES);
        locked(&self.listeners).insert(command, sender);
        Notices {
            command,
            receiver,
            listeners: self.listeners.clone(),
        }
    }
}

pub struct Notices {
    command: u64,
    pub receiver: Receiver<Notice>,
    listeners: Listeners,
}

impl Drop for Notices {
    fn drop(&mut self) {
        locked(&self.listeners).remove(&self.command);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn answers_and_notices_are_told_apart_however_the_stream_is_cut() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..300 {
            let mut data = || {
                Vec::from_iter((0..random.u8(..40)).map(|_| random.choice(*b"TOKE \n\0e").unwrap()))
            };
            let [one, two, three] = [data(), data(), data()];
            let stream = [
                &one[..],
                b"TOKEN 7 ended -9\n",
                &two,
                b"TOKEN end 3\n",
                &three,
                b"TOKEN end 0\n",
            ]
            .concat();
            let ((answers, answered), (notices, noticed)) =
                (mpsc::sync_channel(2), mpsc::sync_channel(1));
            let listeners = Arc::new(Mutex::new([(7, notices)].into()));
            let mut sorter = Sorter {
                token: b"TOKEN".into(),
                bytes: Vec::new(),
                searched: 0,
                answers,
                listeners,
            };
            stream
                .chunks(random.usize(1..30))
                .try_for_each(|piece| sorter.take(piece))
                .unwrap();
            let answers = Vec::from_iter(answered.try_iter().map(|it| (it.status, it.bytes)));
            assert_eq!(answers, [(3, [one, two].concat()), (0, three)]);
            assert_eq!(noticed.try_recv(), Ok(("ended".into(), -9)));
        }
    }
}
