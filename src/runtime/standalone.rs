//! This machine as a host, with no controller behind it.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::scope::{Controller, Scope, Setup};
use crate::data::{Map, Value};
use crate::wire::{Call, FileInfo, FileRef, Level, Listing};

pub fn standalone_scope() -> Scope {
    let id = crate::sys::os::hostname();
    let controller = Arc::new(Absent);
    Scope::new(Setup {
        id,
        opts: Map::new(),
        grains: Map::new(),
        umask: None,
        controller,
        remote: None,
    })
}

/// As under `salt-call --local` with no files: the pillar is empty and `salt://` is out of reach.
struct Absent;

fn out_of_reach<T>(what: &str) -> Result<T> {
    bail!(
        "{what} needs the controller, which brine's stand-in for salt-call cannot reach; use a \
         state instead"
    )
}

impl Controller for Absent {
    fn pillar(&self) -> Result<Map> {
        out_of_reach("pillar")
    }

    fn info(&self, _: &FileRef) -> Result<Option<FileInfo>> {
        out_of_reach("salt://")
    }

    fn hash(&self, _: &FileRef) -> Result<String> {
        out_of_reach("salt://")
    }

    fn read(&self, _: &FileRef, _: &mut dyn Write) -> Result<()> {
        out_of_reach("salt://")
    }

    fn list(&self, _: &FileRef) -> Result<Listing> {
        out_of_reach("salt://")
    }

    fn call(&self, call: Call) -> Result<Value> {
        out_of_reach(&call.function)
    }

    fn log(&self, level: Level, message: String) {
        if level >= Level::Warning {
            eprintln!("{message}");
        }
    }
}
