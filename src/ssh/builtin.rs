//! brine's own SSH client, on russh.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail};
use russh::client::Handle;
use russh::{ChannelMsg, ChannelReadHalf, Sig};
use tokio::sync::mpsc::Sender;

use super::config::Settings;
use super::exchange::exchange_keys;
use super::forward::Forward;
use super::handler::{Handler, Seen};
use super::known_hosts::Verdict;
use super::login::Login;
use super::route::{Route, Stream};
use super::{Client, Destination, NoSession, Output, Remote, Unreachable};
use crate::sys::paths::with_suffix;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Connection {
    client: Arc<Client>,
    handle: Handle<Handler>,
    destination: Destination,
    settings: Arc<Settings>,
    seen: Arc<Mutex<Seen>>,
    timeout: Duration,
    /// The key files as they were at the login.
    credentials: Vec<(PathBuf, Option<SystemTime>)>,
    /// Keeps the jump host's connection open.
    route: Route,
}

/// `via` overrides the route that the settings give. The future is boxed because a jump host
/// connects the same way.
pub fn connect<'a>(
    client: &'a Arc<Client>,
    destination: &'a Destination,
    via: Option<Arc<Connection>>,
    depth: usize,
) -> Pin<Box<dyn Future<Output = Result<Arc<Connection>>> + Send + 'a>> {
    Box::pin(async move {
        let settings = Arc::new(Settings::resolve(&client.files, destination)?);
        let route = match via {
            Some(jump) => Route::Through(jump),
            None => Route::find(client, &settings, destination, depth).await?,
        };
        let forwards = if depth == 0 {
            Forward::all(&settings)?
        } else {
            Vec::new()
        };
        let timeout = settings
            .duration("connecttimeout")?
            .unwrap_or(DEFAULT_TIMEOUT);
        let Settings {
            hostname,
            port,
            user,
            ..
        } = &*settings;
        let timed_out = |step| {
            Unreachable(format!(
                "{hostname} port {port} timed out after {timeout:?} {step}"
            ))
        };

        let _turn = client.pace.turn(&route.server_name(&settings)).await;
        let seen = Arc::<Mutex<Seen>>::default();
        let handler = || Handler {
            client: client.clone(),
            settings: settings.clone(),
            forwards: forwards.clone(),
            seen: seen.clone(),
        };
        let greeted = client
            .within(timeout, exchange_keys(client, &settings, &route, handler))
            .await;
        let mut handle =
            greeted.ok_or_else(|| timed_out("before it answered as an SSH server"))??;
        log::debug!("{hostname}: the host key is accepted");
        seen.lock().unwrap().binding = handle.agent_session_binding().cloned();

        let may_send_secrets = !seen.lock().unwrap().is_suspect;
        let login = Login::new(
            client,
            &settings,
            destination,
            &mut handle,
            may_send_secrets,
        );
        let logged_in = client
            .within(timeout, login.run())
            .await
            .ok_or_else(|| timed_out("during the login"))?;
        logged_in.map_err(|error| match seen.lock().unwrap().why_closed.take() {
            Some(why) => error.context(format!("{why} during the login")),
            None => error,
        })?;
        log::debug!("{hostname}: logged in as {user}");

        for Forward { bind, port, .. } in forwards {
            let asked =
                tokio::time::timeout(timeout, handle.tcpip_forward(bind, port.into())).await;
            if !matches!(asked, Ok(Ok(_))) {
                let message =
                    format!("{hostname} refused to forward its port {port}; it may be in use");
                if settings.is_on("exitonforwardfailure", false) {
                    bail!(message);
                }
                log::warn!("{message}");
            }
        }
        let keys = settings
            .identity_files()
            .into_iter()
            .chain(destination.spare_key.clone());
        let keys = keys
            .flat_map(|key| [with_suffix(&key, "-cert.pub"), key])
            .chain(settings.paths("certificatefile", &[]));
        let credentials = keys.map(|path| (path.clone(), modified(&path))).collect();
        Ok(Arc::new(Connection {
            client: client.clone(),
            handle,
            destination: destination.clone(),
            settings,
            seen,
            timeout,
            credentials,
            route,
        }))
    })
}

