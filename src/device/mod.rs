//! Devices with only a command line, which Salt manages through proxy minions.

mod candidate;
mod change;
mod dialect;
mod functions;
mod loading;
mod outline;
mod proxy;
mod screen;
#[cfg(test)]
mod stand_in;
mod states;
mod terminal;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};

use self::change::{Console, Editor};
pub use self::dialect::Dialect;
pub use self::proxy::{Proxy, describes_device};
use self::terminal::Terminal;
use crate::data::{Map, locked};
use crate::runtime::Scope;
use crate::ssh::Remote;
use crate::template::confine::is_tame;

/// Logs in, and starts the login shell on a terminal.
pub type Dial = Box<dyn Fn() -> Result<Remote> + Send + Sync>;

pub struct Device {
    dialect: Arc<Dialect>,
    proxy: Proxy,
    dial: Dial,
    runtime: tokio::runtime::Handle,
    /// `None` before the login, and after a failure.
    terminal: Mutex<Option<Terminal>>,
    /// Whether a function has returned text of the device's that Jinja would act on.
    has_printed_jinja: Mutex<bool>,
}

/// The device that a scope stands for. Kept with `Scope::memo`.
#[derive(Default)]
struct Attached(Option<Arc<Device>>);

impl Device {
    pub fn new(
        proxy: Proxy,
        dialect: Dialect,
        dial: Dial,
        runtime: tokio::runtime::Handle,
    ) -> Arc<Device> {
        Arc::new(Device {
            dialect: dialect.into(),
            proxy,
            dial,
            runtime,
            terminal: Mutex::default(),
            has_printed_jinja: Mutex::default(),
        })
    }

    pub fn attach_to(self: &Arc<Self>, scope: &Scope) {
        scope.memo(|attached: &mut Attached| attached.0 = Some(self.clone()));
    }

    fn of(scope: &Scope) -> Result<Arc<Device>> {
        let attached = scope.memo(|attached: &mut Attached| attached.0.clone());
        attached.context("this is no device; give it `proxy: {proxytype: …}` in the roster")
    }

    /// Lends out the command line, to one at a time.
    fn edit<T>(&self, work: impl FnOnce(&mut Editor) -> Result<T>) -> Result<T> {
        let mut seat = Seat {
            device: self,
            terminal: &mut locked(&self.terminal),
        };
        let done = seat.reset().and_then(|()| {
            work(&mut Editor {
                console: &mut seat,
                dialect: &self.dialect,
            })
        });
        done.map_err(|error| anyhow!(self.dialect.conceal(&format!("{error:#}"))))
    }

    /// What the dialect and the device say of it. Only plain words are taken from the device, since
    /// templates put grains anywhere.
    pub fn grains(&self) -> Result<Map> {
        let mut grains = self.dialect.grains.as_map().cloned().unwrap_or_default();
        self.edit(|editor| {
            for (command, patterns) in &self.dialect.facts {
                let answer = editor.console.enter(command)?;
                for (name, text) in patterns.named_parts(&answer) {
                    let plain = text.replace('~', "-");
                    grains.extend(is_tame(&plain).then(|| (name.into(), text.into())));
                }
            }
            Ok(grains)
        })
    }

    pub fn log_out(&self) {
        locked(&self.terminal).take();
    }
}

struct Seat<'a> {
    device: &'a Device,
    terminal: &'a mut Option<Terminal>,
}

impl Console for Seat<'_> {
    fn enter(&mut self, line: &str) -> Result<String> {
        let mut terminal = self.terminal.take().context("the session has ended")?;
        let answer = self.device.runtime.block_on(terminal.enter(line))?;
        *self.terminal = Some(terminal);
        Ok(answer)
    }

    fn mode(&self) -> String {
        self.terminal.as_ref().map_or("", Terminal::mode).to_owned()
    }

    fn reset(&mut self) -> Result<()> {
        if !self.mode().is_empty() {
            // Where this fails, a new login does as well.
            self.enter(&self.device.dialect.leave_configuration).ok();
        }
        if self.terminal.is_none() || !self.mode().is_empty() {
            *self.terminal = None;
            self.log_in_anew()?;
        }
        Ok(())
    }

    fn log_in_anew(&mut self) -> Result<()> {
        let Device { dialect, proxy, .. } = self.device;
        let (remote, secret) = ((self.device.dial)()?, proxy.secret.as_deref());
        let opening = Terminal::open(remote, dialect.clone(), proxy.patience, secret);
        *self.terminal = Some(self.device.runtime.block_on(opening)?);
        Ok(())
    }
}
