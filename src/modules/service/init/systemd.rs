//! systemd.

use std::collections::BTreeSet;

use super::{Init, Status, survey};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const UNIT_TYPES: [&str; 11] = [
    "service",
    "socket",
    "device",
    "mount",
    "automount",
    "swap",
    "target",
    "path",
    "timer",
    "slice",
    "scope",
];
const UNIT_FOLDERS: [&str; 3] = [
    "/etc/systemd/system",
    "/usr/lib/systemd/system",
    "/lib/systemd/system",
];

pub struct Systemd;

impl Systemd {
    pub fn unit(name: &str) -> String {
        let typed = name
            .rsplit_once('.')
            .is_some_and(|(_, suffix)| UNIT_TYPES.contains(&suffix));
        if typed {
            name.to_owned()
        } else {
            format!("{name}.service")
        }
    }

    pub fn command_for(verb: &str, name: &str) -> Command {
        Command::new("systemctl").arg(verb).arg(Systemd::unit(name))
    }

    pub fn has_unit_file(host: &Host, name: &str) -> bool {
        let unit = Systemd::unit(name);
        let template = unit
            .split_once('@')
            .zip(unit.rsplit_once('.'))
            .map(|((stem, _), (_, kind))| format!("{stem}@.{kind}"));
        let mut files = [&unit].into_iter().chain(&template);
        files.any(|file| {
            UNIT_FOLDERS
                .iter()
                .any(|folder| host.is_file(Path::new(folder).join(file)))
        })
    }

    /// What `is-enabled` calls a unit that counts as enabled. For another it prints a state too,
    /// unless it is unknown.
    fn boot_state(host: &Host, name: &str) -> Result<Option<String>> {
        let unknown = |output: &Output| {
            output.complains_of(&["unit file state"]) && output.complains_of(&["No such file"])
        };
        let output = host.probe(&Systemd::command_for("is-enabled", name).only_reads())?;
        output.answer_unless(|output| {
            output.retcode > 0 && (!output.stdout.is_empty() || unknown(output))
        })
    }

    /// The units in a listing whose column number `column` is `value`, or all of them.
    pub fn listed(host: &Host, verb: &str, filter: Option<(usize, &str)>) -> Result<Vec<String>> {
        let listing = host.ask(Query::new("systemctl").args([
            verb,
            "--full",
            "--plain",
            "--no-legend",
            "--no-pager",
        ]))?;
        let rows = listing
            .lines()
            .map(words)
            .filter(|row| filter.is_none_or(|(column, value)| row.get(column) == Some(&value)));
        let names: BTreeSet<_> = rows
            .filter_map(|row| Some(row.first()?.trim_end_matches(".service").to_owned()))
            .collect();
        Ok(names.into_iter().collect())
    }
}

impl Init for Systemd {
    fn status(&self, host: &Host, name: &str) -> Result<Status> {
        if name.ends_with('@') {
            return Ok(Status {
                available: Systemd::has_unit_file(host, name),
                ..Status::default()
            });
        }
        let shown = survey::show(host, &Systemd::unit(name))?;
        let says = |fact| shown.lines().any(|line| line == fact);
        let running = says("ActiveState=active") || says("ActiveState=reloading");
        let unread = says("LoadState=not-found") && Systemd::has_unit_file(host, name);
        let available = running || unread || !says("LoadState=not-found");
        Ok(Status {
            available,
            running,
            stale: unread || says("NeedDaemonReload=yes"),
        })
    }

    fn enabled(&self, host: &Host, name: &str) -> Result<bool> {
        let unit = Systemd::unit(name);
        let links = host.glob(&format!(
            "/etc/systemd/system/*.wants/{}",
            glob::Pattern::escape(&unit)
        ))?;
        if links.iter().any(|link| host.is_file(link))
            && !host.is_link(format!("/etc/systemd/system/{unit}"))
        {
            return Ok(true);
        }
        match Systemd::boot_state(host, name)?.as_deref() {
            Some("alias") => {
                let real = host.ask(
                    Systemd::command_for("show", name)
                        .arg("--property=Id")
                        .only_reads(),
                )?;
                Ok(Systemd::boot_state(host, real.trim_start_matches("Id="))?.is_some())
            }
            state => Ok(state.is_some()),
        }
    }

    fn is_systemd(&self) -> bool {
        true
    }

    fn set_enabled(&self, live: &Live, name: &str, enabled: bool) -> Result<()> {
        live.must(Systemd::command_for(
            if enabled { "enable" } else { "disable" },
            name,
        ))
        .map(drop)
    }

    #[cfg(unix)]
    fn command(&self, _: &Host, name: &str, verb: &str, no_block: bool) -> Command {
        Systemd::command_for(verb, name).arg_if(no_block, "--no-block")
    }

    fn all(&self, host: &Host) -> Result<Vec<String>> {
        Systemd::listed(host, "list-unit-files", None)
    }

    fn all_enabled(&self, host: &Host, enabled: bool) -> Result<Vec<String>> {
        Systemd::listed(
            host,
            "list-unit-files",
            Some((1, if enabled { "enabled" } else { "disabled" })),
        )
    }

    fn all_running(&self, host: &Host) -> Result<Vec<String>> {
        Systemd::listed(host, "list-units", Some((3, "running")))
    }

    fn reread(&self, live: &Live) -> Result<()> {
        live.must(Command::new("systemctl").arg("daemon-reload"))
            .map(drop)
    }
}
