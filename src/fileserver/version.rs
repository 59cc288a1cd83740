//! Telling whether a file has changed, without reading it.

use std::fs::{File, Metadata};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Version {
    inode: (u64, u64),
    pub size: u64,
    modified: Option<SystemTime>,
}

impl Version {
    pub fn of(found: &Metadata) -> Version {
        Version {
            inode: (found.dev(), found.ino()),
            size: found.len(),
            modified: found.modified().ok(),
        }
    }

    pub fn at(file: &Path) -> Result<Version> {
        Ok(Version::of(&file.metadata().with_context(|| {
            format!("cannot read {}", file.display())
        })?))
    }
}

/// Fails if the file is written to meanwhile, since what was copied may then be part old and part
/// new.
pub fn copy_unchanged(path: &Path, into: &mut dyn Write) -> Result<()> {
    let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let before = Version::of(&file.metadata()?);
    std::io::copy(&mut file, into)?;
    ensure!(
        Version::of(&file.metadata()?) == before,
        "the file changed on the controller while it was read; run again"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rewrites a file, at the same size, whenever it is written to.
    struct Meddler<'a>(&'a Path);

    impl Write for Meddler<'_> {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            std::fs::write(self.0, "new").map(|()| bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_file_that_is_rewritten_while_it_is_copied_is_an_error() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(b"old").unwrap();
        file.as_file().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        let mut copy = Vec::new();
        copy_unchanged(file.path(), &mut copy).unwrap();
        assert_eq!(copy, b"old");
        assert!(copy_unchanged(file.path(), &mut Meddler(file.path())).is_err());
    }
}
