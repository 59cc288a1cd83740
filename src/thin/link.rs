//! The thin's end of the channel: sending frames, and asking the controller for things.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use super::outbox::Outbox;
use crate::data::{Map, Value, locked};
use crate::runtime::scope::Controller;
use crate::wire::{self, Answer, Ask, Call, FileInfo, FileRef, FromThin, Level, Listing};

const LOST: &str = "the link to the controller is lost";
/// How many pieces of a file may wait for the disk before the reader stops taking more.
const PIECES_IN_HAND: usize = 16;
const LINGER: Duration = Duration::from_millis(20);

pub enum Piece {
    Bytes(Vec<u8>),
    Answer(Result<Answer, String>),
}

pub struct Link {
    pub outbox: Outbox,
    /// `None` once the link is lost.
    waiting: Mutex<Option<HashMap<u32, SyncSender<Piece>>>>,
    asked: AtomicU32,
}

impl Link {
    pub fn new() -> Link {
        Link {
            outbox: Outbox::new(LINGER),
            waiting: Mutex::new(Some(HashMap::new())),
            asked: AtomicU32::new(0),
        }
    }

    /// Fails only for a message that is too large. The reader is the one to notice a lost link.
    pub fn send(&self, message: &FromThin) -> Result<()> {
        let may_wait = matches!(
            message,
            FromThin::StateStarted { .. } | FromThin::StateEnded { .. }
        );
        self.outbox.add(&wire::encode(message)?, !may_wait);
        Ok(())
    }

    /// Hands part of an answer to whoever asked, unless they have given up.
    pub fn deliver(&self, ask: u32, piece: Piece) {
        let last = matches!(piece, Piece::Answer(_));
        let asker = locked(&self.waiting).as_mut().and_then(|waiting| {
            if last {
                waiting.remove(&ask)
            } else {
                waiting.get(&ask).cloned()
            }
        });
        if let Some(asker) = asker {
            let _ = asker.send(piece);
        }
    }

    /// Fails every open and later question.
    pub fn lose(&self) {
        *locked(&self.waiting) = None;
    }

    fn ask_into(&self, ask: Ask, into: &mut dyn Write) -> Result<Answer> {
        let number = self.asked.fetch_add(1, Ordering::Relaxed);
        let (sender, pieces) = sync_channel(PIECES_IN_HAND);
        locked(&self.waiting)
            .as_mut()
            .context(LOST)?
            .insert(number, sender);
        self.send(&FromThin::Ask(number, ask))?;
        loop {
            match pieces.recv().ok().context(LOST)? {
                Piece::Bytes(bytes) => into.write_all(&bytes)?,
                Piece::Answer(answer) => return answer.map_err(|refusal| anyhow!(refusal)),
            }
        }
    }

    fn ask(&self, ask: Ask) -> Result<Answer> {
        self.ask_into(ask, &mut std::io::sink())
    }

    fn ask_value(&self, ask: Ask) -> Result<Value> {
        let Answer::Value(value) = self.ask(ask)? else {
            bail!("the controller did not answer with a value")
        };
        Ok(value)
    }
}

impl Controller for Link {
    fn pillar(&self) -> Result<Map> {
        let Value::Map(pillar) = self.ask_value(Ask::Pillar)? else {
            bail!("the pillar is not a dict")
        };
        Ok(pillar)
    }

    fn info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        let Answer::Info(info) = self.ask(Ask::Info(file.clone()))? else {
            bail!("the controller described no file")
        };
        Ok(info)
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        Ok(self.ask_value(Ask::Hash(file.clone()))?.to_string())
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        self.ask_into(Ask::Read(file.clone()), into).map(drop)
    }

    fn list(&self, folder: &FileRef) -> Result<Listing> {
        let Answer::Listing(listing) = self.ask(Ask::List(folder.clone()))? else {
            bail!("the controller listed nothing")
        };
        Ok(listing)
    }

    fn call(&self, call: Call) -> Result<Value> {
        self.ask_value(Ask::Call(call))
    }

    fn log(&self, level: Level, message: String) {
        let _ = self.send(&FromThin::Log(level, message));
    }

    fn hurry_reports(&self) {
        self.outbox.hurry();
    }
}
