//! What is known of a file, and a file that is open for reading.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};

#[derive(Clone)]
pub struct Metadata(pub(super) fs::Metadata);

macro_rules! fields {
    ($($kind:ty: $($name:ident)+;)*) => {$($(
        pub fn $name(&self) -> $kind {
            self.0.$name()
        }
    )+)*};
}

macro_rules! kinds {
    ($($name:ident)+) => {$(
        pub fn $name(&self) -> bool {
            self.0.file_type().$name()
        }
    )+};
}

/// The names are those of `stat`.
impl Metadata {
    fields! {
        u32: mode uid gid;
        u64: len dev ino nlink;
        i64: atime atime_nsec mtime mtime_nsec ctime ctime_nsec;
        io::Result<std::time::SystemTime>: modified;
    }
    kinds! { is_file is_dir is_symlink is_fifo is_socket is_char_device is_block_device }

    /// A device's major and minor number.
    pub fn device_numbers(&self) -> (u32, u32) {
        (
            libc::major(self.0.rdev() as _) as _,
            libc::minor(self.0.rdev() as _) as _,
        )
    }
}

/// Unlike a `File`, it cannot be given another mode, owner or time.
pub struct Opened(pub(super) File);

impl Opened {
    pub fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        self.0.read_at(into, offset)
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
