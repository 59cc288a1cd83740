//! Ctrl-C and SIGTERM: the first lets running states end, and the second quits.

use std::sync::Arc;

use anyhow::Result;
use tokio::runtime::Runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::{INTERRUPTED, terminal};
use crate::job::Fleet;
use crate::output::progress;
use crate::watch::Watch;

struct Signals([Signal; 2]);

impl Signals {
    fn listen(runtime: &Runtime) -> Result<Signals> {
        let _inside = runtime.enter();
        Ok(Signals([
            signal(SignalKind::interrupt())?,
            signal(SignalKind::terminate())?,
        ]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        // At a question the terminal is taken, and nothing can be said before it is answered.
        if terminal::abandon_question() {
            std::process::exit(INTERRUPTED.into());
        }
    }
}

fn answer(
    runtime: &Runtime,
    stop: impl FnOnce() + Send + 'static,
    quit: impl FnOnce() + Send + 'static,
) -> Result<()> {
    let mut signals = Signals::listen(runtime)?;
    runtime.spawn(async move {
        signals.next().await;
        stop();
        log::warn!(
            "interrupted: starting nothing new, and waiting for running states to end; press \
             Ctrl-C again to quit"
        );
        signals.next().await;
        quit();
        std::process::exit(INTERRUPTED.into())
    });
    Ok(())
}

pub fn watch(fleet: &Arc<Fleet>, runtime: &Runtime) -> Result<()> {
    let (stopped, quitting) = (fleet.clone(), fleet.clone());
    answer(
        runtime,
        move || stopped.interrupt(),
        move || {
            progress::stop();
            quitting.printer.finish().ok();
        },
    )
}

/// SIGHUP also makes a watch read its files again.
pub fn guide(watch: &Arc<Watch>, runtime: &Runtime) -> Result<()> {
    let (stopped, reloaded, _inside) = (watch.clone(), watch.clone(), runtime.enter());
    let mut hang_up = signal(SignalKind::hangup())?;
    runtime.spawn(async move {
        while hang_up.recv().await.is_some() {
            reloaded.reload();
        }
    });
    answer(runtime, move || stopped.stop(), || {})
}

pub fn wait(runtime: &Runtime) -> Result<()> {
    runtime.block_on(Signals::listen(runtime)?.next());
    Ok(())
}
