//! A host that is reached only through one `sh`. The engine then runs on the controller, in a
//! process of its own for that host, to which every path and program means the host's.

mod channel;
mod commands;
mod errors;
mod launch;
mod lock;
mod reading;
mod sandbox;
mod script;
pub mod stand_in;
mod tables;
#[cfg(test)]
mod tests;
mod writing;

use std::any::Any;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};

use self::channel::Channel;
use self::script::Script;
use super::interfaces::Interface;
use super::machine::*;
use super::metadata::{FileSystem, Metadata};
use crate::data::hash::Algorithm;

const PRELUDE: &str = include_str!("prelude.sh");
const AWKWARD_BYTES: &[u8] = b"-n \0 0\\c%s'\x81\xff\n";

pub struct Shell {
    channel: Channel,
    /// A word that no file or output holds, and that unlike the token may stand in an answer.
    mark: String,
    /// Private to the account.
    folder: PathBuf,
    start: PathBuf,
    environment: Environment,
    pid: u32,
    ids: (u32, u32),
    umask: u32,
    uname: [String; 5],
    /// As `date +%z%Z` prints it.
    zone: String,
    has_stat: bool,
    setpriv: OnceLock<Option<OsString>>,
    memory: Mutex<reading::Memory>,
    commands: AtomicU64,
    free_slots: Mutex<Vec<u64>>,
    holds_lock: AtomicBool,
}

/// Each ends with a NUL.
fn fields(said: &[u8]) -> impl Iterator<Item = &[u8]> {
    said.split_inclusive(|byte| *byte == 0)
        .filter_map(|field| field.strip_suffix(b"\0"))
}

fn random_word() -> io::Result<String> {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(hex::encode(bytes))
}

impl Shell {
    /// The `sh` at the other end has `BRINE_DIR` and `BRINE_WIPE` from the shim.
    fn greet(
        from: impl Read + Send + 'static,
        to: impl Write + Send + 'static,
        ended: impl FnOnce(&str) + Send + 'static,
    ) -> Result<Arc<Shell>> {
        let (token, mark) = (random_word()?, random_word()?);
        let channel = Channel::open(from, to, &token, ended);
        // The login may have exported any of the prelude's names, so its variables are taken first.
        let settings = format!(
            "token={token} mark={mark} dir=$BRINE_DIR wipe=$BRINE_WIPE; unset BRINE_DIR BRINE_WIPE;"
        );
        channel.tell(PRELUDE)?;
        let opening = Script::new("take_environment; field;")
            .code(settings)
            .code("settle &&");
        let said = channel
            .ask(opening.emit(AWKWARD_BYTES))
            .context("cannot set up the host's shell")?;
        let said = said
            .strip_suffix(AWKWARD_BYTES)
            .context("the host's shell alters the bytes that it prints")?;

        let mut fields = fields(said).map(|field| OsString::from_vec(field.into()));
        let pair = || {
            Some((
                fields.next().filter(|name| !name.is_empty())?,
                fields.next()?,
            ))
        };
        let environment = std::iter::from_fn(pair).collect();
        let facts = <[OsString; 13]>::try_from(Vec::from_iter(fields)).ok();
        let [folder, start, facts @ ..] = facts.ok_or_else(|| errors::senseless("itself"))?;
        let [pid, flavour, umask, uid, gid, zone, uname @ ..] =
            facts.map(|it| it.to_string_lossy().into_owned());
        let number = |text: &str, base| {
            u32::from_str_radix(text, base).context("the host needs a working `id`")
        };
        ensure!(
            Path::new(&folder).is_absolute(),
            "`thin_dir` must be a whole path on a host without a thin"
        );
        Ok(Arc::new(Shell {
            channel,
            mark,
            folder: folder.into(),
            start: start.into(),
            environment,
            pid: number(&pid, 10)?,
            ids: (number(&uid, 10)?, number(&gid, 10)?),
            umask: number(&umask, 8)? & 0o777,
            uname,
            zone,
            has_stat: flavour != "none",
            setpriv: OnceLock::new(),
            memory: Mutex::default(),
            commands: AtomicU64::default(),
            free_slots: Mutex::default(),
            holds_lock: AtomicBool::default(),
        }))
    }
}

