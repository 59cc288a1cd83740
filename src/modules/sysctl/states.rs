//! Kernel parameters.

use super::parameters::{check_setting, same};
use crate::runtime::prelude::*;

state! {
    /// Keep a kernel parameter at a value, now and after a reboot.
    "sysctl.present" strict => present(Present {
        /// The parameter.
        name: String,
        /// Its value.
        value: Value,
        /// The file to save it in.
        config: Option<String>,
    }),
}

fn present(
    Present {
        name,
        value,
        config,
    }: Present,
    host: &Host,
) -> Result<Plan> {
    let (config, text) = (
        host.sysctl_config(config),
        String::from_value(value.clone()).context("`value`")?,
    );
    check_setting(&name, &text)?;
    let (current, saved) = (host.sysctl(&name)?, host.sysctls(Some(&config))?);
    let (running, saved) = (same(current.as_deref(), &text), saved.get_str(&name));
    let predicted = match (current.is_some(), saved.is_some()) {
        _ if running && same(saved, &text) => {
            return Ok(Plan::already_right(format!(
                "Sysctl value {name} = {value} is already set"
            )));
        }
        (true, false) if running => format!(
            "Sysctl value is currently set on the running system but not in a config file. \
             Sysctl option {name} set to be changed to {value} in config file."
        ),
        (true, false) => format!("Sysctl option {name} set to be changed to {value}"),
        (false, true) => format!(
            "Sysctl value {name} is present in configuration file but is not present in the \
             running config. The value {name} is set to be changed to {value}"
        ),
        _ => format!("Sysctl option {name} would be changed to {value}"),
    };
    Ok(Plan::step(
        predicted,
        format!("Updated sysctl value {name} = {value}"),
        map! {&name => value},
        move |live| {
            live.persist_sysctl(&name, &text, &config)
                .with_context(|| format!("Failed to set {name} to {text}"))
                .map(drop)
        },
    ))
}
