//! The system's `ssh` as a transport.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};

use super::{Client, Destination, Remote, Unreachable, child, expand_home, pace, random_token};

/// Set when `ssh` runs brine as its `SSH_ASKPASS`: the `user@host` whose password it may be given.
const ASKPASS_ACCOUNT: &str = "BRINE_ASKPASS_ACCOUNT";
const ASKPASS_PASSWORD: &str = "BRINE_ASKPASS_PASSWORD";
const ASKPASS_PASSPHRASE: &str = "BRINE_ASKPASS_PASSPHRASE";
/// The most that is kept of what login scripts print.
const NOISE_LIMIT: u64 = 1 << 20;

pub struct Connection {
    client: Arc<Client>,
    destination: Destination,
    /// The destination's options, and those of its fallbacks on which `ssh` has no setting of its
    /// own.
    options: Vec<String>,
    account: String,
    first_hop: String,
    timeout: Duration,
}

impl Connection {
    /// Only asks `ssh` for its settings: each command logs in anew, unless the user has set up a
    /// ControlMaster.
    pub async fn new(client: &Arc<Client>, destination: &Destination) -> Result<Self> {
        let asked = ssh(&destination.options)
            .args(["-G", "--", &destination.host])
            .output()
            .await;
        let asked = asked
            .context("cannot run ssh; install OpenSSH's client, or leave `ssh_transport` unset")?;
        if !asked.status.success() {
            bail!("ssh: {}", String::from_utf8_lossy(&asked.stderr).trim());
        }
        let listing = String::from_utf8_lossy(&asked.stdout);
        let setting = |keyword: &str| {
            listing
                .lines()
                .find_map(|line| line.strip_prefix(keyword)?.strip_prefix(' '))
        };
        let local_user = nix::unistd::User::from_uid(nix::unistd::getuid())?.map(|user| user.name);

        let mut options = destination.options.clone();
        let mut user = setting("user").unwrap_or_default();
        let mut timeout = setting("connecttimeout").and_then(|seconds| seconds.parse().ok());
        for fallback in &destination.fallbacks {
            let (keyword, value) = fallback.split_once('=').unwrap_or_default();
            let is_given = options.iter().any(|option| option.starts_with(keyword));
            match (keyword, setting(&keyword.to_lowercase())) {
                _ if is_given => continue,
                ("User", set) if set == local_user.as_deref() => user = value,
                ("ConnectTimeout", Some("none")) => timeout = value.parse().ok(),
                (_, Some("0") | None) => {}
                _ => continue,
            }
            options.push(fallback.clone());
        }
        options.extend(
            destination
                .spare_key
                .iter()
                .filter(|key| key.exists())
                .map(|key| format!("IdentityFile={key:?}")),
        );
        let hostname = setting("hostname").unwrap_or_default();
        Ok(Self {
            client: client.clone(),
            destination: destination.clone(),
            options,
            account: format!("{user}@{}", setting("hostkeyalias").unwrap_or(hostname)),
            first_hop: setting("proxyjump")
                .or(setting("proxycommand"))
                .unwrap_or(hostname)
                .to_owned(),
            timeout: Duration::from_secs(timeout.unwrap_or(60)),
        })
    }

    pub async fn exec(&self, command: &str, tty: bool) -> Result<Remote> {
        let _turn = self.client.pace.turn(&self.first_hop).await;
        let mut attempt = 0;
        loop {
            // The token shows that the login is over. Only then may the command have started.
            let token = random_token();
            let mut child = self.spawn(&format!("echo {token}; {command}"), tty)?;
            let mut stdout = BufReader::new(child.stdout.take().expect("piped"));
            let waited =
                tokio::time::timeout(self.timeout * 2, read_past(&mut stdout, &token)).await;
            if waited.map_err(|_| {
                Unreachable(format!("ssh timed out logging in to {}", self.account))
            })?? {
                return Ok(child::serve(child, stdout));
            }
            let said = String::from_utf8_lossy(&child.wait_with_output().await?.stderr)
                .trim()
                .replace('\r', "");
            attempt += 1;
            if !said.contains("kex_exchange_identification") || attempt == pace::ATTEMPTS {
                let message = format!("the system's ssh could not log in: {said}");
                let may_pass = ["connect to host", "exchange", "resolve hostname"]
                    .iter()
                    .any(|sign| said.contains(sign));
                return Err(if may_pass {
                    Unreachable(message).into()
                } else {
                    anyhow::Error::msg(message)
                });
            }
            pace::back_off(attempt).await;
        }
    }

