//! The calls for one path.

use std::fs::{self, File, FileTimes};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt, symlink_dir, symlink_file};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_INVALID_NAME, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION,
    FILETIME,
};
use windows_sys::Win32::Storage::FileSystem::*;

use super::{ONLY_ID, checked, has_code, security};
use crate::sys::machine::{Change, Kind};
use crate::sys::metadata::Metadata;

/// Virus scanners and indexers hold a file for a moment after each change.
const PATIENCE: Duration = Duration::from_secs(2);

/// Refuses `\etc` and `C:etc`, which depend on the current folder. The first is also what a Unix
/// path would come to, and any account may make `C:\etc`.
pub fn placed(path: &Path) -> io::Result<&Path> {
    let starts_high = matches!(
        path.components().next(),
        Some(Component::Prefix(_) | Component::RootDir)
    );
    if starts_high && !path.is_absolute() {
        let advice = r"a whole path on Windows starts like C:\ or \\server\share";
        return Err(io::Error::new(ErrorKind::NotFound, advice));
    }
    Ok(path)
}

/// Without the `\\?\` that the system puts before a path, so that it compares with a user's.
pub fn familiar(path: PathBuf) -> PathBuf {
    match path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(rest) if rest.starts_with(r"UNC\") => format!(r"\{}", &rest[3..]).into(),
        Some(rest) if rest.get(1..3) == Some(r":\") => rest.into(),
        _ => path,
    }
}

fn is_held(error: &io::Error) -> bool {
    has_code(error, ERROR_SHARING_VIOLATION) || has_code(error, ERROR_LOCK_VIOLATION)
}

fn retrying<T>(passes: fn(&io::Error) -> bool, step: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let started = Instant::now();
    loop {
        match step() {
            Err(error) if passes(&error) && started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(50));
            }
            Err(error) if passes(&error) => {
                let doubt = match is_held(&error) {
                    true => "",
                    false => ", unless this account may not change it",
                };
                let advice = format!("it is in use{doubt}; stop the program that holds it");
                return Err(io::Error::new(error.kind(), format!("{advice} ({error})")));
            }
            done => return done,
        }
    }
}

/// Waits a little for a program that has the file open.
pub fn patiently<T>(step: impl Fn() -> io::Result<T>) -> io::Result<T> {
    retrying(is_held, step)
}

/// The same for renaming and removing, where an open or running file shows as a lack of rights.
pub fn displacing(step: impl Fn() -> io::Result<()>) -> io::Result<()> {
    retrying(|it| is_held(it) || has_code(it, ERROR_ACCESS_DENIED), step)
}

/// Opens a file or folder, whoever else has it open.
pub fn handle_on(path: &Path, access: u32, follow: bool) -> io::Result<File> {
    let unfollowed = if follow {
        0
    } else {
        FILE_FLAG_OPEN_REPARSE_POINT
    };
    File::options()
        .access_mode(access)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | unfollowed)
        .open(path)
}

pub fn describe(path: &Path, follow: bool) -> io::Result<Metadata> {
    match handle_on(path, FILE_READ_ATTRIBUTES, follow) {
        // Nothing can have a name such as `*.txt`.
        Err(error) if has_code(&error, ERROR_INVALID_NAME) => Err(ErrorKind::NotFound.into()),
        opened => describe_open(&opened?),
    }
}

/// Seconds since 1970, and nanoseconds.
fn unix_time(time: FILETIME) -> (i64, i64) {
    const TICKS_PER_SECOND: i64 = 10_000_000;
    const SECONDS_FROM_1601_TO_1970: i64 = 11_644_473_600;
    let ticks = joined(time.dwHighDateTime, time.dwLowDateTime) as i64;
    let seconds = ticks / TICKS_PER_SECOND - SECONDS_FROM_1601_TO_1970;
    (seconds, ticks % TICKS_PER_SECOND * 100)
}

fn joined(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The mode tells only the kind. A junction counts as a link.
pub fn describe_open(file: &File) -> io::Result<Metadata> {
    let mut found = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the struct is the one that the call fills.
    checked(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut found) })?;
    let mode = match file.metadata()?.file_type() {
        kind if kind.is_symlink() => 0o120777,
        kind if kind.is_dir() => 0o040777,
        _ => 0o100666,
    };
    let (atime, atime_nsec) = unix_time(found.ftLastAccessTime);
    let (mtime, mtime_nsec) = unix_time(found.ftLastWriteTime);
    // As in Python, the time of its making.
    let (ctime, ctime_nsec) = unix_time(found.ftCreationTime);
    Ok(Metadata {
        mode,
        uid: ONLY_ID,
        gid: ONLY_ID,
        len: joined(found.nFileSizeHigh, found.nFileSizeLow),
        dev: found.dwVolumeSerialNumber.into(),
        ino: joined(found.nFileIndexHigh, found.nFileIndexLow),
        nlink: found.nNumberOfLinks.into(),
        atime,
        atime_nsec,
        mtime,
        mtime_nsec,
        ctime,
        ctime_nsec,
        device_numbers: (0, 0),
    })
}

