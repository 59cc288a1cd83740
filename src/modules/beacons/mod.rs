//! Beacons: what the thin looks out for under `brine --watch`. The controller reads their settings
//! with the same code, to report a mistake before any host has it.

mod cert_info;
#[cfg(target_os = "linux")]
mod inotify;
mod log;
mod pkg;
mod running;
mod service;
mod usage;

use std::time::Duration;

pub use running::Running;

use crate::function::{Binder, Param};
use crate::runtime::prelude::*;

/// What the thin asks of the controller: to hear a beacon's name and events, or its name and why it
/// has missed some.
pub const REPORT: &str = "beacon report";
pub const GAP: &str = "beacon gap";
/// Salt's `loop_interval`.
const USUAL_INTERVAL: Duration = Duration::from_secs(1);

trait Sensor: Send {
    /// From now on, nothing that happens is missed.
    fn arm(&mut self, _: &Scope) -> Result<()> {
        Ok(())
    }

    /// Waits until there is something to see, or this time is over. `false` if it cannot tell.
    fn wait(&self, _: Duration) -> bool {
        false
    }

    /// Adds each event's data. Its `tag` ends the event's own.
    fn look(&mut self, scope: &Scope, seen: &mut Seen) -> Result<()>;

    /// Whether it drops the doings of state runs by itself.
    fn knows_of_state_runs(&self) -> bool {
        false
    }
}

#[derive(Default)]
struct Seen {
    events: Vec<Map>,
    /// Why some are missing.
    gap: Option<&'static str>,
}

arguments! {
    pub struct Common {
        beacon_module: Option<String>,
        enabled: bool = true,
        interval: Option<f64>,
        disable_during_state_run: bool,
        run_once: bool,
    }
}

pub struct Beacon {
    pub module: String,
    pub is_enabled: bool,
    pub rests_during_states: bool,
    interval: Option<Duration>,
    runs_once: bool,
    sensor: Box<dyn Sensor>,
}

impl Beacon {
    /// Looks at nothing on the machine.
    pub fn read(name: &str, settings: &Value) -> Result<Beacon> {
        ensure!(
            settings.as_list().is_some(),
            "the beacon {name} must be a list, with `- ` before each setting"
        );
        let settings = Map::from_value(settings.clone());
        let settings =
            settings.map_err(|error| anyhow!("each setting of the beacon {name} {error}"))?;
        let label = format!("the beacon {name}");
        let mut binder = Binder::new(&label, settings.into(), |_| false);
        let common: Common = binder.bind()?;
        let (module, own) = (
            common.beacon_module.unwrap_or(name.into()),
            binder.leftovers(),
        );
        let sensor = match module.as_str() {
            #[cfg(target_os = "linux")]
            "inotify" => inotify::sensor(own, common.disable_during_state_run),
            "service" => service::sensor(own),
            "diskusage" => usage::disks(own),
            "load" => usage::load(own),
            "memusage" => usage::memory(own),
            "log" => log::sensor(own),
            "pkg" => pkg::sensor(own),
            "cert_info" => cert_info::sensor(own),
            _ => Err(anyhow!(
                "brine has no beacon `{module}`; it has inotify (on Linux), service, diskusage, \
                 load, memusage, log, pkg and cert_info"
            )),
        };
        let interval = common.interval.filter(|seconds| *seconds != 0.0);
        let interval = interval.map(Duration::try_from_secs_f64).transpose().ok();
        Ok(Beacon {
            sensor: sensor.with_context(|| label.clone())?,
            interval: interval
                .with_context(|| format!("{label}: `interval` must be a number of seconds"))?,
            module,
            is_enabled: common.enabled,
            rests_during_states: common.disable_during_state_run,
            runs_once: common.run_once,
        })
    }

    /// The longest that it takes to notice something.
    pub fn interval(&self) -> Duration {
        self.interval.unwrap_or(USUAL_INTERVAL)
    }
}

/// Fills a struct, and refuses a key that it has no field for.
fn settings<T: Param>(label: &str, given: impl Into<Value>) -> Result<T> {
    let given = Map::from_value(given.into()).map_err(|error| anyhow!("{label} {error}"))?;
    let mut binder = Binder::new(label, given.into(), |_| false);
    let bound = binder.bind()?;
    match binder.leftovers().keys().next() {
        Some(unknown) => bail!("{label} has no setting `{unknown}`; remove it"),
        None => Ok(bound),
    }
}

fn call(scope: &Scope, function: &str, name: &str, keywords: Map) -> Result<Value> {
    let arguments = Arguments {
        positional: vec![name.into()],
        keywords,
    };
    let returned = scope.call_unprompted(function, arguments);
    returned.value.map_err(anyhow::Error::msg)
}

#[cfg(test)]
mod tests;
