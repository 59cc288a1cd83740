//! The machine that this process runs on, through Windows' API.

#![allow(unsafe_code)]

pub mod channel;
mod draft;
mod files;
pub(super) mod hives;
mod interfaces;
mod lock;
pub mod os;
pub mod security;
pub mod services;
mod supervise;

use std::any::Any;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::windows::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use self::files::placed;
use super::helpers::OwnChild;
use super::interfaces::Interface;
use super::machine::*;
use super::metadata::{FileSystem, Metadata};

/// Stands for the owner and group of every file, and for the account: Windows has no such numbers.
/// It is not root's, so nothing tries to give a file away.
pub const ONLY_ID: u32 = 1;

/// The text as the API takes it.
fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let units: Vec<u16> = text.as_ref().encode_wide().collect();
    match units.contains(&0) {
        true => Err(io::Error::other("a name holds a NUL")),
        false => Ok([units, vec![0]].concat()),
    }
}

/// For the calls that return zero when they fail.
fn checked(result: i32) -> io::Result<()> {
    match result {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn has_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code as i32)
}

pub struct Native;

impl Machine for Native {
    fn describe(&self, path: &Path, follow: bool) -> io::Result<Metadata> {
        files::describe(placed(path)?, follow)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(placed(path)?).map(files::familiar)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(placed(path)?).map(files::familiar)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
        files::list(placed(folder)?)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Content>> {
        let path = placed(path)?;
        Ok(Box::new(files::patiently(|| File::open(path))?))
    }

    fn may_access(&self, path: &Path, letters: &str) -> bool {
        placed(path).is_ok_and(|path| files::may_access(path, letters))
    }

    fn find_program(&self, candidates: &mut dyn Iterator<Item = PathBuf>) -> Option<PathBuf> {
        Iterator::find_map(&mut { candidates }, |path| supervise::program_at(&path))
    }

    fn file_system(&self, _: &Path) -> io::Result<FileSystem> {
        Err(io::Error::other("Windows has no statvfs"))
    }

    fn change(&self, path: &Path, change: Change) -> io::Result<()> {
        files::change(placed(path)?, change)
    }

    fn create(&self, path: &Path, _: u32) -> io::Result<Box<dyn Write>> {
        Ok(Box::new(File::create_new(placed(path)?)?))
    }

    fn draft(&self, folder: &Path) -> io::Result<Box<dyn Draft>> {
        Ok(Box::new(draft::Draft::new(placed(folder)?)?))
    }

    fn occupy(&self, _: &Path) -> Option<Box<dyn Any + Send>> {
        None
    }

    /// A folder cannot be locked, so what a killed run left goes by its age.
    fn occupancy(&self, _: &Path) -> Occupancy {
        Occupancy::Unknown
    }

    fn try_lock(&self) -> Result<Result<Box<dyn Lock>, String>> {
        Ok(lock::Lock::try_take()?.map(|lock| Box::new(lock) as _))
    }

    fn lock_place(&self) -> Result<PathBuf> {
        Ok(lock::place())
    }

    fn is_locked(&self, place: &Path) -> bool {
        lock::is_held_at(place)
    }

    fn run(&self, launch: Launch) -> Result<Ended> {
        supervise::run(launch)
    }

    fn converse(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Box<dyn Dialogue>> {
        Ok(Box::new(OwnChild::start(program, arguments)?))
    }

    /// Names have no letter case here. They are all in capitals, as Python gives them.
    fn environment(&self) -> Environment {
        // Those that start with `=` are cmd.exe's notes of each drive's folder.
        std::env::vars_os()
            .filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"="))
            .map(|(name, value)| (name.to_ascii_uppercase(), value))
            .collect()
    }

    fn current_folder(&self) -> io::Result<PathBuf> {
        std::env::current_dir()
    }

    fn temporary_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }

    fn own_ids(&self) -> (u32, u32) {
        (ONLY_ID, ONLY_ID)
    }

    fn pid(&self) -> u32 {
        std::process::id()
    }

    fn umask(&self) -> u32 {
        0
    }

    fn uname(&self) -> Option<[String; 5]> {
        os::uname()
    }

    fn interfaces(&self) -> Result<Vec<Interface>> {
        interfaces::all()
    }

    fn fill_randomly(&self, bytes: &mut [u8]) -> io::Result<()> {
        getrandom::fill(bytes).map_err(|error| io::Error::other(error.to_string()))
    }
}
