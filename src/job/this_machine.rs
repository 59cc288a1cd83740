//! The controller in the place of a host: as the Salt master of a handoff, and as where an
//! orchestration runs.

use anyhow::Result;

use crate::compile::Link;
use crate::data::{Arguments, Map};
use crate::handoff::Machine;
use crate::runtime::{Remote, engine, standalone_scope};
use crate::wire::{Call, Return, StateRun};

pub struct ThisMachine;

impl Machine for ThisMachine {
    fn call(&self, function: &str, arguments: Arguments) -> Result<Return> {
        Ok(standalone_scope().call_for_operator(function, arguments))
    }

    fn run(&self, run: StateRun) -> Result<Return> {
        Ok(engine::run_to_end(run, &standalone_scope(), &|| false))
    }
}

impl Remote for ThisMachine {
    fn call(&self, call: Call) -> Result<Return> {
        Ok(standalone_scope().call_for_operator(&call.function, call.arguments))
    }
}

impl Link for ThisMachine {
    fn grains(&self) -> Result<Map> {
        Ok(Map::clone(&*standalone_scope().grains()?))
    }
}
