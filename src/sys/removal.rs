//! The one way to remove anything. All that is to go and all that must stay are resolved before
//! anything goes.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Component;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::files::Entry;
use super::machine::{Change, Kind, machine};
use super::metadata::Metadata;
use crate::sys::{Caller, Host, Live};

/// As many as Linux follows in one path.
const MAX_LINKS: u32 = 40;

/// What a path names, the same through any link or bind mount.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Folder(u64, u64),
    /// A name in a folder. Its inode would not do, since removing one hard link leaves the others.
    Name(u64, u64, OsString),
}

impl Identity {
    fn of_folder(found: &Metadata) -> Identity {
        Identity::Folder(found.dev(), found.ino())
    }

    /// Of an absolute path itself, not of where it leads if it is a link.
    fn of(path: &Path, host: &Host<impl Caller>) -> Result<Option<Identity>> {
        let Some(found) = host.link_metadata(path)? else {
            return Ok(None);
        };
        // On Windows one name has many spellings, so there it goes by the file.
        let by_number = found.is_dir() || cfg!(windows);
        let (Some(parent), Some(name), false) = (path.parent(), path.file_name(), by_number) else {
            return Ok(Some(Identity::of_folder(&found)));
        };
        Ok(host
            .metadata(parent)?
            .map(|parent| Identity::Name(parent.dev(), parent.ino(), name.to_owned())))
    }
}

/// Every folder, link and file that some paths need in order to lead where they do.
#[derive(Default)]
struct Routes(HashSet<Identity>);

impl Routes {
    fn to(path: &Path, host: &Host<impl Caller>) -> Result<Routes> {
        let mut routes = Routes::default();
        routes.add(path, host).map(|()| routes)
    }

    fn add(&mut self, path: &Path, host: &Host<impl Caller>) -> Result<()> {
        self.follow(PathBuf::new(), &absolute(path)?, &mut { MAX_LINKS }, host)
            .map(drop)
    }

    /// Returns where `path` leads from the folder `at`.
    fn follow(
        &mut self,
        mut at: PathBuf,
        path: &Path,
        links_left: &mut u32,
        host: &Host<impl Caller>,
    ) -> Result<PathBuf> {
        for part in path.components() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(at.pop()),
                _ => at.push(part),
            }
            self.0.extend(Identity::of(&at, host)?);
            if let (Entry::Link(target), 1..) = (host.entry(&at)?, *links_left) {
                *links_left -= 1;
                at.pop();
                at = self.follow(at, &target, links_left, host)?;
            }
        }
        Ok(at)
    }

    fn pass(&self, path: &Path, host: &Host<impl Caller>) -> Result<bool> {
        Ok(Identity::of(path, host)?.is_some_and(|identity| self.0.contains(&identity)))
    }
}

/// Without a trailing slash, after which a link would stand for the folder that it leads to.
fn absolute(path: &Path) -> Result<PathBuf> {
    let path = super::os::absolute(path)
        .with_context(|| format!("cannot tell where '{}' is", path.display()))?;
    Ok(path.components().collect())
}

/// The places where something is mounted.
pub struct MountPoints(Option<HashSet<PathBuf>>);

impl MountPoints {
    pub fn read(host: &Host<impl Caller>) -> MountPoints {
        MountPoints::of_table(host.read("/proc/self/mounts").ok().flatten())
    }

    /// The one that a path without links lies in, if they are known.
    pub(super) fn holder_of(&self, path: &Path) -> Option<PathBuf> {
        path.ancestors()
            .find_map(|it| self.0.as_ref()?.get(it))
            .cloned()
    }

    pub(super) fn of_table(table: Option<Vec<u8>>) -> MountPoints {
        let place = |line: &[u8]| line.split(|byte| *byte == b' ').nth(1).map(unescape);
        MountPoints(table.map(|table| {
            table
                .split(|byte| *byte == b'\n')
                .filter_map(place)
                .collect()
        }))
    }

