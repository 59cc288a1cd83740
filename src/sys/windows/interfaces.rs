//! The machine's network interfaces.

use anyhow::{Context, Result};
use if_addrs::IfAddr;
use indexmap::IndexMap;
use ipnet::IpNet;

use crate::sys::interfaces::{Bound, Interface};

pub fn all() -> Result<Vec<Interface>> {
    let mut listed = if_addrs::get_if_addrs().context("cannot list the network interfaces")?;
    listed.sort_by_key(|found| found.ip().is_ipv6());
    let mut interfaces: IndexMap<String, Interface> = IndexMap::new();
    for found in listed {
        let (prefix, broadcast) = match &found.addr {
            IfAddr::V4(address) => (address.prefixlen, address.broadcast.map(Into::into)),
            IfAddr::V6(address) => (address.prefixlen, None),
        };
        let interface = interfaces.entry(found.name.clone()).or_default();
        (interface.name, interface.up) = (found.name.clone(), found.is_oper_up());
        interface.bound.push(Bound {
            address: IpNet::new(found.ip(), prefix)?,
            broadcast,
            label: found.name,
        });
    }
    Ok(interfaces.into_values().collect())
}