impl Machine for Arc<Shell> {
    fn describe(&self, path: &Path, follow: bool) -> io::Result<Metadata> {
        self.stat(path, follow)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.link_target(path)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        self.real_folder(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
        self.entries(folder)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Content>> {
        self.content(path)
    }

    fn digest(&self, algorithm: Algorithm, path: &Path) -> io::Result<String> {
        let here = || algorithm.of_reader(&mut self.content(path)?);
        self.checksum(algorithm, path).map_or_else(here, Ok)
    }

    fn may_access(&self, path: &Path, letters: &str) -> bool {
        self.is_allowed(path, letters)
    }

    fn find_program(&self, candidates: &mut dyn Iterator<Item = PathBuf>) -> Option<PathBuf> {
        self.first_program(candidates.collect())
    }

    fn file_system(&self, path: &Path) -> io::Result<FileSystem> {
        self.disk(path)
    }

    fn change(&self, path: &Path, change: Change) -> io::Result<()> {
        self.make(path, change)
    }

    fn create(&self, path: &Path, mode: u32) -> io::Result<Box<dyn Write>> {
        self.new_file(path, mode)
    }

    fn draft(&self, folder: &Path) -> io::Result<Box<dyn Draft>> {
        Ok(Box::new(writing::Draft::new(self, folder)?))
    }

    fn occupy(&self, _: &Path) -> Option<Box<dyn Any + Send>> {
        None
    }

    fn occupancy(&self, _: &Path) -> Occupancy {
        Occupancy::Unknown
    }

    fn try_lock(&self) -> Result<Result<Box<dyn Lock>, String>> {
        Ok(self.take_lock()?.1.map(|lock| Box::new(lock) as _))
    }

    fn lock_place(&self) -> Result<PathBuf> {
        self.take_lock()?.0.context("a state run holds the lock")
    }

    fn is_locked(&self, place: &Path) -> bool {
        self.is_held(place)
    }

    fn run(&self, launch: Launch) -> Result<Ended> {
        self.run_to_end(launch)
    }

    fn converse(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Box<dyn Dialogue>> {
        let launch = Launch {
            program,
            arguments: &Vec::from_iter(arguments.iter().map(OsString::from)),
            environment: self.environment.clone(),
            cwd: &self.start,
            identity: None,
            umask: None,
            streams: &Streams::default(),
        };
        Ok(Box::new(commands::Dialogue::start(self, launch)?))
    }

    fn environment(&self) -> Environment {
        self.environment.clone()
    }

    fn current_folder(&self) -> io::Result<PathBuf> {
        Ok(self.start.clone())
    }

    fn temporary_folder(&self) -> PathBuf {
        self.environment
            .get(OsStr::new("TMPDIR"))
            .map_or("/tmp".into(), PathBuf::from)
    }

    fn own_ids(&self) -> (u32, u32) {
        self.ids
    }

    fn pid(&self) -> u32 {
        self.pid
    }

    fn umask(&self) -> u32 {
        self.umask
    }

    fn uname(&self) -> Option<[String; 5]> {
        Some(self.uname.clone())
    }

    fn interfaces(&self) -> Result<Vec<Interface>> {
        let said = self
            .channel
            .ask(Script::new("if has ip; then ip addr; else ifconfig -a; fi"));
        Ok(tables::interfaces(&String::from_utf8_lossy(
            &said.context("cannot list the network interfaces")?,
        )))
    }

    fn fill_randomly(&self, bytes: &mut [u8]) -> io::Result<()> {
        getrandom::fill(bytes).map_err(io::Error::other)
    }
}
