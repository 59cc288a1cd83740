//! Reads what `stat`, `ls`, `df`, `ip` and `ifconfig` print.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;

use crate::sys::interfaces::{Bound, Interface};
use crate::sys::metadata::{FileSystem, Metadata};

/// In the order that the prelude asks for. The times may follow again, in words.
pub fn stat(said: &str) -> Option<Metadata> {
    let words = Vec::from_iter(said.split_whitespace());
    let [
        mode,
        uid,
        gid,
        len,
        dev,
        ino,
        nlink,
        atime,
        mtime,
        ctime,
        major,
        minor,
        spelt @ ..,
    ] = &words[..]
    else {
        return None;
    };
    let hex = |word| u32::from_str_radix(word, 16).ok();
    let mut nanoseconds = spelt
        .iter()
        .filter_map(|word| word.split_once('.')?.1.parse().ok());
    let mut fraction = || nanoseconds.next().unwrap_or_default();
    Some(Metadata {
        mode: hex(mode)?,
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        len: len.parse().ok()?,
        dev: dev.parse::<i128>().ok()? as u64,
        ino: ino.parse().ok()?,
        nlink: nlink.parse().ok()?,
        atime: atime.parse().ok()?,
        mtime: mtime.parse().ok()?,
        ctime: ctime.parse().ok()?,
        atime_nsec: fraction(),
        mtime_nsec: fraction(),
        ctime_nsec: fraction(),
        device_numbers: (hex(major)?, hex(minor)?),
    })
}

fn mode(letters: &str) -> Option<u32> {
    let kind = match letters.as_bytes()[0] {
        b'p' => 0o01,
        b'c' => 0o02,
        b'd' => 0o04,
        b'b' => 0o06,
        b'-' => 0o10,
        b'l' => 0o12,
        b's' => 0o14,
        _ => return None,
    };
    let bits = letters
        .get(1..10)?
        .chars()
        .enumerate()
        .map(|(place, letter)| {
            let special = if "sStT".contains(letter) {
                0o4000 >> (place / 3)
            } else {
                0
            };
            special
                | if letter.is_lowercase() {
                    0o400 >> place
                } else {
                    0
                }
        });
    Some(kind << 12 | bits.sum::<u32>())
}

/// Without `stat`: the time from `date -r`, `ls -ldni`, and the place of the mount from `df`.
pub fn listing(said: &str) -> Option<Metadata> {
    let [time, line, disk] = Vec::from_iter(said.split('\0'))[..] else {
        return None;
    };
    let words = Vec::from_iter(line.split_whitespace());
    let [ino, letters, nlink, uid, gid, size, next, ..] = words[..] else {
        return None;
    };
    let (time, major) = (time.trim().parse().ok()?, size.strip_suffix(','));
    Some(Metadata {
        mode: mode(letters)?,
        uid: uid.parse().ok()?,
        gid: gid.parse().ok()?,
        len: major.map_or(size, |_| "0").parse().ok()?,
        dev: BuildHasherDefault::<DefaultHasher>::new().hash_one(disk.rsplit('%').next()),
        ino: ino.parse().ok()?,
        nlink: nlink.parse().ok()?,
        atime: time,
        mtime: time,
        ctime: time,
        device_numbers: major.map_or(Some((0, 0)), |major| {
            major.parse().ok().zip(next.parse().ok())
        })?,
        ..Metadata::default()
    })
}

pub const FILE_SYSTEM_FORMAT: &str = "%b %f %a %s %S %c %d %l";

pub fn file_system(said: &str) -> Option<FileSystem> {
    let numbers = said
        .split_whitespace()
        .map(|word| word.parse().ok())
        .collect::<Option<Vec<u64>>>()?;
    let [
        blocks,
        blocks_free,
        blocks_available,
        block_size,
        fragment_size,
        files,
        files_free,
        name_max,
    ] = numbers[..]
    else {
        return None;
    };
    let (files_available, flags) = (files_free, 0);
    Some(FileSystem {
        blocks,
        blocks_free,
        blocks_available,
        block_size,
        fragment_size,
        files,
        files_free,
        files_available,
        flags,
        name_max,
    })
}

/// Of `df -Pk`.
pub fn disk(said: &str) -> Option<FileSystem> {
    let mut numbers = said
        .lines()
        .nth(1)?
        .split_once('%')?
        .0
        .split_whitespace()
        .rev()
        .skip(1);
    let mut number = || {
        numbers
            .next()?
            .parse::<i64>()
            .ok()
            .map(|it| it.max(0) as u64)
    };
    let (blocks_available, used, blocks) = (number()?, number()?, number()?);
    Some(FileSystem {
        blocks,
        blocks_free: blocks.saturating_sub(used),
        blocks_available,
        block_size: 1024,
        fragment_size: 1024,
        ..FileSystem::default()
    })
}

