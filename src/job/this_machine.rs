//! The controller in the place of a host: as the Salt master of a handoff, and as where an
//! orchestration runs.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::{Fleet, events};
use crate::compile::Link;
use crate::data::{Arguments, Map, Value, locked};
use crate::handoff::Machine;
use crate::runtime::{Remote, Scope, engine, standalone_scope};
use crate::wire::{Call, Return, StateRun};

pub struct ThisMachine;

impl Machine for ThisMachine {
    fn call(&self, function: &str, arguments: Arguments) -> Result<Return> {
        Ok(standalone_scope().call_for_operator(function, arguments))
    }

    fn run(&self, run: StateRun) -> Result<Return> {
        Ok(engine::run_to_end(
            run,
            &standalone_scope(),
            &|| false,
            &|_, _| {},
        ))
    }
}

/// Where the templates of an orchestration call their functions.
pub struct Conductor {
    scope: Mutex<Option<Scope>>,
    fleet: Arc<Fleet>,
}

impl Conductor {
    pub fn new(fleet: Arc<Fleet>) -> Conductor {
        Conductor {
            scope: Mutex::default(),
            fleet,
        }
    }

    /// The scope holds the minion that holds this, so it is kept only for a while.
    pub fn while_in<T>(&self, scope: &Scope, work: impl FnOnce() -> T) -> T {
        *locked(&self.scope) = Some(scope.clone());
        let done = work();
        *locked(&self.scope) = None;
        done
    }
}

impl Remote for Conductor {
    fn call(&self, call: Call) -> Result<Return> {
        let scope = locked(&self.scope).clone().unwrap_or_else(standalone_scope);
        Ok(scope.call_for_operator(&call.function, call.arguments))
    }
}

impl Link for Conductor {
    fn grains(&self) -> Result<Map> {
        Ok(Map::clone(&*standalone_scope().grains()?))
    }

    fn is_master(&self) -> bool {
        true
    }

    fn fire(&self, call: Call) -> Result<Value> {
        events::fire(&self.fleet, None, call)
    }

    fn hearsay(&self) -> Vec<Value> {
        self.fleet.hearsay()
    }
}
