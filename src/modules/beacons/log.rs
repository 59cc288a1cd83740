//! `log`: new lines of a file that match.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use super::{Seen, Sensor, settings};
use crate::data::pattern::Pattern;
use crate::runtime::prelude::*;
use crate::sys::READER;
use crate::sys::metadata::Opened;

/// A longer line counts as several.
const LONGEST_LINE: usize = 64 << 10;
/// Further lines wait for the next look.
const MOST_EVENTS: usize = 1000;

arguments! {
    pub struct Settings {
        file: AbsPath,
        tags: Map,
    }
    pub struct Tag {
        regex: String,
    }
}

struct Log {
    path: AbsPath,
    tags: Vec<(Value, Pattern)>,
    /// It stays open, so that what is written just before a rotation is read too.
    file: Option<(BufReader<Opened>, Metadata)>,
    unfinished: Vec<u8>,
}

pub fn sensor(given: Map) -> Result<Box<dyn Sensor>> {
    let Settings { file, tags } = settings("log", given)?;
    ensure!(!tags.is_empty(), "give some `tags`, each with a `regex`");
    let tag = |(name, own): (Value, Value)| {
        let Tag { regex } = settings(&name.to_string(), own)?;
        Ok((name, Pattern::new(&regex, 0)?))
    };
    Ok(Box::new(Log {
        path: file,
        tags: tags.into_iter().map(tag).collect::<Result<_>>()?,
        file: None,
        unfinished: Vec::new(),
    }))
}

impl Log {
    fn open(&mut self, from: SeekFrom) -> Result<()> {
        let found = READER.metadata(&self.path)?.filter(Metadata::is_file);
        let found = found.with_context(|| format!("{} is not a file", self.path))?;
        let mut file = BufReader::new(READER.open_existing(&self.path)?);
        file.seek(from)?;
        self.file = Some((file, found));
        self.unfinished.clear();
        Ok(())
    }

    /// Returns whether it came to the end.
    fn read_on(&mut self, events: &mut Vec<Map>) -> Result<bool> {
        let Some((file, _)) = &mut self.file else {
            return Ok(true);
        };
        while events.len() < MOST_EVENTS {
            let room = LONGEST_LINE - self.unfinished.len();
            let count = file
                .by_ref()
                .take(room as u64)
                .read_until(b'\n', &mut self.unfinished)?;
            if count < room && !self.unfinished.ends_with(b"\n") {
                return Ok(true);
            }
            let bytes = std::mem::take(&mut self.unfinished);
            let line = String::from_utf8_lossy(&bytes);
            let line = line.trim_end_matches(['\r', '\n']);
            for (tag, pattern) in &self.tags {
                if pattern.match_start(line)?.is_some() {
                    events
                        .push(map! {"tag" => tag, "match" => "yes", "raw" => line, "error" => ""});
                }
            }
        }
        Ok(false)
    }
}

impl Sensor for Log {
    fn arm(&mut self, _: &Scope) -> Result<()> {
        self.open(SeekFrom::End(0))
    }

    fn look(&mut self, _: &Scope, seen: &mut Seen) -> Result<()> {
        if !self.read_on(&mut seen.events)? {
            return Ok(());
        }
        let is_replaced = match (&mut self.file, READER.metadata(&self.path)?) {
            (Some((file, old)), Some(new)) => {
                (old.dev(), old.ino()) != (new.dev(), new.ino())
                    || new.len() < file.stream_position()?
            }
            (file, _) => file.is_none(),
        };
        if is_replaced {
            self.open(SeekFrom::Start(0))?;
            self.read_on(&mut seen.events)?;
        }
        Ok(())
    }
}
