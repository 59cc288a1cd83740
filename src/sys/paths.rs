//! Paths are bytes.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use crate::data::text::{decode, encode};

pub fn from_bytes(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// Any path as text that `from_text` turns back into it.
pub fn to_text(path: &Path) -> String {
    decode(path.as_os_str().as_bytes())
}

pub fn from_text(text: &str) -> PathBuf {
    from_bytes(encode(text))
}

/// `path` with something added to its last part.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
