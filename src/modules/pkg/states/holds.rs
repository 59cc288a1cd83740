//! Packages that upgrades must leave alone.

use crate::modules::pkg::packages::{Options, Targets};
use crate::runtime::prelude::*;

state! {
    /// Keep packages at the version that is installed.
    "pkg.held" => held(Held {
        /// The package.
        name: String,
        /// The version to hold it at. The state fails if another is installed.
        version: Option<String>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
        /// Free all the others.
        replace: bool,
    }),
    /// Keep packages free to be upgraded.
    "pkg.unheld" => unheld(Unheld {
        /// The package.
        name: String,
        /// Free it only if it is held at this version.
        version: Option<String>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
        /// Free every package.
        all: bool,
    }),
}

/// Whether a package is at the version that is named for it, if one is.
fn is_at(host: &Host, (name, version): &(String, Option<String>)) -> Result<bool> {
    let packages = host.packages()?;
    Ok(version.is_none()
        || packages.meets(
            packages.inventory()?.versions(name),
            version.as_deref(),
            &Options::default(),
        )?)
}

fn held(
    Held {
        name,
        version,
        pkgs,
        replace,
    }: Held,
    host: &Host,
) -> Result<Plan> {
    let wanted = pkgs.map_or_else(|| Targets::choose(Some(&name), version, None), Ok)?;
    if wanted.is_empty() && !replace {
        return Ok(Plan::already_right("No packages to be held provided"));
    }
    wanted.check_names()?;
    for target @ (name, version) in &wanted.0 {
        if !is_at(host, target)? {
            let (version, installed) = (
                Value::from(version.clone()),
                host.packages()?.inventory()?.version(name),
            );
            let found = if installed.is_empty() {
                "is not installed".to_owned()
            } else {
                format!("is at {installed}")
            };
            let refusal = format!(
                "Package {name} {found}, so it cannot be held at {version}. Use pkg.installed \
                 with `version` and `hold`"
            );
            // An earlier state of a real run may install it.
            let predicted =
                format!("Package {name} {found}; it would be held if this run installs {version}");
            return Ok(Plan::change(predicted, Map::new(), move |_| {
                Ok(Outcome::failed(refusal))
            }));
        }
    }
    let holds = host.packages()?.manager.holds(host)?;
    let hold = wanted
        .names()
        .into_iter()
        .filter(|name| !holds.contains(name))
        .collect();
    Ok(plan(
        hold,
        holds
            .into_iter()
            .filter(|name| replace && !wanted.has(name))
            .collect(),
    ))
}

fn unheld(
    Unheld {
        name,
        version,
        pkgs,
        all,
    }: Unheld,
    host: &Host,
) -> Result<Plan> {
    let wanted = pkgs.map_or_else(|| Targets::choose(Some(&name), version, None), Ok)?;
    if wanted.is_empty() && !all {
        return Ok(Plan::already_right("No packages to be unheld provided"));
    }
    let mut free = Vec::new();
    for name in host.packages()?.manager.holds(host)? {
        let named = wanted.0.iter().find(|(own, _)| *own == name);
        if all || named.map_or(Ok(false), |target| is_at(host, target))? {
            free.push(name);
        }
    }
    Ok(plan(Vec::new(), free))
}

fn plan(hold: Vec<String>, free: Vec<String>) -> Plan {
    if hold.is_empty() && free.is_empty() {
        return Plan::already_right("No changes made");
    }
    let lines = |held: &str, freed: &str| {
        let lines = hold
            .iter()
            .map(|name| held.replace("{}", name))
            .chain(free.iter().map(|it| freed.replace("{}", it)));
        lines.collect::<Vec<_>>().join("\n")
    };
    let predicted = lines(
        "The following package would be held: {}",
        "The following package would be unheld: {}",
    );
    let done = lines(
        "Package {} is now being held",
        "Package {} is no longer being held.",
    );
    // Salt's dry run reports success here, although there is something to do.
    Plan::predict(Outcome::ok(predicted), move |live| {
        let packages = live.packages()?;
        let changes = packages
            .hold(live, &hold, true)?
            .into_iter()
            .chain(packages.hold(live, &free, false)?);
        Ok(Outcome::ok(done).with_changes(changes.collect()))
    })
}
