//! A file that is filled out of sight, and then takes the place of another.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::Path;

use anyhow::{Context, Result};
use windows_sys::Win32::Storage::FileSystem::*;

use super::{checked, files, security};
use crate::sys::draft::{Temporary, name};
use crate::sys::files::Attributes;
use crate::sys::machine::{self, Installed};
use crate::sys::metadata::Metadata;
use crate::sys::write::cannot;

const KEPT_ATTRIBUTES: u32 =
    FILE_ATTRIBUTE_HIDDEN | FILE_ATTRIBUTE_SYSTEM | FILE_ATTRIBUTE_NOT_CONTENT_INDEXED;

/// Nobody else can open it while it is filled, and the system removes it if the run is killed.
pub struct Draft {
    // It must be closed before its name is dropped.
    file: File,
    name: Temporary,
}

/// `class` must be the one that takes a `T`.
fn set_information<T>(file: &File, class: FILE_INFO_BY_HANDLE_CLASS, value: T) -> io::Result<()> {
    let (value, size) = ((&raw const value).cast(), size_of::<T>() as u32);
    // SAFETY: the handle is open, and the call reads no more than `size` bytes.
    checked(unsafe { SetFileInformationByHandle(file.as_raw_handle(), class, value, size) })
}

fn set_doomed(file: &File, is_doomed: bool) -> io::Result<()> {
    let wish = FILE_DISPOSITION_INFO {
        DeleteFile: is_doomed,
    };
    set_information(file, FileDispositionInfo, wish)
}

impl Draft {
    pub fn new(folder: &Path) -> io::Result<Draft> {
        let access = FILE_GENERIC_READ | FILE_GENERIC_WRITE | DELETE | WRITE_DAC | WRITE_OWNER;
        let mut options = File::options();
        options.write(true).create_new(true);
        options.access_mode(access).share_mode(0);
        let (name, file) = Temporary::make_with(folder, &name, |path| options.open(path))?;
        let draft = Draft { file, name };
        set_doomed(&draft.file, true).map(|()| draft)
    }

    /// Gives it the permissions and attributes of the file that it replaces.
    fn dress_as(&self, path: &Path, old: &fs::Metadata) -> Result<()> {
        let replaced = files::handle_on(path, READ_CONTROL, true)?;
        security::copy(&replaced, &self.file).context("cannot keep its owner and permissions")?;
        let attributes = FILE_BASIC_INFO {
            FileAttributes: old.file_attributes() & KEPT_ATTRIBUTES | FILE_ATTRIBUTE_ARCHIVE,
            ..Default::default()
        };
        set_information(&self.file, FileBasicInfo, attributes)?;
        Ok(self.file.sync_all()?)
    }
}

impl io::Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl machine::Draft for Draft {
    fn metadata(&mut self) -> io::Result<Metadata> {
        files::describe_open(&self.file)
    }

    fn guard_like(&self, original: &Path) -> io::Result<()> {
        security::guard_like(original, &self.file)
    }

    /// A new file that is no copy has the permissions that it inherits from its folder.
    fn install(self: Box<Self>, path: &Path, _: bool, _: Attributes) -> Result<Installed> {
        let failure = || cannot("replace", path);
        let old = match files::placed(path)?.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found.with_context(failure)?),
        };
        set_doomed(&self.file, false).with_context(failure)?;
        if let Some(old) = &old {
            self.dress_as(path, old).with_context(failure)?;
        }
        let Draft { file, name } = *self;
        drop(file);
        let is_read_only = old.is_some_and(|old| old.permissions().readonly());
        if is_read_only {
            files::set_read_only(path, false).with_context(failure)?;
        }
        // `ReplaceFile` would leave a moment with no file there.
        let renamed = name.rename(path);
        if is_read_only {
            files::set_read_only(path, true).with_context(failure)?;
        }
        renamed.map(|()| Installed::Renamed).with_context(failure)
    }
}
