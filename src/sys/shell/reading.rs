//! Looking at files. What was seen a moment ago is not asked again, unless brine has acted since.

use std::collections::HashMap;
use std::io::{self, Cursor, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::errors::senseless;
use super::script::Script;
use super::{Shell, fields, tables};
use crate::data::hash::Algorithm;
use crate::data::locked;
use crate::sys::machine::{Content, Kind};
use crate::sys::metadata::{FileSystem, Metadata};
use crate::sys::paths;

/// A larger file is read in pieces of this size.
const PIECE: u64 = 4 << 20;
const LARGEST_REMEMBERED: usize = 256 << 10;
const MEMORY_SPAN: Duration = Duration::from_millis(250);

/// The answers to requests that only look, by request.
#[derive(Default)]
pub struct Memory {
    answers: HashMap<Vec<u8>, Result<Vec<u8>, i32>>,
    since: Option<Instant>,
    /// How often it has been cleared.
    era: u64,
}

impl Memory {
    pub fn clear(&mut self) {
        (self.answers, self.since, self.era) = (HashMap::new(), None, self.era + 1);
    }
}

impl Shell {
    fn look(&self, script: Script) -> io::Result<Vec<u8>> {
        let (request, mut memory) = (script.clone().into_bytes()?, locked(&self.memory));
        if memory
            .since
            .is_some_and(|then| then.elapsed() > MEMORY_SPAN)
        {
            memory.clear();
        }
        if let Some(known) = memory.answers.get(&request) {
            return known.clone().map_err(io::Error::from_raw_os_error);
        }
        let era = memory.era;
        drop(memory);
        let answer = self.channel.ask(script);
        let kept = match &answer {
            Ok(bytes) => (bytes.len() <= LARGEST_REMEMBERED).then(|| Ok(bytes.clone())),
            Err(error) => error.raw_os_error().map(Err),
        };
        let mut memory = locked(&self.memory);
        if let Some(kept) = kept.filter(|_| memory.era == era) {
            memory.since.get_or_insert_with(Instant::now);
            memory.answers.insert(request, kept);
        }
        answer
    }

    fn look_at_text(&self, script: Script) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&self.look(script)?).into_owned())
    }

    pub(super) fn stat(&self, path: &Path, follow: bool) -> io::Result<Metadata> {
        let ask = |follow| {
            let said = self.look_at_text(Script::new("describe").path(path).word(follow))?;
            let read = if self.has_stat {
                tables::stat
            } else {
                tables::listing
            };
            read(&said).ok_or_else(|| senseless("a file"))
        };
        match ask("")? {
            link if follow && link.is_symlink() => ask("follow"),
            found => Ok(found),
        }
    }

    pub(super) fn link_target(&self, path: &Path) -> io::Result<PathBuf> {
        let test = Script::new("[ -h")
            .path(path)
            .code("] || fail 'Invalid argument' && readlink");
        let mut target = self.look(test.path(path))?;
        target.pop();
        Ok(paths::from_bytes(target))
    }

    pub(super) fn real_folder(&self, path: &Path) -> io::Result<PathBuf> {
        let real = self.look(Script::new("real_folder").path(path))?;
        Ok(paths::from_bytes(real).components().collect())
    }

    pub(super) fn entries(&self, folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
        let said = self.look(Script::new("list").path(folder))?;
        let entry = |field: &[u8]| {
            let (kind, name) = match field.split_first()? {
                (b'd', name) => (Kind::Folder, name),
                (b'l', name) => (Kind::Link, name),
                (_, name) => (Kind::Other, name),
            };
            let name = paths::from_bytes(name.into());
            (name.file_name()? == name).then(|| (folder.join(name), kind))
        };
        fields(&said)
            .map(entry)
            .collect::<Option<_>>()
            .ok_or_else(|| senseless("a folder"))
    }

    pub(super) fn content(self: &Arc<Self>, path: &Path) -> io::Result<Box<dyn Content>> {
        let found = self.stat(path, true)?;
        if found.is_dir() || found.is_file() && found.len() <= PIECE {
            return Ok(Box::new(Cursor::new(
                self.look(Script::new("cat").path(path))?,
            )));
        }
        let mut pieces = Pieces {
            shell: self.clone(),
            path: path.into(),
            len: found.len(),
            place: 0,
            held: None,
        };
        pieces.piece()?;
        Ok(Box::new(pieces))
    }

    /// `None` where it is better done here.
    pub(super) fn checksum(&self, algorithm: Algorithm, path: &Path) -> Option<String> {
        self.stat(path, true)
            .ok()
            .filter(|found| found.len() > LARGEST_REMEMBERED as u64)?;
        let program = Script::new(&format!("{}sum <", algorithm.name()));
        let said = self.look_at_text(program.path(path)).ok()?;
        let digest = said.split_whitespace().next()?;
        (Algorithm::of_digest(digest) == Some(algorithm)).then(|| digest.into())
    }

    pub(super) fn is_allowed(&self, path: &Path, letters: &str) -> bool {
        let tests = "rwx".chars().filter(|letter| letters.contains(*letter));
        let test =
            |script: Script, letter| script.code(format!("&& [ -{letter}")).path(path).code("]");
        self.look(
            ['e']
                .into_iter()
                .chain(tests)
                .fold(Script::new("true"), test),
        )
        .is_ok()
    }

    pub(super) fn first_program(&self, candidates: Vec<PathBuf>) -> Option<PathBuf> {
        let script = Script::new("first_program")
            .words(&candidates)
            .code("; true");
        let found = paths::from_bytes(self.look(script).ok()?);
        candidates.into_iter().find(|candidate| *candidate == found)
    }

    pub(super) fn disk(&self, path: &Path) -> io::Result<FileSystem> {
        let exact = Script::new("stat -f -c")
            .word(tables::FILE_SYSTEM_FORMAT)
            .path(path);
        let exact = self
            .look_at_text(exact)
            .ok()
            .and_then(|said| tables::file_system(&said));
        let rough = || {
            tables::disk(&self.look_at_text(Script::new("df -Pk").path(path))?)
                .ok_or_else(|| senseless("a disk"))
        };
        exact.map_or_else(rough, Ok)
    }
}

