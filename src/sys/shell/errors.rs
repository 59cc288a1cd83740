//! From what a program says in the C locale to the error of the system call.

use std::io;

/// Each as it ends a message. Shells have words of their own for some.
const ENDINGS: [(&str, i32); 23] = [
    ("no such file or directory", libc::ENOENT),
    ("no such file", libc::ENOENT),
    ("directory nonexistent", libc::ENOENT),
    ("nonexistent directory", libc::ENOENT),
    ("not a directory", libc::ENOTDIR),
    ("is a directory", libc::EISDIR),
    ("permission denied", libc::EACCES),
    ("operation not permitted", libc::EPERM),
    ("file exists", libc::EEXIST),
    ("directory not empty", libc::ENOTEMPTY),
    ("read-only file system", libc::EROFS),
    ("no space left on device", libc::ENOSPC),
    ("quota exceeded", libc::EDQUOT),
    ("resource busy", libc::EBUSY),
    ("device busy", libc::EBUSY),
    ("text file busy", libc::ETXTBSY),
    ("cross-device link", libc::EXDEV),
    ("too many levels of symbolic links", libc::ELOOP),
    ("symbolic link loop", libc::ELOOP),
    ("name too long", libc::ENAMETOOLONG),
    ("file too large", libc::EFBIG),
    ("invalid argument", libc::EINVAL),
    ("input/output error", libc::EIO),
];
/// What comes before it may be a part of a file.
const LONGEST_COMPLAINT: usize = 500;

pub fn from_complaint(said: &[u8], status: i32) -> io::Error {
    let said = String::from_utf8_lossy(&said[said.len().saturating_sub(LONGEST_COMPLAINT)..]);
    let number = |line: &str| {
        let line = line.to_lowercase();
        ENDINGS
            .iter()
            .find(|(ending, _)| line.ends_with(ending))
            .map(|it| it.1)
    };
    match (said.lines().find_map(number), said.lines().last()) {
        (Some(number), _) => io::Error::from_raw_os_error(number),
        (None, Some(line)) => io::Error::other(line.to_owned()),
        (None, None) => io::Error::other(format!("the host's shell gave the status {status}")),
    }
}

pub fn senseless(what: &str) -> io::Error {
    io::Error::other(format!("the host's answer about {what} makes no sense"))
}
