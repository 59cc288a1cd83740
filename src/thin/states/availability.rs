//! The state modules that Salt does not load on a host that lacks their program.

use crate::thin::prelude::*;

/// Why a module's states cannot run here yet, in Salt's words. Without this, one that removes would succeed unseen.
pub fn obstacle(module: &str, host: &Host) -> Result<Option<String>> {
    if let Err(error) = host.check_providers() {
        return Ok(Some(format!("{error:#}")));
    }
    let (program, reason) = match module {
        "apache_conf" | "apache_module" | "apache_site" => ("a2enmod", "apache module could not be loaded"),
        "cron" => ("crontab", "cron module could not be loaded"),
        "git" => ("git", "git module could not be loaded"),
        "iptables" => ("iptables", "iptables module could not be loaded"),
        "firewalld" => ("firewall-cmd", "firewall-cmd is not available, firewalld is probably not installed."),
        _ if module.starts_with("postgres_") && host.setting("postgres.bins_dir")?.is_none() => {
            ("psql", "Unable to load postgres module.  Make sure `postgres.bins_dir` is set.")
        }
        _ => return Ok(None),
    };
    Ok((!host.has_program(program)).then(|| format!("'{module}' __virtual__ returned False: {reason}")))
}
