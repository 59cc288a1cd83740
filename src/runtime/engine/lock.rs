//! Keeps two state runs on one host from interleaving. The kernel frees the lock however the thin ends.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::geteuid;

use super::Observer;
use crate::sys::unix::os;
use crate::wire::StateRun;

/// Root's runs share one lock whichever account logged in.
const ROOT_LOCK: &str = "/var/run/brine.lock";
const RETRY: Duration = Duration::from_millis(50);

/// Each run of an account must find the same file, wherever its copy of the thin is.
fn open() -> Result<(File, PathBuf)> {
    let name = format!(".brine-{}.lock", geteuid());
    let folders = ["/var/tmp".into(), "/tmp".into()].into_iter().chain(std::env::home_dir()).chain(["/dev/shm".into()]);
    let shared = os::is_root().then(|| ROOT_LOCK.into()).into_iter().chain(folders.map(|folder| folder.join(&name)));
    let opened = shared.map(open_own).find_map(Result::ok);
    opened.map_or_else(|| open_own(os::own_folder().join(name)), Ok)
}

/// In a folder that all can write to, another account may have left a link, a pipe or a file under the name.
fn open_own(path: PathBuf) -> Result<(File, PathBuf)> {
    let mut options = File::options();
    options.create(true).append(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
    let file = options.open(&path).with_context(|| format!("cannot open the lock {}", path.display()))?;
    let found = file.metadata()?;
    let is_own = found.is_file() && found.uid() == geteuid().as_raw() && found.nlink() <= 1;
    ensure!(is_own, "the lock {} is not this account's own file; remove it", path.display());
    Ok((file, path))
}

/// Removes its file before it lets go, so that `--wipe` has nothing to look for.
pub struct Lock {
    _file: File,
    path: PathBuf,
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}

pub fn take(run: &StateRun, observer: &dyn Observer) -> Result<Option<Lock>> {
    if run.concurrent {
        return Ok(None);
    }
    let (mut file, mut path) = open()?;
    let own_job = format!("with jid {}", run.jid);
    for tries in 0.. {
        match file.try_lock() {
            Ok(()) if path.metadata().ok().map(|named| named.ino()) == Some(file.metadata()?.ino()) => break,
            // The last holder has removed this file, and another run may hold its successor.
            Ok(()) => {
                (file, path) = open()?;
                continue;
            }
            Err(TryLockError::Error(error)) => bail!("cannot lock {}: {error}", path.display()),
            Err(TryLockError::WouldBlock) => {}
        }
        // The holder gets a moment to sign. Two roster entries for one machine take turns.
        let holder = std::fs::read_to_string(&path).unwrap_or_default();
        let waits = run.queue || tries < 2 || holder.ends_with(&own_job);
        ensure!(waits, "{holder}. Wait for it to end, or pass queue=True");
        ensure!(!observer.is_stopped(), "The run was stopped while it waited for another: {holder}");
        std::thread::sleep(RETRY);
    }
    let started = jiff::ZonedDateTime::now().strftime("%Y, %b %d %H:%M:%S%.6f").to_string();
    let (function, pid) = (&run.function, std::process::id());
    let signature =
        format!("The function \"{function}\" is running as PID {pid} and was started at {started} {own_job}");
    // On a full disk the lock still holds, unsigned.
    let _ = file.set_len(0).and_then(|()| file.write_all(signature.as_bytes()));
    Ok(Some(Lock { _file: file, path }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_under_the_name_of_the_lock_is_not_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let [precious, soft, hard, free] = ["precious", "soft", "hard", "free"].map(|name| folder.path().join(name));
        std::fs::write(&precious, "data").unwrap();
        std::os::unix::fs::symlink(&precious, &soft).unwrap();
        std::fs::hard_link(&precious, &hard).unwrap();
        assert_eq!([soft, hard, free].map(|path| open_own(path).is_ok()), [false, false, true]);
    }
}
