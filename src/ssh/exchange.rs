//! From a route to an encrypted connection whose host key is accepted.

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use russh::client::{Config, Handle};
use tokio_util::io::InspectReader;

use super::config::Settings;
use super::handler::Handler;
use super::route::Route;
use super::{Client, Unreachable, known_hosts_command, pace};

/// What sshd 9.8 and later send in place of their version before they hang up.
const NOT_NOW: &str = "Not allowed at this time";

/// Tries again when the server hangs up at once, as sshd does beyond `MaxStartups`.
pub async fn exchange_keys(
    client: &Client,
    settings: &Settings,
    route: &Route,
    handler: impl Fn() -> Handler,
) -> Result<Handle<Handler>> {
    let printed = known_hosts_command::output(settings, None)?;
    let known = client.known_hosts.about(settings, &printed);
    let mut config = Config::default();
    config.preferred = settings.algorithms(&known.key_types(), known.trusts_an_authority());
    config.keepalive_interval = settings.duration("serveraliveinterval")?;
    config.keepalive_max = settings
        .text("serveralivecountmax")
        .unwrap_or("3")
        .parse()
        .context("bad ServerAliveCountMax")?;
    let config = Arc::new(config);
    let Settings { hostname, port, .. } = settings;
    let mut was_turned_away = false;
    for attempt in 0..pace::ATTEMPTS {
        if attempt > 0 {
            pace::back_off(attempt).await;
        }
        let greeting = Arc::new(Mutex::new(Vec::<u8>::new()));
        let kept = greeting.clone();
        let stream = InspectReader::new(route.open(settings).await?, move |bytes| {
            let mut kept = kept.lock().unwrap();
            let room = NOT_NOW.len() - kept.len();
            kept.extend(bytes.iter().take(room));
        });
        let error = match russh::client::connect_stream(config.clone(), stream, handler()).await {
            Ok(handle) => return Ok(handle),
            Err(error) => error,
        };
        was_turned_away |= *greeting.lock().unwrap() == NOT_NOW.as_bytes();
        match error.downcast_ref() {
            Some(russh::Error::Disconnect | russh::Error::IO(_) | russh::Error::HUP) => {
                log::debug!("{hostname}: {error}")
            }
            Some(_) => {
                return Err(error.context(format!(
                    "cannot agree on a connection with {hostname} port {port}"
                )));
            }
            None => return Err(error),
        }
    }
    if was_turned_away {
        bail!(Unreachable(format!(
            "{hostname} port {port} said \"{NOT_NOW}\", {} times. After failed logins sshd shuts \
             an address out for up to ten minutes (PerSourcePenalties); or it has too many logins \
             in progress (MaxStartups). Try again with --wait 600, or add the address that brine \
             comes from to its PerSourcePenaltyExemptList",
            pace::ATTEMPTS
        )));
    }
    let culprit = match route {
        Route::Command(command) => format!("the ProxyCommand `{}`", settings.expand(command)),
        _ => format!("{hostname} port {port}"),
    };
    bail!(Unreachable(format!(
        "{culprit} closed the connection before the login, {} times",
        pace::ATTEMPTS
    )))
}
