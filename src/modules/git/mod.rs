//! Git checkouts and their settings.

mod config_functions;
mod functions;
pub mod repository;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(host.has_program("git"), "git module could not be loaded");
    Ok(())
}
