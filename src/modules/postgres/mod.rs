//! PostgreSQL's databases, roles and privileges.

mod client;
mod functions;
mod states;

use crate::runtime::prelude::*;

fn is_usable(host: &Host) -> Result<()> {
    let has_psql = host.setting("postgres.bins_dir")?.is_some() || host.has_program("psql");
    ensure!(
        has_psql,
        "Unable to load postgres module.  Make sure `postgres.bins_dir` is set."
    );
    Ok(())
}
