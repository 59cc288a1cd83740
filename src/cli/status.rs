//! Exit statuses.

use super::config;
use crate::data::Map;
use crate::roster::Fields;

pub const SUCCESS: u8 = 0;
pub const CHANGED: u8 = 2;
/// Salt's status for "one of a collection failed".
pub const HOST_FAILED: u8 = 20;
pub const INTERRUPTED: u8 = 130;
const MISTAKE: u8 = 2;
/// `EX_USAGE`, for where 2 means a change.
const MISTAKE_AMID_CHANGES: u8 = 64;

/// The mistake may be in one of the places that can ask for `exit_changes`, so each is read alone.
pub fn of_mistake(flags: &Map) -> u8 {
    let (sections, name) = match flags.is_set("local") {
        true => (&["salt-call"][..], "minion"),
        false => (&["salt-ssh", "brine"][..], "master"),
    };
    let mut given = config::saltfile(Fields(flags), sections).unwrap_or_default();
    given.extend(flags.clone());
    let config = config::folder(Fields(&given)).and_then(|it| config::with_includes(&it, name));
    let mut opts = config.unwrap_or_default();
    opts.extend(given);
    match Fields(&opts).is_on("exit_changes") {
        Ok(false) => MISTAKE,
        Ok(true) | Err(_) => MISTAKE_AMID_CHANGES,
    }
}
