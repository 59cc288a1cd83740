//! Packages on Windows: installers that winrepo's files define. These declarations stand in for
//! the others of `pkg` in a Windows thin. The controller knows only those, so these take no
//! argument that those lack.

mod functions;
mod installer;
mod software;
mod states;
mod winrepo;

use super::packages::Targets;
use super::packages::version::Scheme;
use crate::runtime::prelude::*;

/// Runs of digits compare as numbers.
const ORDER: Scheme = Scheme::Rpm;

arguments! {
    pub struct Chosen {
        version: Option<String>,
        pkgs: Option<Targets>,
        extra_install_flags: String = "",
        /// The definitions are read anew for each job.
        _refresh: Needless,
    }
}

impl Chosen {
    fn targets(&self, name: Option<&str>) -> Result<Targets> {
        match &self.pkgs {
            Some(pkgs) => Ok(pkgs.clone()),
            None => Targets::choose(name, self.version.clone(), None),
        }
    }
}

fn meets(version: &str, condition: Option<&str>) -> Result<bool> {
    ORDER.satisfies(version, condition.unwrap_or_default(), Some(false))
}

/// The installed versions that meet a condition.
fn matching(host: &Host, name: &str, condition: Option<&str>) -> Result<Vec<String>> {
    let mut matching = Vec::new();
    for version in software::versions(host, name)? {
        matching.extend(meets(&version, condition)?.then_some(version));
    }
    Ok(matching)
}

/// The newest version that is defined, unless it or a later one is installed.
fn newer(host: &Host, name: &str) -> Result<Option<String>> {
    let newest = winrepo::Winrepo::of(host)?.best(name, None)?.0.clone();
    let is_older = |have: &String| newest == "latest" || ORDER.compare(have, &newest).is_lt();
    Ok(software::versions(host, name)?
        .iter()
        .all(is_older)
        .then_some(newest))
}

/// The version of a package that is to be installed, if any is.
fn lacking(host: &Host, name: &str, condition: Option<&str>) -> Result<Option<String>> {
    match condition {
        Some("latest") => newer(host, name),
        _ if !matching(host, name, condition)?.is_empty() => Ok(None),
        _ => Ok(Some(
            winrepo::Winrepo::of(host)?.best(name, condition)?.0.clone(),
        )),
    }
}

/// Each package and version that is to go.
fn lingering(host: &Host, unwanted: &Targets) -> Result<Vec<(String, String)>> {
    let mut lingering = Vec::new();
    for (name, condition) in &unwanted.0 {
        ensure!(
            !name.contains(['*', '?']),
            "'{name}' is a pattern; give a package's name"
        );
        // With its definition broken, it would seem absent.
        winrepo::Winrepo::of(host)?.versions(name)?;
        let versions = matching(host, name, condition.as_deref())?;
        lingering.extend(versions.into_iter().map(|version| (name.clone(), version)));
    }
    Ok(lingering)
}
