//! A blocking handle on one host's thin. A task underneath connects, and sorts the thin's frames by
//! request.

use std::collections::HashMap;
use std::io::Write;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{Receiver, Sender};

use super::dial::Dialer;
use crate::data::Value;
use crate::roster::Target;
use crate::runtime::Controller;
use crate::shim::Link;
use crate::wire::{self, Answer, Ask, FromThin, Return, ToThin};

/// The most that one host may send in one job.
const BUDGET: usize = 1 << 30;
/// Each question of the thin takes a thread.
const MOST_OPEN_ASKS: usize = 64;
pub const OUTCOME_UNKNOWN: &str = "the job's outcome on this host is not known";
const FILE_PIECE: usize = 256 << 10;
/// How long a thin may take to end, and the shim to remove it.
const FAREWELL: Duration = Duration::from_secs(30);

pub struct Session {
    shared: Arc<Shared>,
    requests: AtomicU32,
    /// Closes when the task has ended.
    ended: Mutex<mpsc::Receiver<()>>,
}

struct Shared {
    outbox: Sender<Vec<u8>>,
    /// Who waits for the frames of each request, or why none will come.
    waiting: Mutex<Result<HashMap<u32, mpsc::Sender<FromThin>>, String>>,
    controller: Arc<dyn Controller>,
    bye: tokio::sync::Notify,
    last_heard: Mutex<jiff::Timestamp>,
    /// What is left of `BUDGET`.
    allowance: AtomicUsize,
}

impl Session {
    /// Returns at once: requests wait in line while the connection is made, and the first travels
    /// with the shim.
    pub fn open(
        runtime: &tokio::runtime::Handle,
        dialer: Arc<Dialer>,
        target: Arc<Target>,
        job: wire::Job,
        controller: Arc<dyn Controller>,
    ) -> Result<Self> {
        let (outbox, queued) = tokio::sync::mpsc::channel(4);
        outbox.try_send(wire::encode(&ToThin::Begin(job))?)?;
        let shared = Arc::new(Shared {
            outbox,
            waiting: Mutex::new(Ok(HashMap::new())),
            controller,
            bye: Default::default(),
            last_heard: jiff::Timestamp::now().into(),
            allowance: BUDGET.into(),
        });
        let (running, ended) = mpsc::channel();
        let task = shared.clone();
        runtime.spawn(async move {
            let _running = running;
            let reason = task.drive(&dialer, &target, queued).await.err();
            *task.waiting.lock().unwrap() =
                Err(reason.map_or("the session is closed".into(), |error| format!("{error:#}")));
        });
        Ok(Self {
            shared,
            requests: AtomicU32::new(0),
            ended: Mutex::new(ended),
        })
    }

    /// Sends the message that `request` makes of its number, and shows `observe` all that comes
    /// before its return.
    pub fn request(
        &self,
        request: impl FnOnce(u32) -> ToThin,
        observe: impl FnMut(FromThin),
    ) -> Result<Return> {
        self.send(request)?.wait(observe)
    }

    /// As `request`, leaving the wait for later.
    pub fn send(&self, request: impl FnOnce(u32) -> ToThin) -> Result<Pending> {
        let number = self.requests.fetch_add(1, Ordering::Relaxed);
        let frame = wire::encode(&request(number))?;
        let (sender, messages) = mpsc::channel();
        if let Ok(waiting) = &mut *self.shared.waiting.lock().unwrap() {
            waiting.insert(number, sender);
        } else {
            drop(sender);
        }
        self.shared.outbox.blocking_send(frame).ok();
        Ok(Pending {
            messages,
            shared: self.shared.clone(),
        })
    }

    /// Why it has ended, if it has.
    pub fn ending(&self) -> Option<String> {
        self.shared.waiting.lock().unwrap().as_ref().err().cloned()
    }

    pub fn last_heard(&self) -> jiff::Timestamp {
        *self.shared.last_heard.lock().unwrap()
    }

    /// For a session that keeps nothing of what it is sent, and may last for years.
    pub fn renew_allowance(&self) {
        self.shared.allowance.store(BUDGET, Ordering::Relaxed);
    }

    /// Ends the thin. It waits only for what must happen before brine exits: a wipe, or a held
    /// connection's return.
    pub fn close(&self) {
        self.shared.bye.notify_one();
        self.ended.lock().unwrap().recv_timeout(FAREWELL).ok();
    }
}

pub struct Pending {
    messages: mpsc::Receiver<FromThin>,
    shared: Arc<Shared>,
}

impl Pending {
    pub fn wait(self, mut observe: impl FnMut(FromThin)) -> Result<Return> {
        for message in self.messages {
            match message {
                FromThin::Returned(_, returned) => return Ok(returned),
                other => observe(other),
            }
        }
        Err(anyhow!(
            self.shared
                .waiting
                .lock()
                .unwrap()
                .as_ref()
                .err()
                .cloned()
                .unwrap_or_default()
        ))
    }
}

