//! The machine that this process runs on, through Unix's system calls.

pub mod channel;
mod draft;
mod files;
mod interfaces;
mod lock;
#[cfg(target_os = "linux")]
pub mod notices;
pub mod os;
mod supervise;

use std::any::Any;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use nix::unistd::{getegid, geteuid};

use super::helpers::OwnChild;
use super::interfaces::Interface;
use super::machine::*;
use super::metadata::{FileSystem, Metadata};

pub struct Native;

impl Machine for Native {
    fn describe(&self, path: &Path, follow: bool) -> io::Result<Metadata> {
        if follow {
            path.metadata()
        } else {
            path.symlink_metadata()
        }
        .map(Metadata::from)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(path)
    }

    fn canonical(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
        files::list(folder)
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Content>> {
        Ok(Box::new(File::open(path)?))
    }

    fn may_access(&self, path: &Path, letters: &str) -> bool {
        files::may_access(path, letters)
    }

    fn find_program(&self, candidates: &mut dyn Iterator<Item = PathBuf>) -> Option<PathBuf> {
        let runs = |it: fs::Metadata| it.is_file() && it.permissions().mode() & 0o111 != 0;
        Iterator::find(&mut { candidates }, |path| path.metadata().is_ok_and(runs))
    }

    fn file_system(&self, path: &Path) -> io::Result<FileSystem> {
        files::file_system(path)
    }

    fn change(&self, path: &Path, change: Change) -> io::Result<()> {
        files::change(path, change)
    }

    fn create(&self, path: &Path, mode: u32) -> io::Result<Box<dyn Write>> {
        Ok(Box::new(
            File::options()
                .write(true)
                .create_new(true)
                .mode(mode)
                .open(path)?,
        ))
    }

    fn draft(&self, folder: &Path) -> io::Result<Box<dyn Draft>> {
        Ok(Box::new(draft::Draft::new(folder)?))
    }

    fn occupy(&self, folder: &Path) -> Option<Box<dyn Any + Send>> {
        draft::occupy(folder)
    }

    fn occupancy(&self, folder: &Path) -> Occupancy {
        draft::occupancy(folder)
    }

    fn try_lock(&self) -> Result<Result<Box<dyn Lock>, String>> {
        Ok(lock::Lock::try_take()?.map(|lock| Box::new(lock) as _))
    }

    fn lock_place(&self) -> Result<PathBuf> {
        lock::Lock::place()
    }

    fn is_locked(&self, place: &Path) -> bool {
        lock::Lock::is_held_at(place)
    }

    fn run(&self, launch: Launch) -> Result<Ended> {
        supervise::run(launch)
    }

    fn converse(&self, program: &OsStr, arguments: &[&OsStr]) -> io::Result<Box<dyn Dialogue>> {
        Ok(Box::new(OwnChild::start(program, arguments)?))
    }

    fn environment(&self) -> Environment {
        std::env::vars_os().collect()
    }

    fn current_folder(&self) -> io::Result<PathBuf> {
        std::env::current_dir()
    }

    fn temporary_folder(&self) -> PathBuf {
        std::env::temp_dir()
    }

    fn own_ids(&self) -> (u32, u32) {
        (geteuid().as_raw(), getegid().as_raw())
    }

    fn pid(&self) -> u32 {
        std::process::id()
    }

    fn umask(&self) -> u32 {
        *os::UMASK
    }

    fn uname(&self) -> Option<[String; 5]> {
        let names = nix::sys::utsname::uname().ok()?;
        let parts = [
            names.sysname(),
            names.nodename(),
            names.release(),
            names.version(),
            names.machine(),
        ];
        Some(parts.map(|part| part.to_string_lossy().into_owned()))
    }

    fn interfaces(&self) -> Result<Vec<Interface>> {
        interfaces::all()
    }

    fn fill_randomly(&self, bytes: &mut [u8]) -> io::Result<()> {
        File::open("/dev/urandom")?.read_exact(bytes)
    }
}
