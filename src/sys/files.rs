//! Reading the file system. Errors name the path; a missing file is `None`, not an error.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::foreseen::{Node, Place, Thing};
use super::machine::machine;
use super::metadata::{FileSystem, Metadata, Opened};
pub use super::write::Attributes;
use super::{Caller, Host, walk};
use crate::data::hash::Algorithm;

pub const NOT_YET_KNOWN: &str = "its content is known only once an earlier state has run";

/// What is at a path, without following a link there.
#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    Missing,
    File,
    Folder,
    Link(PathBuf),
    /// A device, pipe or socket.
    Special,
}

pub(super) fn unless_missing<T>(result: io::Result<T>, path: &Path) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other
            .map(Some)
            .with_context(|| format!("cannot read {}", path.display())),
    }
}

impl<C> Host<C> {
    pub fn entry(&self, path: impl AsRef<Path>) -> Result<Entry> {
        let path = path.as_ref();
        Ok(match self.link_metadata(path)? {
            None => Entry::Missing,
            Some(found) if found.is_symlink() => Entry::Link(match self.place(path, false) {
                Place::Memory(Node {
                    thing: Thing::Link(target),
                    ..
                }) => target,
                Place::Memory(_) => PathBuf::new(),
                Place::Disk(path) => machine().read_link(&path)?,
            }),
            Some(found) if found.is_dir() => Entry::Folder,
            Some(found) if found.is_file() => Entry::File,
            Some(_) => Entry::Special,
        })
    }

    fn describe(&self, path: &Path, follow: bool) -> Result<Option<Metadata>> {
        let found = match self.place(path, follow) {
            Place::Memory(node) => Metadata::foreseen(&node),
            Place::Disk(real) => unless_missing(machine().describe(&real, follow), path)?,
        };
        Ok(self.noting_absence(found, path))
    }

    fn noting_absence<T>(&self, found: Option<T>, path: &Path) -> Option<T> {
        if found.is_none() {
            self.missed(path.display());
        }
        found
    }

    /// Follows links.
    pub fn metadata(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        self.describe(path.as_ref(), true)
    }

    /// Describes a link itself.
    pub fn link_metadata(&self, path: impl AsRef<Path>) -> Result<Option<Metadata>> {
        self.describe(path.as_ref(), false)
    }

    fn is(&self, path: &Path, follow: bool, test: fn(&Metadata) -> bool) -> bool {
        self.describe(path, follow)
            .is_ok_and(|found| found.as_ref().is_some_and(test))
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.is(path.as_ref(), true, |_| true)
    }

    pub fn is_file(&self, path: impl AsRef<Path>) -> bool {
        self.is(path.as_ref(), true, Metadata::is_file)
    }

    pub fn is_folder(&self, path: impl AsRef<Path>) -> bool {
        self.is(path.as_ref(), true, Metadata::is_dir)
    }

    pub fn is_link(&self, path: impl AsRef<Path>) -> bool {
        self.is(path.as_ref(), false, Metadata::is_symlink)
    }

    fn try_to_open(&self, path: &Path) -> io::Result<Opened> {
        let node = match self.place(path, true) {
            Place::Disk(real) => return machine().open(&real).map(Opened),
            Place::Memory(node) => node,
        };
        match node.thing {
            Thing::File(Some(content)) => Ok(Opened(Box::new(io::Cursor::new(content)))),
            Thing::File(None) => Err(io::Error::other(NOT_YET_KNOWN)),
            Thing::Folder => Err(ErrorKind::IsADirectory.into()),
            Thing::Link(_) | Thing::Gone => Err(ErrorKind::NotFound.into()),
        }
    }

    pub fn open(&self, path: impl AsRef<Path>) -> Result<Option<Opened>> {
        let path = path.as_ref();
        Ok(self.noting_absence(unless_missing(self.try_to_open(path), path)?, path))
    }

    /// For a file that must be there.
    pub fn open_existing(&self, path: &Path) -> Result<Opened> {
        let opened = self
            .try_to_open(path)
            .inspect_err(|_| self.missed(path.display()));
        opened.with_context(|| format!("cannot read {}", path.display()))
    }

