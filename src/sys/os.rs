//! Who and where brine is, on the machine.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::machine::machine;

/// The running thin. Unset on the controller, and for a host that has none.
pub static THIN: OnceLock<PathBuf> = OnceLock::new();
/// A folder on a host that is private and writable, and stays between jobs.
pub static FOLDER: OnceLock<PathBuf> = OnceLock::new();

/// Where temporary files and caches go.
pub fn own_folder() -> PathBuf {
    FOLDER.get().cloned().unwrap_or_else(temporary_folder)
}

pub fn temporary_folder() -> PathBuf {
    machine().temporary_folder()
}

/// Whether the running thin is still there, in a folder that nobody else has made anew.
pub fn thin_is_in_place() -> bool {
    let folder = machine().describe(&own_folder(), false);
    folder.is_ok_and(|found| found.is_dir() && found.uid() == own_ids().0)
        && THIN.get().is_some_and(|thin| super::READER.exists(thin))
}

pub fn is_root() -> bool {
    own_ids().0 == 0
}

pub fn pid() -> u32 {
    machine().pid()
}

/// The user and the group.
pub fn own_ids() -> (u32, u32) {
    machine().own_ids()
}

/// The system's name, the node's, the release, the version and the processor.
pub fn uname() -> Option<[String; 5]> {
    machine().uname()
}

pub fn hostname() -> String {
    uname().map(|[_, node, ..]| node).unwrap_or_default()
}

/// Of the login, without what a job has set.
pub fn variable(name: &str) -> Option<String> {
    let value = machine().environment().remove(std::ffi::OsStr::new(name))?;
    Some(value.to_string_lossy().into_owned())
}

pub fn current_folder() -> io::Result<PathBuf> {
    machine().current_folder()
}

/// Follows no link.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    match path.is_absolute() || path.as_os_str().is_empty() {
        true => std::path::absolute(path),
        false => std::path::absolute(current_folder()?.join(path)),
    }
}

/// They are fit for a key.
pub fn fill_randomly(bytes: &mut [u8]) -> io::Result<()> {
    machine().fill_randomly(bytes)
}
