//! The init systems that are made of scripts: System V's, OpenRC, and the BSDs' rc.

use super::{Init, Status};
use crate::runtime::prelude::*;

const INIT_D: &[&str] = &["/etc/init.d"];
const RC_D: &[&str] = &["/etc/rc.d", "/usr/local/etc/rc.d"];

/// The statuses of a service that is not running: the LSB's, then OpenRC's for starting, inactive
/// and crashed.
const NOT_RUNNING: &[i32] = &[1, 2, 3, 8, 16, 32];

pub struct SysV;
pub struct OpenRc;
pub struct BsdRc;

fn script(host: &Host, folders: &[&str], name: &str) -> Option<PathBuf> {
    folders
        .iter()
        .find_map(|folder| host.which(&format!("{folder}/{name}")))
}

fn scripts(host: &Host, folders: &[&str]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in folders {
        names.extend(
            host.children(folder)?
                .iter()
                .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())),
        );
    }
    names.retain(|name| script(host, folders, name).is_some());
    names.sort();
    Ok(names)
}

fn status(init: &dyn Init, host: &Host, folders: &[&str], name: &str) -> Result<Status> {
    let available = script(host, folders, name).is_some();
    let running = available
        && host.confirms(
            init.command(host, name, "status", false).only_reads(),
            NOT_RUNNING,
        )?;
    Ok(Status {
        available,
        running,
        stale: false,
    })
}

fn any_match(host: &Host, prefix: &str, name: &str) -> Result<bool> {
    Ok(!host
        .glob(&format!("{prefix}{}", glob::Pattern::escape(name)))?
        .is_empty())
}

impl Init for SysV {
    fn status(&self, host: &Host, name: &str) -> Result<Status> {
        status(self, host, INIT_D, name)
    }

    fn enabled(&self, host: &Host, name: &str) -> Result<bool> {
        any_match(host, "/etc/rc[S2345].d/S[0-9][0-9]", name)
    }

    fn set_enabled(&self, live: &Live, name: &str, enabled: bool) -> Result<()> {
        if !live.has_program("update-rc.d") {
            return live
                .must(Command::new("chkconfig").args([name, if enabled { "on" } else { "off" }]))
                .map(drop);
        }
        // `enable` only turns existing links round; `defaults` makes them.
        let verbs: &[&str] = if enabled {
            &["defaults", "enable"]
        } else {
            &["disable"]
        };
        verbs.iter().try_for_each(|verb| {
            live.must(Command::new("update-rc.d").args([name, verb]))
                .map(drop)
        })
    }

    fn command(&self, host: &Host, name: &str, verb: &str, _: bool) -> Command {
        match host.has_program("service") {
            true => Command::new("service").args([name, verb]),
            false => Command::new(format!("/etc/init.d/{name}")).arg(verb),
        }
    }

    fn all(&self, host: &Host) -> Result<Vec<String>> {
        scripts(host, INIT_D)
    }
}

impl Init for OpenRc {
    fn status(&self, host: &Host, name: &str) -> Result<Status> {
        status(self, host, INIT_D, name)
    }

    fn enabled(&self, host: &Host, name: &str) -> Result<bool> {
        any_match(host, "/etc/runlevels/*/", name)
    }

    fn set_enabled(&self, live: &Live, name: &str, enabled: bool) -> Result<()> {
        let words = if enabled {
            ["add", name, "default"]
        } else {
            ["--all", "delete", name]
        };
        live.must(Command::new("rc-update").args(words)).map(drop)
    }

    fn command(&self, _: &Host, name: &str, verb: &str, _: bool) -> Command {
        Command::new("rc-service").args([
            name,
            if verb == "force-reload" {
                "restart"
            } else {
                verb
            },
        ])
    }

    fn all(&self, host: &Host) -> Result<Vec<String>> {
        scripts(host, INIT_D)
    }
}

impl BsdRc {
    /// The variable that switches a service on, and its value. FreeBSD prints `x_enable="YES"`,
    /// NetBSD `$x=YES`.
    fn switch(host: &Host, name: &str) -> Result<Option<(String, String)>> {
        let Some(script) = script(host, RC_D, name) else {
            return Ok(None);
        };
        let said = host.ask(Query::new(script).arg("rcvar"))?;
        let setting = said
            .lines()
            .filter(|line| !line.starts_with('#'))
            .find_map(|line| line.split_once('='));
        Ok(setting.map(|(variable, value)| {
            (
                variable.trim_start_matches('$').into(),
                value.trim_matches('"').to_lowercase(),
            )
        }))
    }
}

impl Init for BsdRc {
    fn status(&self, host: &Host, name: &str) -> Result<Status> {
        status(self, host, RC_D, name)
    }

    fn enabled(&self, host: &Host, name: &str) -> Result<bool> {
        Ok(BsdRc::switch(host, name)?
            .is_some_and(|(_, value)| ["yes", "true", "on", "1"].contains(&&*value)))
    }

    fn set_enabled(&self, live: &Live, name: &str, enabled: bool) -> Result<()> {
        let (variable, _) = BsdRc::switch(live, name)?
            .with_context(|| format!("{name} has no variable in rc.conf"))?;
        let line = format!("{variable}=\"{}\"", if enabled { "YES" } else { "NO" });
        live.set_line(
            "/etc/rc.conf",
            &|old| old.starts_with(&format!("{variable}=")),
            &line,
        )
    }

    /// With `one` before it, a verb also works on a service that is not enabled.
    fn command(&self, host: &Host, name: &str, verb: &str, _: bool) -> Command {
        let script = script(host, RC_D, name).unwrap_or_else(|| Path::new(RC_D[0]).join(name));
        Command::new(script).arg(format!(
            "one{}",
            if verb == "force-reload" {
                "restart"
            } else {
                verb
            }
        ))
    }

    fn all(&self, host: &Host) -> Result<Vec<String>> {
        scripts(host, RC_D)
    }
}
