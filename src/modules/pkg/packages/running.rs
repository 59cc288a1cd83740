//! Runs a package manager: with the environment that is set for it, and once its lock is free.

use std::time::{Duration, Instant};

use crate::runtime::prelude::*;
use crate::wire::Level;

const LOCK_PATIENCE: Duration = Duration::from_secs(1800);
/// What apt, dpkg, dnf 5, rpm, zypper, pacman, apk and pkg say when another program holds their
/// lock. dnf 4 and yum wait for their own.
const LOCK_MESSAGES: [&str; 9] = [
    "Could not get lock",
    "locked by another process",
    "Failed to obtain rpm transaction lock",
    "rpm.lock (Resource temporarily unavailable)",
    "System management is locked",
    "unable to lock database",
    "Unable to lock database: temporary",
    "Unable to lock database: Resource",
    "lock on a database",
];

/// The variables that the setting `system-environment` has for the package manager. Only a state
/// run has the pillar.
fn system_environment(host: &Host) -> Result<Map> {
    let mut variables = Map::new();
    let Some(module) = host.packages()?.manager.salt_module() else {
        return Ok(variables);
    };
    let pillar = host.chunk().map(|_| host.pillar()).transpose()?;
    for source in [host.opts()].into_iter().chain(&pillar) {
        for name in ["pkg", module] {
            let given = source.traverse(&format!("system-environment:modules:{name}:_"), ":");
            variables.extend(
                Map::from_value(given.cloned().unwrap_or_default())
                    .context("`system-environment`")?,
            );
        }
    }
    Ok(variables)
}

pub fn change_patiently(live: &Live, command: Command) -> Result<Output> {
    let command = command.envs(&system_environment(live)?);
    patiently(live, &|| live.run(&command))
}

pub fn read_patiently(host: &Host, query: Query) -> Result<Output> {
    let query = query.envs(&system_environment(host)?);
    patiently(host, &|| host.probe(&query))
}

/// Runs a package manager, again and again for as long as another holds its lock.
fn patiently(host: &Host, run: &dyn Fn() -> Result<Output>) -> Result<Output> {
    let (began, mut told) = (Instant::now(), false);
    let manager = host.packages()?.manager;
    loop {
        let mut output = run()?;
        if manager.asks_to_be_repeated(&output) {
            output = run()?;
        }
        let locked = LOCK_MESSAGES
            .iter()
            .any(|message| output.stderr.contains(message));
        if output.succeeded() || !locked || began.elapsed() > LOCK_PATIENCE {
            return Ok(output);
        }
        if !std::mem::replace(&mut told, true) {
            host.log(
                Level::Warning,
                format!(
                    "waiting for {}: another program holds its lock",
                    output.program
                ),
            );
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
