//! Linux's inotify.

use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
pub use nix::sys::inotify::{
    AddWatchFlags as Mask, InotifyEvent as Notice, WatchDescriptor as Mark,
};
use nix::sys::inotify::{InitFlags, Inotify};

pub struct Notices(Inotify);

impl Notices {
    pub fn new() -> Result<Notices> {
        crate::sys::helpers::ensure_here()?;
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK);
        Ok(Notices(inotify.context(
            "cannot use inotify; see the sysctl fs.inotify.max_user_instances",
        )?))
    }

    /// Adds to what is asked of the same file under another name. `None` if nothing is there.
    pub fn add(&self, path: &Path, mask: Mask) -> Result<Option<Mark>> {
        let mask = Mask::from_bits_retain(mask.bits() | libc::IN_MASK_ADD);
        match self.0.add_watch(path, mask) {
            Err(nix::Error::ENOENT | nix::Error::ENOTDIR) => Ok(None),
            Err(nix::Error::ENOSPC) => anyhow::bail!(
                "cannot watch {}; raise the sysctl fs.inotify.max_user_watches",
                path.display()
            ),
            added => {
                Ok(Some(added.with_context(|| {
                    format!("cannot watch {}", path.display())
                })?))
            }
        }
    }

    /// The mark's last notice is `IN_IGNORED`.
    pub fn remove(&self, mark: Mark) {
        self.0.rm_watch(mark).ok();
    }

    pub fn arrive_within(&self, time: Duration) -> bool {
        let mut wanted = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        poll(&mut wanted, time.try_into().unwrap_or(PollTimeout::MAX)).is_ok_and(|ready| ready > 0)
    }

    /// Some of those that wait, in their order. None only if none waits.
    pub fn take(&self) -> Result<Vec<Notice>> {
        match self.0.read_events() {
            Err(nix::Error::EAGAIN) => Ok(Vec::new()),
            read => Ok(read?),
        }
    }
}
