//! Held connections, from the side of a command. `holder` is the background process that keeps
//! them.

mod holder;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixStream;

use super::{Launch, Link, Thin};
use crate::ssh::{ConfigFiles, Destination, Output, Remote, Unreachable};
use crate::wire;
pub use holder::serve;

/// The argument with which brine starts itself as the holder.
pub const VERB: &str = "--persist-serve";
const START_TIME: Duration = Duration::from_secs(5);

#[derive(Serialize, Deserialize)]
enum Request {
    /// Followed by frames for the thin. If the last is `Bye`, the connection is kept.
    Job(Box<Job>),
    List,
    /// Those to one host, or all.
    Close(Option<String>),
}

#[derive(Serialize, Deserialize)]
struct Job {
    destination: Destination,
    launch: Launch,
    idle: Duration,
    #[serde(with = "serde_bytes")]
    opening: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// Comes before anything of the job goes to the host.
    Accepted,
    Refused {
        reason: String,
        is_unreachable: bool,
    },
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
    Ended(String),
    Held(Vec<Held>),
}

#[derive(Serialize, Deserialize)]
pub struct Held {
    pub host: String,
    pub options: Vec<String>,
    pub closes_in: Duration,
}

/// The way to the holder for this build and these surroundings.
pub struct Holder {
    socket: PathBuf,
    idle: Duration,
}

impl Holder {
    /// Starts it if it is not running.
    pub fn reach(idle: Duration, ssh_config: &ConfigFiles) -> Result<Self> {
        // A holder logs in as the command that started it would, so all that could matter picks
        // which one is used.
        let mut surroundings = DefaultHasher::new();
        let program = std::env::current_exe()?;
        let thins: Vec<String> = Thin::all().into_iter().map(|thin| thin.id).collect();
        let variables = ["HOME", "PATH", "SSH_AUTH_SOCK", "LANG", "LC_ALL"].map(std::env::var_os);
        // What ssh_config starts or expands may read any variable. A shell changes these by itself.
        let all_variables: BTreeMap<_, _> = std::env::vars_os()
            .filter(|(name, _)| {
                ssh_config.vary() && !["_", "OLDPWD", "SHLVL"].iter().any(|it| name == it)
            })
            .collect();
        let places = (
            std::env::current_dir().ok(),
            std::fs::read_link("/proc/self/ns/net").ok(),
        );
        (
            &program,
            program.metadata()?.modified()?,
            thins,
            variables,
            all_variables,
            places,
            ssh_config,
        )
            .hash(&mut surroundings);

        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder())?;
        let socket = private_folder()?.join(format!("{:016x}.socket", surroundings.finish()));
        ensure_running(&socket)?;
        Ok(Self { socket, idle })
    }

    /// Like `Launch::start`. `None` if no holder takes the job, in which case the host has seen
    /// nothing of it.
    pub async fn start(
        &self,
        destination: &Destination,
        launch: &Launch,
        opening: &[u8],
    ) -> Result<Option<Link>> {
        if let Some(link) = self.offer(destination, launch, opening).await? {
            return Ok(Some(link));
        }
        // A holder that holds nothing ends, which it may have done since it was reached.
        let socket = self.socket.clone();
        match tokio::task::spawn_blocking(move || ensure_running(&socket)).await? {
            Ok(()) => self.offer(destination, launch, opening).await,
            Err(_) => Ok(None),
        }
    }

    async fn offer(
        &self,
        destination: &Destination,
        launch: &Launch,
        opening: &[u8],
    ) -> Result<Option<Link>> {
        let job = Job {
            destination: destination.clone(),
            launch: launch.clone(),
            idle: self.idle,
            opening: opening.into(),
        };
        let Ok(stream) = ask(&self.socket, &Request::Job(Box::new(job))).await else {
            return Ok(None);
        };
        let (reader, mut writer) = stream.into_split();
        let mut reader = BufReader::new(reader);
        match receive(&mut reader).await {
            Ok(Reply::Refused {
                reason,
                is_unreachable: true,
            }) => bail!(Unreachable(reason)),
            Ok(Reply::Refused { reason, .. }) => bail!(reason),
            Ok(_) => {}
            Err(_) => return Ok(None),
        }
        let (remote, mut to_send, received) = Remote::new();
        tokio::spawn(async move {
            while let Some(frames) = to_send.recv().await
                && writer.write_all(&frames).await.is_ok()
            {}
        });
        tokio::spawn(async move {
            let reason = loop {
                match receive(&mut reader).await {
                    Ok(Reply::Bytes(bytes)) => drop(received.send(Output::Stdout(bytes)).await),
                    Ok(Reply::Ended(reason)) => break reason,
                    _ => break "the process that held the connection has ended".to_owned(),
                }
            };
            received.send(Output::End(Err(reason))).await
        });
        Ok(Some(Link::new(remote)))
    }
}

