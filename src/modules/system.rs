//! The functions of `system`: power, name and clock.

use crate::runtime::fields::one_word;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct When {
        /// Minutes from now, or a time as `shutdown` takes it.
        at_time: Option<String>,
    }
    pub struct Zone {
        /// An offset such as `+0100`; by default the host's own zone.
        utc_offset: Option<String>,
    }
}

exec! {
    /// Reboot the host, once the answer has left it.
    "system.reboot" strict => reboot(When),
    /// Switch the host off, once the answer has left it.
    "system.shutdown" strict => shutdown(When),
    /// Switch the host off now, once the answer has left it.
    "system.poweroff" strict => poweroff(NoArguments),
    /// Halt the host, once the answer has left it.
    "system.halt" strict => halt(NoArguments),
    /// Set the host's name.
    "system.set_computer_name" | "network.mod_hostname" strict => set_computer_name(Name {
        /// The name.
        hostname: String,
    }),
    /// The host's date and time.
    "system.get_system_date_time" strict => date_time(Zone),
    /// The host's date.
    "system.get_system_date" strict => date(Zone),
    /// The host's time.
    "system.get_system_time" strict => time(Zone),
}

/// Starts a command that ends the connection, late enough for the answer to get through.
fn after_answering(live: &Live, words: &[&str]) -> Result<String> {
    ensure!(
        live.has_program(words[0]),
        "there is no `{}` on this host",
        words[0]
    );
    ensure!(
        crate::sys::os::is_root(),
        "only root can run `{}`; set `sudo: True` in the roster",
        words[0]
    );
    live.must(
        Command::shell(
            "/bin/sh",
            r#"(sleep 1; exec "$@") </dev/null >/dev/null 2>&1 &"#,
        )
        .arg("sh")
        .args(words),
    )
}

fn go_down(live: &Live, flag: &str, When { at_time }: When) -> Result<String> {
    match at_time.filter(|time| !["now", "0", "+0"].contains(&time.as_str())) {
        Some(time) => live.must(
            Command::new("shutdown")
                .args([flag, plain_name(&time)?])
                .merge_stderr(),
        ),
        None if live.has_program("shutdown") => after_answering(live, &["shutdown", flag, "now"]),
        None => after_answering(live, &[if flag == "-r" { "reboot" } else { "poweroff" }]),
    }
}

fn reboot(when: When, live: &Live) -> Result<String> {
    go_down(live, "-r", when)
}

fn shutdown(when: When, live: &Live) -> Result<String> {
    go_down(
        live,
        if cfg!(target_os = "linux") {
            "-h"
        } else {
            "-p"
        },
        when,
    )
}

fn poweroff(_: NoArguments, live: &Live) -> Result<String> {
    after_answering(live, &["poweroff"])
}

fn halt(_: NoArguments, live: &Live) -> Result<String> {
    after_answering(live, &["halt"])
}

fn set_computer_name(Name { hostname }: Name, live: &Live) -> Result<bool> {
    let old = crate::sys::os::hostname();
    one_word("a host's name", &hostname, &['#'])?;
    live.must(Command::new("hostname").arg(plain_name(&hostname)?))?;
    live.write_file("/etc/hostname", format!("{hostname}\n"))?;
    let mut hosts = live.hosts_file()?;
    for row in hosts
        .rows()
        .iter()
        .filter(|row| old != "localhost" && row.names.contains(&old))
    {
        let names: Vec<_> = row
            .names
            .iter()
            .map(|name| if *name == old { &hostname } else { name }.as_str())
            .collect();
        hosts.set(&row.address, &names.join(" "), &row.comment)?;
    }
    live.reload_grains();
    hosts.save(live).map(|()| true)
}

fn clock(host: &Host, Zone { utc_offset }: Zone, format: &str) -> Result<String> {
    let date = Command::new("date").arg(format);
    let Some(offset) = utc_offset else {
        return host.ask(date.only_reads());
    };
    let offset: i32 = offset.parse().context("`utc_offset` must be like +0100")?;
    // `TZ` counts westwards.
    host.ask(
        date.env(
            "TZ",
            format!(
                "UTC{}{}:{:02}",
                if offset < 0 { '+' } else { '-' },
                offset.abs() / 100,
                offset.abs() % 100
            ),
        )
        .only_reads(),
    )
}

fn date_time(zone: Zone, host: &Host) -> Result<String> {
    clock(host, zone, "+%Y-%m-%d %H:%M:%S")
}

fn date(zone: Zone, host: &Host) -> Result<String> {
    clock(host, zone, "+%a %m/%d/%Y")
}

fn time(zone: Zone, host: &Host) -> Result<String> {
    clock(host, zone, "+%I:%M:%S %p")
}
