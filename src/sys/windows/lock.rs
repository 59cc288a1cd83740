//! The lock of state runs: a file that only one process may have open for writing. The system
//! closes it however the thin ends.

use std::fs::File;
use std::io::{self, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::FILE_SHARE_READ;

use super::has_code;
use crate::sys::{machine, os};

/// `None` only while it is dropped.
pub struct Lock(Option<File>);

/// Beside the thin's folder, since a run may have one of its own.
pub fn place() -> PathBuf {
    let home = std::env::var_os("USERPROFILE").map_or_else(os::own_folder, PathBuf::from);
    home.join(".brine.lock")
}

fn open(place: &Path, creates: bool) -> io::Result<File> {
    let mut options = File::options();
    options.write(true).create(creates).truncate(false);
    options.share_mode(FILE_SHARE_READ).open(place)
}

pub fn is_held_at(place: &Path) -> bool {
    open(place, false).is_err_and(|error| has_code(&error, ERROR_SHARING_VIOLATION))
}

impl Lock {
    pub fn try_take() -> Result<Result<Lock, String>> {
        let place = place();
        match open(&place, true) {
            Err(error) if has_code(&error, ERROR_SHARING_VIOLATION) => {
                Ok(Err(std::fs::read_to_string(&place).unwrap_or_default()))
            }
            opened => opened
                .map(|file| Ok(Lock(Some(file))))
                .with_context(|| format!("cannot open the lock {}", place.display())),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0 = None;
        // This fails if the next run has it already.
        let _ = std::fs::remove_file(place());
    }
}

impl machine::Lock for Lock {
    fn sign(&self, signature: &str) {
        if let Some(mut file) = self.0.as_ref() {
            let _ = (file.set_len(0)).and_then(|()| file.write_all(signature.as_bytes()));
        }
    }
}
