//! The lock of state runs, which is one for each account of a machine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::machine::{self, machine};
use super::os;

/// Root's runs share one lock whichever account logged in.
const ROOT_LOCK: &str = "/var/run/brine.lock";

/// On Unix, in the order in which they are tried. Each run of an account must find the same file,
/// wherever its own folder is.
pub(super) fn places() -> Vec<PathBuf> {
    let name = format!(".brine-{}.lock", os::own_ids().0);
    let folders = ["/var/tmp".into(), "/tmp".into()]
        .into_iter()
        .chain(os::variable("HOME").map(PathBuf::from))
        .chain(["/dev/shm".into(), os::own_folder()]);
    let shared = os::is_root().then(|| ROOT_LOCK.into()).into_iter();
    shared
        .chain(folders.map(|folder| folder.join(&name)))
        .collect()
}

pub struct Lock(Box<dyn machine::Lock>);

impl Lock {
    /// If another run has it, returns what that one signed it with.
    pub fn try_take() -> Result<Result<Lock, String>> {
        Ok(machine().try_lock()?.map(Lock))
    }

    pub fn place() -> Result<PathBuf> {
        machine().lock_place()
    }

    pub fn is_held_at(place: &Path) -> bool {
        machine().is_locked(place)
    }

    pub fn sign(&self, signature: &str) {
        self.0.sign(signature);
    }
}
