//! The minion's service, and whether its master answers it.

use std::time::Duration;

use super::fingerprint;
use super::places::{LOG, PKI, RESTART_MARK};
use crate::runtime::prelude::*;

const SESSION_RETRIES: usize = 3;
const SERVICE: &str = "salt-minion";

state! {
    /// A step of `minion.handoff`: run the minion, at boot too, with the settings that are on the
    /// disk.
    "handoff.running" strict => running(NoArguments),
    /// A step of `minion.handoff`: fail unless the master accepts this minion and its service still
    /// runs.
    "handoff.enrolled" strict => enrolled(Enrolled {
        /// The minion's ID.
        name: String,
        /// How many seconds to wait for the master.
        timeout: u64,
    }),
}

fn is(function: &str, host: &Host) -> Result<bool> {
    Ok(host
        .consult(function, vec![Value::from(SERVICE)].into())?
        .is_truthy())
}

fn service(function: &str, live: &Live) -> Result<bool> {
    Ok(live
        .call(function, vec![Value::from(SERVICE)].into())?
        .is_truthy())
}

fn running(_: NoArguments, host: &Host) -> Result<Plan> {
    let holds = |function| {
        (cfg!(windows) || host.has_program(SERVICE)) && is(function, host).unwrap_or(false)
    };
    let (is_enabled, is_current) = (
        holds("service.enabled"),
        holds("service.status") && !host.exists(RESTART_MARK),
    );
    let changes: Map = [("enabled", is_enabled), ("started", is_current)]
        .into_iter()
        .filter(|(_, done)| !done)
        .map(|(what, _)| (what, true))
        .collect();
    if changes.is_empty() {
        return Ok(Plan::already_right(format!("{SERVICE} is running")));
    }
    Ok(Plan::change(
        format!("{SERVICE} would be started"),
        changes.clone(),
        move |live| {
            ensure!(
                is_enabled || service("service.enable", live)?,
                "cannot enable {SERVICE}"
            );
            ensure!(
                is_current || service("service.restart", live)?,
                "{SERVICE} does not start; see {LOG} on the host"
            );
            live.remove(RESTART_MARK)?;
            Ok(Outcome::ok(format!("{SERVICE} was started")).with_changes(changes))
        },
    ))
}

fn enrolled(Enrolled { name, timeout }: Enrolled, _: &Host) -> Result<Plan> {
    Ok(Plan::predict(
        Outcome::ok("The master would be asked whether it accepts this minion"),
        move |live| {
            // Without `--local` it signs in first.
            #[cfg(unix)]
            let program = "salt-call";
            #[cfg(windows)]
            let program = super::windows::salt_call(live)?.context("Salt is not installed")?;
            let ping =
                Command::new(program).args(["--out=quiet", "--log-level=error", "test.ping"]);
            let ping = ping.timeout(Duration::from_secs(timeout));
            let mut said = live.run(&ping)?;
            // The minion is signing in at the same time, and a master may not be ready for both.
            for _ in 0..SESSION_RETRIES {
                if said.succeeded() || !said.complains_of(&["did not return a session key"]) {
                    break;
                }
                std::thread::sleep(Duration::from_secs(1));
                said = live.run(&ping)?;
            }
            let finger = fingerprint(
                &live
                    .read_text(Path::new(PKI).join("minion.pub"))?
                    .unwrap_or_default(),
            );
            let words = format!("{}\n{}", said.stdout, said.stderr);
            ensure!(
                service("service.status", live)?,
                "{SERVICE} has stopped; see {LOG} on the host.\n{}",
                words.trim()
            );
            Ok(match said.retcode {
                0 => Outcome::ok(format!(
                    "The master has accepted {name}, whose fingerprint is {finger}"
                )),
                _ if words.contains("rejected") => Outcome::failed(format!(
                    "The master has rejected {name}, or holds another key for it: see \
                     `salt-key -L` there"
                )),
                42 => Outcome::failed("The master's key does not match `master_finger`"),
                _ if words.contains("has the minion key been accepted")
                    || words.contains("has cached the public key") =>
                {
                    Outcome::failed(format!(
                        "Waiting for acceptance. The minion's fingerprint is {finger}. On the \
                         master, run: salt-key -a {}",
                        shlex::try_quote(&name)?
                    ))
                }
                _ if said.timed_out => Outcome::failed(format!(
                    "The master did not answer in {timeout} seconds; check `master`, and ports \
                     4505 and 4506"
                )),
                _ => Outcome::failed(format!(
                    "The minion could not sign in to its master: {}",
                    words.trim()
                )),
            })
        },
    ))
}
