//! The host's files and network, for work that is done on the controller because the host has no
//! thin. `brine-fetch` shares this file.

use std::io::{self, Read, Seek};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

pub static FAR: OnceLock<Box<dyn Far>> = OnceLock::new();

pub trait Content: Read + Seek + Send {}

impl<T: Read + Seek + Send> Content for T {}

pub trait Far: Send + Sync {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Content>>;
    /// The path is in no argument list, since it may be a key instead.
    fn is_file(&self, path: &Path) -> bool;
    /// What `getent` prints for a host name.
    fn getent(&self, name: &str) -> String;
    fn variable(&self, name: &str) -> Option<String>;
    /// Those that the host trusts, as PEM.
    fn authorities(&self) -> Option<String>;
    /// From the host.
    fn connect(&self, host: &str, port: u16, limit: Duration) -> io::Result<TcpStream>;
}

/// `None` where the machine is the one that this process runs on.
#[inline(always)]
pub fn far() -> Option<&'static dyn Far> {
    cfg!(feature = "controller")
        .then(|| FAR.get())
        .flatten()
        .map(Box::as_ref)
}

/// One that has travelled to `brine-fetch`.
pub fn path_of(bytes: &[u8]) -> Result<&Path, std::str::Utf8Error> {
    #[cfg(unix)]
    let text = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes);
    #[cfg(windows)]
    let text = str::from_utf8(bytes)?;
    Ok(Path::new(text))
}

pub fn is_file(path: &Path) -> bool {
    far().map_or_else(|| path.is_file(), |far| far.is_file(path))
}

pub fn open(path: &Path) -> io::Result<Box<dyn Content>> {
    match far() {
        Some(far) => far.open(path),
        None => Ok(Box::new(std::fs::File::open(path)?)),
    }
}

pub fn answers_at(address: SocketAddr, limit: Duration) -> bool {
    match far() {
        Some(far) => far
            .connect(&address.ip().to_string(), address.port(), limit)
            .is_ok(),
        None => TcpStream::connect_timeout(&address, limit).is_ok(),
    }
}
