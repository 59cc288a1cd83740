//! Services: running or not, started at boot or not, masked or not.

use std::time::Duration;

use super::init::{Manner, Service};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

arguments! {
    pub struct Wanted {
        /// The service.
        name: String,
        /// Whether it starts at boot. By default that stays as it is.
        enable: Option<bool>,
        /// Without systemd: a regular expression for its process, used in place of the script's
        /// `status`.
        sig: Option<String>,
        /// Seconds to wait after starting or stopping it, before checking.
        init_delay: Option<Value>,
        manner: Manner,
        /// When a watched state changes, reload it rather than restart it.
        reload: bool,
        /// With `reload`, restart it if it cannot reload.
        force: bool,
        /// A slip for `enable`, which fails the state.
        enabled: Option<Value>,
        /// No Unix init system has a fuller restart.
        _full_restart: Needless,
        /// Only Windows uses it.
        _timeout: Needless,
    }
    pub struct AtBoot {
        /// The service.
        name: String,
        manner: Manner,
    }
    pub struct Mask {
        /// The service.
        name: String,
        /// The mask that lasts until the next boot.
        runtime: bool,
    }
}

state! {
    /// Keep a service running. A watched change restarts or reloads it.
    "service.running" => running(Wanted),
    /// Keep a service stopped.
    "service.dead" => dead(Wanted),
    /// Make a service start at boot.
    "service.enabled" => enabled(AtBoot),
    /// Keep a service from starting at boot.
    "service.disabled" => disabled(AtBoot),
    /// Keep a systemd unit from being started at all.
    "service.masked" strict => masked(Mask),
    /// Lift a systemd unit's mask.
    "service.unmasked" strict => unmasked(Mask),
    /// What `service.running` and `service.dead` do when a watched state has changed.
    "service.mod_watch" => mod_watch(Watch {
        wanted: Wanted,
        /// The watching state's function.
        sfun: String,
    }),
}

/// A dry run allows for a state before this one that would bring the service.
fn unavailable(name: &str, would_be: &str, harmless: bool) -> Plan {
    let outcome = Outcome::new(
        Some(harmless),
        format!("The named service {name} is not available"),
    );
    let predicted = format!(
        "Service {name} not present; if created in this state run, it would have been {would_be}"
    );
    Plan::change(predicted, Map::new(), |_| Ok(outcome))
}

/// `condition` ends the comment: "running", "dead" or "in the desired state".
fn plan_boot(
    host: &Host,
    service: &Service,
    enable: bool,
    condition: &'static str,
) -> Result<Plan> {
    let (service, verb) = (service.clone(), if enable { "enabled" } else { "disabled" });
    let name = service.name.clone();
    if service.enabled(host)? == enable {
        return Ok(Plan::already_right(format!(
            "Service {name} is already {verb}, and is {condition}"
        )));
    }
    Ok(Plan::change(
        format!("Service {name} set to be {verb}"),
        Map::new(),
        move |live| {
            let failure = || {
                format!(
                    "Failed when setting service {name} to {}start at boot",
                    if enable { "" } else { "not " }
                )
            };
            service.set_enabled(live, enable).with_context(failure)?;
            // A unit with no [Install] section can be neither enabled nor disabled; Salt then
            // reports no change.
            if service.enabled(live)? == enable {
                live.record(&name, true);
            }
            Ok(Outcome::ok(format!(
                "Service {name} has been {verb}, and is {condition}"
            )))
        },
    ))
}

fn pause(seconds: Option<&Value>) -> Result<()> {
    let seconds = seconds
        .cloned()
        .map_or(Ok(0.0), f64::from_value)
        .context("`init_delay`")?;
    std::thread::sleep(Duration::try_from_secs_f64(seconds).context("`init_delay`")?);
    Ok(())
}

fn running(wanted: Wanted, host: &Host) -> Result<Plan> {
    keep(wanted, host, true)
}

fn dead(wanted: Wanted, host: &Host) -> Result<Plan> {
    keep(wanted, host, false)
}

