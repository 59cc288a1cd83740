//! What is built beside its place before it is moved there, and the clearing of what killed runs
//! left.

use std::any::Any;
use std::collections::HashSet;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::machine::{self, Change, Occupancy, machine};
use super::metadata::Metadata;
use super::{Caller, Host, Live};

/// Hidden, and with a suffix that `run-parts`, `*.conf` includes and apt all pass over.
const PREFIX: &str = ".brine-";
const SUFFIX: &str = "~";
const RANDOM_LETTERS: usize = 6;
/// Where another machine's lock would not show, a draft counts as abandoned at this age.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);
const MOST_NAMES_TRIED: usize = 1000;

pub fn random_letters() -> String {
    std::iter::repeat_with(fastrand::alphanumeric)
        .take(RANDOM_LETTERS)
        .collect()
}

/// One for a new draft.
pub fn name() -> String {
    format!("{PREFIX}{}{SUFFIX}", random_letters())
}

/// Something new, which goes with all that it holds when this is dropped.
pub struct Temporary(PathBuf);

impl Temporary {
    /// `make` must fail where the name is taken.
    pub(super) fn make_with<T>(
        folder: &Path,
        name: &dyn Fn() -> String,
        make: impl Fn(&Path) -> io::Result<T>,
    ) -> io::Result<(Temporary, T)> {
        let folder = super::os::absolute(folder)?;
        for _ in 0..MOST_NAMES_TRIED {
            let path = folder.join(name());
            match make(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                made => return made.map(|made| (Temporary(path), made)),
            }
        }
        Err(ErrorKind::AlreadyExists.into())
    }

    pub(super) fn make(
        folder: &Path,
        name: &dyn Fn() -> String,
        how: Change,
    ) -> io::Result<Temporary> {
        Ok(Temporary::make_with(folder, name, |path| machine().change(path, how))?.0)
    }

    pub(super) fn folder(
        parent: &Path,
        name: &dyn Fn() -> String,
        mode: u32,
    ) -> io::Result<Temporary> {
        Temporary::make(parent, name, Change::MakeFolder { mode })
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn keep(mut self) -> PathBuf {
        std::mem::take(&mut self.0)
    }

    pub(super) fn rename(self, to: &Path) -> io::Result<()> {
        machine().change(&self.0, Change::RenameTo(to))?;
        self.keep();
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() && machine().change(&self.0, Change::RemoveFile).is_err()
        {
            machine().change(&self.0, Change::RemoveTree).ok();
        }
    }
}

/// A folder in which drafts are being made.
pub struct Workplace {
    pub folder: PathBuf,
    _occupation: Option<Box<dyn Any + Send>>,
}

#[derive(Default)]
struct ClearedFolders(HashSet<PathBuf>);

impl Workplace {
    pub fn beside(path: &Path, live: &Live<impl Caller>) -> Workplace {
        let folder = path
            .parent()
            .filter(|parent| !parent.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        live.shared(|ClearedFolders(cleared)| {
            if cleared.insert(folder.to_owned()) {
                // What cannot be removed is no reason to fail this write.
                abandoned_drafts(folder, live)
                    .iter()
                    .for_each(|draft| drop(live.remove(draft)));
            }
        });
        Workplace {
            folder: folder.to_owned(),
            _occupation: machine().occupy(folder),
        }
    }
}

fn abandoned_drafts(folder: &Path, host: &Host<impl Caller>) -> Vec<PathBuf> {
    let vacancy = match machine().occupancy(folder) {
        Occupancy::Occupied => return Vec::new(),
        Occupancy::Vacant(vacancy) => Some(vacancy),
        Occupancy::Unknown => None,
    };
    let is_draft = |path: &PathBuf| {
        let letters = path
            .file_name()
            .and_then(|name| name.to_str()?.strip_prefix(PREFIX)?.strip_suffix(SUFFIX));
        letters.is_some_and(|it| {
            it.len() == RANDOM_LETTERS && it.bytes().all(|byte| byte.is_ascii_alphanumeric())
        })
    };
    let age = |path: &PathBuf| {
        host.link_metadata(path)
            .ok()??
            .modified()
            .ok()?
            .elapsed()
            .ok()
    };
    let entries = machine().list(folder).into_iter().flatten();
    let drafts = entries.map(|(path, _)| path).filter(is_draft);
    drafts
        .filter(|draft| vacancy.is_some() || age(draft).is_some_and(|age| age > ABANDONED_AFTER))
        .collect()
}

/// A file that only its owner can read. It vanishes unless it is installed.
pub struct Draft {
    pub(super) file: Box<dyn machine::Draft>,
    _place: Workplace,
}

impl io::Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Draft {
    pub fn metadata(&mut self) -> io::Result<Metadata> {
        self.file.metadata()
    }

    pub fn beside(path: &Path, live: &Live<impl Caller>) -> io::Result<Draft> {
        let _place = Workplace::beside(path, live);
        Ok(Draft {
            file: machine().draft(&_place.folder)?,
            _place,
        })
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::sys::bare;

    #[test]
    fn a_write_clears_abandoned_drafts_but_not_those_of_a_living_run() {
        let folder = tempfile::tempdir().unwrap();
        let [file, draft, other] =
            ["file", ".brine-a1B2c3~", ".brine-notes~"].map(|name| folder.path().join(name));
        let living = Workplace::beside(&file, &bare::live());
        std::fs::write(&draft, "").unwrap();
        std::fs::write(&other, "").unwrap();
        bare::live().write_file(&file, "one").unwrap();
        assert!(draft.exists());
        drop(living);
        // A child that another test is starting may hold a copy of its lock for a moment.
        let folder_lock = std::fs::File::open(folder.path()).unwrap();
        folder_lock
            .lock()
            .and_then(|()| folder_lock.unlock())
            .unwrap();
        bare::live().write_file(&file, "two").unwrap();
        assert!(!draft.exists() && other.exists());
    }
}
