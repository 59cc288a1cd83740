//! Lends users' commands a `salt-call`, on a host that has no Salt.

use super::prelude::*;
use crate::sys::os::THIN;

/// Made once in a job.
#[derive(Default)]
struct StandIn(Option<Option<Scratch>>);

/// The folder to put last on `PATH`, if the host needs one.
pub fn folder(host: &Host) -> Option<PathBuf> {
    host.memo(|stand_in: &mut StandIn| {
        let folder = stand_in.0.get_or_insert_with(|| make(host));
        folder.as_ref().map(|folder| folder.path().to_owned())
    })
}

fn make(host: &Host) -> Option<Scratch> {
    let thin = THIN
        .get()
        .filter(|_| !cfg!(windows) && !host.has_program("salt-call"))?;
    // A command may save its `PATH`, so no other account may be able to make this folder anew.
    let folder = Scratch::in_runtime_folder()
        .or_else(|_| Scratch::new())
        .ok()?;
    folder.add_link("salt-call", thin).ok()?;
    Some(folder)
}
