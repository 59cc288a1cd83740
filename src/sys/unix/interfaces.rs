//! The machine's network interfaces, from the kernel.

use std::net::IpAddr;

use anyhow::{Context, Result};
use ipnet::IpNet;
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::SockaddrStorage;

use crate::sys::interfaces::{Bound, Interface};

fn ip(address: Option<SockaddrStorage>) -> Option<IpAddr> {
    let address = address?;
    address
        .as_sockaddr_in()
        .map(|v4| v4.ip().into())
        .or_else(|| address.as_sockaddr_in6().map(|v6| v6.ip().into()))
}

pub fn all() -> Result<Vec<Interface>> {
    let mut interfaces: indexmap::IndexMap<String, Interface> = indexmap::IndexMap::new();
    for found in nix::ifaddrs::getifaddrs().context("cannot list the network interfaces")? {
        let name = found
            .interface_name
            .split(':')
            .next()
            .unwrap_or_default()
            .to_owned();
        let interface = interfaces.entry(name.clone()).or_insert_with(|| Interface {
            name,
            ..Interface::default()
        });
        interface.up |= found.flags.contains(InterfaceFlags::IFF_UP);
        if let Some(bytes) = found
            .address
            .as_ref()
            .and_then(SockaddrStorage::as_link_addr)
            .and_then(|link| link.addr())
        {
            interface.hwaddr = Some(bytes.map(|byte| format!("{byte:02x}")).join(":"));
        }
        if let Some(Ok(address)) = ip(found.address)
            .zip(ip(found.netmask))
            .map(|(ip, mask)| IpNet::with_netmask(ip, mask))
        {
            let broadcast =
                ip(found.broadcast).filter(|it| !it.is_unspecified() && *it != address.addr());
            interface.bound.push(Bound {
                address,
                broadcast,
                label: found.interface_name,
            });
        }
    }
    Ok(interfaces.into_values().collect())
}
