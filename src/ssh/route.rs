//! The way to a server: straight, through jump hosts, or through a ProxyCommand.

use std::io;
use std::pin::Pin;
use std::process::Stdio;
use std::sync::Arc;
use std::task::{Context as TaskContext, Poll};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::builtin::{self, Connection};
use super::config::Settings;
use super::{Client, Destination, Unreachable};

const LONGEST_CHAIN: usize = 10;
/// Hosts that wait for the same jump host share its failure instead of each trying again.
const FAILURE_LIFETIME: Duration = Duration::from_secs(1);
/// Where checking a jump host's connection runs programs, the hosts behind it share one check.
const CHECK_LIFETIME: Duration = Duration::from_secs(1);
/// How long an address gets before the next is tried beside it (RFC 8305).
const HEAD_START: Duration = Duration::from_millis(250);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[derive(Clone)]
pub enum Route {
    Direct,
    Through(Arc<Connection>),
    Command(String),
}

/// The one connection to a jump host that all hosts behind it share, and when it was last looked at.
pub type Jump = tokio::sync::Mutex<Option<(Instant, Result<Arc<Connection>>)>>;

impl Route {
    pub async fn find(
        client: &Arc<Client>,
        settings: &Settings,
        destination: &Destination,
        depth: usize,
    ) -> Result<Self> {
        if let Some(command) = settings
            .text("proxycommand")
            .filter(|command| *command != "none")
        {
            return Ok(Self::Command(command.to_owned()));
        }
        let Some(hops) = settings.text("proxyjump").filter(|hops| *hops != "none") else {
            return Ok(Self::Direct);
        };
        if depth == LONGEST_CHAIN {
            bail!("ProxyJump {hops} leads back to itself");
        }
        let (mut via, mut chain) = (None, String::new());
        for hop in settings.expand(hops).split(',') {
            // The depth keeps a jump host that is its own jump host from waiting for itself.
            chain += &format!("{depth} {hop} ");
            let jump = client
                .jumps
                .lock()
                .unwrap()
                .entry(chain.clone())
                .or_default()
                .clone();
            let mut jump = jump.lock().await;
            let is_current = match &mut *jump {
                Some((when, Ok(connection)))
                    if client.files.vary() && when.elapsed() < CHECK_LIFETIME =>
                {
                    connection.is_open()
                }
                Some((when, Ok(connection))) => {
                    let is_reusable = connection.is_reusable();
                    *when = Instant::now();
                    is_reusable
                }
                Some((when, Err(_))) => when.elapsed() < FAILURE_LIFETIME,
                None => false,
            };
            if !is_current {
                let connected =
                    builtin::connect(client, &hop_destination(hop, destination), via, depth + 1)
                        .await;
                *jump = Some((Instant::now(), connected));
            }
            via = match &jump.as_ref().expect("it was just set").1 {
                Ok(connection) => Some(connection.clone()),
                Err(error) if error.is::<Unreachable>() => {
                    bail!(Unreachable(format!("jump host {hop}: {error:#}")))
                }
                Err(error) => bail!("jump host {hop}: {error:#}"),
            };
        }
        Ok(via.map_or(Self::Direct, Self::Through))
    }

    /// Connections with the same name may arrive at the same sshd.
    pub fn server_name(&self, settings: &Settings) -> String {
        match self {
            Self::Command(template) => template.clone(),
            _ => format!("{}:{}", settings.hostname, settings.port),
        }
    }

    pub async fn open(&self, settings: &Settings) -> Result<Box<dyn Stream>> {
        let Settings { hostname, port, .. } = settings;
        let opened: Result<Box<dyn Stream>> = match self {
            Self::Command(template) => return spawn_proxy(&settings.expand(template)),
            Self::Direct => connect_tcp(settings)
                .await
                .map(|socket| Box::new(socket) as _),
            Self::Through(jump) => jump.open_tunnel(hostname, *port).await,
        };
        opened.map_err(|error| {
            anyhow!(Unreachable(format!(
                "connect to host {hostname} port {port}: {error:#}"
            )))
        })
    }
}