pub fn list(folder: &Path) -> io::Result<Vec<(PathBuf, Kind)>> {
    let entry = |entry: fs::DirEntry| match entry.file_type() {
        Ok(kind) if kind.is_symlink() => (entry.path(), Kind::Link),
        Ok(kind) if kind.is_dir() => (entry.path(), Kind::Folder),
        _ => (entry.path(), Kind::Other),
    };
    fs::read_dir(folder)?.map(|it| it.map(entry)).collect()
}

pub fn may_access(path: &Path, letters: &str) -> bool {
    let rights = [
        ('r', FILE_READ_DATA),
        ('w', FILE_WRITE_DATA),
        ('x', FILE_EXECUTE),
    ];
    let wanted = rights.iter().filter(|it| letters.contains(it.0));
    let access = wanted.fold(FILE_READ_ATTRIBUTES, |all, (_, right)| all | right);
    handle_on(path, access, true).map_or_else(|error| is_held(&error), |_| true)
}

pub fn set_read_only(path: &Path, is_read_only: bool) -> io::Result<()> {
    let mut permissions = path.metadata()?.permissions();
    permissions.set_readonly(is_read_only);
    fs::set_permissions(path, permissions)
}

fn remove_file(path: &Path) -> io::Result<()> {
    let found = path.symlink_metadata()?;
    if found.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    } else if found.file_type().is_symlink_dir() {
        return displacing(|| fs::remove_dir(path));
    } else if found.is_file() && found.permissions().readonly() {
        set_read_only(path, false)?;
    }
    displacing(|| fs::remove_file(path))
}

fn link(path: &Path, target: &Path) -> io::Result<()> {
    // The system would not follow a forward slash.
    let target: PathBuf = target.components().collect();
    match path.parent().unwrap_or(path).join(&target).is_dir() {
        true => symlink_dir(target, path),
        false => symlink_file(target, path),
    }?;
    // Wine says that it has made one.
    path.symlink_metadata().map(drop)
}

fn moment(seconds: Option<i64>) -> SystemTime {
    let span = |seconds: i64| Duration::from_secs(seconds.unsigned_abs());
    let given = seconds.and_then(|seconds| match seconds < 0 {
        true => SystemTime::UNIX_EPOCH.checked_sub(span(seconds)),
        false => SystemTime::UNIX_EPOCH.checked_add(span(seconds)),
    });
    given.unwrap_or_else(SystemTime::now)
}

pub fn change(path: &Path, change: Change) -> io::Result<()> {
    let open = || patiently(|| File::options().write(true).open(path));
    match change {
        Change::MakeFolder { mode } if mode & 0o077 == 0 => security::make_private_folder(path),
        Change::MakeFolder { .. } => fs::create_dir(path),
        Change::RemoveFile => remove_file(path),
        Change::RemoveEmptyFolder => displacing(|| fs::remove_dir(path)),
        Change::RemoveTree => displacing(|| fs::remove_dir_all(path)),
        Change::RenameTo(other) => {
            let other = placed(other)?;
            displacing(|| fs::rename(path, other))
        }
        Change::LinkTo(target) => link(path, target),
        Change::HardLinkTo(target) => fs::hard_link(placed(target)?, path),
        Change::Owner { uid, gid, .. } if [uid, gid].iter().flatten().any(|id| *id != ONLY_ID) => {
            Err(io::Error::other("brine does not set owners on Windows"))
        }
        // A user's `mode` was refused with the arguments. These are what a copy or an archive
        // carries along, and mean nothing here.
        Change::Owner { .. } | Change::Mode(_) => Ok(()),
        Change::Times { accessed, modified } => {
            let times = FileTimes::new()
                .set_accessed(moment(accessed))
                .set_modified(moment(modified));
            handle_on(path, FILE_WRITE_ATTRIBUTES, true)?.set_times(times)
        }
        Change::Truncate(length) => open()?.set_len(length),
        Change::Write { offset, bytes } => {
            let mut file = open()?;
            file.seek(SeekFrom::Start(offset.unwrap_or(0)))?;
            file.write_all(bytes)
        }
    }
}