fn bound(words: &[&str], interface: &str) -> Option<Bound> {
    let after = |names: &[&str]| {
        words
            .windows(2)
            .find(|pair| names.contains(&pair[0]))
            .map(|pair| pair[1])
    };
    let (address, length) = words
        .get(1)?
        .split_once('/')
        .map_or((words[1], None), |it| (it.0, Some(it.1)));
    let address: IpAddr = address.split('%').next()?.parse().ok()?;
    let of_mask = |mask: &str| match mask.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => mask.parse::<Ipv4Addr>().ok().map(u32::from),
    };
    let length = length
        .or(after(&["prefixlen"]))
        .or_else(|| Some(after(&["peer"])?.split_once('/')?.1));
    let length = length.map_or_else(
        || Some(of_mask(after(&["netmask"])?)?.count_ones() as u8),
        |it| it.parse().ok(),
    )?;
    let label = words
        .last()
        .filter(|last| last.starts_with(interface))
        .unwrap_or(&interface);
    Some(Bound {
        address: IpNet::new(address, length).ok()?,
        broadcast: after(&["brd", "broadcast"])
            .and_then(|it| it.parse().ok())
            .filter(|it: &IpAddr| !it.is_unspecified()),
        label: label.to_string(),
    })
}

/// Of `ip addr`, or of a BSD's `ifconfig -a`.
pub fn interfaces(said: &str) -> Vec<Interface> {
    let mut all: Vec<Interface> = Vec::new();
    for line in said.lines() {
        let words = Vec::from_iter(line.split_whitespace());
        match (&words[..], all.last_mut()) {
            ([first, second, ..], _) if !line.starts_with(char::is_whitespace) => {
                let is_numbered = first.trim_end_matches(':').parse::<u32>().is_ok();
                let name = if is_numbered { second } else { first };
                all.push(Interface {
                    name: name.split([':', '@']).next().unwrap_or_default().into(),
                    up: line.split(['<', ',', '>']).any(|flag| flag == "UP"),
                    ..Interface::default()
                });
            }
            (
                [
                    "link/ether" | "link/loopback" | "ether" | "address:" | "lladdr",
                    address,
                    ..,
                ],
                Some(last),
            ) => {
                last.hwaddr = Some(address.to_string());
            }
            (["inet" | "inet6", ..], Some(last)) => {
                let words = Vec::from_iter(words.iter().copied().filter(|word| *word != "alias"));
                last.bound.extend(bound(&words, &last.name));
                last.bound.sort_by_key(|it| it.address.addr().is_ipv6());
            }
            _ => {}
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_gives_special_bits_and_a_devices_numbers() {
        let read = |line| listing(&format!("5\n\0{line}\n\0disk 1 1 1 1% /\n")).unwrap();
        let file = read("  12 -rwsr-S--t+ 2 7 8 345 Jan  1 00:00 a name");
        assert_eq!(
            (file.mode(), file.len(), file.uid(), file.ino()),
            (0o107741, 345, 7, 12)
        );
        let device = read("5 crw-rw-rw- 1 0 0 1,   3 Jan  1 00:00 /dev/null");
        assert_eq!((device.mode(), device.device_numbers()), (0o020666, (1, 3)));
    }

    #[test]
    fn interfaces_are_read_as_linux_and_the_bsds_print_them() {
        for said in [
            "2: e0@if5: <BROADCAST,UP> mtu 1500\n    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff\n    inet6 fe80::1/64 scope link\n    inet 10.0.0.2/24 brd 10.0.0.255 scope global e0",
            "e0: flags=8843<UP,BROADCAST> mtu 1500\n\taddress: 02:00:00:00:00:01\n\tinet6 fe80::1%e0/64 flags 0 scopeid 0x1\n\tinet 10.0.0.2/24 broadcast 10.0.0.255 flags 0",
            "e0: flags=8843<UP,BROADCAST> mtu 1500\n\tether 02:00:00:00:00:01\n\tinet 10.0.0.2 netmask 0xffffff00 broadcast 10.0.0.255\n\tinet6 fe80::1%e0 prefixlen 64 scopeid 0x1",
        ] {
            let [found] = &interfaces(said)[..] else {
                panic!("{said}")
            };
            assert_eq!(
                (&*found.name, found.up, found.hwaddr.as_deref()),
                ("e0", true, Some("02:00:00:00:00:01"))
            );
            let bound = Vec::from_iter(
                found
                    .bound
                    .iter()
                    .map(|it| format!("{} {:?} {}", it.address, it.broadcast, it.label)),
            );
            assert_eq!(
                bound,
                ["10.0.0.2/24 Some(10.0.0.255) e0", "fe80::1/64 None e0"]
            );
        }
    }
}
