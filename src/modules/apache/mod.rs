//! Apache's sites, modules and password files.

mod functions;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("a2enmod"),
        "apache module could not be loaded"
    );
    Ok(())
}
