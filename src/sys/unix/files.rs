//! The system calls for one path.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{
    DirBuilderExt, FileExt, MetadataExt, PermissionsExt, chown, lchown, symlink,
};
use std::path::{Path, PathBuf};

use nix::sys::stat::{UtimensatFlags, utimensat};
use nix::sys::time::TimeSpec;
use nix::unistd::AccessFlags;

use crate::sys::machine::{Change, Kind};
use crate::sys::metadata::{FileSystem, Metadata};

impl From<fs::Metadata> for Metadata {
    fn from(found: fs::Metadata) -> Metadata {
        Metadata {
            mode: found.mode(),
            uid: found.uid(),
            gid: found.gid(),
            len: found.len(),
            dev: found.dev(),
            ino: found.ino(),
            nlink: found.nlink(),
            atime: found.atime(),
            atime_nsec: found.atime_nsec(),
            mtime: found.mtime(),
            mtime_nsec: found.mtime_nsec(),
            ctime: found.ctime(),
            ctime_nsec: found.ctime_nsec(),
            device_numbers: (
                libc::major(found.rdev() as _) as _,
                libc::minor(found.rdev() as _) as _,
            ),
        }
    }
}

pub fn list(folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
    let entry = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => (entry.path(), Kind::Folder),
        Ok(kind) if kind.is_symlink() => (entry.path(), Kind::Link),
        _ => (entry.path(), Kind::Other),
    };
    fs::read_dir(folder)?
        .map(|found| found.map(entry))
        .collect()
}

pub fn may_access(path: &Path, letters: &str) -> bool {
    let known = [
        ('r', AccessFlags::R_OK),
        ('w', AccessFlags::W_OK),
        ('x', AccessFlags::X_OK),
    ];
    let flags = known
        .into_iter()
        .filter_map(|(letter, flag)| letters.contains(letter).then_some(flag));
    nix::unistd::access(path, flags.collect()).is_ok()
}

pub fn file_system(path: &Path) -> io::Result<FileSystem> {
    let found = nix::sys::statvfs::statvfs(path)?;
    Ok(FileSystem {
        blocks: found.blocks() as _,
        blocks_free: found.blocks_free() as _,
        blocks_available: found.blocks_available() as _,
        block_size: found.block_size() as _,
        fragment_size: found.fragment_size() as _,
        files: found.files() as _,
        files_free: found.files_free() as _,
        files_available: found.files_available() as _,
        flags: found.flags().bits() as _,
        name_max: found.name_max() as _,
    })
}

pub fn change(path: &Path, change: Change) -> io::Result<()> {
    let open = || File::options().write(true).open(path);
    match change {
        Change::MakeFolder { mode } => fs::DirBuilder::new().mode(mode).create(path),
        Change::RemoveFile => fs::remove_file(path),
        Change::RemoveEmptyFolder => fs::remove_dir(path),
        Change::RemoveTree => fs::remove_dir_all(path),
        Change::RenameTo(other) => fs::rename(path, other),
        Change::LinkTo(target) => symlink(target, path),
        Change::HardLinkTo(target) => fs::hard_link(target, path),
        Change::Owner {
            uid,
            gid,
            follow: true,
        } => chown(path, uid, gid),
        Change::Owner { uid, gid, .. } => lchown(path, uid, gid),
        Change::Mode(mode) => fs::set_permissions(path, Permissions::from_mode(mode)),
        Change::Times { accessed, modified } => {
            let [accessed, modified] = [accessed, modified]
                .map(|time| time.map_or(TimeSpec::UTIME_NOW, |time| TimeSpec::new(time as _, 0)));
            let (here, flags) = (nix::fcntl::AT_FDCWD, UtimensatFlags::FollowSymlink);
            Ok(utimensat(here, path, &accessed, &modified, flags)?)
        }
        Change::Truncate(length) => open()?.set_len(length),
        Change::Write {
            offset: Some(offset),
            bytes,
        } => open()?.write_all_at(bytes, offset),
        Change::Write { bytes, .. } => open()?.write_all(bytes),
    }
}
