//! The machine's network interfaces.

use std::net::IpAddr;

use anyhow::Result;
use ipnet::IpNet;

#[derive(Clone, Debug, Default)]
pub struct Interface {
    pub name: String,
    pub up: bool,
    pub hwaddr: Option<String>,
    /// IPv4 first.
    pub bound: Vec<Bound>,
}

#[derive(Clone, Debug)]
pub struct Bound {
    /// The address, with its network's prefix length.
    pub address: IpNet,
    pub broadcast: Option<IpAddr>,
    /// The interface's name, or an alias such as `eth0:1`.
    pub label: String,
}

impl Interface {
    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> + '_ {
        self.bound.iter().map(|bound| bound.address.addr())
    }
}

pub fn all() -> Result<Vec<Interface>> {
    super::machine::machine().interfaces()
}
