//! Changing the file system. A file is written beside its place and renamed, so that it is never
//! seen half-made.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::draft::{Draft, Temporary, Workplace};
use super::machine::{Change, Installed, machine};
use super::metadata::Metadata;
use super::{Caller, Live, READER};

/// What is `None` stays as it was; for a new file it comes from the process and the umask.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attributes {
    pub uid: Option<u32>,
    pub gid: Option<u32>,
    pub mode: Option<u32>,
}

impl Attributes {
    pub fn mode(mode: u32) -> Attributes {
        Attributes {
            mode: Some(mode),
            ..Attributes::default()
        }
    }

    /// The owner and group of this process.
    pub fn own() -> Attributes {
        let (uid, gid) = super::os::own_ids();
        Attributes {
            uid: Some(uid),
            gid: Some(gid),
            mode: None,
        }
    }

    pub fn of(found: &Metadata) -> Attributes {
        Attributes {
            uid: Some(found.uid()),
            gid: Some(found.gid()),
            mode: Some(found.mode() & 0o7777),
        }
    }

    pub(super) fn as_owner(self, follow: bool) -> Change<'static> {
        let Attributes { uid, gid, .. } = self;
        Change::Owner { uid, gid, follow }
    }

    /// Fills what is `None` here from `other`.
    pub fn or(self, other: Attributes) -> Attributes {
        Attributes {
            uid: self.uid.or(other.uid),
            gid: self.gid.or(other.gid),
            mode: self.mode.or(other.mode),
        }
    }
}

pub(super) fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}

impl<C: Caller> Live<C> {
    /// Replaces or creates a file, through any link at `path`, keeping its owner, mode, ACLs and
    /// SELinux label.
    pub fn write_file(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        self.write_file_as(path, content, Attributes::default())
    }

    pub fn write_file_as(
        &self,
        path: impl AsRef<Path>,
        content: impl AsRef<[u8]>,
        wanted: Attributes,
    ) -> Result<()> {
        let path = self.real_path(path);
        self.replace_file(&path, wanted, &mut |draft| {
            Ok(draft.write_all(content.as_ref())?)
        })
    }

    /// Replaces what is at `path`, be it a link, with what `fill` writes. If `fill` fails, nothing
    /// changes.
    pub fn replace_file(
        &self,
        path: &Path,
        wanted: Attributes,
        fill: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let mut draft = self.draft_for(path)?;
        fill(&mut draft).with_context(|| cannot("write", path))?;
        self.install(draft, path, wanted)
    }

    /// An empty file that only its owner can read, on the same file system as `path`. It vanishes
    /// unless installed.
    pub fn draft_for(&self, path: &Path) -> Result<Draft> {
        Draft::beside(path, self).with_context(|| cannot("write", path))
    }

    /// Gives a draft its attributes and moves it to `path`.
    pub fn install(&self, draft: Draft, path: &Path, wanted: Attributes) -> Result<()> {
        let old = self.metadata(path)?;
        ensure!(
            old.as_ref().is_none_or(Metadata::is_file),
            "{} is not a regular file",
            path.display()
        );
        let fresh = Attributes::mode(0o666 & !self.umask());
        let attributes = wanted.or(old.as_ref().map_or(fresh, Attributes::of));
        match draft.file.install(path, old.is_some(), attributes)? {
            Installed::Renamed => Ok(()),
            Installed::PouredIn => self.set_attributes(path, wanted),
        }
    }

    /// For what is not a file on a disk: `/proc`, `/sys`, a device.
    pub fn write_in_place(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let (offset, bytes) = (None, content.as_ref());
        machine()
            .change(path.as_ref(), Change::Write { offset, bytes })
            .with_context(|| cannot("write", path.as_ref()))
    }

    /// Follows a link at `path`.
    pub fn set_attributes(&self, path: impl AsRef<Path>, wanted: Attributes) -> Result<()> {
        let path = path.as_ref();
        let mut mode = wanted.mode;
        if wanted.uid.is_some() || wanted.gid.is_some() {
            // Changing the owner clears the set-ID bits.
            mode = mode.or(self
                .metadata(path)?
                .map(|found| found.mode() & 0o7777)
                .filter(|mode| mode & 0o6000 != 0));
            machine()
                .change(path, wanted.as_owner(true))
                .with_context(|| cannot("change the owner of", path))?;
        }
        let Some(mode) = mode else { return Ok(()) };
        machine()
            .change(path, Change::Mode(mode))
            .with_context(|| cannot("change the mode of", path))
    }

