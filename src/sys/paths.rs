//! Paths are bytes.

use std::path::{Path, PathBuf};

use crate::data::text::{decode, encode};

pub fn from_bytes(bytes: Vec<u8>) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(bytes).into();
    // There a name is text.
    #[cfg(windows)]
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// Any path as text that `from_text` turns back into it.
pub fn to_text(path: &Path) -> String {
    decode(path.as_os_str().as_encoded_bytes())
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
