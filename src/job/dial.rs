//! From a roster entry to a connection, and on to a running thin.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use tokio::sync::watch;

use crate::data::locked;
use crate::roster::{Fields, Target};
use crate::settings::LOCAL_FOLDER;
use crate::shim::hold::{self, Holder};
use crate::shim::{self, Link};
use crate::ssh::{self, Client, Connection, Finished, NoSession, Transport, Unreachable};

pub const NOT_RUN: &str = "Not run: the job was interrupted";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct Dialer {
    pub client: Arc<Client>,
    pub holder: Option<Holder>,
    /// How long to keep trying a host that does not answer.
    pub wait: Duration,
    pub deploys_keys: bool,
    /// Under `--local`, the folder in which the thin works.
    pub local: Option<PathBuf>,
    pub interrupt: watch::Sender<bool>,
    /// Under `--watch`, by ID: the connection that is held, or why the host is lost.
    pub lines: Mutex<HashMap<String, Result<Arc<Connection>, String>>>,
}

impl Dialer {
    pub fn new(client: Arc<Client>, opts: Fields) -> Result<Dialer> {
        Ok(Dialer {
            client,
            holder: None,
            wait: opts.seconds("ssh_wait")?.unwrap_or(Duration::ZERO),
            deploys_keys: opts.is_on("ssh_key_deploy")?,
            local: opts.text(LOCAL_FOLDER)?.map(Into::into),
            interrupt: watch::Sender::new(false),
            lines: Mutex::default(),
        })
    }

    pub fn is_interrupted(&self) -> bool {
        *self.interrupt.borrow()
    }

    pub async fn interrupted(&self) {
        self.interrupt
            .subscribe()
            .wait_for(|is_interrupted| *is_interrupted)
            .await
            .ok();
    }

    /// `opening` gives the frames that wait for the thin. They are gathered late, so that the first
    /// request is among them.
    pub async fn start_thin(
        &self,
        target: &Target,
        mut opening: impl FnMut() -> Vec<u8>,
    ) -> Result<Link> {
        if let Some(folder) = &self.local {
            return shim::local::start(folder, opening()).await;
        }
        let mut frames = Vec::new();
        let started = Instant::now();
        loop {
            match self.try_thin(target, &mut frames, &mut opening).await {
                Err(error) => self.pause_unless_final(error, started).await?,
                link => return link,
            }
        }
    }

    async fn try_thin(
        &self,
        target: &Target,
        frames: &mut Vec<u8>,
        mut opening: impl FnMut() -> Vec<u8>,
    ) -> Result<Link> {
        let Target {
            destination,
            launch,
            ..
        } = target;
        let line = locked(&self.lines).get(&target.id).cloned();
        if let Some(line) = line {
            let connection =
                line.map_err(|reason| Unreachable(format!("the host is lost: {reason}")))?;
            frames.extend(opening());
            match launch.start(&connection, frames.clone()).await {
                Err(error) if error.is::<NoSession>() => {}
                link => return link,
            }
        }
        let has_chores =
            self.deploys_keys || target.pre_hook.is_some() || target.pre_flight.is_some();
        if launch.wipe {
            hold::close(Some(&destination.host)).await?;
        } else if let Some(holder) = self
            .holder
            .as_ref()
            .filter(|_| launch.thin != Some(false))
            .filter(|_| !has_chores && destination.transport == Transport::Builtin)
        {
            frames.extend(opening());
            match holder.start(destination, launch, frames).await {
                Ok(Some(link)) => return Ok(link),
                // The holder has no terminal on which to ask about a host key or for a passphrase.
                Err(error)
                    if error.is::<Unreachable>()
                        || !self.client.can_ask()
                        || destination.password.is_some() =>
                {
                    return Err(error);
                }
                _ => {}
            }
        }
        let connection = self.connect(target).await?;
        frames.extend(opening());
        launch.start(&connection, frames.clone()).await
    }

    pub async fn run_raw(&self, target: &Target, command: &str) -> Result<Finished> {
        let started = Instant::now();
        loop {
            match async {
                self.connect(target)
                    .await?
                    .exec(command, target.launch.tty)
                    .await
            }
            .await
            {
                Ok(remote) => return remote.finish(Vec::new()).await,
                Err(error) => self.pause_unless_final(error, started).await?,
            }
        }
    }

    /// Only a host that was not reached is tried again, so no job is ever sent twice.
    async fn pause_unless_final(&self, error: anyhow::Error, started: Instant) -> Result<()> {
        if !error.is::<Unreachable>() || started.elapsed() >= self.wait || self.is_interrupted() {
            return Err(error);
        }
        log::debug!("trying again after: {error:#}");
        tokio::time::sleep(RETRY_PAUSE).await;
        Ok(())
    }

    pub async fn connect(&self, target: &Target) -> Result<Connection> {
        let connection = tokio::select! {
            biased;
            () = self.interrupted() => bail!(NOT_RUN),
            connection = self.client.connect(&target.destination) => connection?,
        };
        if let Some(command) = &target.pre_hook {
            shim::run_pre_hook(&connection, command).await?;
        }
        if self.deploys_keys {
            shim::deploy_key(&connection, &ssh::public_key_line(&target.key)?).await?;
        }
        if let Some(pre_flight) = &target.pre_flight {
            pre_flight.run(&connection, &target.launch).await?;
        }
        if self.is_interrupted() {
            bail!(NOT_RUN);
        }
        Ok(connection)
    }
}
