//! Where the bus of a config folder is, and the side of it that other commands use.

use std::fs::File;
use std::io::{BufReader, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Event, Outlet};
use crate::data::{Map, locked};
use crate::wire;

/// A watch that has been suspended must not stop a job.
const PATIENCE: Duration = Duration::from_secs(5);

/// A client's first frame. A publisher goes on with events, and a listener is sent lines.
#[derive(Serialize, Deserialize)]
pub enum Hello {
    Publish,
    Listen { from_recent: bool },
}

#[derive(Clone, PartialEq)]
pub struct Address {
    folder: PathBuf,
    name: String,
}

/// The folder, and a way to the socket that is good while the folder is open.
struct Door(File, PathBuf);

impl Address {
    /// Each config folder has its own, since the same ID may mean another host in another.
    pub fn of(opts: &Map) -> Address {
        let config = Path::new(opts.get_str("config_dir").unwrap_or_default());
        let config = config.canonicalize().unwrap_or(config.into());
        Address {
            folder: Path::new(opts.get_str("cachedir").unwrap_or_default()).join("brine-bus"),
            name: hex::encode(&Sha256::digest(config.as_os_str().as_encoded_bytes())[..8]),
        }
    }

    fn door(&self) -> Result<Door> {
        let folder = File::open(&self.folder)?;
        let found = folder.metadata()?;
        ensure!(
            found.is_dir()
                && found.uid() == nix::unistd::geteuid().as_raw()
                && found.mode() & 0o077 == 0,
            "{} is not a folder that only you can use; remove it, or set another `cachedir`",
            self.folder.display()
        );
        // The path of a socket may have little more than 100 bytes.
        let way = match cfg!(target_os = "linux") {
            true => format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&folder)).into(),
            false => self.folder.clone(),
        };
        Ok(Door(folder, way.join(&self.name)))
    }

    /// The file is a lock, which keeps a second watch from running the same schedules.
    pub fn bind(&self) -> Result<(UnixListener, File)> {
        let made = std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder);
        made.with_context(|| format!("cannot make {}", self.folder.display()))?;
        let Door(_open, socket) = self.door()?;
        let lock = File::create(socket.with_extension("lock"))?;
        ensure!(
            lock.try_lock().is_ok(),
            "another `brine --watch` is running with this config folder; stop it, or give one watch all the hosts"
        );
        std::fs::remove_file(&socket).ok();
        let listener = UnixListener::bind(&socket);
        Ok((
            listener.with_context(|| format!("cannot listen in {}", self.folder.display()))?,
            lock,
        ))
    }

    /// `None` if no watch is running.
    fn greet(&self, hello: &Hello) -> Result<Option<UnixStream>> {
        let connected = self
            .door()
            .and_then(|Door(_open, socket)| Ok(UnixStream::connect(socket)?));
        let kind = connected
            .as_ref()
            .err()
            .and_then(|error| Some(error.downcast_ref::<std::io::Error>()?.kind()));
        if matches!(
            kind,
            Some(ErrorKind::NotFound | ErrorKind::ConnectionRefused)
        ) {
            return Ok(None);
        }
        let mut stream =
            connected.with_context(|| format!("cannot use {}", self.folder.display()))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        stream.write_all(&wire::encode(hello)?)?;
        Ok(Some(stream))
    }

    /// Lines of JSON. `None` if no watch is running.
    pub fn listen(&self, from_recent: bool) -> Result<Option<BufReader<UnixStream>>> {
        Ok(self
            .greet(&Hello::Listen { from_recent })?
            .map(BufReader::new))
    }
}

type Connect = Box<dyn FnOnce() -> Mutex<Option<UnixStream>> + Send>;

/// Takes the events of an ordinary command to the watch, if there is one.
pub struct Publisher(LazyLock<Mutex<Option<UnixStream>>, Connect>);

impl Publisher {
    pub fn new(opts: &Map) -> Publisher {
        let address = Address::of(opts);
        Publisher(LazyLock::new(Box::new(move || {
            let stream = address.greet(&Hello::Publish);
            stream
                .inspect_err(|error| log::debug!("no bus: {error:#}"))
                .ok()
                .flatten()
                .into()
        })))
    }
}

impl Outlet for Publisher {
    fn is_heard(&self) -> bool {
        locked(&self.0).is_some()
    }

    fn publish(&self, mut event: Event) -> bool {
        event.trim(wire::MAX_FRAME / 4);
        let Ok(frame) = wire::encode(&event) else {
            return false;
        };
        let mut stream = locked(&self.0);
        if let Some(Err(error)) = stream.as_mut().map(|stream| stream.write_all(&frame)) {
            log::warn!("the watch does not hear the rest of this job: {error}");
            *stream = None;
        }
        stream.is_some()
    }
}