fn ensure_running(socket: &Path) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock().unwrap();
    let is_listening = || std::os::unix::net::UnixStream::connect(socket).is_ok();
    if is_listening() {
        return Ok(());
    }
    let mut holder = Command::new(std::env::current_exe()?);
    holder
        .arg(VERB)
        .arg(socket)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    let started = Instant::now();
    while !is_listening() {
        ensure!(
            started.elapsed() < START_TIME,
            "nothing listens on {}",
            socket.display()
        );
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(())
}

fn folder() -> PathBuf {
    let base = std::env::var_os("XDG_RUNTIME_DIR").map_or_else(|| "/tmp".into(), PathBuf::from);
    base.join(format!("brine-{}", nix::unistd::geteuid()))
}

/// Passwords and pillar pass through the socket, so nobody else may have put it there.
fn private_folder() -> Result<PathBuf> {
    let folder = folder();
    let found = folder.symlink_metadata()?;
    let is_private = found.is_dir()
        && found.uid() == nix::unistd::geteuid().as_raw()
        && found.mode() & 0o077 == 0;
    ensure!(
        is_private,
        "{} is not a folder that only you can use; remove it, or set XDG_RUNTIME_DIR",
        folder.display()
    );
    Ok(folder)
}

async fn ask(socket: &Path, request: &Request) -> Result<UnixStream> {
    let mut stream = UnixStream::connect(socket).await?;
    stream.write_all(&wire::encode(request)?).await?;
    Ok(stream)
}

/// A whole frame, with its length.
async fn read_frame(stream: &mut (impl AsyncRead + Unpin)) -> Result<Vec<u8>> {
    let mut header = [0; 4];
    stream.read_exact(&mut header).await?;
    let mut frame = header.to_vec();
    frame.resize(header.len() + wire::body_length(header)?, 0);
    stream.read_exact(&mut frame[header.len()..]).await?;
    Ok(frame)
}

async fn receive<T: DeserializeOwned>(stream: &mut (impl AsyncRead + Unpin)) -> Result<T> {
    wire::decode(&read_frame(stream).await?[4..])
}

async fn ask_all(request: Request) -> Result<Vec<Held>> {
    let mut all = Vec::new();
    if !folder().exists() {
        return Ok(all);
    }
    for entry in private_folder()?
        .read_dir()
        .context("cannot look for held connections")?
    {
        if let Ok(mut stream) = ask(&entry?.path(), &request).await
            && let Ok(Ok(Reply::Held(held))) =
                tokio::time::timeout(START_TIME, receive(&mut stream)).await
        {
            all.extend(held);
        }
    }
    Ok(all)
}

/// The idle connections of all of this user's holders.
pub async fn list() -> Result<Vec<Held>> {
    ask_all(Request::List).await
}

/// Closes those to `host`, or all, and returns them.
pub async fn close(host: Option<&str>) -> Result<Vec<Held>> {
    ask_all(Request::Close(host.map(str::to_owned))).await
}
