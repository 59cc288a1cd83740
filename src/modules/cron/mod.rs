//! Users' crontabs.

mod crontab;
mod functions;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("crontab"),
        "cron module could not be loaded"
    );
    Ok(())
}