fn modified(path: &std::path::Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

impl Connection {
    pub fn is_open(&self) -> bool {
        !self.handle.is_closed()
    }

    /// Whether it is still open, its settings and key files are unchanged, and known_hosts still
    /// trusts every key on the way.
    pub fn is_reusable(&self) -> bool {
        let Client {
            files, known_hosts, ..
        } = &*self.client;
        let verdict = (self.seen.lock().unwrap().host_key.as_ref())
            .and_then(|key| known_hosts.judge(&self.settings, key).ok());
        let settings_now = || Settings::resolve(files, &self.destination);
        let takes_any = ["no", "off", "false", "accept-new"]
            .map(Some)
            .contains(&self.settings.text("stricthostkeychecking"));
        self.is_open()
            && (!files.vary() || settings_now().is_ok_and(|now| now == *self.settings))
            && self
                .credentials
                .iter()
                .all(|(path, then)| modified(path) == *then)
            && (verdict == Some(Verdict::Trusted) || takes_any && verdict == Some(Verdict::Unknown))
            && !matches!(&self.route, Route::Through(jump) if !jump.is_reusable())
    }

    pub async fn open_tunnel(&self, host: &str, port: u16) -> Result<Box<dyn Stream>> {
        let opened = self
            .handle
            .channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0)
            .await;
        Ok(Box::new(
            opened
                .with_context(|| format!("from the jump host {}", self.settings.hostname))?
                .into_stream(),
        ))
    }

    /// Without a command, the login shell reads the input.
    pub async fn start(self: &Arc<Self>, command: Option<&str>, tty: bool) -> Result<Remote> {
        let opened = tokio::time::timeout(self.timeout, self.handle.channel_open_session()).await;
        let channel = opened
            .map_err(|_| anyhow!("timed out"))
            .and_then(|opened| Ok(opened?));
        let (reader, writer) = channel.context(NoSession)?.split();
        // No request waits for its reply, so that they travel together with the first input.
        if self.settings.forwarded_agent().is_some() {
            writer.agent_forward(false).await?;
        }
        if tty {
            writer
                .request_pty(false, "dumb", 200, 50, 0, 0, &[])
                .await?;
        }
        for (name, value) in self.settings.environment() {
            writer.set_env(false, name, value).await?;
        }
        match command {
            Some(command) => writer.exec(true, command).await?,
            None => writer.request_shell(true).await?,
        }

        let (remote, mut to_send, received) = Remote::new();
        let connection = self.clone();
        tokio::spawn(async move {
            let send = async {
                while let Some(bytes) = to_send.recv().await {
                    if writer.data_bytes(bytes).await.is_err() {
                        break;
                    }
                }
                to_send.close();
                writer.eof().await.ok();
                received.closed().await;
            };
            tokio::select! {
                () = send => {}
                () = connection.receive(reader, &received) => {}
            }
            writer.close().await.ok();
        });
        Ok(remote)
    }

    async fn receive(&self, mut reader: ChannelReadHalf, received: &Sender<Output>) {
        let mut end = None;
        while let Some(message) = reader.wait().await {
            match message {
                ChannelMsg::Data { data } => drop(received.send(Output::Stdout(data.into())).await),
                ChannelMsg::ExtendedData { data, .. } => {
                    drop(received.send(Output::Stderr(data.into())).await)
                }
                ChannelMsg::ExitStatus { exit_status } => end = Some(Ok(exit_status)),
                ChannelMsg::ExitSignal {
                    signal_name: Sig::Custom(name),
                    ..
                } => end = Some(Err(format!("SIG{name} ended the session"))),
                ChannelMsg::ExitSignal { signal_name, .. } => {
                    end = Some(Err(format!("SIG{signal_name:?} ended the session")))
                }
                ChannelMsg::Failure => {
                    end = Some(Err("the host refused to run a command".into()));
                    break;
                }
                ChannelMsg::Close => break,
                _ => {}
            }
        }
        let lost = || {
            Err(self
                .seen
                .lock()
                .unwrap()
                .why_closed
                .clone()
                .unwrap_or("the connection was lost".into()))
        };
        received
            .send(Output::End(end.unwrap_or_else(lost)))
            .await
            .ok();
    }
}
