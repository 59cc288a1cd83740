//! nftables' tables, chains and rules.

mod functions;
mod listing;
mod rule;
mod states;
mod table;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    ensure!(
        host.has_program("nft"),
        "nftables module could not be loaded"
    );
    Ok(())
}
