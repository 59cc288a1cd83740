//! The functions of `network`.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use ipnet::IpNet;

use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::tools::{plain_name, words};
use crate::sys::interfaces::{self, Bound, Interface};
use crate::sys::names;

/// The ranges that Python's `is_private` knows.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 \
    192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 \
    ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";

arguments! {
    pub struct Address {
        /// An address.
        ip_addr: String,
    }
    pub struct Cidr {
        /// A network, such as `10.0.0.0/8`.
        cidr: String,
    }
    pub struct Named {
        /// The interface.
        iface: String,
    }
    pub struct Filter {
        /// Only the interfaces that match.
        interface: CommaList,
        /// Include loopback addresses.
        include_loopback: bool,
        /// Only addresses in this network.
        cidr: Option<String>,
        /// Only `public` or only `private` addresses.
        r#type: Option<String>,
    }
    pub struct Subnets {
        /// Only these interfaces.
        interfaces: CommaList,
    }
    pub struct Family {
        /// `inet` or `inet6`; by default both.
        family: Option<String>,
    }
}

exec! {
    /// Every interface, with its addresses.
    "network.interfaces" strict => all_interfaces(NoArguments),
    /// An interface's IPv4 addresses.
    "network.interface" strict => interface(Named),
    /// An interface's first IPv4 address.
    "network.interface_ip" strict => interface_ip(Named),
    /// An interface's hardware address.
    "network.hw_addr" | "network.hwaddr" strict => hw_addr(Named),
    /// The host's IPv4 addresses.
    "network.ip_addrs" | "network.ipaddrs" strict => ip_addrs(Filter),
    /// The host's IPv6 addresses.
    "network.ip_addrs6" | "network.ipaddrs6" strict => ip_addrs6(Filter),
    /// The IPv4 networks that the host is on.
    #[positions(2, "verbose")]
    "network.ip_networks" strict => ip_networks(Filter),
    /// The IPv6 networks that the host is on.
    #[positions(2, "verbose")]
    "network.ip_networks6" | "network.subnets6" strict => ip_networks6(Filter),
    /// The IPv4 networks that the host is on.
    "network.subnets" strict => subnets(Subnets),
    /// Whether the host has an address in a network.
    "network.in_subnet" strict => in_subnet(Cidr),
    /// The interfaces that have an address that starts with this text.
    "network.ifacestartswith" strict => ifacestartswith(Cidr),
    /// The main routing table (Linux).
    "network.routes" strict => routes(Family),
    /// The default routes (Linux).
    "network.default_route" strict => default_route(Family),
    /// The host's name.
    "network.get_hostname" | "system.get_computer_name" strict => get_hostname(NoArguments),
    /// The host's full name.
    "network.get_fqdn" strict => get_fqdn(NoArguments),
    /// Ping a host four times.
    "network.ping" strict => ping(Ping {
        /// The host.
        host: String,
        /// Seconds to wait for each reply.
        timeout: u32 = 0,
        /// Answer whether it replied, rather than with what `ping` printed.
        return_boolean: bool,
    }),
    /// Try a TCP connection.
    "network.connect" => connect(Connect {
        /// The host.
        host: String,
        /// The port.
        port: u16,
        /// Seconds to wait.
        timeout: u32 = 5,
        /// Only `tcp` is supported.
        proto: String = "tcp",
        /// `ipv4` or `ipv6`; by default either.
        family: Option<String>,
    }),
    /// Whether an address is in a network.
    "network.ip_in_subnet" strict => ip_in_subnet(InSubnet { address: Address, network: Cidr }),
    /// The network that an address is in.
    "network.calc_net" strict => calc_net(CalcNet {
        address: Address,
        /// A mask or prefix length, unless the address has one.
        netmask: Option<String>,
    }),
    /// A network's address, mask and broadcast address.
    "network.convert_cidr" strict => convert_cidr(Cidr),
    /// Whether an address is one that the internet does not route.
    "network.is_private" strict => is_private(Address),
    /// Whether an address is a loopback one.
    "network.is_loopback" strict => is_loopback(Address),
    /// The name under which an address is looked up in reverse.
    "network.reverse_ip" strict => reverse_ip(Address),
}

