//! Ports and agents that a host may reach through the connection.

use anyhow::{Context, Result};
use russh::Channel;
use russh::client::{ChannelOpenHandle, Msg};
use tokio::io::{AsyncRead, AsyncWrite};

use super::config::{Settings, USE_OPENSSH};

/// A `RemoteForward`: the host listens on `bind` and `port`, and the controller connects to `to`.
#[derive(Clone, Debug, PartialEq)]
pub struct Forward {
    pub bind: String,
    pub port: u16,
    pub to: (String, u16),
}

impl Forward {
    pub fn all(settings: &Settings) -> Result<Vec<Self>> {
        if settings.is_on("clearallforwardings", false) {
            return Ok(Vec::new());
        }
        let forwards = settings.all("remoteforward").map(|line| {
            Self::parse(&line.words).with_context(|| {
                format!(
                    "{}: write a remote forward as [BIND:]PORT:HOST:PORT, or {USE_OPENSSH}",
                    line.origin
                )
            })
        });
        forwards.collect()
    }

    fn parse(words: &[String]) -> Option<Self> {
        let [listen, to] = words else { return None };
        let (bind, port) = listen.rsplit_once(':').unwrap_or(("localhost", listen));
        let (host, host_port) = to.rsplit_once(':')?;
        let bare = |address: &str| address.trim_matches(['[', ']', '*']).to_owned();
        let port = port.parse().ok().filter(|port| *port != 0)?;
        Some(Self {
            bind: bare(bind),
            port,
            to: (bare(host), host_port.parse().ok()?),
        })
    }
}

/// Joins a channel that the host opens to a local connection. Dropping `reply` refuses the channel.
pub async fn relay<S: AsyncRead + AsyncWrite + Unpin>(
    local: impl Future<Output = std::io::Result<S>>,
    channel: Channel<Msg>,
    reply: ChannelOpenHandle,
) {
    let joined = async {
        let mut local = local.await?;
        reply.accept().await;
        tokio::io::copy_bidirectional(&mut local, &mut channel.into_stream()).await
    };
    if let Err(error) = joined.await {
        log::debug!("a forwarded connection failed: {error}");
    }
}
