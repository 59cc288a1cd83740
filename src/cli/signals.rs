//! Ctrl-C and SIGTERM: the first lets running states end, and the second quits.

use std::sync::Arc;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{INTERRUPTED, terminal};
use crate::job::Fleet;
use crate::output::progress;

pub fn watch(fleet: &Arc<Fleet>, runtime: &tokio::runtime::Runtime) -> Result<()> {
    let _inside = runtime.enter();
    let interrupt = signal(SignalKind::interrupt())?;
    let terminate = signal(SignalKind::terminate())?;
    runtime.spawn(answer(fleet.clone(), interrupt, terminate));
    Ok(())
}

async fn answer(fleet: Arc<Fleet>, mut interrupt: Signal, mut terminate: Signal) {
    loop {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        // At a question the terminal is taken, and nothing can be said before it is answered.
        if terminal::abandon_question() {
            std::process::exit(INTERRUPTED.into());
        }
        if fleet.is_interrupted() {
            progress::stop();
            fleet.printer.finish().ok();
            std::process::exit(INTERRUPTED.into());
        }
        fleet.interrupt();
        log::warn!(
            "interrupted: starting nothing new, and waiting for running states to end; press \
             Ctrl-C again to quit"
        );
    }
}
