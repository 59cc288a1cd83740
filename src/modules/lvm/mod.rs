//! LVM's physical volumes, volume groups and logical volumes.

mod functions;
mod reports;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(host.has_program("lvm"), "lvm command not found");
    Ok(())
}
