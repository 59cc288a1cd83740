//! Keeps two state runs on one host from interleaving.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Observer;
use crate::sys::lock::Lock;
use crate::sys::os;
use crate::wire::StateRun;

const RETRY: Duration = Duration::from_millis(50);

pub fn take(run: &StateRun, observer: &dyn Observer) -> Result<Option<Lock>> {
    if run.concurrent {
        return Ok(None);
    }
    let own_job = format!("with jid {}", run.jid);
    let mut tries = 0;
    let lock = loop {
        let holder = match Lock::try_take()? {
            Ok(lock) => break lock,
            Err(holder) => holder,
        };
        // The holder gets a moment to sign. Two roster entries for one machine take turns.
        let waits = run.queue || tries < 2 || holder.ends_with(&own_job);
        ensure!(waits, "{holder}. Wait for it to end, or pass queue=True");
        ensure!(
            !observer.is_stopped(),
            "The run was stopped while it waited for another: {holder}"
        );
        std::thread::sleep(RETRY);
        tries += 1;
    };
    let started = jiff::ZonedDateTime::now()
        .strftime("%Y, %b %d %H:%M:%S%.6f")
        .to_string();
    let (function, pid) = (&run.function, os::pid());
    lock.sign(&format!(
        "The function \"{function}\" is running as PID {pid} and was started at {started} {own_job}"
    ));
    Ok(Some(lock))
}
