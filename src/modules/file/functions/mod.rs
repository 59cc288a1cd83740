//! Execution functions for files.

mod backups;
mod change;
mod content;
mod find;
mod inspect;
mod names;

use crate::runtime::prelude::*;

arguments! {
    pub struct AtPath {
        /// The path.
        path: String,
    }
}

impl AtPath {
    fn expanded(&self, host: &Host) -> PathBuf {
        host.expand_home(&self.path).into()
    }
}

fn absolute(path: &str, host: &Host) -> Result<PathBuf> {
    absolute_as("File path", path, host)
}

fn absolute_as(what: &str, path: &str, host: &Host) -> Result<PathBuf> {
    let path = PathBuf::from(host.expand_home(path));
    ensure!(
        path.is_absolute(),
        "{what} must be absolute: {}",
        path.display()
    );
    Ok(path)
}
