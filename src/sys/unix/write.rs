//! Changing the file system. A file is written beside its place and renamed, so that it is never
//! seen half-made.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, fchown, lchown, symlink};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xattr::FileExt;

use super::draft::{Draft, Workplace};
use super::metadata::Metadata;
use crate::sys::{Caller, Live};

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

    /// Fills what is `None` here from `other`.
    pub fn or(self, other: Attributes) -> Attributes {
        Attributes {
            uid: self.uid.or(other.uid),
            gid: self.gid.or(other.gid),
            mode: self.mode.or(other.mode),
        }
    }
}

fn cannot(verb: &str, path: &Path) -> String {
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
        fill(&mut draft.file).with_context(|| cannot("write", path))?;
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
        let (draft, _place) = draft.named().with_context(|| cannot("write", path))?;
        dress(draft.as_file(), old.is_some().then_some(path), attributes)
            .with_context(|| cannot("write", path))?;
        match draft.persist(path) {
            Ok(_) => Ok(()),
            // A mount point, such as a container's /etc/hosts, cannot be renamed over.
            Err(mut refused) if refused.error.kind() == ErrorKind::ResourceBusy => {
                self.overwrite(path, refused.file.as_file_mut())
                    .with_context(|| cannot("write", path))?;
                self.set_attributes(path, wanted)
            }
            Err(refused) => Err(refused.error).with_context(|| cannot("replace", path)),
        }
    }

    /// Writes over a file where it lies, and puts the old content back if that fails.
    fn overwrite(&self, path: &Path, new: &mut File) -> Result<()> {
        let mut file = File::options().read(true).write(true).open(path)?;
        let mut old = self.draft_for(path)?;
        io::copy(&mut file, &mut old.file)?;
        let Err(error) = pour(new, &mut file) else {
            return Ok(());
        };
        if pour(&mut old.file, &mut file).is_ok() {
            return Err(error.into());
        }
        let rescued = super::paths::with_suffix(path, ".brine-rescued");
        old.named()?.0.persist(&rescued)?;
        Err(error).with_context(|| {
            format!(
                "it may be damaged; its old content is in {}",
                rescued.display()
            )
        })
    }

    /// For what is not a file on a disk: `/proc`, `/sys`, a device.
    pub fn write_in_place(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> Result<()> {
        let opened = File::options().write(true).open(&path);
        opened
            .and_then(|mut file| file.write_all(content.as_ref()))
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
            std::os::unix::fs::chown(path, wanted.uid, wanted.gid)
                .with_context(|| cannot("change the owner of", path))?;
        }
        let Some(mode) = mode else { return Ok(()) };
        fs::set_permissions(path, Permissions::from_mode(mode))
            .with_context(|| cannot("change the mode of", path))
    }

    /// Changes a link itself.
    pub fn set_link_owner(&self, path: impl AsRef<Path>, owner: Attributes) -> Result<()> {
        lchown(&path, owner.uid, owner.gid)
            .with_context(|| cannot("change the owner of", path.as_ref()))
    }

    /// Creates a folder and its missing parents, giving each new one these attributes.
    pub fn create_folders(&self, path: impl AsRef<Path>, wanted: Attributes) -> Result<()> {
        let missing = |folder: &&Path| !folder.as_os_str().is_empty() && !folder.is_dir();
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
                Err(_) if folder.is_dir() => {}
                other => other.with_context(|| cannot("create the folder", folder))?,
            }
        }
        Ok(())
    }

    /// No later run mends a parent folder, so none may be left with another owner or mode.
    fn create_folder(&self, folder: &Path, wanted: Attributes) -> Result<()> {
        let make = |path: &Path| {
            let mode = wanted.mode.unwrap_or(0o777 & !self.umask());
            fs::DirBuilder::new().mode(mode).create(path)?;
            // The process's own umask has had its say, and may not be this call's.
            let mode = wanted.mode.or(self.own_umask().map(|_| mode));
            self.set_attributes(path, Attributes { mode, ..wanted })
                .inspect_err(|_| drop(fs::remove_dir(path)))
        };
        // SELinux labels some folders, such as `.ssh`, by the name that they are made with.
        let is_labelled = Path::new("/sys/fs/selinux/enforce").exists();
        if wanted == Attributes::default() || is_labelled || folder.symlink_metadata().is_ok() {
            return make(folder);
        }
        let place = Workplace::beside(folder, self);
        let unused = place.names().make_in(&place.folder, |_| Ok(()))?;
        let draft = unused.into_temp_path();
        make(&draft)?;
        self.rename(&draft, folder)
            .inspect_err(|_| drop(fs::remove_dir(&draft)))
    }

    pub fn create_parents(&self, path: impl AsRef<Path>, wanted: Attributes) -> Result<()> {
        path.as_ref()
            .parent()
            .map_or(Ok(()), |parent| self.create_folders(parent, wanted))
    }

    /// Within one file system.
    pub fn rename(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> Result<()> {
        fs::rename(&from, &to).with_context(|| {
            format!(
                "{} to {}",
                cannot("rename", from.as_ref()),
                to.as_ref().display()
            )
        })
    }

    /// Makes `path` a symbolic link, in one step even if a file or link is there.
    pub fn replace_link(&self, path: impl AsRef<Path>, target: impl AsRef<Path>) -> Result<()> {
        self.replace_with(path.as_ref(), &|draft| symlink(target.as_ref(), draft))
    }

    pub fn replace_hard_link(
        &self,
        path: impl AsRef<Path>,
        target: impl AsRef<Path>,
    ) -> Result<()> {
        self.replace_with(path.as_ref(), &|draft| {
            fs::hard_link(target.as_ref(), draft)
        })
    }

    fn replace_with(&self, path: &Path, make: &dyn Fn(&Path) -> io::Result<()>) -> Result<()> {
        let place = Workplace::beside(path, self);
        let draft = place
            .names()
            .make_in(&place.folder, make)
            .with_context(|| cannot("link", path))?;
        draft
            .persist(path)
            .map_err(|refused| refused.error)
            .with_context(|| cannot("link", path))
    }
}

