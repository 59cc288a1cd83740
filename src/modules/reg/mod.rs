//! Windows' registry.

mod data;
mod functions;
mod states;

use crate::runtime::prelude::*;
use crate::sys::hives::{Hive, Key};

arguments! {
    #[derive(Clone, Copy)]
    pub struct View {
        /// Use the part of the registry that 32-bit programs see.
        use_32bit_registry: bool,
    }
}

/// How Salt shows a value's name.
fn shown(vname: &str) -> &str {
    if vname.is_empty() { "(Default)" } else { vname }
}

/// Fails for a key so near its hive that the system or an account would go with it.
fn ensure_removable(key: &Key) -> Result<()> {
    let least = if key.hive == Hive::Users { 3 } else { 2 };
    let depth = key.path.split('\\').filter(|part| !part.is_empty()).count();
    ensure!(
        depth >= least || key.hive == Hive::Classes && depth == 1,
        "Refusing to remove {key}: it is too close to the root. Name a key below it"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_near_its_hive_is_kept_however_it_is_written() {
        let is_removable = |hive, path| ensure_removable(&Key::new(hive, path, false).unwrap());
        for path in ["", r"\", "SOFTWARE", r"SOFTWARE\", r"\SOFTWARE\\"] {
            assert!(is_removable("HKLM", path).is_err(), "{path}");
        }
        assert!(is_removable("HKU", r".DEFAULT\Software").is_err());
        assert!(is_removable("HKLM", r"SOFTWARE\App").is_ok());
        assert!(Key::new("HKLM", "SOFTWARE\0\\App", false).is_err());
    }
}
