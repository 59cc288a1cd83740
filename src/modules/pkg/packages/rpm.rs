//! rpm's database, in which dnf, yum and zypper keep what is installed.

use super::listings::version_table;
use super::version::Scheme;
use super::{Inventory, Versions};
use crate::runtime::prelude::*;

pub const DATABASE: &[&str] = &[
    "/var/lib/rpm/Packages*",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/rpm/rpmdb.sqlite-wal",
    "/usr/lib/sysimage/rpm/Packages*",
    "/usr/lib/sysimage/rpm/rpmdb.sqlite",
    "/usr/lib/sysimage/rpm/rpmdb.sqlite-wal",
];
const FULL_VERSION: &str = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}";

pub fn normalize(host: &Host, name: &str) -> Result<String> {
    Ok(match name.rsplit_once('.') {
        Some((bare, arch)) if arch == "noarch" || arch == host.grain_text("cpuarch")? => {
            bare.to_owned()
        }
        _ => name.to_owned(),
    })
}

/// Reads lines of `NAME.ARCH VERSION`. An epoch of 0 is left out, as Salt leaves it.
pub fn table(host: &Host, listing: &str) -> Result<Versions> {
    let mut table = Versions::new();
    for (name, versions) in version_table(listing)
        .into_iter()
        .filter(|(name, _)| !name.ends_with(".src"))
    {
        let known = table.entry(normalize(host, &name)?).or_default();
        known.extend(
            versions
                .iter()
                .map(|version| version.strip_prefix("0:").unwrap_or(version).to_owned()),
        );
        known.sort_by(|a, b| Scheme::Rpm.compare(a, b));
    }
    Ok(table)
}

pub fn inventory(host: &Host) -> Result<Inventory> {
    let format = format!("%{{NAME}}%|ARCH?{{.%{{ARCH}}}}| {FULL_VERSION}\\n");
    let listing = host.ask(Query::new("rpm").args([
        "-qa",
        "--nodigest",
        "--nosignature",
        "--queryformat",
        &format,
    ]))?;
    Ok(Inventory {
        installed: table(host, &listing)?,
        ..Inventory::default()
    })
}

pub fn version_in_file(host: &Host, file: &Path) -> Result<Option<String>> {
    let version = host.ask(
        Query::new("rpm")
            .args(["-qp", "--nosignature", "--queryformat", FULL_VERSION])
            .arg(file),
    )?;
    Ok(Some(
        version.strip_prefix("0:").unwrap_or(&version).to_owned(),
    ))
}

pub fn owner(host: &Host, path: &str) -> Result<String> {
    let query = Command::new("rpm").args(["-qf", "--queryformat", "%{NAME}\\n", "--", path]);
    Ok(host
        .look_up(query.only_reads(), &[1])?
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}