    /// Changes a link itself.
    pub fn set_link_owner(&self, path: impl AsRef<Path>, owner: Attributes) -> Result<()> {
        machine()
            .change(path.as_ref(), owner.as_owner(false))
            .with_context(|| cannot("change the owner of", path.as_ref()))
    }

    /// Creates a folder and its missing parents, giving each new one these attributes.
    pub fn create_folders(&self, path: impl AsRef<Path>, wanted: Attributes) -> Result<()> {
        let missing = |folder: &&Path| !folder.as_os_str().is_empty() && !READER.is_folder(folder);
        for folder in path
            .as_ref()
            .ancestors()
            .take_while(missing)
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
        {
            match self.create_folder(folder, wanted) {
                // Another has just made it.
                Err(_) if READER.is_folder(folder) => {}
                other => other.with_context(|| cannot("create the folder", folder))?,
            }
        }
        Ok(())
    }

    /// No later run mends a parent folder, so none may be left with another owner or mode.
    fn create_folder(&self, folder: &Path, wanted: Attributes) -> Result<()> {
        let make = |path: &Path| {
            let mode = wanted.mode.unwrap_or(0o777 & !self.umask());
            machine().change(path, Change::MakeFolder { mode })?;
            // The process's own umask has had its say, and may not be this call's.
            let mode = wanted.mode.or(self.own_umask().map(|_| mode));
            self.set_attributes(path, Attributes { mode, ..wanted })
                .inspect_err(|_| drop(machine().change(path, Change::RemoveEmptyFolder)))
        };
        // SELinux labels some folders, such as `.ssh`, by the name that they are made with.
        let is_labelled = || READER.exists("/sys/fs/selinux/enforce");
        if wanted == Attributes::default()
            || is_labelled()
            || machine().describe(folder, false).is_ok()
        {
            return make(folder);
        }
        let place = Workplace::beside(folder, self);
        let draft = place.folder.join(super::draft::name());
        make(&draft)?;
        self.rename(&draft, folder)
            .inspect_err(|_| drop(machine().change(&draft, Change::RemoveEmptyFolder)))
    }

    pub fn create_parents(&self, path: impl AsRef<Path>, wanted: Attributes) -> Result<()> {
        path.as_ref()
            .parent()
            .map_or(Ok(()), |parent| self.create_folders(parent, wanted))
    }

    /// Within one file system.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        machine()
            .change(from.as_ref(), Change::RenameTo(to.as_ref()))
            .with_context(|| {
                format!(
                    "{} to {}",
                    cannot("rename", from.as_ref()),
                    to.as_ref().display()
                )
            })
    }

    /// Makes `path` a symbolic link, in one step even if a file or link is there.
    pub fn replace_link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<()> {
        self.replace_with(path.as_ref(), Change::LinkTo(target.as_ref()))
    }

    pub fn replace_hard_link(
        &self,
        path: impl AsRef<Path>,
        target: impl AsRef<Path>,
    ) -> Result<()> {
        self.replace_with(path.as_ref(), Change::HardLinkTo(target.as_ref()))
    }

    fn replace_with(&self, path: &Path, link: Change) -> Result<()> {
        let place = Workplace::beside(path, self);
        let draft = Temporary::make(&place.folder, &super::draft::name, link);
        draft
            .and_then(|draft| draft.rename(path))
            .with_context(|| cannot("link", path))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::sys::bare;

    #[test]
    fn a_replaced_file_keeps_its_mode_and_the_link_to_it() {
        let (live, folder) = (bare::live(), tempfile::tempdir().unwrap());
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        live.write_file_as(&file, "old", Attributes::mode(0o2750))
            .unwrap();
        live.replace_link(&link, "file").unwrap();
        live.write_file(&link, "new").unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(
            live.metadata(&file).unwrap().unwrap().mode() & 0o7777,
            0o2750
        );
        assert!(link.is_symlink());
    }

    #[test]
    fn a_write_that_fails_halfway_leaves_the_old_file_and_no_draft() {
        let (live, folder) = (bare::live(), tempfile::tempdir().unwrap());
        let file = folder.path().join("file");
        live.write_file(&file, "whole").unwrap();
        let cut = live.replace_file(&file, Attributes::default(), &mut |draft| {
            draft.write_all(b"half")?;
            anyhow::bail!("link lost")
        });
        assert!(format!("{:#}", cut.unwrap_err()).ends_with("file: link lost"));
        assert_eq!(fs::read_to_string(&file).unwrap(), "whole");
        assert_eq!(live.children(folder.path()).unwrap(), [file]);
    }
}
