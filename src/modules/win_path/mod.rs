//! The `PATH` that every login on Windows gets.

mod folders;
mod functions;
mod states;

use self::folders::Folders;
use crate::runtime::prelude::*;
use crate::sys::hives::{Key, Stored};
use crate::sys::process::JobEnvironment;

const NAME: &str = "Path";

fn read(host: &Host) -> Result<Folders> {
    let stored = host.stored(&Key::of_environment(), NAME)?;
    let text = stored.map_or(Some(String::new()), |stored| stored.text());
    Ok(Folders::parse(&text.context(
        "the PATH in the registry is not text; mend it first",
    )?))
}

/// Makes the same change for later logins and for the job's later commands.
fn edit(live: &Live, change: &dyn Fn(&Folders) -> Result<Folders>) -> Result<()> {
    let old = read(live)?;
    let new = change(&old)?;
    if new != old {
        let stored = Stored::of_text(Stored::EXPANDING_TEXT, &new.text());
        live.store(&Key::of_environment(), Some((NAME, &stored)))?;
    }
    let own = live.environment().remove(std::ffi::OsStr::new("PATH"));
    let own = change(&Folders::parse(&own.unwrap_or_default().to_string_lossy()))?;
    live.memo(|job: &mut JobEnvironment| job.0.insert("PATH".into(), Some(own.text())));
    Ok(())
}
