//! Windows' service control manager.

use std::time::{Duration, Instant};

use super::{Init, Status};
use crate::runtime::prelude::*;
use crate::sys::hives::Key;
use crate::sys::native::services::{Order, Phase, Start};

/// Salt's `timeout`.
const PATIENCE: Duration = Duration::from_secs(90);
/// The bits of a `Type` that tell a program from a driver.
const IS_A_PROGRAM: u8 = 0x30;

pub struct Manager;

fn look_at(host: &Host, name: &str) -> Result<(Phase, Start)> {
    let found = host.windows_service(name)?;
    found.with_context(|| format!("The named service {name} is not available"))
}

/// Where a service comes to rest.
fn settled(host: &Host, name: &str) -> Result<Phase> {
    let started = Instant::now();
    loop {
        match look_at(host, name)?.0 {
            Phase::Changing => std::thread::sleep(Duration::from_millis(100)),
            phase => return Ok(phase),
        }
        ensure!(
            started.elapsed() < PATIENCE,
            "Service {name} is still starting or stopping after {PATIENCE:?}; see the event log"
        );
    }
}

fn bring(live: &Live, name: &str, wanted: Phase, waits: bool) -> Result<()> {
    let (verb, order) = match (settled(live, name)?, wanted) {
        (phase, _) if phase == wanted => return Ok(()),
        (Phase::Paused, Phase::Running) => ("start", Order::Continue),
        (_, Phase::Running) => ("start", Order::Start),
        _ => ("stop", Order::Stop),
    };
    let failure = || format!("Service {name} failed to {verb}");
    // As in Salt: a disabled service cannot be started.
    if wanted == Phase::Running && look_at(live, name)?.1 == Start::Disabled {
        let by_hand = Order::StartFromNowOn(Start::Manual);
        live.order_service(name, by_hand).with_context(failure)?;
    }
    live.order_service(name, order).with_context(failure)?;
    // It may take a moment even to say that it is on its way.
    let ordered = Instant::now();
    while waits && settled(live, name)? != wanted {
        let is_early = ordered.elapsed() < Duration::from_secs(5);
        ensure!(is_early, "{}; see the event log", failure());
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}

pub fn control(live: &Live, name: &str, verb: &str, no_block: bool) -> Result<()> {
    match verb {
        "start" => bring(live, name, Phase::Running, !no_block),
        "stop" => bring(live, name, Phase::Stopped, !no_block),
        "restart" => bring(live, name, Phase::Stopped, true)
            .and_then(|()| bring(live, name, Phase::Running, !no_block)),
        _ => bail!("a Windows service cannot {verb}; restart it"),
    }
}

impl Init for Manager {
    fn status(&self, host: &Host, name: &str) -> Result<Status> {
        let available = host.windows_service(name)?.is_some();
        Ok(Status {
            available,
            running: available && settled(host, name)? == Phase::Running,
            stale: false,
        })
    }

    fn enabled(&self, host: &Host, name: &str) -> Result<bool> {
        Ok(matches!(
            host.windows_service(name)?,
            Some((_, Start::Automatic))
        ))
    }

    fn set_enabled(&self, live: &Live, name: &str, enabled: bool) -> Result<()> {
        let start = if enabled {
            Start::Automatic
        } else {
            Start::Disabled
        };
        let done = live.order_service(name, Order::StartFromNowOn(start));
        done.with_context(|| format!("cannot change how {name} starts"))
    }

    fn all(&self, host: &Host) -> Result<Vec<String>> {
        let all = Key::of_machine(r"SYSTEM\CurrentControlSet\Services");
        let mut names = super::those(host.subkeys(&all)?.unwrap_or_default(), |name| {
            // One that this account may not read is not one that it can manage.
            let kind = host.stored(&all.child(name), "Type").ok().flatten();
            let kind = kind.and_then(|kind| kind.bytes.first().copied());
            Ok(kind.is_some_and(|kind| kind & IS_A_PROGRAM != 0))
        })?;
        names.sort();
        Ok(names)
    }
}
