//! What is installed: the programs that Windows offers to uninstall.

use super::ORDER;
use super::winrepo::Winrepo;
use crate::modules::pkg::packages::Versions;
use crate::runtime::prelude::*;
use crate::sys::hives::Key;

const UNINSTALL: &str = r"SOFTWARE\Microsoft\Windows\CurrentVersion\Uninstall";
/// Salt's word for a program that gives no version.
const NO_VERSION: &str = "Not Found";

/// Each with its name and version.
fn programs(host: &Host) -> Result<Vec<(String, Option<String>)>> {
    let mut programs = Vec::new();
    for (hive, is_32bit) in [("HKLM", false), ("HKLM", true), ("HKCU", false)] {
        let all = Key::new(hive, UNINSTALL, is_32bit)?;
        for name in host.subkeys(&all)?.unwrap_or_default() {
            let text = |value| {
                let stored = host.stored(&all.child(&name), value)?;
                anyhow::Ok(stored.and_then(|it| it.text()).filter(|it| !it.is_empty()))
            };
            if let Some(shown) = text("DisplayName")? {
                programs.push((shown, text("DisplayVersion")?));
            }
        }
    }
    Ok(programs)
}

/// A program that a definition names goes by that package's name. Versions are in rising order.
pub fn installed(host: &Host) -> Result<Versions> {
    let (repo, mut installed) = (Winrepo::of(host)?, Versions::new());
    for (shown, version) in programs(host)? {
        let defining = repo.packages.iter().filter_map(|(name, versions)| {
            let (defined, _) = versions.iter().find(|(_, it)| it.full_name == shown)?;
            Some((name.clone(), defined.clone()))
        });
        let mut names = Vec::from_iter(defining);
        if names.is_empty() {
            names.push((shown, NO_VERSION.into()));
        }
        for (name, defined) in names {
            let version = version.clone().unwrap_or(defined);
            installed.entry(name).or_default().push(version);
        }
    }
    for versions in installed.values_mut() {
        versions.sort_by(|a, b| ORDER.compare(a, b));
        versions.dedup();
    }
    Ok(installed)
}

pub fn versions(host: &Host, name: &str) -> Result<Vec<String>> {
    Ok(installed(host)?.remove(name).unwrap_or_default())
}
