//! The variables that Windows keeps in the registry, for later logins.

use crate::runtime::prelude::*;
use crate::sys::hives::{Key, Stored};

/// `None` unless `permanent` asks for one.
pub fn key(permanent: &Value) -> Result<Option<Key>> {
    let own = || Key::new("HKCU", "Environment", false);
    match permanent.as_str() {
        Some("HKLM") => Ok(Some(Key::of_environment())),
        Some("HKCU") => own().map(Some),
        _ => {
            let is_wanted = permanent.as_flag().ok();
            let is_wanted = is_wanted.context("`permanent` must be True, False, HKCU or HKLM")?;
            is_wanted.then(own).transpose()
        }
    }
}

/// Those of the wanted variables that the registry does not hold so.
pub fn differing(host: &Host, key: &Key, wanted: &Map) -> Result<Map> {
    let mut differing = Map::new();
    for (name, value) in wanted {
        let stored = host.stored(key, &name.to_string())?;
        if stored.map(|it| it.text()) != value.as_str().map(|it| Some(it.to_owned())) {
            differing.insert(name, value);
        }
    }
    Ok(differing)
}

pub fn write(live: &Live, key: &Key, wanted: &Map) -> Result<()> {
    for (name, value) in differing(live, key, wanted)? {
        let name = name.to_string();
        let Some(text) = value.as_str() else {
            live.remove_stored(key, &name)?;
            continue;
        };
        // As plain text, a PATH would lose the folders that it names by `%SystemRoot%`.
        let kind = live.stored(key, &name)?.filter(|old| old.text().is_some());
        let kind = kind.map_or(Stored::TEXT, |old| old.kind);
        live.store(key, Some((&name, &Stored::of_text(kind, text))))?;
    }
    live.announce_environment().map(drop)
}
