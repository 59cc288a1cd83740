//! firewalld's zones.

use std::collections::BTreeSet;

use super::functions::{firewall_cmd, listed};
use super::ports::Ports;
use super::rich_rule;
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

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

fn forward(given: &str, services: &str) -> Result<String> {
    let (from, to, protocol, address) = match given.splitn(4, ':').collect::<Vec<_>>()[..] {
        [from, to, protocol] => (from, to, protocol, ""),
        [from, to, protocol, address] => (from, to, protocol, address),
        _ => bail!("`port_fwd` takes FROM:TO:PROTOCOL[:ADDRESS], not {given}"),
    };
    let range = |ports: &str| match ports {
        "" => Ok(String::new()),
        _ => Ports::parse(&format!("{ports}/{protocol}"), services).map(|ports| ports.range()),
    };
    let (from, to) = (range(from)?, range(to)?);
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

/// What turns the items that a zone has into those that it should have.
#[derive(Default)]
struct Edits {
    added: Vec<String>,
    removed: Vec<String>,
    /// Added once more at the end, since one of `removed` is another spelling of it.
    restored: Vec<String>,
}

fn lacking<K: Ord>(these: &[String], those: &[String], key: fn(&str) -> K) -> Vec<String> {
    let mut seen: BTreeSet<K> = those.iter().map(|item| key(item)).collect();
    let unseen = these.iter().filter(|item| seen.insert(key(item)));
    unseen.cloned().collect()
}

impl Edits {
    fn between<K: Ord>(old: &[String], wanted: &[String], key: fn(&str) -> K) -> Edits {
        Edits {
            added: lacking(wanted, old, key),
            removed: lacking(old, wanted, key),
            restored: Vec::new(),
        }
    }

    fn of_ports(old: &[String], wanted: &[String], services: &str) -> Result<Edits> {
        let parse = |texts: &[String]| -> Result<Vec<Ports>> {
            texts.iter().map(|it| Ports::parse(it, services)).collect()
        };
        let (old, wanted) = (parse(old)?, parse(wanted)?);
        let added = wanted.iter().filter(|it| !it.without(&old).is_empty());
        let removed = old.iter().flat_map(|it| it.without(&wanted));
        Ok(Edits {
            added: added.map(Ports::spelt).collect(),
            removed: removed.map(|it| it.spelt()).collect(),
            restored: Vec::new(),
        })
    }

    /// firewalld has the last word on whether a rule is there, but does not say as which.
    fn of_rich_rules(host: &Host, zone: &str, old: &[String], wanted: &[String]) -> Result<Edits> {
        let mut edits = Edits::between(old, wanted, rich_rule::meaning);
        if edits.removed.is_empty() {
            return Ok(edits);
        }
        for rule in std::mem::take(&mut edits.added) {
            let query = firewall_cmd(Some(zone), true).arg(format!("--query-rich-rule={rule}"));
            match host.confirms(query.only_reads(), &[1])? {
                true => edits.restored.push(rule),
                false => edits.added.push(rule),
            }
        }
        if edits.restored.len() >= edits.removed.len() {
            (edits.removed, edits.restored) = Default::default();
        }
        Ok(edits)
    }
}

/// firewalld writes a MAC address in capitals.
fn source(item: &str) -> String {
    match item.starts_with("ipset:") {
        true => item.to_owned(),
        false => item.to_lowercase(),
    }
}

fn present(zone: Zone, host: &Host) -> Result<Plan> {
    let name = plain_name(&zone.name)?.to_owned();
    let (mut changes, mut commands) = (Map::new(), Vec::new());
    // They come last, so that nothing is closed if something cannot be opened.
    let mut removals = Vec::new();
    let zones = listed(host, None, true, "--get-zones")?;
    let exists = zones.contains(&name);
    if !exists {
        commands.push(firewall_cmd(None, true).arg(format!("--new-zone={name}")));
        changes.insert(&name, old_new(zones, &name));
    }
    let edit = |option: String| firewall_cmd(Some(&name), true).arg(option);
    // openSUSE keeps the file under /usr.
    let services = host
        .read("/etc/services")?
        .or(host.read("/usr/etc/services")?);
    let services = String::from_utf8_lossy(&services.unwrap_or_default()).into_owned();
    let forwards = zone
        .port_fwd
        .iter()
        .map(|given| forward(given, &services))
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
        let mut edits = match noun {
            "port" => Edits::of_ports(&old, &wanted, &services)?,
            "rich-rule" => Edits::of_rich_rules(host, &name, &old, &wanted)?,
            "source" => Edits::between(&old, &wanted, source),
            _ => Edits::between(&old, &wanted, str::to_owned),
        };
        if !prune {
            (edits.removed, edits.restored) = Default::default();
        }
        let Edits {
            added,
            removed,
            restored,
        } = edits;
        let each = |verb: &str, items: &[String]| -> Vec<Command> {
            let options = items.iter().map(|item| format!("--{verb}-{noun}={item}"));
            options.map(edit).collect()
        };
        commands.extend(each("add", &added));
        removals.extend([each("remove", &removed), each("add", &restored)].concat());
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
    commands.extend(removals);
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