/// As with OpenSSH, a jump host gets the config files' settings for it, not the target's options or
/// password.
fn hop_destination(hop: &str, target: &Destination) -> Destination {
    let hop = hop.trim_start_matches("ssh://");
    let (user, address) = hop
        .rsplit_once('@')
        .map_or((None, hop), |(user, address)| (Some(user), address));
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if host.ends_with(']') || !host.contains(':') => (host, Some(port)),
        _ => (address, None),
    };
    let options = [
        user.map(|user| format!("User={user}")),
        port.map(|port| format!("Port={port}")),
    ];
    Destination {
        host: host.to_owned(),
        options: options.into_iter().flatten().collect(),
        fallbacks: target
            .fallbacks
            .iter()
            .filter(|option| !option.starts_with("User="))
            .cloned()
            .collect(),
        passphrase: target.passphrase.clone(),
        ..Destination::default()
    }
}

async fn connect_tcp(settings: &Settings) -> Result<Socket> {
    let family = settings.text("addressfamily");
    let addresses = tokio::net::lookup_host((settings.hostname.as_str(), settings.port)).await?;
    let mut addresses = addresses
        .filter(|address| family != Some(if address.is_ipv4() { "inet6" } else { "inet" }));
    let mut attempts = JoinSet::new();
    let mut failure = anyhow!("it has no address of the family that AddressFamily names");
    loop {
        if let Some(address) = addresses.next() {
            attempts.spawn(TcpStream::connect(address));
        }
        match tokio::time::timeout(HEAD_START, attempts.join_next()).await {
            Ok(None) => return Err(failure),
            Ok(Some(attempt)) => match attempt? {
                Ok(stream) => {
                    stream.set_nodelay(true)?;
                    return Ok(Socket(stream));
                }
                Err(error) => failure = error.into(),
            },
            Err(_) => {}
        }
    }
}

fn spawn_proxy(command: &str) -> Result<Box<dyn Stream>> {
    let mut proxy = tokio::process::Command::new("/bin/sh");
    // Its own process group keeps Ctrl-C from cutting the link while states end.
    proxy
        .args(["-c", &format!("exec {command}")])
        .process_group(0)
        .kill_on_drop(true);
    proxy
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = proxy.spawn().context("cannot start the ProxyCommand")?;
    let pipes = tokio::io::join(
        child.stdout.take().expect("piped"),
        child.stdin.take().expect("piped"),
    );
    let mut complaints = BufReader::new(child.stderr.take().expect("piped")).lines();
    tokio::spawn(async move {
        while let Ok(Some(line)) = complaints.next_line().await {
            log::warn!("ProxyCommand: {line}");
        }
        child.wait().await
    });
    Ok(Box::new(pipes))
}

/// Acknowledges at once all that it reads. sshd leaves Nagle's algorithm on for commands without a
/// terminal, so each delayed acknowledgement would hold its next small packet back for 40 ms.
struct Socket(TcpStream);

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut TaskContext,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let polled = Pin::new(&mut self.0).poll_read(cx, buffer);
        #[cfg(target_os = "linux")]
        if polled.is_pending() {
            self.0.set_quickack(true)?;
        }
        polled
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut TaskContext,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut TaskContext) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut TaskContext) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(cx)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hop_may_name_a_user_a_port_and_an_ipv6_address() {
        let target = Destination {
            password: Some("secret".into()),
            ..Destination::default()
        };
        for (hop, host, options) in [
            ("gate", "gate", vec![]),
            ("ops@gate:2222", "gate", vec!["User=ops", "Port=2222"]),
            ("ssh://[::1]:23", "[::1]", vec!["Port=23"]),
            ("fe80::1", "fe80::1", vec![]),
        ] {
            let destination = hop_destination(hop, &target);
            assert_eq!(
                (destination.host.as_str(), destination.password),
                (host, None)
            );
            assert_eq!(destination.options, options);
        }
    }
}
