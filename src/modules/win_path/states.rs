//! Folders on the system's `PATH`.

use super::folders::normal;
use super::{edit, read};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

state! {
    /// On Windows: keep a folder on the system's `PATH`.
    "win_path.exists" strict => exists(Exists {
        /// The folder.
        name: String,
        /// Its place from 0, or from -1 for the last; else anywhere.
        index: Option<i64>,
    }),
    /// On Windows: keep a folder off the system's `PATH`.
    "win_path.absent" strict => absent(Absent {
        /// The folder.
        name: String,
    }),
}

fn exists(Exists { name, index }: Exists, host: &Host) -> Result<Plan> {
    let (name, old) = (normal(&name), read(host)?);
    let new = old.with(&name, index)?;
    let (from, to) = (old.index_of(&name, index), new.index_of(&name, index));
    let place = (index.and(to)).map_or(String::new(), |at| format!(" at index {at}"));
    if new == old {
        let comment = format!("{name} already exists in the PATH{place}.");
        return Ok(Plan::already_right(comment));
    }
    let (will, did) = match from.zip(to) {
        Some((from, to)) => (
            format!("{name} would be moved from index {from} to {to}."),
            format!("Moved {name} from index {from} to {to}."),
        ),
        None => (
            format!("{name} would be added to the PATH{place}."),
            format!("Added {name} to the PATH{place}."),
        ),
    };
    let changes = |to| map! {"index" => old_new(from, to)};
    let done = Outcome::ok(did).with_changes(changes(to));
    Ok(Plan::change(will, changes(index.and(to)), move |live| {
        edit(live, &|old| old.with(&name, index))?;
        live.announce_environment().map(|_| done)
    }))
}

fn absent(Absent { name }: Absent, host: &Host) -> Result<Plan> {
    if read(host)?.index_of(&name, None).is_none() {
        return Ok(Plan::already_right(format!("{name} is not in the PATH")));
    }
    Ok(Plan::step(
        format!("{name} would be removed from the PATH"),
        format!("Removed {name} from the PATH"),
        map! {"removed" => &name},
        move |live| {
            edit(live, &|old| Ok(old.without(&name)))?;
            live.announce_environment().map(drop)
        },
    ))
}
