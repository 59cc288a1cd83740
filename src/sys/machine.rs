//! What a machine can do. Each kind of machine implements it, and a process serves only one.

use std::any::Any;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;

pub use super::far::Content;
use super::files::Attributes;
use super::interfaces::Interface;
use super::metadata::{FileSystem, Metadata};
use crate::data::hash::Algorithm;

/// In the place of the one that this process runs on.
pub static ELSEWHERE: OnceLock<Box<dyn Machine>> = OnceLock::new();

#[inline(always)]
pub fn machine() -> &'static dyn Machine {
    match cfg!(feature = "controller")
        .then(|| ELSEWHERE.get())
        .flatten()
    {
        Some(other) => other.as_ref(),
        None => &super::native::Native,
    }
}

pub type Environment = BTreeMap<OsString, OsString>;

pub trait Machine: Send + Sync {
    fn describe(&self, path: &Path, follow: bool) -> io::Result<Metadata>;
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;
    /// The path without links. It may fail for all but a folder.
    fn canonical(&self, path: &Path) -> io::Result<PathBuf>;
    /// Whole paths, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>>;
    fn open(&self, path: &Path) -> io::Result<Box<dyn Content>>;
    fn digest(&self, algorithm: Algorithm, path: &Path) -> io::Result<String> {
        algorithm.of_reader(&mut self.open(path)?)
    }
    /// `letters` are of `r`, `w` and `x`.
    fn may_access(&self, path: &Path, letters: &str) -> bool;
    /// The first that is a program.
    fn find_program(&self, candidates: &mut dyn Iterator<Item = PathBuf>) -> Option<PathBuf>;
    fn file_system(&self, path: &Path) -> io::Result<FileSystem>;

    fn change(&self, path: &Path, change: Change) -> io::Result<()>;
    /// Fails if anything is there. All is written only once it has been flushed.
    fn create(&self, path: &Path, mode: u32) -> io::Result<Box<dyn Write>>;
    /// An empty file that only its owner can read. It vanishes unless it is installed.
    fn draft(&self, folder: &Path) -> io::Result<Box<dyn Draft>>;
    /// Tells other runs that the drafts in a folder are not abandoned, until it is dropped.
    fn occupy(&self, folder: &Path) -> Option<Box<dyn Any + Send>>;
    fn occupancy(&self, folder: &Path) -> Occupancy;

    /// The account's lock of state runs, or what its holder has signed it with.
    fn try_lock(&self) -> Result<Result<Box<dyn Lock>, String>>;
    /// The file that a run writes to as it begins, and removes as it ends.
    fn lock_place(&self) -> Result<PathBuf>;
    fn is_locked(&self, place: &Path) -> bool;

    /// Returns when the command ends, whatever it leaves running.
    fn run(&self, launch: Launch) -> Result<Ended>;
    fn converse(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Box<dyn Dialogue>>;

    fn environment(&self) -> Environment;
    fn current_folder(&self) -> io::Result<PathBuf>;
    fn temporary_folder(&self) -> PathBuf;
    /// The user and the group that brine acts as.
    fn own_ids(&self) -> (u32, u32);
    fn pid(&self) -> u32;
    fn umask(&self) -> u32;
    /// The system's name, the node's, the release, the version and the processor.
    fn uname(&self) -> Option<[String; 5]>;
    fn interfaces(&self) -> Result<Vec<Interface>>;
    fn fill_randomly(&self, bytes: &mut [u8]) -> io::Result<()>;
}

/// Of an entry itself, not of where it leads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Folder,
    Link,
    Other,
}

/// One step, as a system call makes it.
#[derive(Clone, Copy)]
pub enum Change<'a> {
    MakeFolder {
        mode: u32,
    },
    RemoveFile,
    RemoveEmptyFolder,
    /// Follows no link.
    RemoveTree,
    /// Replaces a file or link there, and fails across file systems.
    RenameTo(&'a Path),
    LinkTo(&'a Path),
    HardLinkTo(&'a Path),
    Owner {
        uid: Option<u32>,
        gid: Option<u32>,
        follow: bool,
    },
    Mode(u32),
    /// In seconds since 1970; `None` is now.
    Times {
        accessed: Option<i64>,
        modified: Option<i64>,
    },
    Truncate(u64),
    /// With no offset, for what cannot seek.
    Write {
        offset: Option<u64>,
        bytes: &'a [u8],
    },
}

pub trait Draft: Write + Send {
    fn metadata(&mut self) -> io::Result<Metadata>;
    /// It is a copy, and unless it replaces a file it gets the access list of this one.
    #[cfg(windows)]
    fn guard_like(&self, original: &Path) -> io::Result<()>;
    /// Gives it these attributes, and the ACL and labels of the file that it `replaces`.
    fn install(
        self: Box<Self>,
        path: &Path,
        replaces: bool,
        attributes: Attributes,
    ) -> Result<Installed>;
}

pub enum Installed {
    Renamed,
    /// A mount point cannot be renamed over. It has its old attributes.
    PouredIn,
}

/// Whether a run is making drafts in a folder.
pub enum Occupancy {
    Occupied,
    /// None starts while this is kept.
    Vacant(Box<dyn Any>),
    /// Another machine may write there.
    Unknown,
}

/// It is freed when it is dropped, or when brine ends.
pub trait Lock: Send {
    /// On a full disk the lock still holds, unsigned.
    fn sign(&self, signature: &str);
}

/// A command, with all about it decided.
pub struct Launch<'a> {
    pub program: &'a OsStr,
    pub arguments: &'a [OsString],
    pub environment: Environment,
    pub cwd: &'a Path,
    pub identity: Option<Identity>,
    pub umask: Option<u32>,
    pub streams: &'a Streams,
}

/// Whom a command runs as.
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Streams {
    pub stdin: Option<Vec<u8>>,
    pub merge_stderr: bool,
    pub timeout: Option<Duration>,
    /// Start it and return at once, with no output.
    pub background: bool,
    /// Read each byte of output as one character.
    pub latin1: bool,
    /// The arguments are pieces of a command line already.
    #[cfg(windows)]
    pub is_verbatim: bool,
}

#[derive(Default)]
pub struct Ended {
    pub pid: u32,
    /// Negative for the signal that ended it.
    pub retcode: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub timed_out: bool,
}

/// A program that answers each line with a line. It is killed when this is dropped.
pub trait Dialogue: Send {
    /// The answer is empty if the program has ended.
    fn exchange(&mut self, line: &str) -> io::Result<String>;
}
