//! Answers what a server asks of the client: to accept its key, and to open channels back.

use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use russh::Channel;
use russh::client::{ChannelOpenHandle, DisconnectReason, Msg, Session};
use russh::keys::agent::AgentSessionBinding;
use russh::keys::{HashAlg, PublicKeyOrCertificate};

use super::config::Settings;
use super::forward::{self, Forward};
use super::known_hosts::Verdict;
use super::{Client, Echo, agent, known_hosts_command};

/// What the handler has learnt, for the connection's owner.
#[derive(Default)]
pub struct Seen {
    pub host_key: Option<PublicKeyOrCertificate>,
    /// The key has changed and the user has said to go on: no password may be sent, and nothing
    /// forwarded.
    pub is_suspect: bool,
    /// What tells an agent which host this is.
    pub binding: Option<AgentSessionBinding>,
    pub why_closed: Option<String>,
}

pub struct Handler {
    pub client: Arc<Client>,
    pub settings: Arc<Settings>,
    pub forwards: Vec<Forward>,
    pub seen: Arc<Mutex<Seen>>,
}

impl Handler {
    async fn check(&self, presented: &PublicKeyOrCertificate) -> Result<()> {
        let files = &self.client.known_hosts;
        let key = presented.public_key();
        let printed = known_hosts_command::output(&self.settings, Some(&key))?;
        if files.about(&self.settings, &printed).judge(presented) == Verdict::Trusted {
            return Ok(());
        }
        // Another connection may accept the same key while this one waits for the terminal.
        let _terminal = self.client.terminal.lock().await;
        let known = files.about(&self.settings, &printed);
        let name = &known.name;
        let described = format!("{} {}", key.algorithm(), key.fingerprint(HashAlg::Sha256));
        let strictness = self
            .settings
            .text("stricthostkeychecking")
            .unwrap_or("ask")
            .to_lowercase();
        let is_lax = ["no", "off", "false"].contains(&strictness.as_str());
        match known.judge(presented) {
            Verdict::Trusted => {}
            Verdict::Revoked(origin) => {
                bail!("the host key of {name} ({described}) is revoked by {origin}")
            }
            Verdict::Changed(origin) if is_lax => {
                log::warn!(
                    "the host key of {name} differs from {origin}; going on without passwords \
                     or forwarding"
                );
                self.seen.lock().unwrap().is_suspect = true;
            }
            Verdict::Changed(origin) => bail!(
                "Host key verification failed: the key of {name} has changed to {described}, \
                 so someone may be intercepting the connection. If the change is expected, \
                 remove {origin}"
            ),
            Verdict::Unknown => {
                let may_ask = strictness == "ask" && !self.settings.is_on("batchmode", false);
                let question = format!(
                    "The host key of {name} is not known: {described}\nTrust it? (yes/no) "
                );
                let is_accepted = is_lax
                    || strictness == "accept-new"
                    || may_ask
                        && self
                            .client
                            .ask(question, Echo::Shown)
                            .await
                            .is_some_and(|answer| answer.trim() == "yes");
                if !is_accepted {
                    bail!(
                        "Host key verification failed: the key of {name} is not known \
                         ({described}). Add it to known_hosts, or pass -i to accept it"
                    );
                }
                if let Err(error) = files.remember(&self.settings, name, &key) {
                    log::warn!("{error:#}");
                }
            }
        }
        Ok(())
    }

    fn may_forward(&self) -> bool {
        !self.seen.lock().unwrap().is_suspect
    }
}

impl russh::client::Handler for Handler {
    type Error = anyhow::Error;

    async fn check_server_key(&mut self, presented: &PublicKeyOrCertificate) -> Result<bool> {
        self.check(presented).await?;
        self.seen.lock().unwrap().host_key = Some(match presented.certificate() {
            Some(certificate) => PublicKeyOrCertificate::Certificate(certificate.clone()),
            None => PublicKeyOrCertificate::PublicKey {
                key: presented.public_key(),
                hash_alg: None,
            },
        });
        Ok(true)
    }

    async fn server_channel_open_agent_forward(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<()> {
        if let Some(socket) = self
            .settings
            .forwarded_agent()
            .filter(|_| self.may_forward())
        {
            let binding = self.seen.lock().unwrap().binding.clone();
            let agent = async move {
                let agent = agent::connect(&socket, binding.as_ref(), agent::Use::Forwarding);
                Ok(agent.await?.into_inner())
            };
            tokio::spawn(forward::relay(agent, channel, reply));
        }
        Ok(())
    }

    async fn server_channel_open_forwarded_tcpip(
        &mut self,
        channel: Channel<Msg>,
        _: &str,
        port: u32,
        _: &str,
        _: u32,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<()> {
        if let Some(forward) = self
            .forwards
            .iter()
            .find(|forward| u32::from(forward.port) == port && self.may_forward())
        {
            tokio::spawn(forward::relay(
                tokio::net::TcpStream::connect(forward.to.clone()),
                channel,
                reply,
            ));
        }
        Ok(())
    }

    async fn disconnected(&mut self, reason: DisconnectReason<Self::Error>) -> Result<()> {
        let why = match reason {
            DisconnectReason::ReceivedDisconnect(info) => {
                format!("the host closed the connection ({})", info.message)
            }
            DisconnectReason::Error(error) => match error.downcast_ref() {
                Some(russh::Error::KeepaliveTimeout) => {
                    "the host stopped answering keepalive probes".to_owned()
                }
                _ => format!("the connection was lost ({error})"),
            },
        };
        self.seen.lock().unwrap().why_closed = Some(why);
        Ok(())
    }
}
