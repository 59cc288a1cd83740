//! The two handles on a machine. `Host` can only look; `Live` can change it, and a dry run never gets one.
//!
//! Their methods are in `sys`, by subject. States reach the machine through them alone.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::scope::Scope;
use crate::data::{Map, Value, locked};
use crate::wire::Chunk;

/// What belongs to one call of a state or function rather than to the process, which parallel states share.
#[derive(Default)]
pub struct Invocation {
    pub runas: Option<String>,
    pub umask: Option<u32>,
    pub chunk: Option<Arc<Chunk>>,
    /// For `mod_watch`: the watched states that changed.
    pub triggers: Vec<Arc<Chunk>>,
    pub from_operator: bool,
    pub progress: Mutex<Progress>,
    pub logins: Mutex<crate::sys::unix::process::Logins>,
}

#[derive(Default)]
pub struct Progress {
    pub retcode: i32,
    pub changes: Map,
}

impl Invocation {
    /// For a function that this one calls.
    pub fn nested(&self) -> Invocation {
        let Invocation { runas, umask, chunk, from_operator, .. } = self;
        Invocation {
            runas: runas.clone(),
            umask: *umask,
            chunk: chunk.clone(),
            from_operator: *from_operator,
            ..Invocation::default()
        }
    }
}

pub struct Host(Scope);

pub struct Live(Host);

impl Deref for Host {
    type Target = Scope;

    fn deref(&self) -> &Scope {
        &self.0
    }
}

impl Deref for Live {
    type Target = Host;

    fn deref(&self) -> &Host {
        &self.0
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
    pub fn new(scope: Scope) -> Live {
        Live(Host(scope))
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