    pub fn has(&self, path: &Path, host: &Host<impl Caller>) -> bool {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return true;
        };
        match &self.0 {
            Some(places) => places.contains(&host.real_path(parent).join(name)),
            None => machine().describe(path, false).is_ok_and(|found| {
                found.is_dir()
                    && machine()
                        .describe(parent, true)
                        .is_ok_and(|parent| parent.dev() != found.dev())
            }),
        }
    }

    /// One at or below a path.
    fn within(&self, path: &Path, host: &Host<impl Caller>) -> Result<Option<PathBuf>> {
        if self.has(path, host) {
            return Ok(Some(path.to_owned()));
        } else if host.entry(path)? != Entry::Folder {
            return Ok(None);
        }
        let real = host.real_path(path);
        Ok(match &self.0 {
            Some(places) => places
                .iter()
                .filter(|place| place.starts_with(&real))
                .min()
                .cloned(),
            None => host
                .descendants(path, false)?
                .into_iter()
                .find(|below| self.has(below, host)),
        })
    }
}

/// The kernel writes a space in a path as `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at(piece.len().min(3));
        bytes.extend(u8::from_str_radix(&String::from_utf8_lossy(digits), 8));
        bytes.extend(rest);
    }
    super::paths::from_bytes(bytes)
}

/// Paths that were found safe to remove, each with all that it holds.
#[derive(Default)]
#[must_use]
pub struct Removal(Vec<PathBuf>);

impl<C: Caller> Host<C> {
    /// Fails if any of `doomed` is `/`, is or holds a mount point, or is, holds or is a folder
    /// inside one of `needed`, by whatever path. Links among `doomed` are not followed; those among
    /// `needed` are.
    pub fn removal(
        &self,
        doomed: impl IntoIterator<Item = impl AsRef<Path>>,
        needed: &[&Path],
    ) -> Result<Removal> {
        let mounts = std::cell::LazyCell::new(|| MountPoints::read(self));
        let mut paths = Vec::new();
        for given in doomed {
            let given: PathBuf = given.as_ref().components().collect();
            if self.entry(&given)? == Entry::Missing {
                continue;
            }
            let (path, name) = (absolute(&given)?, given.display());
            ensure!(
                given.file_name().is_some(),
                "Refusing to remove \"{name}\": give the folder's own name"
            );
            if let Some(place) = mounts.within(&path, self)? {
                bail!(
                    "Refusing to remove {name}: something is mounted at {}. Unmount it first",
                    place.display()
                );
            }
            for other in needed {
                ensure!(
                    !self.overlaps(&path, other)?,
                    "Refusing to remove {name}: {} is needed, and is the same or one holds the \
                     other. Check both paths",
                    other.display()
                );
            }
            paths.push(given);
        }
        Ok(Removal(paths))
    }

    /// The removal of all below `root` that none of `kept` needs, each folder before what it holds.
    pub fn removal_of_rest(&self, root: &Path, kept: &[PathBuf]) -> Result<Removal> {
        ensure!(
            self.real_path(root).parent().is_some(),
            "Refusing to clean \"/\""
        );
        let mut routes = Routes::to(root, self)?;
        kept.iter().try_for_each(|path| routes.add(path, self))?;
        let mut doomed = Vec::new();
        for path in self.descendants(root, false)? {
            if !routes.pass(&path, self)? {
                doomed.push(path);
            }
        }
        self.removal(doomed, &[])
    }

    /// Whether `path` would lead elsewhere, or nowhere, if `entry` were gone.
    pub fn leads_through(&self, path: &Path, entry: &Path) -> Result<bool> {
        Routes::to(path, self)?.pass(&absolute(entry)?, self)
    }

