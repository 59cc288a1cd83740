//! firewalld's zones.

mod functions;
mod ports;
mod rich_rule;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("firewall-cmd"),
        "firewall-cmd is not available, firewalld is probably not installed."
    );
    Ok(())
}
