//! Reads the lists of packages that the managers print.

use super::version::Scheme;
use super::{Inventory, Newest, Versions};
use crate::runtime::tools::words;

/// Reads lines that start with a name and a version.
pub fn version_table(listing: &str) -> Versions {
    let mut table = Versions::new();
    for line in listing.lines() {
        if let [name, version, ..] = words(line)[..] {
            table
                .entry(name.to_owned())
                .or_default()
                .push(version.to_owned());
        }
    }
    table
}

pub fn newest(offered: Versions, scheme: Scheme) -> Newest {
    let newest = |(name, versions): (String, Vec<String>)| {
        Some((
            name,
            versions.into_iter().max_by(|a, b| scheme.compare(a, b))?,
        ))
    };
    offered.into_iter().filter_map(newest).collect()
}

pub fn installed(installed: Versions) -> Inventory {
    Inventory {
        installed,
        ..Inventory::default()
    }
}

/// Splits `NAME-VERSION`, where the version itself holds `dashes` dashes.
pub fn split_name(full: &str, dashes: usize) -> Option<(&str, &str)> {
    let (at, _) = full.rmatch_indices('-').nth(dashes)?;
    Some((&full[..at], &full[at + 1..]))
}

/// Reads lines that start with `NAME-VERSION`.
pub fn dashed_table(listing: &str, dashes: usize) -> Versions {
    let row = |line: &str| {
        split_name(line.split([' ', ';']).next()?, dashes)
            .map(|(name, it)| format!("{name} {it}\n"))
    };
    version_table(&listing.lines().filter_map(row).collect::<String>())
}

pub fn only(mut versions: Versions, names: &[String]) -> Versions {
    versions.retain(|name, _| names.is_empty() || names.contains(name));
    versions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_dashes_and_digits() {
        assert_eq!(
            dashed_table("py3-yaml-6.0.1-r2\n", 1)["py3-yaml"],
            ["6.0.1-r2"]
        );
        assert_eq!(
            dashed_table("p5-Net-SSLeay-1.94nb1;Perl5 module - for SSL\n", 0)["p5-Net-SSLeay"],
            ["1.94nb1"]
        );
    }
}
