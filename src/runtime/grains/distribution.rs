//! The grains that name a Linux distribution, from its `os-release` and `lsb-release` files.

use std::collections::HashMap;

use crate::data::{Map, Value, map};

/// Salt's name for a distribution, by the first ten letters of its own without spaces and "Linux".
const NAMES: [(&str, &str); 20] = [
    ("alibabaclo", "Alinux"),
    ("alma", "AlmaLinux"),
    ("almalinux", "AlmaLinux"),
    ("almalinuxk", "AlmaLinux"),
    ("amazonami", "Amazon"),
    ("archarm", "ArchARM"),
    ("cloudlinux", "CloudLinux"),
    ("debian", "Debian"),
    ("enterprise", "OEL"),
    ("gentoobase", "Gentoo"),
    ("linuxmint", "Mint"),
    ("manjarolin", "Manjaro"),
    ("neon", "KDE neon"),
    ("oracleserv", "OEL"),
    ("photon", "VMware Photon OS"),
    ("pop!_os", "Pop"),
    ("redhatente", "RedHat"),
    ("scientific", "ScientificLinux"),
    ("sles", "SUSE"),
    ("void", "Void"),
];

/// By the `ID` or `ID_LIKE` of `os-release`, so that a derivative finds its parent's package
/// manager.
const FAMILIES: [(&str, &str); 24] = [
    ("debian", "Debian"),
    ("devuan", "Debian"),
    ("kali", "Debian"),
    ("linuxmint", "Debian"),
    ("raspbian", "Debian"),
    ("ubuntu", "Debian"),
    ("rhel", "RedHat"),
    ("fedora", "RedHat"),
    ("centos", "RedHat"),
    ("almalinux", "RedHat"),
    ("amzn", "RedHat"),
    ("ol", "RedHat"),
    ("rocky", "RedHat"),
    ("photon", "RedHat"),
    ("openEuler", "RedHat"),
    ("altlinux", "RedHat"),
    ("suse", "Suse"),
    ("opensuse", "Suse"),
    ("opensuse-leap", "Suse"),
    ("opensuse-tumbleweed", "Suse"),
    ("sles", "Suse"),
    ("arch", "Arch"),
    ("manjaro", "Arch"),
    ("gentoo", "Gentoo"),
];

fn variables(text: &str) -> HashMap<&str, String> {
    let pairs = text.lines().filter_map(|line| line.trim().split_once('='));
    pairs
        .map(|(name, value)| (name, shlex::split(value).unwrap_or_default().join(" ")))
        .collect()
}

fn short_name(full_name: &str) -> String {
    let mut words: Vec<_> = full_name.split(' ').collect();
    let first = words.remove(0);
    words.retain(|word| !["linux", "gnu/linux"].contains(&word.to_lowercase().as_str()));
    words.insert(0, first);
    let key: String = words.concat().to_lowercase().chars().take(10).collect();
    NAMES
        .iter()
        .find(|(known, _)| *known == key)
        .map_or_else(|| words.join(" "), |(_, name)| (*name).to_owned())
}

