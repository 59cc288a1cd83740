//! The scan roster: the addresses of a network that have an SSH port open.

use std::net::{IpAddr, SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use ipnet::IpNet;

use super::Fields;
use crate::data::{Map, map};

const MOST_ADDRESSES: usize = 65_536;
const AT_ONCE: usize = 64;
const DEFAULT_TIMEOUT: Duration = Duration::from_millis(500);

pub fn scan(networks: &str, master: Fields) -> Result<IndexMap<String, Map>> {
    let ports = master
        .comma_list("ssh_scan_ports")
        .into_iter()
        .map(|port| port.parse());
    let mut ports: Vec<u16> = ports
        .collect::<Result<_, _>>()
        .context("--scan-ports takes port numbers")?;
    if ports.is_empty() {
        ports.push(22);
    }
    let timeout = master
        .seconds("ssh_scan_timeout")?
        .unwrap_or(DEFAULT_TIMEOUT);
    let mut addresses = Vec::new();
    for text in networks.split([',', ' ']).filter(|text| !text.is_empty()) {
        let network = text
            .parse()
            .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        let network = network.with_context(|| {
            format!("the scan roster takes addresses and networks, not {text:?}")
        })?;
        addresses.extend(network.hosts().take(MOST_ADDRESSES + 1));
        ensure!(
            addresses.len() <= MOST_ADDRESSES,
            "a scan covers at most {MOST_ADDRESSES} addresses"
        );
    }
    let probe = |address: &IpAddr| {
        let is_open = |port: &&u16| {
            TcpStream::connect_timeout(&SocketAddr::new(*address, **port), timeout).is_ok()
        };
        let port = i64::from(*ports.iter().find(is_open)?);
        Some((
            address.to_string(),
            map! {"host" => address.to_string(), "port" => port},
        ))
    };
    Ok(std::thread::scope(|scope| {
        let shares = addresses.chunks(addresses.len().div_ceil(AT_ONCE).max(1));
        let scanners: Vec<_> = shares
            .map(|share| scope.spawn(|| Vec::from_iter(share.iter().filter_map(probe))))
            .collect();
        scanners
            .into_iter()
            .flat_map(|scanner| scanner.join().expect("a probe does not panic"))
            .collect()
    }))
}
