//! The steps of `minion.handoff`, as states. The controller puts them in order.

mod enrolment;
mod keys;
mod mirror;
#[cfg(unix)]
mod package;
mod places;
#[cfg(windows)]
mod windows;

pub use keys::fingerprint;
pub use mirror::MIRROR_ENV;
#[cfg(unix)]
pub use package::default_repository;
pub use places::{PKI, WINDOWS_PKI};

use crate::runtime::prelude::*;

/// Files that should hold just these bytes.
struct Files(Vec<(PathBuf, Vec<u8>)>);

impl Files {
    fn stale(&self, host: &Host) -> Result<Vec<&(PathBuf, Vec<u8>)>> {
        let mut stale = Vec::new();
        for file in &self.0 {
            stale.extend((host.read(&file.0)?.as_ref() != Some(&file.1)).then_some(file));
        }
        Ok(stale)
    }

    fn predict(&self, host: &Host) -> Result<Map> {
        Ok(self
            .stale(host)?
            .into_iter()
            .map(|(path, _)| (path, "written"))
            .collect())
    }

    fn write(&self, mode: u32, live: &Live) -> Result<()> {
        for (path, content) in self.stale(live)? {
            live.create_parents(path, Attributes::mode(0o755))?;
            live.write_file_as(path, content, Attributes::mode(mode))?;
        }
        Ok(())
    }
}
