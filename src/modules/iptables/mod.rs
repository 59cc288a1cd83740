//! iptables' rules and chains.

mod functions;
mod rules;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("iptables"),
        "iptables module could not be loaded"
    );
    Ok(())
}
