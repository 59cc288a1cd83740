//! From a host name to a byte stream with a remote command. Nothing here knows of Salt.

mod agent;
mod builtin;
pub mod child;
mod config;
mod exchange;
mod forward;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod handler;
mod keys;
mod known_hosts;
mod known_hosts_command;
mod login;
mod openssh;
mod pace;
mod remote;
mod route;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use config::{ConfigFiles, expand_home};
pub use keys::public_key_line;
pub use openssh::answer_askpass;
pub use remote::{Finished, Output, Remote};

/// Where to log in, and how.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Destination {
    /// What one would type after `ssh`.
    pub host: String,
    /// As given to `ssh -o`: the first to set a keyword wins, and all come before the config files.
    pub options: Vec<String>,
    /// Options that count only where the config files are silent. Jump hosts inherit all but
    /// `User`.
    pub fallbacks: Vec<String>,
    /// Tried beside the user's own keys when no `IdentityFile` option is given.
    pub spare_key: Option<PathBuf>,
    pub password: Option<String>,
    pub passphrase: Option<String>,
    pub transport: Transport,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Transport {
    #[default]
    Builtin,
    /// The system's `ssh` program.
    OpenSsh,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Echo {
    Shown,
    Hidden,
}

/// Puts a question to the operator.
pub type Ask = fn(&str, Echo) -> std::io::Result<String>;

/// A failure that time may mend: the host is down, booting or too busy to answer.
#[derive(Debug)]
pub struct Unreachable(pub String);

impl std::fmt::Display for Unreachable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unreachable {}

/// The host has seen nothing of the command. It may have as many sessions as it allows.
#[derive(Debug)]
pub struct NoSession;

impl std::fmt::Display for NoSession {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the host would not open a session")
    }
}

/// What the connections of one process share: config, keys, jump hosts and the terminal.
pub struct Client {
    files: ConfigFiles,
    known_hosts: known_hosts::Files,
    keys: keys::Cache,
    pace: pace::Pace,
    jumps: Mutex<HashMap<String, Arc<route::Jump>>>,
    ask: Option<Ask>,
    /// Held while a question is open, so that they come one at a time.
    terminal: tokio::sync::Mutex<()>,
    /// Odd while a question is open; a deadline is extended when this moves.
    questions: AtomicUsize,
}

#[derive(Clone)]
pub enum Connection {
    Builtin(Arc<builtin::Connection>),
    OpenSsh(Arc<openssh::Connection>),
}

impl Client {
    pub fn new(files: ConfigFiles, ask: Option<Ask>) -> Arc<Self> {
        Arc::new(Self {
            files,
            known_hosts: Default::default(),
            keys: Default::default(),
            pace: Default::default(),
            jumps: Default::default(),
            ask,
            terminal: Default::default(),
            questions: AtomicUsize::new(0),
        })
    }

    pub async fn connect(self: &Arc<Self>, destination: &Destination) -> Result<Connection> {
        config::check_host(&destination.host)?;
        Ok(match destination.transport {
            Transport::Builtin => {
                Connection::Builtin(builtin::connect(self, destination, None, 0).await?)
            }
            Transport::OpenSsh => {
                Connection::OpenSsh(Arc::new(openssh::Connection::new(self, destination).await?))
            }
        })
    }

    pub fn can_ask(&self) -> bool {
        self.ask.is_some()
    }

    pub fn config_files(&self) -> &ConfigFiles {
        &self.files
    }

    /// The caller holds `terminal`. `None` when there is nobody to ask.
    async fn ask(&self, question: String, echo: Echo) -> Option<String> {
        let ask = self.ask?;
        self.questions.fetch_add(1, Ordering::SeqCst);
        let answer = tokio::task::spawn_blocking(move || ask(&question, echo)).await;
        self.questions.fetch_add(1, Ordering::SeqCst);
        answer.ok()?.ok()
    }

    /// A timeout that does not count the time that the operator takes to answer.
    async fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        tokio::pin!(work);
        loop {
            let asked = self.questions.load(Ordering::SeqCst);
            if let Ok(done) = tokio::time::timeout(limit, &mut work).await {
                return Some(done);
            }
            if asked.is_multiple_of(2) && asked == self.questions.load(Ordering::SeqCst) {
                return None;
            }
        }
    }
}

impl Connection {
    /// Whether a login made now would be allowed and come to the same.
    pub fn is_reusable(&self) -> bool {
        matches!(self, Self::Builtin(connection) if connection.is_reusable())
    }

    /// A TCP connection that the host makes.
    pub async fn reach(&self, host: &str, port: u16) -> Result<Box<dyn route::Stream>> {
        match self {
            Self::Builtin(connection) => connection.open_tunnel(host, port).await,
            Self::OpenSsh(_) => {
                anyhow::bail!("brine asks for that only with `ssh_transport: builtin`")
            }
        }
    }

    /// Hands `command` to the account's login shell.
    pub async fn exec(&self, command: &str, tty: bool) -> Result<Remote> {
        match self {
            Self::Builtin(connection) => connection.start(Some(command), tty).await,
            Self::OpenSsh(connection) => connection.exec(command, tty).await,
        }
    }

    /// Starts the account's login shell on a terminal.
    pub async fn shell(&self) -> Result<Remote> {
        match self {
            Self::Builtin(connection) => connection.start(None, true).await,
            Self::OpenSsh(connection) => connection.shell().await,
        }
    }
}

/// Text that no login script prints by chance and no other user can guess.
pub fn random_token() -> String {
    let mut bytes = [0; 12];
    getrandom::fill(&mut bytes).expect("the system gives random bytes");
    hex::encode(bytes)
}