impl Shared {
    async fn drive(
        self: &Arc<Self>,
        dialer: &Dialer,
        target: &Target,
        mut queued: Receiver<Vec<u8>>,
    ) -> Result<()> {
        let opening = || {
            std::iter::from_fn(|| queued.try_recv().ok())
                .flatten()
                .collect()
        };
        let mut link = dialer.start_thin(target, opening).await?;
        log::debug!("{}: the thin is running", target.id);
        let input = link.input();
        let (interval, patience) = target.heartbeat.unwrap_or((Duration::MAX, Duration::MAX));
        let send = async {
            let mut has_cancelled = false;
            // Also while a file is on its way: the thin's answers are what shows that it lives.
            let mut beat = std::pin::pin!(tokio::time::sleep(interval));
            loop {
                let frame = tokio::select! {
                    biased;
                    () = dialer.interrupted(), if !has_cancelled => {
                        has_cancelled = true;
                        wire::encode(&ToThin::Cancel)?
                    }
                    () = &mut beat => {
                        beat.set(tokio::time::sleep(interval));
                        wire::encode(&ToThin::Heartbeat)?
                    }
                    Some(frame) = queued.recv() => frame,
                    () = self.bye.notified() => return anyhow::Ok(()),
                };
                // If the link has ended, the reader says why.
                input.send(frame).await.ok();
            }
        };
        tokio::select! {
            sent = send => sent?,
            error = self.receive(&mut link, patience) =>
                return error.context(OUTCOME_UNKNOWN),
        }
        link.send(wire::encode(&ToThin::Bye)?).await;
        if target.launch.wipe || dialer.holder.is_some() || link.is_own_child {
            tokio::time::timeout(FAREWELL, async { while link.bytes().await.is_ok() {} })
                .await
                .ok();
        }
        Ok(())
    }

    /// Ends only with an error.
    async fn receive(self: &Arc<Self>, link: &mut Link, patience: Duration) -> Result<()> {
        let open_asks = Arc::new(Semaphore::new(MOST_OPEN_ASKS));
        loop {
            let frame = tokio::time::timeout(patience, link.frame()).await;
            let frame =
                frame.map_err(|_| anyhow!("the thin has been silent for {patience:?}"))??;
            *self.last_heard.lock().unwrap() = jiff::Timestamp::now();
            ensure!(
                self.allowance.fetch_sub(frame.len(), Ordering::Relaxed) >= frame.len(),
                "the host has sent more than {} MiB",
                BUDGET >> 20
            );
            match wire::decode_bounded(frame)? {
                FromThin::Heartbeat => {}
                FromThin::Log(level, message) => self.controller.log(level, message),
                FromThin::Ask(number, ask) => {
                    let turn = open_asks
                        .clone()
                        .try_acquire_owned()
                        .context("the host asks for too much at once")?;
                    let shared = self.clone();
                    tokio::task::spawn_blocking(move || {
                        let answer = shared
                            .answer(number, ask)
                            .map_err(|error| format!("{error:#}"));
                        drop(turn);
                        let too_large =
                            |error| shared.send(&ToThin::Answer(number, Err(format!("{error:#}"))));
                        shared
                            .send(&ToThin::Answer(number, answer))
                            .or_else(too_large)
                    });
                }
                message @ (FromThin::StateStarted { run: number, .. }
                | FromThin::StateEnded { run: number, .. }
                | FromThin::Returned(number, _)) => {
                    let mut waiting = self.waiting.lock().unwrap();
                    let requester = waiting.as_mut().ok().and_then(|waiting| match message {
                        FromThin::Returned(..) => waiting.remove(&number),
                        _ => waiting.get(&number).cloned(),
                    });
                    let Some(requester) = requester else {
                        bail!("the host answered a request that was not made")
                    };
                    requester.send(message).ok();
                }
            }
        }
    }

    fn send(&self, message: &ToThin) -> Result<()> {
        self.outbox
            .blocking_send(wire::encode(message)?)
            .ok()
            .context("the link is lost")
    }

    fn answer(&self, number: u32, ask: Ask) -> Result<Answer> {
        Ok(match ask {
            Ask::Pillar => Answer::Value(self.controller.pillar()?.into()),
            Ask::Info(file) => Answer::Info(self.controller.info(&file)?),
            Ask::Hash(file) => Answer::Value(Value::from(self.controller.hash(&file)?)),
            Ask::List(folder) => Answer::Listing(self.controller.list(&folder)?),
            Ask::Call(call) => Answer::Value(self.controller.call(call)?),
            Ask::Read(file) => {
                let mut pieces =
                    std::io::BufWriter::with_capacity(FILE_PIECE, Pieces(self, number));
                self.controller.read(&file, &mut pieces)?;
                pieces.flush()?;
                Answer::Done
            }
        })
    }
}

/// Sends a file in frames, waiting whenever the link is behind.
struct Pieces<'a>(&'a Shared, u32);

impl Write for Pieces<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let piece = &bytes[..bytes.len().min(FILE_PIECE)];
        self.0
            .send(&ToThin::Bytes(self.1, piece.to_vec()))
            .map_err(std::io::Error::other)?;
        Ok(piece.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
