//! The background process that keeps connections open between commands. It relays a job's frames
//! and reads none.

use std::fs::File;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::task::JoinSet;

use super::{Held, Job, Reply, Request, START_TIME, read_frame, receive};
use crate::shim::link::Heard;
use crate::shim::{Launch, Link, script};
use crate::ssh::{Client, ConfigFiles, Connection, Destination, Unreachable, random_token};
use crate::wire::{self, FromThin, ToThin};

const PROBE_TIME: Duration = Duration::from_secs(3);
const SWEEP: Duration = Duration::from_millis(250);

/// A connection to a thin that forks for each job.
struct Kept {
    destination: Destination,
    launch: Launch,
    connection: Connection,
    link: Link,
    token: String,
    last_used: Instant,
    idle: Duration,
}

struct Pool {
    client: Arc<Client>,
    waiting: Mutex<Vec<Kept>>,
}

pub fn serve(socket: &Path) -> Result<()> {
    nix::unistd::setsid()?;
    // Whoever waits for the first command's pipes to close must not wait for this process.
    let inherited = std::fs::read_dir("/dev/fd")?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for descriptor in inherited
        .filter(|descriptor| *descriptor > 2)
        .collect::<Vec<std::os::fd::RawFd>>()
    {
        nix::unistd::close(descriptor).ok();
    }
    // The folder's lock makes looking for another holder and taking its place one step.
    let folder = File::open(socket.parent().context("the socket has no folder")?)?;
    folder.lock()?;
    if std::os::unix::net::UnixStream::connect(socket).is_ok() {
        return Ok(());
    }
    std::fs::remove_file(socket).ok();
    tokio::runtime::Runtime::new()?.block_on(async {
        let listener = UnixListener::bind(socket)?;
        folder.unlock()?;
        Arc::new(Pool {
            client: Client::new(ConfigFiles::standard(), None),
            waiting: Mutex::default(),
        })
        .listen(&listener)
        .await;
        Ok(std::fs::remove_file(socket)?)
    })
}

impl Pool {
    /// Returns once nothing is held.
    async fn listen(self: Arc<Self>, listener: &UnixListener) {
        let started = Instant::now();
        let mut commands = JoinSet::new();
        let mut sweep = tokio::time::interval(SWEEP);
        let mut has_worked = false;
        loop {
            tokio::select! {
                Ok((stream, _)) = listener.accept() =>
                    drop(commands.spawn(self.clone().answer(stream))),
                Some(answered) = commands.join_next() =>
                    has_worked |= matches!(answered, Ok(Ok(()))),
                _ = sweep.tick() => {
                    let mut waiting = self.waiting.lock().unwrap();
                    waiting.retain(|kept|
                        kept.last_used.elapsed() < kept.idle && !kept.link.has_ended());
                    if waiting.is_empty() && commands.is_empty()
                        && (has_worked || started.elapsed() > START_TIME) {
                        return;
                    }
                }
            }
        }
    }

    async fn answer(self: Arc<Self>, stream: UnixStream) -> Result<()> {
        let mut stream = BufReader::new(stream);
        let held = match receive(&mut stream).await? {
            Request::Job(job) => return self.run(*job, stream).await,
            Request::List => self
                .waiting
                .lock()
                .unwrap()
                .iter()
                .map(Kept::describe)
                .collect(),
            Request::Close(host) => {
                let is_meant = |kept: &mut Kept| {
                    host.as_ref()
                        .is_none_or(|host| *host == kept.destination.host)
                };
                self.waiting
                    .lock()
                    .unwrap()
                    .extract_if(.., is_meant)
                    .map(|kept| kept.describe())
                    .collect()
            }
        };
        reply(&mut stream, &Reply::Held(held)).await
    }

    async fn run(&self, job: Job, mut stream: BufReader<UnixStream>) -> Result<()> {
        let mut kept = match self.kept_for(&job).await {
            Ok(kept) => kept,
            // With no reply, the command connects for itself.
            Err(error) if error.is::<super::super::NoThin>() => return Ok(()),
            Err(error) => {
                let refusal = Reply::Refused {
                    reason: format!("{error:#}"),
                    is_unreachable: error.is::<Unreachable>(),
                };
                return reply(&mut stream, &refusal).await;
            }
        };
        reply(&mut stream, &Reply::Accepted).await?;
        kept.link.send(job.opening).await;

        let (mut from_command, mut to_command) = tokio::io::split(stream);
        let to_thin = kept.link.input();
        let outward = async {
            let bye = wire::encode(&ToThin::Bye)?;
            loop {
                let frame = read_frame(&mut from_command).await?;
                let is_last = frame == bye;
                to_thin.send(frame).await?;
                if is_last {
                    return anyhow::Ok(());
                }
            }
        };
        let inward = async {
            loop {
                reply(&mut to_command, &Reply::Bytes(kept.link.bytes().await?)).await?;
            }
        };
        let relayed: Result<()> = tokio::select! {
            biased;
            said_bye = outward => said_bye,
            failed = inward => failed,
        };
        match relayed {
            Ok(()) => self.waiting.lock().unwrap().push(Kept {
                last_used: Instant::now(),
                idle: job.idle,
                ..kept
            }),
            Err(error) => reply(&mut to_command, &Reply::Ended(format!("{error:#}"))).await?,
        }
        Ok(())
    }

    async fn kept_for(&self, job: &Job) -> Result<Kept> {
        while let Some(mut kept) = self.take(job) {
            if kept.await_thin().await.is_ok() {
                return Ok(kept);
            }
        }
        let Job {
            destination,
            launch,
            idle,
            ..
        } = job;
        let (connection, token) = (self.client.connect(destination).await?, random_token());
        let mut link = Link::new(
            connection
                .exec(&script::command(launch, &token, true)?, launch.tty)
                .await?,
        );
        let conversed = launch.converse(&mut link, &token).await;
        // A Windows thin cannot fork, so it is not held.
        ensure!(
            !link.ended_as_on_windows(),
            super::super::NoThin("the host has no sh".into())
        );
        conversed?;
        let (destination, launch) = (destination.clone(), launch.clone());
        Ok(Kept {
            destination,
            launch,
            connection,
            link,
            token,
            last_used: Instant::now(),
            idle: *idle,
        })
    }

    fn take(&self, job: &Job) -> Option<Kept> {
        let mut waiting = self.waiting.lock().unwrap();
        let found = waiting
            .iter()
            .position(|kept| kept.destination == job.destination && kept.launch == job.launch)?;
        Some(waiting.swap_remove(found))
    }
}

impl Kept {
    /// Skips what is left of the last job. Fails unless the thin answers, since a job that may have
    /// arrived cannot be sent again.
    async fn await_thin(&mut self) -> Result<()> {
        ensure!(!self.link.has_ended() && self.connection.is_reusable());
        ensure!(matches!(
                self.link.hear(&self.token, PROBE_TIME).await?,
                Heard::Line(said) if said == "ready"));
        self.link.send(wire::encode(&ToThin::Heartbeat)?).await;
        let answer = tokio::time::timeout(PROBE_TIME, self.link.frame()).await??;
        ensure!(matches!(wire::decode(answer)?, FromThin::Heartbeat));
        Ok(())
    }

    fn describe(&self) -> Held {
        let Destination { host, options, .. } = self.destination.clone();
        Held {
            host,
            options,
            closes_in: self.idle.saturating_sub(self.last_used.elapsed()),
        }
    }
}

async fn reply(stream: &mut (impl AsyncWrite + Unpin), reply: &Reply) -> Result<()> {
    Ok(stream.write_all(&wire::encode(reply)?).await?)
}
