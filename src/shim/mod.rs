//! From an SSH connection to a running thin: the `sh` script, sudo and the upload.

mod bare;
mod chores;
pub mod hold;
mod link;
pub mod local;
mod script;
mod sudo;
mod thin_id;
mod thins;
mod upload;
mod windows;

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use crate::ssh::{Connection, random_token};
pub use chores::{PreFlight, deploy_key, run_pre_hook};
use link::Heard;
pub use link::Link;
pub use sudo::Sudo;
pub use thins::{Fetcher, Thin};

/// If there is no thin yet, `sh` must skip what was sent ahead, and it reads a byte at a time.
const MOST_SENT_AHEAD: usize = 16 << 10;
/// The shim tries each of its folders once; a host that asks more often is not running it.
const MOST_UPLOADS: usize = 5;

/// How the thin is started on a host.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Launch {
    pub sudo: Option<Sudo>,
    pub tty: bool,
    pub thin_dir: Option<String>,
    pub set_path: Option<String>,
    /// The roster's `timeout`.
    pub timeout: Option<Duration>,
    pub wipe: bool,
    pub random_dir: bool,
    /// The roster's `thin`. If it is silent, a host gets a thin where one can run.
    pub thin: Option<bool>,
}

/// The host has a shell, but no thin can run there. It has seen nothing of the job.
#[derive(Debug)]
pub struct NoThin(String);

impl std::fmt::Display for NoThin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Launch {
    /// How long login scripts and sudo may take.
    fn patience(&self) -> Duration {
        self.timeout
            .unwrap_or(Duration::from_secs(60))
            .max(Duration::from_secs(10))
    }

    /// Starts a thin and gives it `opening`, its first frames.
    pub async fn start(&self, connection: &Connection, opening: Vec<u8>) -> Result<Link> {
        if self.thin != Some(false) {
            match self.start_thin(connection, opening.clone()).await {
                Err(error) if self.thin.is_none() && error.is::<NoThin>() => {
                    log::info!(
                        "going through the host's shell, which `thin: false` would do at once: {error:#}"
                    );
                }
                link => return link,
            }
        }
        let shell = Launch {
            thin: Some(false),
            ..self.clone()
        };
        bare::start(
            shell.start_thin(connection, Vec::new()).await?,
            connection,
            opening,
        )
        .await
    }

    /// With `thin: false`, what the shim starts is a shell.
    async fn start_thin(&self, connection: &Connection, opening: Vec<u8>) -> Result<Link> {
        let token = random_token();
        let mut link = Link::new(
            connection
                .exec(&script::command(self, &token, false)?, self.tty)
                .await?,
        );
        // sudo would take the frames for its password, and a terminal would alter them until it is
        // set up.
        let wants_password = self
            .sudo
            .as_ref()
            .is_some_and(|sudo| sudo.password.is_some());
        let goes_ahead = !self.tty && !wants_password && opening.len() <= MOST_SENT_AHEAD;
        if goes_ahead && !opening.is_empty() {
            link.send(opening.as_slice()).await;
        }
        let has_uploaded = match self.converse(&mut link, &token).await {
            Err(error) if link.ended_as_on_windows() => {
                link = windows::start(self, connection).await?.ok_or(error)?;
                true
            }
            conversed => conversed?,
        };
        if (has_uploaded || !goes_ahead) && !opening.is_empty() {
            link.send(opening).await;
        }
        Ok(link)
    }

    /// Answers sudo and the shim until the thin is there. Returns whether it had to be uploaded.
    async fn converse(&self, link: &mut Link, token: &str) -> Result<bool> {
        let mut password = self.sudo.as_ref().and_then(|sudo| sudo.password.as_deref());
        let (mut uploads, mut prompt) = (0, sudo::prompt(token));
        loop {
            let limit = if uploads == 0 {
                self.patience()
            } else {
                upload::STEP_TIME
            };
            let heard = link.hear_or_be_asked(token, &prompt, limit).await;
            let line = match heard.with_context(|| self.what_failed(uploads))? {
                Heard::Line(line) => line,
                Heard::PasswordPrompt => {
                    // A wrong password is tried only once: repeating it locks accounts.
                    let password = password
                        .take()
                        .context("sudo refused the password; check `passwd` in the roster")?;
                    link.send(format!("{password}\n")).await;
                    continue;
                }
            };
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["doas"] if prompt != sudo::DOAS_PROMPT => prompt = sudo::DOAS_PROMPT.into(),
                ["ready"] => return Ok(uploads > 0),
                ["need", unpacker, system, machine] if uploads < MOST_UPLOADS => {
                    uploads += 1;
                    let sent = upload::send(
                        link,
                        token,
                        Thin::for_host(system, machine)
                            .map_err(|error| anyhow!(NoThin(format!("{error:#}"))))?,
                        unpacker == "gzip",
                    )
                    .await;
                    sent.with_context(|| self.what_failed(uploads))?;
                }
                ["homeless"] if self.thin == Some(false) => bail!(
                    "there is no room to work in; set `thin_dir` in the roster to a writable folder{}",
                    link.complaints()
                ),
                ["homeless"] => bail!(NoThin(format!(
                    "the thin could not be installed in {}; set `thin_dir` in the roster to a \
                     folder that is writable, has room and is not mounted noexec{}",
                    self.thin_dir
                        .as_deref()
                        .unwrap_or("/var/tmp, /tmp, the home folder, /dev/shm or /run"),
                    link.complaints()
                ))),
                _ => bail!("the shim said {line:?}, which makes no sense here"),
            }
        }
    }

    fn what_failed(&self, uploads: usize) -> &'static str {
        match &self.sudo {
            _ if uploads > 0 => "cannot install the thin",
            Some(sudo) => sudo.failure(),
            None => "cannot start the thin",
        }
    }
}