    fn overlaps(&self, doomed: &Path, needed: &Path) -> Result<bool> {
        let routes = Routes::to(needed, self)?;
        if routes.pass(doomed, self)? {
            return Ok(true);
        } else if self.entry(doomed)? != Entry::Folder {
            return Ok(false);
        } else if self.is_folder(needed) {
            let holder = self.real_path(needed);
            let real = self.real_path(doomed);
            if self.leads_through(&real, &holder)? {
                return Ok(true);
            }
        }
        // A bind mount reaches a folder without passing those above it.
        let below = super::walk::descendants(doomed, false)?.into_iter();
        for (folder, _) in below.filter(|(_, kind)| *kind == Kind::Folder) {
            if routes
                .0
                .contains(&Identity::of_folder(&machine().describe(&folder, false)?))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Removal {
    pub fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// Returns the paths that were still there when their turn came.
    pub fn carry_out(self, live: &Live<impl Caller>) -> Result<Vec<PathBuf>> {
        let mut removed = Vec::new();
        for path in self.0 {
            let Some(found) = live.link_metadata(&path)? else {
                continue;
            };
            let done = if found.is_dir() {
                machine().change(&path, Change::RemoveTree)
            } else {
                machine().change(&path, Change::RemoveFile)
            };
            if let Err(error) = done {
                if !removed.is_empty() {
                    live.partly_removed(removed);
                }
                return Err(error).with_context(|| format!("cannot remove {}", path.display()));
            }
            removed.push(path);
        }
        Ok(removed)
    }
}

impl<C: Caller> Live<C> {
    /// Removes a file, a link, or a folder with all in it. Returns whether anything was there.
    pub fn remove(&self, path: impl AsRef<Path>) -> Result<bool> {
        Ok(!self.removal([path], &[])?.carry_out(self)?.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::bare::{self, Bare};
    use crate::sys::files::Attributes;

    /// `real/app/data`, with the links `alias` to `real` and `shortcut` to the file.
    fn sample() -> (Live<Bare>, tempfile::TempDir) {
        let (live, top) = (bare::live(), tempfile::tempdir().unwrap());
        live.create_folders(top.path().join("real/app"), Attributes::default())
            .unwrap();
        live.write_file(top.path().join("real/app/data"), "kept")
            .unwrap();
        live.replace_link(top.path().join("alias"), "real").unwrap();
        live.replace_link(top.path().join("shortcut"), "alias/app/data")
            .unwrap();
        (live, top)
    }

    #[test]
    fn what_is_needed_is_recognised_by_any_path() {
        let (live, top) = sample();
        let is_refused = |doomed, needed| {
            live.removal([top.path().join(doomed)], &[&top.path().join(needed)])
                .is_err()
        };
        for (doomed, needed) in [
            ("alias/app", "real/app"),
            ("real/app/", "alias/app/../app/data"),
            ("real", "shortcut"),
            ("alias", "shortcut"),
            ("real/app", "alias"),
            ("real/app", "real/app/not/yet"),
            ("real/app/..", "elsewhere"),
        ] {
            assert!(is_refused(doomed, needed), "{doomed} for {needed}");
        }
        assert!(!is_refused("alias", "real/app"));
        assert!(!is_refused("shortcut", "real/app/data"));
    }

    #[test]
    fn a_trailing_slash_does_not_reach_through_a_link() {
        let (live, top) = sample();
        assert!(live.remove(top.path().join("alias/")).unwrap());
        assert!(top.path().join("real/app/data").exists() && !top.path().join("alias").exists());
    }

    #[test]
    fn cleaning_keeps_all_that_leads_to_a_kept_file() {
        let (live, top) = sample();
        live.write_file(top.path().join("real/stale"), "").unwrap();
        let removal = live
            .removal_of_rest(top.path(), &[top.path().join("shortcut")])
            .unwrap();
        assert_eq!(removal.paths(), [top.path().join("real/stale")]);
    }

    #[test]
    fn a_mount_point_is_found_below_a_folder_by_its_escaped_name() {
        let (live, top) = sample();
        let place = live.real_path(top.path()).join("real/app/my disk");
        let escaped = place.to_str().unwrap().replace(' ', r"\040");
        let mounts = MountPoints(Some([unescape(escaped.as_bytes())].into()));
        assert_eq!(
            mounts.within(&top.path().join("alias/app"), &live).unwrap(),
            Some(place)
        );
        assert_eq!(
            mounts.within(&top.path().join("alias"), &live).unwrap(),
            None
        );
    }
}