/// Makes one file hold what another does. It grows first, so that a full disk shows before an old
/// byte is touched.
fn pour(from: &mut File, into: &mut File) -> io::Result<()> {
    let size = from.metadata()?.len();
    let overlap = size.min(into.metadata()?.len());
    for (start, length) in [(overlap, size - overlap), (0, overlap)] {
        from.seek(SeekFrom::Start(start))?;
        into.seek(SeekFrom::Start(start))?;
        io::copy(&mut Read::take(&*from, length), into)?;
    }
    into.set_len(size)?;
    into.sync_all()
}

/// Gives a draft its owner, the extended attributes of the file that it replaces, and its mode, in
/// the order in which none undoes another.
fn dress(draft: &File, replaced: Option<&Path>, attributes: Attributes) -> Result<()> {
    let current = Attributes::of(&Metadata::from(draft.metadata()?));
    let differing = |wanted: Option<u32>, current| wanted.filter(|_| wanted != current);
    let (uid, gid) = (
        differing(attributes.uid, current.uid),
        differing(attributes.gid, current.gid),
    );
    if uid.is_some() || gid.is_some() {
        fchown(draft, uid, gid).context("cannot give it its owner and group")?;
    }
    if let Some(replaced) = replaced {
        copy_extended_attributes(replaced, draft)?;
    }
    if let Some(mode) = attributes.mode {
        draft.set_permissions(Permissions::from_mode(mode))?;
    }
    // Only where there is an old file to lose is the wait for the disk worth its time.
    if replaced.is_some() {
        draft.sync_all()?;
    }
    Ok(())
}

fn copy_extended_attributes(from: &Path, to: &File) -> Result<()> {
    // These vouch for the old content.
    const STALE: [&str; 3] = ["security.capability", "security.ima", "security.evm"];
    const ACL: &str = "system.posix_acl_access";
    let Ok(names) = xattr::list_deref(from) else {
        return Ok(());
    };
    // The draft may have inherited an ACL from its folder that the old file did not have.
    let _ = to.remove_xattr(ACL);
    for name in names.filter(|name| !STALE.iter().any(|stale| name == stale)) {
        let Some(value) = xattr::get_deref(from, &name)? else {
            continue;
        };
        if to.get_xattr(&name)?.as_ref() != Some(&value) {
            to.set_xattr(&name, &value)
                .with_context(|| format!("cannot keep its attribute {}", name.display()))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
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
