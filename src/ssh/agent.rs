//! The way to an SSH agent.

use std::path::Path;

use russh::keys::agent::AgentSessionBinding;
use russh::keys::agent::client::AgentClient;
use tokio::net::UnixStream;

pub type Agent = AgentClient<UnixStream>;

#[derive(PartialEq)]
pub enum Use {
    Login,
    Forwarding,
}

/// Tells the agent which host it serves. By that OpenSSH's agent keeps to the limits of
/// `ssh-add -h`, and refuses a host what only a local client may do.
pub async fn connect(
    socket: &Path,
    host: Option<&AgentSessionBinding>,
    purpose: Use,
) -> std::io::Result<Agent> {
    let mut agent = AgentClient::connect(UnixStream::connect(socket).await?);
    if let Some(host) = host
        && let Err(error) = agent.bind_session(host, purpose == Use::Forwarding).await
    {
        // Other agents lack the extension, and work without it.
        log::debug!("the agent was not bound to the session: {error}");
    }
    Ok(agent)
}
