//! firewalld's zones.

use super::functions::{firewall_cmd, listed};
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name, words};

state! {
    /// Keep a zone, with at least these settings in its permanent configuration.
    #[needs(super::is_usable)]
    "firewalld.present" strict => present(Zone {
        /// The zone.
        name: String,
        /// Make it the default zone.
        default: bool,
        /// Whether it masquerades.
        masquerade: Option<bool>,
        /// ICMP types to block.
        block_icmp: Vec<String>,
        /// Remove the others.
        prune_block_icmp: bool,
        /// Ports to open, such as `22/tcp`.
        ports: Vec<String>,
        /// Remove the others.
        prune_ports: bool,
        /// Forwards, each `FROM:TO:PROTOCOL[:ADDRESS]`.
        port_fwd: Vec<String>,
        /// Remove the others.
        prune_port_fwd: bool,
        /// Services to allow.
        services: Vec<String>,
        /// Remove the others.
        prune_services: bool,
        /// Interfaces in the zone.
        interfaces: Vec<String>,
        /// Remove the others.
        prune_interfaces: bool,
        /// Networks in the zone.
        sources: Vec<String>,
        /// Remove the others.
        prune_sources: bool,
        /// Rich rules.
        rich_rules: Vec<String>,
        /// Remove the others.
        prune_rich_rules: bool,
    }),
}

fn forward(given: &str) -> Result<String> {
    let (from, to, protocol, address) = match given.splitn(4, ':').collect::<Vec<_>>()[..] {
        [from, to, protocol] => (from, to, protocol, ""),
        [from, to, protocol, address] => (from, to, protocol, address),
        _ => bail!("`port_fwd` takes FROM:TO:PROTOCOL[:ADDRESS], not {given}"),
    };
    Ok(format!(
        "port={from}:proto={protocol}:toport={to}:toaddr={address}"
    ))
}

/// An item as Salt shows it in `changes`.
fn shown(item: &String) -> Value {
    let values = item
        .splitn(4, ':')
        .map(|part| part.split_once('=').map_or("", |(_, value)| value));
    if item.starts_with("port=") {
        ["srcport", "protocol", "destport", "destaddr"]
            .into_iter()
            .zip(values)
            .collect::<Map>()
            .into()
    } else {
        item.into()
    }
}

/// firewalld lists rich rules with quotes around every value.
fn same(a: &str, b: &str) -> bool {
    words(&a.replace(['"', '\''], "")) == words(&b.replace(['"', '\''], ""))
}

fn present(zone: Zone, host: &Host) -> Result<Plan> {
    let name = plain_name(&zone.name)?.to_owned();
    let (mut changes, mut commands) = (Map::new(), Vec::new());
    let zones = listed(host, None, true, "--get-zones")?;
    let exists = zones.contains(&name);
    if !exists {
        commands.push(firewall_cmd(None, true).arg(format!("--new-zone={name}")));
        changes.insert(&name, old_new(zones, &name));
    }
    let edit = |option: String| firewall_cmd(Some(&name), true).arg(option);
    let forwards = zone
        .port_fwd
        .iter()
        .map(|given| forward(given))
        .collect::<Result<_>>()?;
    for (key, noun, wanted, prune) in [
        (
            "icmp_types",
            "icmp-block",
            zone.block_icmp,
            zone.prune_block_icmp,
        ),
        ("ports", "port", zone.ports, zone.prune_ports),
        ("port_fwd", "forward-port", forwards, zone.prune_port_fwd),
        ("services", "service", zone.services, zone.prune_services),
        (
            "interfaces",
            "interface",
            zone.interfaces,
            zone.prune_interfaces,
        ),
        ("sources", "source", zone.sources, zone.prune_sources),
        (
            "rich_rules",
            "rich-rule",
            zone.rich_rules,
            zone.prune_rich_rules,
        ),
    ] {
        let asked = exists && (prune || !wanted.is_empty());
        let old = if asked {
            listed(host, Some(&name), true, &format!("--list-{noun}s"))?
        } else {
            Vec::new()
        };
        let lacking = |these: &[String], those: &[String]| {
            these
                .iter()
                .filter(|a| !those.iter().any(|b| same(a, b)))
                .cloned()
                .collect::<Vec<_>>()
        };
        let (added, removed) = (
            lacking(&wanted, &old),
            if prune {
                lacking(&old, &wanted)
            } else {
                Vec::new()
            },
        );
        commands.extend(
            added
                .iter()
                .map(|item| edit(format!("--add-{noun}={item}"))),
        );
        commands.extend(
            removed
                .iter()
                .map(|item| edit(format!("--remove-{noun}={item}"))),
        );
        if !added.is_empty() || !removed.is_empty() {
            let new = if prune {
                wanted
            } else {
                [old.clone(), added].concat()
            };
            changes.insert(
                key,
                old_new(
                    old.iter().map(shown).collect::<Value>(),
                    new.iter().map(shown).collect::<Value>(),
                ),
            );
        }
    }
    if let Some(wanted) = zone.masquerade
        && wanted
            != (exists && host.confirms(edit("--query-masquerade".into()).only_reads(), &[1])?)
    {
        commands.push(edit(format!(
            "--{}-masquerade",
            if wanted { "add" } else { "remove" }
        )));
        changes.insert(
            "masquerade",
            old_new(
                !wanted,
                format!(
                    "Masquerading successfully {}.",
                    if wanted { "set" } else { "disabled" }
                ),
            ),
        );
    }
    commands.push(firewall_cmd(None, false).arg("--reload"));
    let default = zone
        .default
        .then(|| {
            host.ask(
                firewall_cmd(None, false)
                    .arg("--get-default-zone")
                    .only_reads(),
            )
        })
        .transpose()?;
    if let Some(old) = default.filter(|old| *old != name) {
        commands.push(firewall_cmd(None, false).arg(format!("--set-default-zone={name}")));
        changes.insert("default", old_new(old, &name));
    }
    if changes.is_empty() {
        return Ok(Plan::already_right(format!(
            "'{name}' is already in the desired state."
        )));
    }
    let predicted = format!(
        "Configuration for '{name}' will change:\n{}",
        Value::from(changes.clone())
    );
    Ok(Plan::step(
        predicted,
        format!("'{name}' was configured."),
        changes,
        move |live| {
            commands
                .into_iter()
                .try_for_each(|command| live.must(command).map(drop))
        },
    ))
}
