//! A file that is filled out of sight, and then takes the place of another.

use std::any::Any;
use std::fs::{File, Permissions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::fcntl::{AT_FDCWD, AtFlags};
use xattr::FileExt;

use crate::sys::draft::{Temporary, name};
use crate::sys::files::Attributes;
use crate::sys::machine::{self, Installed, Occupancy};
use crate::sys::metadata::Metadata;
use crate::sys::paths::with_suffix;
use crate::sys::write::cannot;

fn open_folder(folder: &Path) -> Option<File> {
    // The dot keeps a pipe by that name from being opened.
    File::open(folder.join(".")).ok()
}

pub fn occupy(folder: &Path) -> Option<Box<dyn Any + Send>> {
    Some(Box::new(
        open_folder(folder).filter(|lock| lock.try_lock_shared().is_ok())?,
    ))
}

pub fn occupancy(folder: &Path) -> Occupancy {
    match open_folder(folder).filter(|lock| lock.try_lock().is_ok()) {
        Some(lock) if is_local(folder) => Occupancy::Vacant(Box::new(lock)),
        Some(_) => Occupancy::Unknown,
        None => Occupancy::Occupied,
    }
}

/// Whether only this machine writes to the folder.
#[cfg(target_os = "linux")]
fn is_local(folder: &Path) -> bool {
    // NFS, CIFS, SMB2, Ceph, Lustre, 9P and FUSE.
    const SHARED: [u32; 7] = [
        0x6969,
        0xff53_4d42,
        0xfe53_4d42,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x0102_1997,
        0x6573_5546,
    ];
    nix::sys::statfs::statfs(folder)
        .is_ok_and(|system| !SHARED.contains(&(system.filesystem_type().0 as u32)))
}

#[cfg(not(target_os = "linux"))]
fn is_local(_: &Path) -> bool {
    false
}

#[cfg(target_os = "linux")]
fn nameless_file(folder: &Path) -> Option<File> {
    File::options()
        .read(true)
        .write(true)
        .mode(0o600)
        .custom_flags(libc::O_TMPFILE)
        .open(folder)
        .ok()
}

#[cfg(not(target_os = "linux"))]
fn nameless_file(_: &Path) -> Option<File> {
    None
}

fn named_file(folder: &Path) -> io::Result<(Temporary, File)> {
    Temporary::make_with(folder, &name, |path| {
        File::options()
            .read(true)
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)
    })
}

/// Where the file system allows, it has no name while it is filled, so that a run that is killed
/// leaves nothing.
pub struct Draft {
    file: File,
    name: Option<Temporary>,
    folder: PathBuf,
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
    pub fn new(folder: &Path) -> io::Result<Draft> {
        let (name, file) = match nameless_file(folder) {
            Some(file) => (None, file),
            None => named_file(folder).map(|(name, file)| (Some(name), file))?,
        };
        Ok(Draft {
            file,
            name,
            folder: folder.into(),
        })
    }

    fn named(mut self) -> io::Result<(Temporary, File)> {
        if let Some(name) = self.name {
            return Ok((name, self.file));
        }
        let handle = PathBuf::from(format!("/proc/self/fd/{}", self.file.as_raw_fd()));
        let link = |name: &Path| {
            Ok(nix::unistd::linkat(
                AT_FDCWD,
                &handle,
                AT_FDCWD,
                name,
                AtFlags::AT_SYMLINK_FOLLOW,
            )?)
        };
        if let Ok((name, ())) = Temporary::make_with(&self.folder, &name, link) {
            return Ok((name, self.file));
        }
        // Without /proc, only a copy can have a name.
        let (name, mut copy) = named_file(&self.folder)?;
        self.file.rewind()?;
        io::copy(&mut self.file, &mut copy)?;
        Ok((name, copy))
    }
}

impl machine::Draft for Draft {
    fn metadata(&mut self) -> io::Result<Metadata> {
        self.file.metadata().map(Metadata::from)
    }

    fn install(
        self: Box<Self>,
        path: &Path,
        replaces: bool,
        attributes: Attributes,
    ) -> Result<Installed> {
        let folder = self.folder.clone();
        let (name, mut file) = self.named().with_context(|| cannot("write", path))?;
        dress(&file, replaces.then_some(path), attributes)
            .with_context(|| cannot("write", path))?;
        match name.rename(path) {
            // A mount point, such as a container's /etc/hosts.
            Err(error) if error.kind() == ErrorKind::ResourceBusy => {
                overwrite(path, &mut file, &folder).with_context(|| cannot("write", path))?;
                Ok(Installed::PouredIn)
            }
            renamed => renamed
                .map(|()| Installed::Renamed)
                .with_context(|| cannot("replace", path)),
        }
    }
}

/// Writes over a file where it lies, and puts the old content back if that fails.
fn overwrite(path: &Path, new: &mut File, folder: &Path) -> Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut old = Draft::new(folder)?;
    io::copy(&mut file, &mut old.file)?;
    let Err(error) = pour(new, &mut file) else {
        return Ok(());
    };
    if pour(&mut old.file, &mut file).is_ok() {
        return Err(error.into());
    }
    let rescued = with_suffix(path, ".brine-rescued");
    old.named()?.0.rename(&rescued)?;
    Err(error).with_context(|| {
        format!(
            "it may be damaged; its old content is in {}",
            rescued.display()
        )
    })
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
