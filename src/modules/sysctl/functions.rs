//! The functions of `sysctl`.

use crate::runtime::prelude::*;

arguments! {
    pub struct Parameter {
        /// The kernel parameter.
        name: String,
    }
    pub struct Assign {
        parameter: Parameter,
        /// Its value.
        value: String,
    }
}

exec! {
    /// A kernel parameter's value.
    "sysctl.get" strict => get(Parameter),
    /// All kernel parameters.
    "sysctl.show" strict => show(Show {
        /// Only those that this file sets, as it sets them.
        config_file: Option<Value>,
    }),
    /// Set a kernel parameter until the next boot.
    "sysctl.assign" strict => assign(Assign),
    /// Set a kernel parameter and save it.
    "sysctl.persist" strict => persist(Persist {
        assign: Assign,
        /// The file to save it in.
        config: Option<String>,
    }),
    /// The file that parameters are saved in by default.
    "sysctl.default_config" strict => default_config(NoArguments),
}

fn get(Parameter { name }: Parameter, host: &Host) -> Result<String> {
    host.sysctl(&name)?
        .with_context(|| format!("sysctl {name} does not exist"))
}

fn show(Show { config_file }: Show, host: &Host) -> Result<Map> {
    host.sysctls(config_file.as_ref().and_then(Value::as_str))
}

fn assign(
    Assign {
        parameter: Parameter { name },
        value,
    }: Assign,
    live: &Live,
) -> Result<Map> {
    live.assign_sysctl(&name, &value)
        .map(|()| map! {name => value})
}

fn persist(Persist { assign, config }: Persist, live: &Live) -> Result<&'static str> {
    let changed = live.persist_sysctl(
        &assign.parameter.name,
        &assign.value,
        &live.sysctl_config(config),
    )?;
    Ok(if changed { "Updated" } else { "Already set" })
}

fn default_config(_: NoArguments, host: &Host) -> Result<String> {
    Ok(host.sysctl_config(None))
}
