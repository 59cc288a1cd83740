//! The functions of `service`.

use super::init::{Init, Manner, Systemd};
use crate::data::pattern::{fnmatch, is_glob};
use crate::runtime::prelude::*;

arguments! {
    pub struct Named {
        /// The service.
        name: String,
        /// Another root file system.
        _root: Unsupported,
    }
    pub struct Control {
        /// The service.
        name: String,
        manner: Manner,
        /// Another root file system.
        _root: Unsupported,
    }
    pub struct Mask {
        /// The unit.
        name: String,
        /// The mask that lasts until the next boot.
        runtime: bool,
    }
}

exec! {
    /// Start a service.
    "service.start" strict => start(Control),
    /// Stop a service.
    "service.stop" strict => stop(Control),
    /// Restart a service, or start it.
    "service.restart" strict => restart(Control),
    /// Make a service read its configuration again.
    "service.reload" strict => reload(Control),
    /// Reload a service, or restart it if it cannot reload.
    "service.force_reload" strict => force_reload(Control),
    /// Make a service start at boot.
    "service.enable" => enable(Control),
    /// Keep a service from starting at boot.
    #[positions(2, "root")]
    "service.disable" => disable(Control),
    /// Whether a service is running; a dict for a pattern.
    "service.status" strict => status(Status {
        /// The service, or a pattern.
        name: String,
        /// Without systemd: a regular expression for its process.
        sig: Option<String>,
    }),
    /// Whether a service starts at boot.
    "service.enabled" => enabled(Named),
    /// Whether a service does not start at boot.
    "service.disabled" strict => disabled(Named),
    /// Whether there is such a service.
    "service.available" strict => available(Named),
    /// Whether there is no such service.
    "service.missing" strict => missing(Named),
    /// Keep a systemd unit from being started at all.
    "service.mask" strict => mask(Mask),
    /// Lift a systemd unit's mask.
    "service.unmask" strict => unmask(Mask),
    /// Whether a systemd unit is masked.
    "service.masked" strict => masked(Mask),
    /// A systemd unit's properties.
    "service.show" strict => show(Named),
    /// Make systemd read its unit files again.
    "service.systemctl_reload" strict => systemctl_reload(NoArguments),
    /// Whether systemd is installed but not running.
    "service.offline" strict => offline(NoArguments),
    /// All services.
    "service.get_all" strict => get_all(NoArguments),
    /// The services that start at boot.
    "service.get_enabled" strict => get_enabled(NoArguments),
    /// The services that could start at boot and do not.
    "service.get_disabled" strict => get_disabled(NoArguments),
    /// The services that are running.
    "service.get_running" strict => get_running(NoArguments),
    /// The systemd units that can be neither enabled nor disabled.
    "service.get_static" strict => get_static(NoArguments),
}

fn control(Control { name, manner, .. }: Control, live: &Live, verb: &str) -> Result<bool> {
    let service = live.service(&name, None)?;
    manner.lift_masks(live, &service)?;
    match verb {
        "enable" | "disable" => service.set_enabled(live, verb == "enable")?,
        _ => service.control(live, verb, manner.no_block)?,
    }
    Ok(true)
}

/// Salt answers `False` where these fail, and formulas count on that for services that are not
/// there.
fn attempt(arguments: Control, live: &Live, verb: &str) -> Result<bool> {
    let there = live.service(&arguments.name, None)?.status(live)?.available;
    Ok(there && control(arguments, live, verb)?)
}

fn start(arguments: Control, live: &Live) -> Result<bool> {
    control(arguments, live, "start")
}

fn stop(arguments: Control, live: &Live) -> Result<bool> {
    attempt(arguments, live, "stop")
}

fn restart(arguments: Control, live: &Live) -> Result<bool> {
    control(arguments, live, "restart")
}

fn reload(arguments: Control, live: &Live) -> Result<bool> {
    control(arguments, live, "reload")
}

fn force_reload(arguments: Control, live: &Live) -> Result<bool> {
    control(arguments, live, "force-reload")
}

fn enable(arguments: Control, live: &Live) -> Result<bool> {
    control(arguments, live, "enable")
}

fn disable(arguments: Control, live: &Live) -> Result<bool> {
    attempt(arguments, live, "disable")
}

fn status(Status { name, sig }: Status, host: &Host) -> Result<Value> {
    let runs =
        |name: &str| -> Result<bool> { Ok(host.service(name, sig.clone())?.status(host)?.running) };
    if !is_glob(&name) {
        return Ok(runs(&name)?.into());
    }
    let matching = host
        .init()?
        .all(host)?
        .into_iter()
        .filter(|known| fnmatch(known, &name));
    Ok(matching
        .map(|name| Ok((runs(&name)?, name)).map(|(runs, name)| (name, runs)))
        .collect::<Result<Map>>()?
        .into())
}

fn enabled(Named { name, .. }: Named, host: &Host) -> Result<bool> {
    host.service(&name, None)?.enabled(host)
}

fn disabled(name: Named, host: &Host) -> Result<bool> {
    Ok(!enabled(name, host)?)
}

fn available(Named { name, .. }: Named, host: &Host) -> Result<bool> {
    Ok(host.service(&name, None)?.status(host)?.available)
}

fn missing(name: Named, host: &Host) -> Result<bool> {
    Ok(!available(name, host)?)
}

fn mask(Mask { name, runtime }: Mask, live: &Live) -> Result<bool> {
    live.service(&name, None)?
        .set_masked(live, true, runtime)
        .map(|()| true)
}

fn unmask(Mask { name, runtime }: Mask, live: &Live) -> Result<bool> {
    live.service(&name, None)?
        .set_masked(live, false, runtime)
        .map(|()| true)
}

fn masked(Mask { name, runtime }: Mask, host: &Host) -> Result<bool> {
    host.service(&name, None)?.masked(host, runtime)
}

fn show(Named { name, .. }: Named, host: &Host) -> Result<Map> {
    let shown =
        host.ask(Systemd::command_for("show", &host.service(&name, None)?.name).only_reads())?;
    let parse = |key: &str, value: &str| -> Value {
        match value.strip_prefix('{') {
            Some(parts) => parts
                .trim_end_matches('}')
                .trim()
                .split(" ; ")
                .filter_map(|it| it.split_once('='))
                .collect::<Map>()
                .into(),
            None if ["Before", "After", "Wants"].contains(&key) => {
                value.split_whitespace().collect()
            }
            None => value.into(),
        }
    };
    Ok(shown
        .lines()
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key, parse(key, value)))
        .collect())
}

fn systemctl_reload(_: NoArguments, live: &Live) -> Result<bool> {
    Systemd.reread(live).map(|()| true)
}

fn offline(_: NoArguments, host: &Host) -> Result<bool> {
    Ok(!host.runs_systemd() && host.has_program("systemctl"))
}

fn get_all(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    host.init()?.all(host)
}

fn get_enabled(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    host.init()?.all_enabled(host, true)
}

fn get_disabled(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    host.init()?.all_enabled(host, false)
}

fn get_running(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    host.init()?.all_running(host)
}

fn get_static(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    Systemd::listed(host, "list-unit-files", Some((1, "static")))
}
