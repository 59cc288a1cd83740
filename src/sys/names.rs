//! Host names, through `getent`: a static glibc would crash or miss the host's name services in
//! `getaddrinfo`. `brine-fetch` shares this file.

use std::net::{IpAddr, ToSocketAddrs};
use std::process::Command;

use indexmap::IndexSet;

/// Lines of `ADDRESS [KIND] NAME`. The BSDs have no `ahosts`.
fn look_up(name: &str) -> String {
    let database = if cfg!(target_os = "linux") {
        "ahosts"
    } else {
        "hosts"
    };
    // The BSDs' and Alpine's `getent` would take a `--` for a name.
    if name.starts_with('-') {
        return String::new();
    }
    if let Some(far) = super::far::far() {
        return far.getent(name);
    }
    let said = Command::new("getent").args([database, name]).output();
    said.map(|said| String::from_utf8_lossy(&said.stdout).into_owned())
        .unwrap_or_default()
}

pub fn resolve(name: &str) -> Vec<IpAddr> {
    if let Ok(address) = name.trim_matches(['[', ']']).parse() {
        return vec![address];
    }
    // The controller is linked with the system's own library, and may be on a system without
    // `getent`.
    if cfg!(any(feature = "controller", windows)) && super::far::far().is_none() {
        return (name, 0)
            .to_socket_addrs()
            .into_iter()
            .flatten()
            .map(|address| address.ip())
            .collect();
    }
    let addresses: IndexSet<IpAddr> = look_up(name)
        .lines()
        .filter_map(|line| line.split_whitespace().next()?.parse().ok())
        .collect();
    addresses.into_iter().collect()
}

pub fn canonical(name: &str) -> Option<String> {
    let said = look_up(name);
    said.lines()
        .next()?
        .split_whitespace()
        .skip(1)
        .find(|word| *word != "STREAM")
        .map(String::from)
}
