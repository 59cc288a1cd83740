//! Throwaway SSH hosts on loopback, for the demo and the tests. They take one key, and run commands
//! as you.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use russh::keys::ssh_key::LineEnding;
use russh::keys::{Algorithm, PrivateKey, PublicKey};
use russh::server::{Auth, ChannelOpenHandle, Config, Handler, Msg, Session, VerifiedPublicKey};
use russh::{Channel, ChannelId};
use tokio::io::{AsyncWriteExt, copy};

/// Runs a command line, given its standard input and output and its standard error. Returns the
/// exit status.
pub type Shell = Arc<dyn Fn(&str, UnixStream, UnixStream) -> Result<u32> + Send + Sync>;

/// Keeps `id`, `known_hosts` and `roster` in its folder. The hosts stop when it is dropped.
pub struct Hosts {
    folder: PathBuf,
    client_key: PublicKey,
    known_hosts: String,
    roster: String,
    runtime: Option<tokio::runtime::Runtime>,
}

fn new_key() -> Result<PrivateKey> {
    Ok(PrivateKey::random(
        &mut russh::keys::key::safe_rng(),
        Algorithm::Ed25519,
    )?)
}

impl Hosts {
    pub fn new(folder: &Path) -> Result<Self> {
        let key = new_key()?;
        key.write_openssh_file(folder.join("id"), LineEnding::LF)?;
        let (client_key, runtime) = (
            key.public_key().clone(),
            Some(tokio::runtime::Runtime::new()?),
        );
        Ok(Self {
            folder: folder.to_owned(),
            client_key,
            known_hosts: String::new(),
            roster: String::new(),
            runtime,
        })
    }

    /// Starts a host whose home is the folder `hosts/ID`.
    pub fn add(&mut self, id: &str) -> Result<()> {
        let home = self.folder.join("hosts").join(id);
        std::fs::create_dir_all(&home)?;
        self.add_with(
            id,
            Arc::new(move |line, channel, errors| {
                let mut shell = Command::new("/bin/sh");
                shell
                    .args(["-c", line])
                    .current_dir(&home)
                    .env("HOME", &home)
                    .stderr(OwnedFd::from(errors));
                let status = shell
                    .stdin(OwnedFd::from(channel.try_clone()?))
                    .stdout(OwnedFd::from(channel))
                    .status()?;
                Ok(status
                    .code()
                    .context("a signal ended the command")?
                    .unsigned_abs())
            }),
        )
    }

    pub fn add_with(&mut self, id: &str, shell: Shell) -> Result<()> {
        let runtime = self.runtime.as_ref().expect("it is taken only on drop");
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let (port, host_key) = (listener.local_addr()?.port(), new_key()?);
        let home = self.folder.join("hosts").join(id);
        self.known_hosts += &format!(
            "[127.0.0.1]:{port} {}\n",
            host_key.public_key().to_openssh()?
        );
        self.roster += &format!(
            "{id}:\n  host: 127.0.0.1\n  port: {port}\n  priv: {:?}\n  thin_dir: {home:?}\n  \
             grains:\n    site_root: {:?}\n",
            self.folder.join("id"),
            home.join("site")
        );
        std::fs::write(self.folder.join("known_hosts"), &self.known_hosts)?;
        std::fs::write(self.folder.join("roster"), &self.roster)?;

        let mut config = Config::default();
        config.keys = vec![host_key];
        let (config, client_key) = (Arc::new(config), self.client_key.clone());
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                socket.set_nodelay(true).ok();
                let visit = Visit {
                    client_key: client_key.clone(),
                    shell: shell.clone(),
                    channels: HashMap::new(),
                };
                let config = config.clone();
                tokio::spawn(async move {
                    russh::server::run_stream(config, socket, visit)
                        .await?
                        .await
                });
            }
        });
        Ok(())
    }

    /// A master config that uses these hosts' keys and the trees `salt` and `pillar` in `tree`.
    /// All hosts are this machine and share its lock, so state runs wait for each other.
    pub fn write_master(&self, tree: &Path) -> Result<()> {
        let (states, pillar, known_hosts) = (
            tree.join("salt"),
            tree.join("pillar"),
            self.folder.join("known_hosts"),
        );
        let master = format!(
            "root_dir: {:?}\nfile_roots: {{base: [{states:?}]}}\npillar_roots: {{base: \
             [{pillar:?}]}}\nknown_hosts_file: {known_hosts:?}\nborrow_salt: False\n\
             state_queue: True\n",
            self.folder
        );
        Ok(std::fs::write(self.folder.join("master"), master)?)
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

struct Visit {
    client_key: PublicKey,
    shell: Shell,
    channels: HashMap<ChannelId, Channel<Msg>>,
}

impl Handler for Visit {
    type Error = anyhow::Error;

    async fn auth_publickey(&mut self, _: &str, key: VerifiedPublicKey<'_>) -> Result<Auth> {
        Ok(if key.public_key.key_data() == self.client_key.key_data() {
            Auth::Accept
        } else {
            Auth::reject()
        })
    }

    async fn channel_open_session(
        &mut self,
        channel: Channel<Msg>,
        reply: ChannelOpenHandle,
        _: &mut Session,
    ) -> Result<()> {
        self.channels.insert(channel.id(), channel);
        reply.accept().await;
        Ok(())
    }

    /// The shell is given an empty command line.
    async fn shell_request(&mut self, id: ChannelId, session: &mut Session) -> Result<()> {
        self.exec_request(id, b"", session).await
    }

    async fn exec_request(
        &mut self,
        id: ChannelId,
        line: &[u8],
        session: &mut Session,
    ) -> Result<()> {
        let channel = self.channels.remove(&id).context("no such channel")?;
        session.channel_success(id)?;
        tokio::spawn(run(
            self.shell.clone(),
            String::from_utf8_lossy(line).into_owned(),
            channel,
        ));
        Ok(())
    }
}

async fn run(shell: Shell, line: String, channel: Channel<Msg>) -> Result<()> {
    let pair = || {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        anyhow::Ok((tokio::net::UnixStream::from_std(ours)?, theirs))
    };
    let ((io, their_io), (mut errors, their_errors)) = (pair()?, pair()?);
    let status = tokio::task::spawn_blocking(move || shell(&line, their_io, their_errors));
    let ((mut from_client, to_client), (mut output, mut input)) =
        (channel.split(), io.into_split());
    tokio::spawn(async move {
        copy(&mut from_client.make_reader(), &mut input).await.ok();
        input.shutdown().await
    });
    let (mut stdout, mut stderr) = (to_client.make_writer(), to_client.make_writer_ext(Some(1)));
    // A command that ends with input unread resets its socket, which is no failure.
    let _ = tokio::join!(
        copy(&mut output, &mut stdout),
        copy(&mut errors, &mut stderr)
    );
    if let Ok(status) = status.await? {
        to_client.exit_status(status).await?;
    }
    Ok(to_client.close().await?)
}
