//! The lock of state runs, which is one for each account of a machine.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::machine::{self, machine};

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
