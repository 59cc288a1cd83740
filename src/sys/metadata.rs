//! What is known of a file, and a file that is open for reading.

use std::io::{self, Read, Seek, SeekFrom};
use std::time::{Duration, SystemTime};

use super::foreseen::{Node, Thing};
use super::machine::{Content, machine};

/// The bits of a mode that tell its kind.
const KIND: u32 = 0o170000;

/// Declares a struct with a method for each field.
macro_rules! fields {
    ($(#[$doc:meta])* $struct:ident { $($kind:ty: $($name:ident)+;)* }) => {
        $(#[$doc])*
        #[derive(Clone, Default)]
        pub struct $struct {
            $($(pub(super) $name: $kind,)+)*
        }

        impl $struct {$($(
            pub fn $name(&self) -> $kind {
                self.$name
            }
        )+)*}
    };
}

fields! {
    /// The names are those of `stat`.
    Metadata {
        u32: mode uid gid;
        u64: len dev ino nlink;
        i64: atime atime_nsec mtime mtime_nsec ctime ctime_nsec;
        (u32, u32): device_numbers;
    }
}

fields! {
    /// What `statvfs` tells.
    FileSystem {
        u64: blocks blocks_free blocks_available block_size fragment_size;
        u64: files files_free files_available flags name_max;
    }
}

macro_rules! kinds {
    ($($name:ident $bits:literal)+) => {$(
        pub fn $name(&self) -> bool {
            self.mode & KIND == $bits
        }
    )+};
}

impl Metadata {
    kinds! {
        is_fifo 0o010000 is_char_device 0o020000 is_dir 0o040000 is_block_device 0o060000
        is_file 0o100000 is_symlink 0o120000 is_socket 0o140000
    }

    pub fn modified(&self) -> io::Result<SystemTime> {
        let seconds = Duration::from_secs(self.mtime.unsigned_abs());
        let whole = match self.mtime < 0 {
            true => SystemTime::UNIX_EPOCH.checked_sub(seconds),
            false => SystemTime::UNIX_EPOCH.checked_add(seconds),
        };
        let exact = whole
            .and_then(|it| it.checked_add(Duration::from_nanos(self.mtime_nsec.unsigned_abs())));
        exact.ok_or(io::ErrorKind::InvalidData.into())
    }

    /// As if it had just been made.
    pub(super) fn foreseen(node: &Node) -> Option<Metadata> {
        let (kind, usual, len) = match &node.thing {
            Thing::File(content) => (0o100000, 0o666, content.as_ref().map_or(0, |it| it.len())),
            Thing::Folder => (0o040000, 0o777, 0),
            Thing::Link(_) => (0o120777, 0, 0),
            Thing::Gone => return None,
        };
        let ((uid, gid), now) = (super::os::own_ids(), jiff::Timestamp::now().as_second());
        Some(Metadata {
            mode: kind | node.attributes.mode.unwrap_or(usual & !machine().umask()),
            uid: node.attributes.uid.unwrap_or(uid),
            gid: node.attributes.gid.unwrap_or(gid),
            len: len as u64,
            dev: u64::MAX,
            ino: node.number,
            nlink: 1,
            atime: now,
            mtime: now,
            ctime: now,
            ..Metadata::default()
        })
    }
}

/// Unlike a `File`, it cannot be given another mode, owner or time.
pub struct Opened(pub(super) Box<dyn Content>);

impl Opened {
    pub fn read_at(&mut self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        self.seek(SeekFrom::Start(offset))?;
        self.read(into)
    }
}

impl Read for Opened {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}

impl Seek for Opened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
