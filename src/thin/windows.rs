//! What the `sh` shim does for other thins, and a Windows thin does for itself.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::session;
use crate::sys::native::security;
use crate::sys::{ExitCode, READER, os, scratch};

const KEPT_UNCHANGED_FOR: Duration = Duration::from_secs(30 * 24 * 3600);

/// `id` is the thin's name, which ends with its checksum.
fn prepare(id: &str) -> Result<()> {
    session::prepare()?;
    let checksum = os::THIN
        .get()
        .map(|thin| session::checksum(thin))
        .transpose()?;
    ensure!(
        checksum.is_some_and(|it| id.ends_with(&it)),
        "the thin is damaged"
    );
    Ok(())
}

pub fn start(id: &str, token: &str) -> Result<ExitCode> {
    prepare(id)?;
    security::ensure_trusted(&os::own_folder())?;
    session::serve(token, false).map(|_| ExitCode::SUCCESS)
}

/// For one that has just arrived.
pub fn settle(id: &str) -> Result<ExitCode> {
    prepare(id)?;
    security::make_private(&os::own_folder())?;
    for path in READER.children(os::own_folder())? {
        let age = READER
            .metadata(&path)?
            .and_then(|it| it.modified().ok()?.elapsed().ok());
        if path.extension() == Some("exe".as_ref()) && age > Some(KEPT_UNCHANGED_FOR) {
            scratch::remove_beside_thin(&path);
        }
    }
    Ok(ExitCode::SUCCESS)
}