    fn read_with<T: Default>(
        &self,
        path: &Path,
        read: fn(&mut dyn Read, &mut T) -> io::Result<usize>,
    ) -> Result<Option<T>> {
        let mut content = T::default();
        let done = self
            .try_to_open(path)
            .and_then(|mut opened| read(&mut *opened.0, &mut content));
        Ok(self
            .noting_absence(unless_missing(done, path)?, path)
            .map(|_| content))
    }

    pub fn digest(&self, algorithm: Algorithm, path: &Path) -> Result<String> {
        let digest = match self.place(path, true) {
            Place::Disk(real) => machine().digest(algorithm, &real),
            Place::Memory(_) => self
                .try_to_open(path)
                .and_then(|mut it| algorithm.of_reader(&mut it)),
        };
        let digest = digest.inspect_err(|_| self.missed(path.display()));
        digest.with_context(|| format!("cannot read {}", path.display()))
    }

    /// Whether this process may do all that `letters` name of `r`, `w` and `x`.
    pub fn may_access(&self, path: &Path, letters: &str) -> bool {
        machine().may_access(path, letters)
    }

    /// The size and fill of the file system that holds a path.
    pub fn file_system(&self, path: &Path) -> Result<FileSystem> {
        machine()
            .file_system(path)
            .with_context(|| format!("Could not statvfs '{}'", path.display()))
    }

    /// Random bytes that are fit for a salt.
    pub fn noise(&self) -> Result<[u8; 16]> {
        let mut noise = [0; 16];
        machine().fill_randomly(&mut noise)?;
        Ok(noise)
    }

    pub fn read(&self, path: impl AsRef<Path>) -> Result<Option<Vec<u8>>> {
        self.read_with(path.as_ref(), |file, into| file.read_to_end(into))
    }

    /// Fails on bytes that are not UTF-8, so that writing the text back loses nothing.
    pub fn read_text(&self, path: impl AsRef<Path>) -> Result<Option<String>> {
        self.read_with(path.as_ref(), |file, into| file.read_to_string(into))
    }

    /// The whole paths of what is in a folder, sorted. Empty if there is no such folder.
    pub fn children(&self, folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
        let listed = walk::sorted_entries(folder.as_ref())?;
        let mut paths = Vec::from_iter(listed.into_iter().map(|(path, _)| path));
        self.amend_listing(folder.as_ref(), 1, &mut paths);
        Ok(paths)
    }

    /// All below a folder, sorted, each folder before what it holds.
    pub fn descendants(
        &self,
        folder: impl AsRef<Path>,
        follow_links: bool,
    ) -> Result<Vec<PathBuf>> {
        let found = walk::descendants(folder.as_ref(), follow_links)?;
        let mut paths = Vec::from_iter(found.into_iter().map(|(path, _)| path));
        self.amend_listing(folder.as_ref(), usize::MAX, &mut paths);
        Ok(paths)
    }

    /// The paths that match a shell pattern, sorted.
    pub fn glob(&self, pattern: &str) -> Result<Vec<PathBuf>> {
        walk::glob(pattern).with_context(|| format!("bad pattern {pattern}"))
    }

    /// Where a path leads once links are followed, even if nothing is there yet: Python's
    /// `os.path.realpath`.
    pub fn real_path(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        self.foreseen_real_path(path)
            .unwrap_or_else(|| real_path(path, 40))
    }
}

impl<C: Caller> Host<C> {
    /// The mask for files that this call creates.
    pub fn umask(&self) -> u32 {
        self.own_umask().unwrap_or_else(|| machine().umask())
    }
}

fn real_path(path: &Path, links_left: u32) -> PathBuf {
    machine().canonical(path).unwrap_or_else(|_| {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else {
            return path.to_owned();
        };
        let parent = real_path(parent, links_left);
        match machine().read_link(&parent.join(name)) {
            Ok(target) if links_left > 0 => real_path(&parent.join(target), links_left - 1),
            _ => parent.join(name),
        }
    })
}
