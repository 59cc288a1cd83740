//! Grains of addresses, routes and names.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{ask, read};
use crate::data::{Map, Value, map};
use crate::sys::names;
use crate::sys::{interfaces, os};

pub fn add(grains: &mut Map) {
    let interfaces = interfaces::all().unwrap_or_default();
    let by_interface = |wanted: fn(&IpAddr) -> bool| -> Map {
        let addresses =
            |interface: &interfaces::Interface| texts(interface.addresses().filter(wanted));
        interfaces
            .iter()
            .map(|interface| (&interface.name, addresses(interface)))
            .collect()
    };
    let all: BTreeSet<IpAddr> = interfaces
        .iter()
        .flat_map(interfaces::Interface::addresses)
        .collect();
    let hostname = os::hostname();
    let (gateway4, gateway6) = (
        gateway4(&read("/proc/net/route")),
        gateway6(&read("/proc/net/ipv6_route")),
    );
    grains.extend(map! {
        "host" => hostname.split('.').next(),
        "localhost" => &hostname,
        "hwaddr_interfaces" => interfaces.iter()
            .filter_map(|it| Some((&it.name, it.hwaddr.as_ref()?))).collect::<Map>(),
        "ip_interfaces" => by_interface(|_| true),
        "ip4_interfaces" => by_interface(IpAddr::is_ipv4),
        "ip6_interfaces" => by_interface(IpAddr::is_ipv6),
        "ipv4" => texts(all.iter().copied().filter(IpAddr::is_ipv4)),
        "ipv6" => texts(all.iter().copied().filter(IpAddr::is_ipv6)),
        "ip_gw" => gateway4.is_some() || gateway6.is_some(),
        "ip4_gw" => as_gateway(gateway4),
        "ip6_gw" => as_gateway(gateway6),
    });
    let resolved = read("/run/systemd/resolve/resolv.conf");
    grains.insert(
        "dns",
        resolver(&if resolved.is_empty() {
            read("/etc/resolv.conf")
        } else {
            resolved
        }),
    );
}

fn texts(addresses: impl Iterator<Item = IpAddr>) -> Value {
    addresses.map(|address| address.to_string()).collect()
}

/// The address, or true for a default route that has none, or false.
fn as_gateway(gateway: Option<IpAddr>) -> Value {
    gateway
        .filter(|address| !address.is_unspecified())
        .map_or(gateway.is_some().into(), |address| {
            address.to_string().into()
        })
}

fn gateway4(routes: &str) -> Option<IpAddr> {
    routes.lines().find_map(
        |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "00000000", via, _, _, _, _, "00000000", ..] => {
                Some(Ipv4Addr::from(u32::from_str_radix(via, 16).ok()?.to_ne_bytes()).into())
            }
            _ => None,
        },
    )
}

fn gateway6(routes: &str) -> Option<IpAddr> {
    routes.lines().find_map(
        |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, "00", _, _, via, .., device] if device != "lo" => {
                Some(Ipv6Addr::from(u128::from_str_radix(via, 16).ok()?).into())
            }
            _ => None,
        },
    )
}

fn resolver(text: &str) -> Map {
    let lines = || {
        text.lines().map(|line| {
            line.split(['#', ';'])
                .next()
                .unwrap_or_default()
                .split_whitespace()
        })
    };
    let words = |key: &'static str| {
        lines().filter_map(move |mut words| (words.next() == Some(key)).then_some(words))
    };
    let servers = || {
        words("nameserver")
            .flatten()
            .filter_map(|word| word.parse::<IpAddr>().ok())
    };
    map! {
        "nameservers" => texts(servers()),
        "ip4_nameservers" => texts(servers().filter(IpAddr::is_ipv4)),
        "ip6_nameservers" => texts(servers().filter(IpAddr::is_ipv6)),
        "sortlist" => words("sortlist").flatten().collect::<Value>(),
        "domain" => words("domain").flatten().last().unwrap_or_default(),
        "search" => words("search").next_back().into_iter().flatten().collect::<Value>(),
        "options" => words("options").flatten().collect::<Value>(),
    }
}

/// The grains that ask the resolver.
pub fn add_named(name: &str, known: &mut Map) {
    if !known.contains_key("fqdn") {
        let fqdn = names::canonical(&os::hostname()).unwrap_or_else(os::hostname);
        known.extend(map! {
            "fqdn" => &fqdn,
            "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
        });
    }
    let fqdn = known.get_str("fqdn").unwrap_or_default().to_owned();
    let value = match name {
        "fqdn_ip4" => texts(names::resolve(&fqdn).into_iter().filter(IpAddr::is_ipv4)),
        "fqdn_ip6" => texts(names::resolve(&fqdn).into_iter().filter(IpAddr::is_ipv6)),
        "fqdns" => own_names(),
        _ => return,
    };
    known.insert(name, value);
}

fn own_names() -> Value {
    let interfaces = interfaces::all().unwrap_or_default();
    let is_local = |address: &IpAddr| {
        address.is_loopback() || matches!(address, IpAddr::V6(it) if it.is_unicast_link_local())
    };
    let addresses = interfaces
        .iter()
        .flat_map(interfaces::Interface::addresses)
        .filter(|address| !is_local(address));
    let said: Vec<String> = addresses
        .filter_map(|address| ask("getent", &["hosts", &address.to_string()]))
        .collect();
    let names: BTreeSet<&str> = said
        .iter()
        .flat_map(|line| line.split_whitespace().skip(1))
        .filter(|name| name.contains('.'))
        .collect();
    names.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_route_is_told_from_others() {
        let via = format!("{:08X}", u32::from_ne_bytes([192, 0, 2, 1]));
        let routes = format!(
            "eth0 000200C0 00000000 0001 0 0 0 00FFFFFF 0\neth0 00000000 {via} 0003 0 0 0 \
             00000000 0"
        );
        assert_eq!(as_gateway(gateway4(&routes)), Value::from("192.0.2.1"));
        assert_eq!(
            as_gateway(gateway4(routes.lines().next().unwrap())),
            Value::from(false)
        );
    }

    #[test]
    fn resolver_settings_pass_over_comments() {
        let dns = resolver(
            "# nameserver 1.1.1.1\r\nnameserver ::1 ; local\r\nsearch old\nsearch a.example \
             b.example\n",
        );
        assert_eq!(dns.get("nameservers").unwrap().repr(), "['::1']");
        assert_eq!(
            dns.get("search").unwrap().repr(),
            "['a.example', 'b.example']"
        );
    }
}