pub fn describe(os_release: &str, lsb_release: &str) -> Map {
    let (release, lsb) = (variables(os_release), variables(lsb_release));
    let field = |name: &str| release.get(name).map_or("", String::as_str);
    let mut full_name = Some(field("NAME").trim())
        .filter(|name| !name.is_empty())
        .unwrap_or("Linux");
    let mut os = short_name(full_name);
    let mut grains: Map = ["ID", "RELEASE", "CODENAME", "DESCRIPTION"]
        .into_iter()
        .filter_map(|key| {
            Some((
                format!("lsb_distrib_{}", key.to_lowercase()),
                lsb.get(&*format!("DISTRIB_{key}"))?,
            ))
        })
        .collect();
    let in_brackets = |text: &str| Some(text.split_once('(')?.1.split_once(')')?.0.to_owned());
    if !grains.contains_key("lsb_distrib_id") {
        let mut codename = release
            .get("VERSION_CODENAME")
            .or(release.get("PRETTY_NAME"))
            .cloned();
        if ["Rocky", "AlmaLinux"].contains(&os.as_str()) {
            codename = codename.map(|codename| in_brackets(&codename).unwrap_or(codename));
        }
        let from_release = [
            ("id", Some(full_name.to_owned())),
            ("release", release.get("VERSION_ID").cloned()),
            ("codename", codename),
        ];
        grains.extend(
            from_release.into_iter().filter_map(|(key, value)| {
                Some((format!("lsb_distrib_{key}").into(), value?.into()))
            }),
        );
        if field("CPE_NAME").contains(":suse:") || field("CPE_NAME").contains(":opensuse:") {
            os = "SUSE".into();
            full_name = if full_name == "openSUSE Leap" {
                "Leap"
            } else {
                full_name
            };
        }
    }
    let codename = grains
        .get_str("lsb_distrib_codename")
        .filter(|name| !name.contains("Red Hat"));
    let codename = codename
        .map(String::from)
        .or_else(|| in_brackets(field("VERSION")))
        .unwrap_or_default();
    let version = grains
        .get_str("lsb_distrib_release")
        .unwrap_or(field("VERSION_ID"))
        .to_owned();
    let mut ids = field("ID").split(' ').chain(field("ID_LIKE").split(' '));
    let family = ids
        .find_map(|id| FAMILIES.iter().find(|known| known.0 == id))
        .map_or(os.as_str(), |known| known.1);
    grains.extend(map! {
        "os" => &os,
        "os_family" => family,
        "osfullname" => full_name,
        "oscodename" => codename,
    });
    grains.extend(release_grains(&os, full_name, &version));
    grains
}

/// `osrelease` and what follows from it.
pub fn release_grains(os: &str, full_name: &str, version: &str) -> Map {
    let mut grains = map! {"osrelease" => version};
    if version.is_empty() {
        return grains;
    }
    let parts: Vec<Value> = version
        .split('.')
        .map(|part| part.parse::<i64>().map_or(part.into(), Value::Int))
        .collect();
    let short = [
        "Debian",
        "FreeBSD",
        "OpenBSD",
        "NetBSD",
        "Raspbian",
        "AlmaLinux",
    ]
    .contains(&os);
    let number = if ["Ubuntu", "Pop", "NixOS"].contains(&os) {
        version.to_owned()
    } else {
        parts[0].to_string()
    };
    grains.insert(
        "osfinger",
        format!("{}-{number}", if short { os } else { full_name }),
    );
    if let Value::Int(major) = parts[0] {
        grains.insert("osmajorrelease", major);
    }
    grains.insert("osrelease_info", parts);
    grains
}

/// The package manager's name for the architecture, for a thin that was built for this machine.
pub fn package_architecture<'a>(family: &str, machine: &'a str) -> &'a str {
    match (family, machine) {
        ("Debian", "x86_64") => "amd64",
        ("Debian", "aarch64") => "arm64",
        ("Debian", "armv6l" | "armv7l" | "armv8l") => "armhf",
        ("Debian", "i586" | "i686") => "i386",
        ("Debian", "ppc64le") => "ppc64el",
        _ => machine,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each system's release files, with the grains that Salt derives from them: see
    /// `tests/grains/record`.
    #[test]
    fn distributions_are_named_as_salt_names_them() {
        let systems: Map =
            serde_json::from_str(include_str!("../../../tests/grains/systems.json")).unwrap();
        assert!(systems.len() > 10);
        for (name, system) in &systems {
            let file = |key| system.get(key).and_then(Value::as_str).unwrap_or_default();
            let described = Value::from(describe(file("os-release"), file("lsb-release")));
            assert_eq!(
                described.sorted().repr(),
                system.get("grains").unwrap().sorted().repr(),
                "{name}"
            );
            // Salt goes by the name, so a file cut down to that still gives the family.
            let without_parent = file("os-release").replace("ID_LIKE=", "UNREAD=");
            let family = describe(&without_parent, file("lsb-release"))
                .get("os_family")
                .cloned();
            assert_eq!(
                family.as_ref(),
                system.get("grains").unwrap().get("os_family"),
                "{name}"
            );
        }
    }
}
