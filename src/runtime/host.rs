//! The handles on a machine as a module gets them: `sys`'s, acting for one call in a job.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::scope::Scope;
use crate::data::{Map, Value, locked};
use crate::sys;
use crate::sys::foreseen::Sight;
use crate::sys::process::Logins;
use crate::wire::Chunk;

/// What belongs to one call of a state or function rather than to the process, which parallel
/// states share.
#[derive(Default)]
pub struct Invocation {
    pub runas: Option<String>,
    pub umask: Option<u32>,
    pub chunk: Option<Arc<Chunk>>,
    /// For `mod_watch`: the watched states that changed.
    pub triggers: Vec<Arc<Chunk>>,
    pub from_operator: bool,
    /// In a dry run.
    pub sight: Option<Sight>,
    pub progress: Mutex<Progress>,
    pub logins: Mutex<Logins>,
}

#[derive(Default)]
pub struct Progress {
    pub retcode: i32,
    pub changes: Map,
}

impl Invocation {
    /// For a function that this one calls.
    pub fn nested(&self) -> Invocation {
        let Invocation {
            runas,
            umask,
            chunk,
            from_operator,
            sight,
            ..
        } = self;
        Invocation {
            runas: runas.clone(),
            umask: *umask,
            chunk: chunk.clone(),
            from_operator: *from_operator,
            sight: sight.clone(),
            ..Invocation::default()
        }
    }
}

pub type Host = sys::Host<Scope>;
pub type Live = sys::Live<Scope>;

/// Only this file can make one.
pub struct Permit(());

impl sys::Caller for Scope {
    type Permit = Permit;

    fn runas(&self) -> Option<&str> {
        self.invocation.runas.as_deref()
    }

    fn own_umask(&self) -> Option<u32> {
        self.invocation.umask
    }

    fn logins(&self) -> &Mutex<Logins> {
        &self.invocation.logins
    }

    fn shared<T: Default + Send + 'static, R>(&self, using: impl FnOnce(&mut T) -> R) -> R {
        self.memo(using)
    }

    fn own_sight(&self) -> Option<Sight> {
        self.invocation.sight.clone()
    }

    fn before_command(&self) {
        self.controller().hurry_reports();
    }

    fn partly_removed(&self, paths: Vec<PathBuf>) {
        locked(&self.invocation.progress)
            .changes
            .insert("removed", paths);
    }
}

impl Host {
    /// The running state's declaration, if a state is running.
    pub fn chunk(&self) -> Option<&Chunk> {
        self.invocation.chunk.as_deref()
    }

    /// Puts the running state's file and line before an error in how it was written.
    pub fn located(&self, error: anyhow::Error) -> anyhow::Error {
        match self.chunk() {
            Some(chunk) => error.context(chunk.origin.to_string()),
            None => error,
        }
    }
}

impl Live {
    /// Only the engine and the caller of execution functions make one.
    pub(super) fn new(scope: Scope) -> Live {
        Live::permitted(scope, Permit(()))
    }

    /// The same call, fetching `salt://` files from another environment if one is named.
    pub fn in_saltenv(&self, saltenv: Option<&str>) -> Live {
        Live::new(self.with_saltenv(saltenv.unwrap_or(self.saltenv())))
    }

    /// Notes a change that has been made, so that the state reports it even if it fails later.
    pub fn record(&self, key: impl Into<Value>, value: impl Into<Value>) {
        locked(&self.invocation.progress).changes.insert(key, value);
    }

    /// What `record` has noted so far.
    pub fn recorded(&self) -> Map {
        locked(&self.invocation.progress).changes.clone()
    }
}

#[cfg(test)]
impl Live {
    /// This machine, with no controller. Tests keep to scratch folders.
    pub fn for_tests() -> Live {
        Live::new(crate::runtime::standalone_scope())
    }
}
