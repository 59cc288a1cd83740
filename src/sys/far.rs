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

pub fn answers_at(address: SocketAddr, limit: Duration) -> bool {
    match far() {
        Some(far) => far
            .connect(&address.ip().to_string(), address.port(), limit)
            .is_ok(),
        None => TcpStream::connect_timeout(&address, limit).is_ok(),
    }
}
