//! The lock of state runs. The kernel frees the lock however the thin ends.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::geteuid;

use crate::sys::lock::places;
use crate::sys::machine;

fn open() -> Result<(File, PathBuf)> {
    let mut places = places();
    let last = places.pop().unwrap_or_default();
    let opened = places.into_iter().map(open_own).find_map(Result::ok);
    opened.map_or_else(|| open_own(last), Ok)
}

/// In a folder that all can write to, another account may have left a link, a pipe or a file under
/// the name.
fn open_own(path: PathBuf) -> Result<(File, PathBuf)> {
    let mut options = File::options();
    options
        .create(true)
        .append(true)
        .mode(0o600)
        .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options
        .open(&path)
        .with_context(|| format!("cannot open the lock {}", path.display()))?;
    let found = file.metadata()?;
    let is_own = found.is_file() && found.uid() == geteuid().as_raw() && found.nlink() <= 1;
    ensure!(
        is_own,
        "the lock {} is not this account's own file; remove it",
        path.display()
    );
    Ok((file, path))
}

/// Removes its file before it lets go, so that `--wipe` has nothing to look for.
pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

impl Lock {
    pub fn try_take() -> Result<Result<Lock, String>> {
        loop {
            let (file, path) = open()?;
            match file.try_lock() {
                Ok(())
                    if path.metadata().ok().map(|named| named.ino())
                        == Some(file.metadata()?.ino()) =>
                {
                    return Ok(Ok(Lock { file, path }));
                }
                // The last holder has removed this file, and another run may hold its successor.
                Ok(()) => {}
                Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
                Err(TryLockError::WouldBlock) => {
                    return Ok(Err(std::fs::read_to_string(&path).unwrap_or_default()));
                }
            }
        }
    }

    pub fn place() -> Result<PathBuf> {
        let (_, path) = open()?;
        // Taking it removes the file that was just made.
        drop(Lock::try_take()?);
        Ok(path)
    }

    pub fn is_held_at(place: &Path) -> bool {
        let mut options = File::options();
        options
            .read(true)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        options
            .open(place)
            .is_ok_and(|file| file.try_lock_shared().is_err())
    }
}

impl machine::Lock for Lock {
    fn sign(&self, signature: &str) {
        let _ = self
            .file
            .set_len(0)
            .and_then(|()| (&self.file).write_all(signature.as_bytes()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_under_the_name_of_the_lock_is_not_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let [precious, soft, hard, free] =
            ["precious", "soft", "hard", "free"].map(|name| folder.path().join(name));
        std::fs::write(&precious, "data").unwrap();
        std::os::unix::fs::symlink(&precious, &soft).unwrap();
        std::fs::hard_link(&precious, &hard).unwrap();
        assert_eq!(
            [soft, hard, free].map(|path| open_own(path).is_ok()),
            [false, false, true]
        );
    }
}