/// An address alone, or with a prefix length or mask after a slash.
fn network(text: &str) -> Result<IpNet> {
    let (address, mask) = text.split_once('/').unwrap_or((text, ""));
    let parsed =
        address
            .parse()
            .ok()
            .and_then(|address: IpAddr| match (mask.parse(), mask.parse()) {
                (Ok(length), _) => IpNet::new(address, length).ok(),
                (_, Ok(mask)) => IpNet::with_netmask(address, mask).ok(),
                _ => mask.is_empty().then(|| address.into()),
            });
    parsed.with_context(|| format!("'{text}' does not appear to be an IPv4 or IPv6 network"))
}

fn private(address: IpAddr) -> bool {
    PRIVATE.split_whitespace().any(|range| {
        range
            .parse()
            .is_ok_and(|range: IpNet| range.contains(&address))
    })
}

fn describe(interface: &Interface) -> Map {
    let mut described = map! {"up" => interface.up};
    described.extend(
        interface
            .hwaddr
            .iter()
            .map(|hwaddr| ("hwaddr".into(), hwaddr.into())),
    );
    let one = |Bound {
                   address,
                   broadcast,
                   label,
               }: &Bound| match address {
        IpNet::V4(net) => map! {
            "address" => net.addr().to_string(),
            "netmask" => net.netmask().to_string(),
            "broadcast" => broadcast.map(|broadcast| broadcast.to_string()),
            "label" => label,
        },
        IpNet::V6(net) => {
            let wider = if net.addr().is_unicast_link_local() {
                "link"
            } else {
                "global"
            };
            let scope = if net.addr().is_loopback() {
                "host"
            } else {
                wider
            };
            map! {
                "address" => net.addr().to_string(),
                "prefixlen" => net.prefix_len().to_string(),
                "scope" => scope,
            }
        }
    };
    for (key, v4) in [("inet", true), ("inet6", false)] {
        let bound: Value = interface
            .bound
            .iter()
            .filter(|it| it.address.addr().is_ipv4() == v4)
            .map(one)
            .collect();
        described.extend(bound.is_truthy().then(|| (key.into(), bound)));
    }
    described
}

fn all_interfaces(_: NoArguments, _: &Host) -> Result<Map> {
    Ok(interfaces::all()?
        .iter()
        .map(|interface| (&interface.name, describe(interface)))
        .collect())
}