    /// No token can show when the login is over, so what `ssh` says of a failure is in the output.
    pub async fn shell(&self) -> Result<Remote> {
        let _turn = self.client.pace.turn(&self.first_hop).await;
        let mut child = self.spawn("", true)?;
        let stdout = child.stdout.take().expect("piped");
        Ok(child::serve(child, stdout))
    }

    fn spawn(&self, command: &str, tty: bool) -> Result<Child> {
        let Destination {
            host,
            password,
            passphrase,
            ..
        } = &self.destination;
        let mut ssh = ssh(&self.options);
        if password.is_some() || passphrase.is_some() {
            ssh.args(["-o", "NumberOfPasswordPrompts=1"]);
            ssh.env("SSH_ASKPASS", std::env::current_exe()?)
                .env("SSH_ASKPASS_REQUIRE", "force");
            ssh.env(ASKPASS_ACCOUNT, &self.account);
            ssh.envs(password.iter().map(|secret| (ASKPASS_PASSWORD, secret)));
            ssh.envs(passphrase.iter().map(|secret| (ASKPASS_PASSPHRASE, secret)));
        } else {
            ssh.args(["-o", "BatchMode=yes"]);
        }
        ssh.args([
            if tty { "-tt" } else { "-T" },
            "-e",
            "none",
            "-o",
            "RemoteCommand=none",
            "--",
            host,
            command,
        ]);
        if command.is_empty() {
            ssh.env("TERM", "dumb");
        }
        // Its own process group keeps Ctrl-C from cutting the link while states end.
        ssh.process_group(0).kill_on_drop(true);
        ssh.stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .context("cannot run ssh")
    }
}

fn ssh(options: &[String]) -> Command {
    let mut ssh = Command::new("ssh");
    // ssh takes the home folder from the account, where brine takes it from $HOME.
    let config = expand_home("~/.ssh/config");
    let account = nix::unistd::User::from_uid(nix::unistd::getuid())
        .ok()
        .flatten();
    if config.exists()
        && account.is_some_and(|account| !config.starts_with(account.dir.join(".ssh")))
    {
        ssh.arg("-F").arg(config);
    }
    ssh.args(options.iter().flat_map(|option| ["-o", option]));
    ssh
}

async fn read_past(stdout: &mut BufReader<ChildStdout>, token: &str) -> Result<bool> {
    let mut noise = stdout.take(NOISE_LIMIT);
    let mut line = Vec::new();
    while noise.read_until(b'\n', &mut line).await? > 0 {
        if line.trim_ascii_end().ends_with(token.as_bytes()) {
            return Ok(true);
        }
        line.clear();
    }
    if noise.limit() == 0 {
        bail!("the host's login scripts print without end");
    }
    Ok(false)
}

/// When `ssh` has started this process to put a question, the answer: `Some(None)` if there is none
/// to give.
pub fn answer_askpass() -> Option<Option<String>> {
    let account = std::env::var(ASKPASS_ACCOUNT).ok()?;
    let question = std::env::args().nth(1).unwrap_or_default();
    // A jump host's question comes here too, and must not get the target's password.
    let is_targets = question.starts_with(&format!("{account}'s password"))
        || question.starts_with(&format!("({account}) "));
    Some(match () {
        () if question.starts_with("Enter passphrase for key") => {
            std::env::var(ASKPASS_PASSPHRASE).ok()
        }
        () if is_targets => std::env::var(ASKPASS_PASSWORD).ok(),
        () => None,
    })
}