/// A large file, or a device.
struct Pieces {
    shell: Arc<Shell>,
    path: PathBuf,
    len: u64,
    place: u64,
    /// With its number.
    held: Option<(u64, Vec<u8>)>,
}

impl Pieces {
    /// What is at the place, and after it.
    fn piece(&mut self) -> io::Result<&[u8]> {
        let number = self.place / PIECE;
        let piece = match self.held.take().filter(|(held, _)| *held == number) {
            Some((_, piece)) => piece,
            None => {
                let dd =
                    Script::new(&format!("dd bs={PIECE} skip={number} count=1 <")).path(&self.path);
                self.shell
                    .channel
                    .ask(dd.code(r#"2>"$work/dd" || { cat "$work/dd"; false; }"#))?
            }
        };
        let (_, piece) = self.held.insert((number, piece));
        Ok(piece
            .get((self.place % PIECE) as usize..)
            .unwrap_or_default())
    }
}

impl Read for Pieces {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let size = self.piece()?.read(into)?;
        self.place += size as u64;
        // `dd` takes a short read for a whole piece.
        match size == 0 && !into.is_empty() && self.place < self.len {
            true => Err(ErrorKind::UnexpectedEof.into()),
            false => Ok(size),
        }
    }
}

impl Seek for Pieces {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let place = match to {
            SeekFrom::Start(place) => Some(place),
            SeekFrom::Current(step) => self.place.checked_add_signed(step),
            SeekFrom::End(step) => self.len.checked_add_signed(step),
        };
        self.place = place.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.place)
    }
}
