//! What is built beside its place before it is moved there, and the clearing of what killed runs
//! left.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::time::Duration;

use nix::fcntl::{AT_FDCWD, AtFlags};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

use super::metadata::Metadata;
use crate::sys::{Caller, Host, Live};

/// Hidden, and with a suffix that `run-parts`, `*.conf` includes and apt all pass over.
const PREFIX: &str = ".brine-";
const SUFFIX: &str = "~";
const RANDOM_LETTERS: usize = 6;
/// Where another machine's lock would not show, a draft counts as abandoned at this age.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// A folder in which drafts are being made. Its shared lock tells other runs that they are not
/// abandoned.
pub struct Workplace {
    pub folder: PathBuf,
    _lock: Option<File>,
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
        let lock = open_folder(folder).filter(|lock| lock.try_lock_shared().is_ok());
        Workplace {
            folder: folder.to_owned(),
            _lock: lock,
        }
    }

    pub fn names(&self) -> tempfile::Builder<'static, 'static> {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix(PREFIX)
            .rand_bytes(RANDOM_LETTERS)
            .suffix(SUFFIX);
        builder
    }
}

fn open_folder(folder: &Path) -> Option<File> {
    // The dot keeps a pipe by that name from being opened.
    File::open(folder.join(".")).ok()
}

fn abandoned_drafts(folder: &Path, host: &Host<impl Caller>) -> Vec<PathBuf> {
    let Some(_lock) = open_folder(folder).filter(|lock| lock.try_lock().is_ok()) else {
        return Vec::new();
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
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let drafts = entries.map(|entry| entry.path()).filter(is_draft);
    drafts
        .filter(|draft| is_local(folder) || age(draft).is_some_and(|age| age > ABANDONED_AFTER))
        .collect()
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
    use std::os::unix::fs::OpenOptionsExt;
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

/// A file that only its owner can read. Where the file system allows, it has no name while it is
/// filled, so that a run that is killed leaves nothing.
pub struct Draft {
    pub(super) file: File,
    name: Option<tempfile::TempPath>,
    place: Workplace,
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
    pub fn metadata(&self) -> io::Result<Metadata> {
        self.file.metadata().map(Metadata::from)
    }

    pub fn beside(path: &Path, live: &Live<impl Caller>) -> io::Result<Draft> {
        let place = Workplace::beside(path, live);
        if let Some(file) = nameless_file(&place.folder) {
            return Ok(Draft {
                file,
                name: None,
                place,
            });
        }
        // The error would name the draft, which means nothing to the operator.
        let named = place
            .names()
            .tempfile_in(&place.folder)
            .map_err(|error| io::Error::from(error.kind()))?;
        let (file, name) = named.into_parts();
        Ok(Draft {
            file,
            name: Some(name),
            place,
        })
    }

    /// The workplace must be kept for as long as the name is.
    pub fn named(self) -> io::Result<(NamedTempFile, Workplace)> {
        let Draft {
            mut file,
            name,
            place,
        } = self;
        if let Some(name) = name {
            return Ok((NamedTempFile::from_parts(file, name), place));
        }
        let handle = PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd()));
        let link = |name: &Path| {
            Ok(nix::unistd::linkat(
                AT_FDCWD,
                &handle,
                AT_FDCWD,
                name,
                AtFlags::AT_SYMLINK_FOLLOW,
            )?)
        };
        if let Ok(linked) = place.names().make_in(&place.folder, link) {
            return Ok((
                NamedTempFile::from_parts(file, linked.into_temp_path()),
                place,
            ));
        }
        // Without /proc, only a copy can have a name.
        let mut copy = place.names().tempfile_in(&place.folder)?;
        file.rewind()?;
        io::copy(&mut file, &mut copy)?;
        Ok((copy, place))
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
        // Dropping it would not do: a child that another test is starting may hold a copy for a
        // moment.
        living._lock.unwrap().unlock().unwrap();
        let folder_lock = open_folder(folder.path()).unwrap();
        folder_lock
            .lock()
            .and_then(|()| folder_lock.unlock())
            .unwrap();
        bare::live().write_file(&file, "two").unwrap();
        assert!(!draft.exists() && other.exists());
    }
}
