//! The trees as they were at one moment. `brine --watch` works from this, so that it can stay with a
//! good tree while the one on disk is broken.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::WalkDir;

use super::tree::SMALL;
use super::version::{Version, copy_unchanged};

/// Further files are read from disk, as large ones are.
const MOST_KEPT: u64 = 256 << 20;

/// The version and mode of each file.
#[derive(Clone, Default, PartialEq)]
pub struct Survey(BTreeMap<PathBuf, (Version, u32)>);

#[derive(Default)]
pub struct Snapshot {
    survey: Survey,
    kept: BTreeMap<PathBuf, Arc<Kept>>,
}

pub struct Kept {
    /// With links resolved.
    pub real: PathBuf,
    pub mode: u32,
    pub content: Arc<[u8]>,
}

impl Survey {
    /// Of files, and of folders with all below them but `skipped`.
    pub fn of(paths: &[PathBuf], skipped: &Path) -> Survey {
        let walks = paths.iter().flat_map(|path| {
            let entries = WalkDir::new(path).follow_links(true).into_iter();
            entries.filter_entry(|entry| entry.file_name() != ".git" && entry.path() != skipped)
        });
        let files = walks.flatten().filter_map(|entry| {
            let found = entry.metadata().ok().filter(|found| found.is_file())?;
            Some((
                entry.into_path(),
                (Version::of(&found), found.permissions().mode() & 0o7777),
            ))
        });
        Survey(files.collect())
    }

    /// The files that `earlier` has otherwise, or not at all.
    pub fn changed_since<'a>(&'a self, earlier: &'a Survey) -> impl Iterator<Item = &'a PathBuf> {
        self.0
            .keys()
            .filter(|path| self.0.get(*path) != earlier.0.get(*path))
    }
}

impl Snapshot {
    /// Shares what is unchanged with `earlier`.
    pub fn take(survey: Survey, earlier: &Snapshot) -> Snapshot {
        let mut room = MOST_KEPT;
        let kept = survey
            .0
            .iter()
            .filter_map(|(path, seen @ (version, mode))| {
                room = room
                    .checked_sub(version.size)
                    .filter(|_| version.size <= SMALL)?;
                let same = earlier
                    .kept
                    .get(path)
                    .filter(|_| earlier.survey.0.get(path) == Some(seen));
                let read = || {
                    let mut content = Vec::new();
                    copy_unchanged(path, &mut content).ok()?;
                    Some(Arc::new(Kept {
                        real: path.canonicalize().ok()?,
                        mode: *mode,
                        content: content.into(),
                    }))
                };
                Some((path.clone(), same.cloned().or_else(read)?))
            });
        Snapshot {
            kept: kept.collect(),
            survey,
        }
    }

    pub fn survey(&self) -> &Survey {
        &self.survey
    }

    pub fn get(&self, file: &Path) -> Option<&Kept> {
        self.kept.get(file).map(Arc::as_ref)
    }
}