fn keep(
    Wanted {
        name,
        enable,
        sig,
        init_delay,
        manner,
        enabled,
        ..
    }: Wanted,
    host: &Host,
    run: bool,
) -> Result<Plan> {
    ensure!(
        enabled.is_none(),
        "Service {name} uses non-existent option \"enabled\".  Perhaps \"enable\" option was \
         intended?"
    );
    let service = host.service(&name, sig)?;
    let status = service.status(host)?;
    if !status.available {
        return Ok(unavailable(
            &name,
            if run { "started" } else { "stopped" },
            !run,
        ));
    }
    let unmasking = (run && manner.unmask)
        .then(|| plan_mask(host, &service, false, manner.unmask_runtime))
        .transpose()?;
    let note = match &unmasking {
        Some(Plan::Settled(outcome) | Plan::Change(outcome, _)) => format!("\n{}", outcome.comment),
        _ => String::new(),
    };
    let unmask = move |live: &Live| -> Result<String> {
        unmasking.map_or(Ok(String::new()), |plan| {
            Ok(format!("\n{}", plan.carry_out(live)?.comment))
        })
    };
    let is_right = status.running == run;
    // A paused service is neither running nor dead.
    #[cfg(windows)]
    let is_right = is_right
        && !matches!(
            host.windows_service(&name)?,
            Some((crate::sys::native::services::Phase::Paused, _))
        );
    if is_right {
        if let Some(enable) = enable
            && let Plan::Change(predicted, work) =
                plan_boot(host, &service, enable, "in the desired state")?
        {
            return Ok(Plan::predict(predicted, move |live| {
                unmask(live).and_then(|_| work(live))
            }));
        }
        let comment = format!(
            "The service {name} is already {}",
            if run { "running" } else { "dead" }
        );
        return Ok(Plan::predict(
            Outcome::ok(format!("{comment}{note}")),
            move |live| {
                if status.stale {
                    service.freshen(live)?;
                }
                Ok(Outcome::ok(comment + &unmask(live)?))
            },
        ));
    }
    service.check_controllable()?;
    let predicted = format!(
        "Service {name} is set to {}{note}",
        if run { "start" } else { "be killed" }
    );
    Ok(Plan::change(predicted, Map::new(), move |live| {
        let note = unmask(live)?;
        manner.lift_masks(live, &service)?;
        service.control(live, if run { "start" } else { "stop" }, manner.no_block)?;
        pause(init_delay.as_ref())?;
        let running = service.status(live)?.running;
        if running == run {
            live.record(&name, running);
        }
        let mut comment = match (run, running) {
            (true, true) => format!("Started service {name}"),
            (true, false) => format!("Service {name} failed to start"),
            (false, true) => format!("Service {name} failed to die"),
            (false, false) => format!("Service {name} was killed"),
        };
        if let Some(enable) = enable {
            comment = plan_boot(
                live,
                &service,
                enable,
                if running { "running" } else { "dead" },
            )?
            .carry_out(live)?
            .comment;
        }
        if let Some(seconds) = init_delay.filter(|seconds| run && seconds.is_truthy()) {
            comment += &format!("\nDelayed return for {seconds} seconds");
        }
        Ok(Outcome::new(Some(running == run), comment + &note))
    }))
}

fn enabled(AtBoot { name, manner }: AtBoot, host: &Host) -> Result<Plan> {
    let service = host.service(&name, None)?;
    if !service.status(host)?.available {
        return Ok(unavailable(&name, "enabled", false));
    }
    Ok(
        match plan_boot(host, &service, true, "in the desired state")? {
            Plan::Change(predicted, work) => Plan::predict(predicted, move |live| {
                manner.lift_masks(live, &service).and_then(|()| work(live))
            }),
            settled => settled,
        },
    )
}

fn disabled(AtBoot { name, .. }: AtBoot, host: &Host) -> Result<Plan> {
    let service = host.service(&name, None)?;
    match service.status(host)?.available {
        true => plan_boot(host, &service, false, "in the desired state"),
        false => {
            host.missed(&name);
            Ok(Plan::already_right(format!(
                "The named service {name} is not available"
            )))
        }
    }
}

fn plan_mask(host: &Host, service: &Service, mask: bool, runtime: bool) -> Result<Plan> {
    ensure!(
        host.has_program("systemctl"),
        "Service masking not available on this minion"
    );
    let (service, kind) = (service.clone(), if runtime { "runtime " } else { "" });
    let (name, wanted) = (
        service.name.clone(),
        format!("{kind}{}masked", if mask { "" } else { "un" }),
    );
    if service.masked(host, runtime)? == mask {
        return Ok(Plan::already_right(format!(
            "Service {name} {} already {wanted}",
            if mask { "is" } else { "was" }
        )));
    }
    let changes = map! {format!("{kind}masked") => old_new(!mask, mask)};
    Ok(Plan::change(
        format!("Service {name} would be {wanted}"),
        changes.clone(),
        move |live| {
            service.set_masked(live, mask, runtime)?;
            Ok(Outcome::ok(format!("Service {name} was {wanted}")).with_changes(changes))
        },
    ))
}

fn masked(Mask { name, runtime }: Mask, host: &Host) -> Result<Plan> {
    plan_mask(host, &host.service(&name, None)?, true, runtime)
}

fn unmasked(Mask { name, runtime }: Mask, host: &Host) -> Result<Plan> {
    plan_mask(host, &host.service(&name, None)?, false, runtime)
}

fn mod_watch(Watch { wanted, sfun }: Watch, host: &Host) -> Result<Plan> {
    let Wanted {
        name,
        sig,
        init_delay,
        manner,
        reload,
        force,
        ..
    } = wanted;
    let service = host.service(&name, sig)?;
    let (verb, done) = match (sfun.as_str(), service.status(host)?.running) {
        ("dead", false) => return Ok(Plan::already_right("Service is already stopped")),
        ("dead", true) => ("stop", "stopped"),
        ("running", false) => ("start", "started"),
        ("running", true) if reload && force => ("force-reload", "forcefully reloaded"),
        ("running", true) if reload => ("reload", "reloaded"),
        ("running", true) => ("restart", "restarted"),
        _ => bail!("Unable to trigger watch for service.{sfun}"),
    };
    service.check_controllable()?;
    Ok(Plan::step(
        format!("Service is set to be {done}"),
        format!("Service {done}"),
        map! {name => true},
        move |live| {
            manner.lift_masks(live, &service)?;
            service.control(live, verb, manner.no_block)?;
            pause(init_delay.as_ref())
        },
    ))
}
