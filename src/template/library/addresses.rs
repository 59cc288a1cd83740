//! Filters of IP addresses.

use std::net::IpAddr;

use anyhow::{Context, Result, bail};
use ipnet::IpNet;

use crate::template::python::operators::{check_items, integer};
use crate::template::python::{Args, Kind, Method, Py, Python, dict, list, none};

pub const FILTERS: &[(&str, Method)] = &[
    ("is_ip", |value, args| {
        Ok(each(value, args, None, as_written)?
            .as_str()
            .is_some()
            .into())
    }),
    ("is_ipv4", |value, args| {
        Ok(each(value, args, Some(4), as_written)?
            .as_str()
            .is_some()
            .into())
    }),
    ("is_ipv6", |value, args| {
        Ok(each(value, args, Some(6), as_written)?
            .as_str()
            .is_some()
            .into())
    }),
    ("ipaddr", |value, args| each(value, args, None, as_written)),
    ("ipv4", |value, args| each(value, args, Some(4), as_written)),
    ("ipv6", |value, args| each(value, args, Some(6), as_written)),
    ("ip_host", |value, args| {
        each(value, args, None, |net, _| Ok(net.to_string().into()))
    }),
    ("network_size", |value, args| {
        each(value, args, None, |net, _| Ok(integer(size(net))))
    }),
    ("network_hosts", |value, args| {
        each(value, args, None, |net, _| {
            check_items(usize::try_from(size(net)).unwrap_or(usize::MAX))?;
            let router = usize::from(net.addr().is_ipv6() && size(net) > 2);
            Ok(list(net.hosts().skip(router).map(|host| host.to_string())))
        })
    }),
    ("ipwrap", |value, _| {
        let wrap = |item: Py| match item.as_str().and_then(parse) {
            Some(IpNet::V6(net)) if item.to_string().contains('/') => {
                format!("[{}]/{}", net.addr(), net.prefix_len()).into()
            }
            Some(IpNet::V6(net)) => format!("[{}]", net.addr()).into(),
            _ => item,
        };
        Ok(if let Kind::List(_) = value.view() {
            list(value.elements()?.into_iter().map(wrap))
        } else {
            wrap(value.clone())
        })
    }),
    ("filter_by_networks", |value, args| {
        let networks = args.one("networks")?;
        match value.view() {
            _ if networks.is_none() => Ok(value.clone()),
            Kind::Dict(interfaces) => {
                let kept = interfaces
                    .pairs()
                    .into_iter()
                    .map(|(name, addresses)| Ok((name, within(&addresses, &networks)?)));
                Ok(dict(kept.collect::<Result<Vec<_>>>()?))
            }
            _ => within(value, &networks),
        }
    }),
];

fn parse(text: &str) -> Option<IpNet> {
    match text
        .split_once('/')
        .and_then(|(address, mask)| Some((address.parse().ok()?, mask.parse().ok()?)))
    {
        Some((address, mask)) => IpNet::with_netmask(address, mask).ok(),
        None => text
            .parse()
            .ok()
            .or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from)),
    }
}

fn size(net: IpNet) -> i128 {
    2i128.saturating_pow((net.max_prefix_len() - net.prefix_len()).into())
}

fn as_written(net: IpNet, has_prefix: bool) -> Result<Py> {
    Ok(if has_prefix {
        net.to_string()
    } else {
        net.addr().to_string()
    }
    .into())
}

/// Converts one address, or those of a list. What is not an address of the version and kind asked
/// for is left out.
fn each(
    value: &Py,
    args: Args,
    version: Option<i128>,
    convert: fn(IpNet, bool) -> Result<Py>,
) -> Result<Py> {
    let [options, asked] = args.bind(["options", "version"])?;
    let version = version.or(asked.some().map(Py::expect_int).transpose()?);
    let kinds: Vec<&str> = options
        .text_or("")?
        .split(',')
        .map(str::trim)
        .filter(|kind| !kind.is_empty())
        .collect();
    let one = |item: &Py| {
        let Some((text, net)) = item.as_str().and_then(|text| Some((text, parse(text)?))) else {
            return Ok(None);
        };
        let fits = version.is_none_or(|version| (version == 4) == net.addr().is_ipv4())
            && !kinds
                .iter()
                .map(|kind| is_of_kind(net.addr(), kind))
                .collect::<Result<Vec<_>>>()?
                .contains(&false);
        fits.then(|| convert(net, text.contains('/'))).transpose()
    };
    Ok(match value.known()?.view() {
        Kind::List(_) | Kind::Tuple(_) => list(
            value
                .elements()?
                .iter()
                .map(one)
                .filter_map(Result::transpose)
                .collect::<Result<Vec<_>>>()?,
        ),
        _ => one(value)?.unwrap_or_else(none),
    })
}

fn is_of_kind(address: IpAddr, kind: &str) -> Result<bool> {
    const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
        192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 \
        240.0.0.0/4 ::/127 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
    let is_in = |networks: &str| {
        networks
            .split(' ')
            .filter_map(parse)
            .any(|net| net.contains(&address))
    };
    Ok(match kind {
        "global" | "public" => !is_in(PRIVATE),
        "private" => is_in(PRIVATE),
        "loopback" | "lo" => address.is_loopback(),
        "multicast" => address.is_multicast(),
        "unspecified" => address.is_unspecified(),
        "link-local" | "linklocal" | "link_local" | "ll" => is_in("169.254.0.0/16 fe80::/10"),
        "site-local" | "site_local" | "sl" => is_in("fec0::/10"),
        "reserved" => {
            is_in("240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9")
        }
        _ => bail!("'{kind}' is not a kind of address"),
    })
}

fn within(addresses: &Py, networks: &Py) -> Result<Py> {
    let parsed = |item: &Py| {
        parse(item.expect_text()?)
            .with_context(|| format!("'{item}' is not an address or a network"))
    };
    let networks = networks
        .elements()?
        .iter()
        .map(parsed)
        .collect::<Result<Vec<_>>>()?;
    let mut kept = Vec::new();
    for item in addresses.elements()? {
        let address = parsed(&item)?.addr();
        kept.extend(
            networks
                .iter()
                .any(|net| net.contains(&address))
                .then_some(item),
        );
    }
    Ok(list(kept))
}