/// Salt answers with a sentence where there is no such interface, and templates may test for it.
fn part_of(name: &str, pick: fn(&Map) -> Option<&Value>) -> Result<Value> {
    let all = interfaces::all()?;
    Ok(match all.iter().find(|interface| interface.name == name) {
        Some(interface) => pick(&describe(interface)).cloned().unwrap_or("".into()),
        None => {
            let names: Vec<_> = all.into_iter().map(|interface| interface.name).collect();
            format!(
                r#"Interface "{name}" not in available interfaces: "{}""#,
                names.join(r#"", ""#)
            )
            .into()
        }
    })
}

fn interface(Named { iface }: Named, _: &Host) -> Result<Value> {
    part_of(&iface, |interface| interface.get("inet"))
}

fn interface_ip(Named { iface }: Named, _: &Host) -> Result<Value> {
    part_of(&iface, |interface| {
        interface.traverse("inet:0:address", ":")
    })
}

fn hw_addr(Named { iface }: Named, _: &Host) -> Result<Value> {
    part_of(&iface, |interface| interface.get("hwaddr"))
}

impl Filter {
    fn list(
        &self,
        v4: bool,
        shape: fn(IpNet) -> IpNet,
        show: fn(IpNet) -> String,
    ) -> Result<Value> {
        let within = self.cidr.as_deref().map(network).transpose()?;
        let named = |it: &Interface| {
            self.interface.0.is_empty()
                || self
                    .interface
                    .0
                    .iter()
                    .any(|pattern| crate::data::pattern::fnmatch(&it.name, pattern))
        };
        let wanted = |address: IpAddr| {
            let of_type = self
                .r#type
                .as_deref()
                .is_none_or(|kind| (kind == "private") == private(address));
            address.is_ipv4() == v4
                && (self.include_loopback || !address.is_loopback())
                && of_type
                && within.is_none_or(|it| it.contains(&address))
        };
        let bound = interfaces::all()?
            .into_iter()
            .filter(named)
            .flat_map(|interface| interface.bound)
            .map(|it| it.address);
        Ok(bound
            .filter(|net| wanted(net.addr()))
            .map(shape)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(show)
            .collect())
    }

    fn addresses(&self, v4: bool) -> Result<Value> {
        self.list(v4, |net| net.addr().into(), |net| net.addr().to_string())
    }

    fn networks(&self, v4: bool) -> Result<Value> {
        self.list(v4, |net| net.trunc(), |net| net.to_string())
    }
}

fn ip_addrs(filter: Filter, _: &Host) -> Result<Value> {
    filter.addresses(true)
}

fn ip_addrs6(filter: Filter, _: &Host) -> Result<Value> {
    filter.addresses(false)
}

fn ip_networks(filter: Filter, _: &Host) -> Result<Value> {
    filter.networks(true)
}

fn ip_networks6(filter: Filter, _: &Host) -> Result<Value> {
    filter.networks(false)
}

fn subnets(Subnets { interfaces }: Subnets, _: &Host) -> Result<Value> {
    Filter {
        interface: interfaces,
        include_loopback: false,
        cidr: None,
        r#type: None,
    }
    .networks(true)
}

fn in_subnet(Cidr { cidr }: Cidr, _: &Host) -> Result<bool> {
    let network = network(&cidr)?;
    Ok(interfaces::all()?
        .iter()
        .flat_map(Interface::addresses)
        .any(|it| !it.is_loopback() && network.contains(&it)))
}

fn ifacestartswith(Cidr { cidr }: Cidr, _: &Host) -> Result<Value> {
    let matches = |interface: &Interface| {
        interface
            .addresses()
            .any(|address| address.to_string().starts_with(&cidr))
    };
    Ok(interfaces::all()?
        .into_iter()
        .filter(matches)
        .map(|interface| interface.name)
        .collect())
}

fn routes(Family { family }: Family, host: &Host) -> Result<Vec<Map>> {
    ensure!(
        family
            .as_deref()
            .is_none_or(|it| it == "inet" || it == "inet6"),
        "Invalid address family {}",
        Value::from(family)
    );
    ensure!(
        host.is_folder("/proc/net"),
        "routes are read from /proc/net, which this host does not have"
    );
    parse_routes(
        &host.lines_of("/proc/net/route")?,
        &host.lines_of("/proc/net/ipv6_route")?,
        family,
    )
}

/// The first table has a heading, unless the kernel has no IPv4.
fn parse_routes(table: &[String], table6: &[String], family: Option<String>) -> Result<Vec<Map>> {
    let v4 = |hex: &str| {
        Ipv4Addr::from(u32::from_str_radix(hex, 16).unwrap_or(0).to_ne_bytes()).to_string()
    };
    let v6 = |hex: &str| {
        std::net::Ipv6Addr::from(u128::from_str_radix(hex, 16).unwrap_or(0)).to_string()
    };
    let mut routes = Vec::new();
    for line in table.iter().skip(1).chain(table6) {
        let (kind, to, gateway, mask, interface) = match words(line)[..] {
            [interface, to, gateway, _, _, _, _, mask, _, _, _] => {
                ("inet", v4(to), v4(gateway), v4(mask), interface)
            }
            [to, length, _, _, gateway, _, _, _, _, interface] if interface != "lo" => (
                "inet6",
                format!("{}/{}", v6(to), u8::from_str_radix(length, 16)?),
                v6(gateway),
                String::new(),
                interface,
            ),
            _ => continue,
        };
        let flags = if gateway == "0.0.0.0" || gateway == "::" {
            "U"
        } else {
            "UG"
        };
        let route = map! {
            "addr_family" => kind,
            "destination" => to,
            "gateway" => gateway,
            "netmask" => mask,
            "flags" => flags,
            "interface" => interface,
        };
        routes.extend(
            family
                .as_deref()
                .is_none_or(|family| family == kind)
                .then_some(route),
        );
    }
    Ok(routes)
}

fn default_route(family: Family, host: &Host) -> Result<Value> {
    Ok(routes(family, host)?
        .into_iter()
        .filter(|it| matches!(it.get_str("destination"), Some("0.0.0.0" | "::/0")))
        .collect())
}

fn get_hostname(_: NoArguments, _: &Host) -> Result<String> {
    Ok(crate::sys::os::hostname())
}

fn get_fqdn(_: NoArguments, host: &Host) -> Result<String> {
    host.grain_text("fqdn")
}

fn ping(
    Ping {
        host: name,
        timeout,
        return_boolean,
    }: Ping,
    host: &Host,
) -> Result<Value> {
    let per_second = if cfg!(target_os = "freebsd") { 1000 } else { 1 };
    let ping = Command::new("ping").args(["-c", "4"]).option(
        "-W",
        (timeout > 0).then_some(timeout.saturating_mul(per_second)),
    );
    let output = host.probe(&ping.arg(plain_name(&name)?).merge_stderr().only_reads())?;
    Ok(if return_boolean {
        output.succeeded().into()
    } else {
        output.complaint().into()
    })
}

fn connect(
    Connect {
        host,
        port,
        timeout,
        proto,
        family,
    }: Connect,
    _: &Host,
) -> Result<Map> {
    ensure!(proto == "tcp", "brine supports only `proto=tcp`");
    let of_family: fn(&&IpAddr) -> bool = match family.as_deref() {
        None => |_| true,
        Some("ipv4") => |address| address.is_ipv4(),
        Some("ipv6") => |address| address.is_ipv6(),
        Some(other) => bail!("`family` must be ipv4 or ipv6, not {other}"),
    };
    let (result, comment) = match names::resolve(&host).iter().find(of_family) {
        None => (
            false,
            format!("Unable to resolve host {host} on tcp port {port}"),
        ),
        Some(address) => {
            match crate::sys::far::answers_at(
                SocketAddr::new(*address, port),
                Duration::from_secs(timeout.into()),
            ) {
                true => (
                    true,
                    format!("Successfully connected to {host} ({address}) on tcp port {port}"),
                ),
                false => (
                    false,
                    format!("Unable to connect to {host} ({address}) on tcp port {port}"),
                ),
            }
        }
    };
    Ok(map! {"result" => result, "comment" => comment})
}

fn ip_in_subnet(
    InSubnet {
        address,
        network: Cidr { cidr },
    }: InSubnet,
    _: &Scope,
) -> Result<bool> {
    Ok(network(&cidr)?.contains(&network(&address.ip_addr)?.addr()))
}

fn calc_net(
    CalcNet {
        address: Address { ip_addr },
        netmask,
    }: CalcNet,
    _: &Scope,
) -> Result<String> {
    Ok(
        network(&netmask.map_or(ip_addr.clone(), |mask| format!("{ip_addr}/{mask}")))?
            .trunc()
            .to_string(),
    )
}

fn convert_cidr(Cidr { cidr }: Cidr, _: &Scope) -> Result<Map> {
    let net = network(&cidr)?;
    Ok(["network", "netmask", "broadcast"]
        .into_iter()
        .zip([net.network(), net.netmask(), net.broadcast()].map(|it| it.to_string()))
        .collect())
}

fn is_private(Address { ip_addr }: Address, _: &Scope) -> Result<bool> {
    Ok(private(network(&ip_addr)?.addr()))
}

fn is_loopback(Address { ip_addr }: Address, _: &Scope) -> Result<bool> {
    Ok(network(&ip_addr)?.addr().is_loopback())
}

fn reverse_ip(Address { ip_addr }: Address, _: &Scope) -> Result<String> {
    Ok(match network(&ip_addr)?.addr() {
        IpAddr::V4(v4) => {
            v4.octets()
                .iter()
                .rev()
                .map(|byte| format!("{byte}."))
                .collect::<String>()
                + "in-addr.arpa"
        }
        IpAddr::V6(v6) => {
            hex::encode(v6.octets())
                .chars()
                .rev()
                .map(|digit| format!("{digit}."))
                .collect::<String>()
                + "ip6.arpa"
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_without_tables_has_no_routes() {
        assert_eq!(parse_routes(&[], &[], None).unwrap(), []);
    }
}
