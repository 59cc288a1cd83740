//! The lock of state runs, which the host's `sh` holds.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};

use super::script::Script;
use super::{Shell, errors};
use crate::sys::machine::{self};
use crate::sys::{lock, paths};

const HELD_BY_ANOTHER: i32 = 3;

pub struct Lock(Arc<Shell>);

impl Shell {
    /// Also returns its place.
    pub(super) fn take_lock(self: &Arc<Self>) -> Result<(Option<PathBuf>, Result<Lock, String>)> {
        if self.holds_lock.swap(true, Ordering::SeqCst) {
            return Ok((
                None,
                Err("Another state run of this job has not ended".into()),
            ));
        }
        let answer = self
            .channel
            .exchange(Script::new("take_lock").words(lock::places()));
        let is_taken = answer.as_ref().is_ok_and(|answer| answer.status == 0);
        self.holds_lock.store(is_taken, Ordering::SeqCst);
        let answer = answer?;
        let mut parts = answer.bytes.splitn(2, |byte| *byte == 0);
        let place = parts.next().map(|place| paths::from_bytes(place.into()));
        match answer.status {
            0 => Ok((place, Ok(Lock(self.clone())))),
            HELD_BY_ANOTHER => Ok((
                place,
                Err(String::from_utf8_lossy(parts.next().unwrap_or_default()).into()),
            )),
            status => {
                Err(errors::from_complaint(&answer.bytes, status)).context("cannot take the lock")
            }
        }
    }

    pub(super) fn is_held(&self, place: &Path) -> bool {
        self.channel
            .ask(Script::new("is_locked").path(place))
            .is_ok()
    }
}

impl machine::Lock for Lock {
    fn sign(&self, signature: &str) {
        self.0
            .act(
                Script::default()
                    .emit(signature.as_bytes())
                    .code(r#">"$lock""#),
            )
            .ok();
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.0.act(Script::new("free_lock")).ok();
        self.0.holds_lock.store(false, Ordering::SeqCst);
    }
}
