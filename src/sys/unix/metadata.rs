//! What is known of a file, and a file that is open for reading.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::SystemTime;

use crate::sys::foreseen::{Node, Thing};

/// The bits of a mode that tell its kind.
const KIND: u32 = 0o170000;

macro_rules! fields {
    ($($kind:ty: $($name:ident)+;)*) => {
        /// The names are those of `stat`.
        #[derive(Clone, Default)]
        pub struct Metadata {
            $($($name: $kind,)+)*
            rdev: u64,
            modified: Option<SystemTime>,
        }

        impl From<fs::Metadata> for Metadata {
            fn from(found: fs::Metadata) -> Metadata {
                Metadata {
                    $($($name: found.$name(),)+)*
                    rdev: found.rdev(),
                    modified: found.modified().ok(),
                }
            }
        }

        impl Metadata {$($(
            pub fn $name(&self) -> $kind {
                self.$name
            }
        )+)*}
    };
}

fields! {
    u32: mode uid gid;
    u64: len dev ino nlink;
    i64: atime atime_nsec mtime mtime_nsec ctime ctime_nsec;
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
        self.modified.ok_or(io::ErrorKind::Unsupported.into())
    }

    /// A device's major and minor number.
    pub fn device_numbers(&self) -> (u32, u32) {
        (
            libc::major(self.rdev as _) as _,
            libc::minor(self.rdev as _) as _,
        )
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
            mode: kind | node.attributes.mode.unwrap_or(usual & !*super::os::UMASK),
            uid: node.attributes.uid.unwrap_or(uid),
            gid: node.attributes.gid.unwrap_or(gid),
            len: len as u64,
            dev: u64::MAX,
            ino: node.number,
            nlink: 1,
            atime: now,
            mtime: now,
            ctime: now,
            modified: Some(SystemTime::now()),
            ..Metadata::default()
        })
    }
}

/// Unlike a `File`, it cannot be given another mode, owner or time.
pub struct Opened(pub(super) Held);

pub(super) enum Held {
    File(File),
    Foreseen(Cursor<Arc<[u8]>>),
}

impl Opened {
    pub fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        match &self.0 {
            Held::File(file) => file.read_at(into, offset),
            Held::Foreseen(content) => content
                .get_ref()
                .get(offset as usize..)
                .unwrap_or_default()
                .read(into),
        }
    }
}

impl Read for Opened {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Held::File(file) => file.read(into),
            Held::Foreseen(content) => content.read(into),
        }
    }
}

impl Seek for Opened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        match &mut self.0 {
            Held::File(file) => file.seek(to),
            Held::Foreseen(content) => content.seek(to),
        }
    }
}
