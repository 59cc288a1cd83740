//! The states of `pkg` on Windows.

use super::{Chosen, installer, lacking, lingering, software};
use crate::modules::pkg::packages::Targets;
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

arguments! {
    pub struct Wanted {
        name: String,
        chosen: Chosen,
    }
}

state! {
    "pkg.installed" strict => installed(Installed {
        wanted: Wanted,
        allow_updates: bool,
    }),
    "pkg.latest" strict => latest(Wanted),
    "pkg.removed" | "pkg.purged" strict => removed(Wanted),
}

fn installed(
    Installed {
        wanted,
        allow_updates,
    }: Installed,
    host: &Host,
) -> Result<Plan> {
    let mut targets = wanted.chosen.targets(Some(&wanted.name))?;
    if targets.is_empty() {
        return Ok(Plan::already_right("No packages to install provided"));
    }
    let right = match targets.0.iter().any(|(_, version)| version.is_some()) {
        true => "All specified packages are already installed and are at the desired version",
        false => "All specified packages are already installed",
    };
    for (name, condition) in targets.0.iter_mut().filter(|_| allow_updates) {
        let exact = condition
            .as_ref()
            .filter(|it| it.starts_with(|c: char| c.is_ascii_digit()));
        if let Some(at_least) = exact.map(|version| format!(">={version}"))
            && !super::matching(host, name, Some(&at_least))?.is_empty()
        {
            *condition = Some(at_least);
        }
    }
    plan(targets, wanted.chosen, right, host)
}

fn latest(Wanted { name, chosen }: Wanted, host: &Host) -> Result<Plan> {
    let mut targets = chosen.targets(Some(&name))?;
    for (name, version) in &mut targets.0 {
        let given = version.replace("latest".into());
        ensure!(
            given.is_none(),
            "pkg.latest takes no version of {name}; use pkg.installed"
        );
    }
    let right = match &targets.names()[..] {
        [name] => format!("Package {name} is already up-to-date"),
        names => format!("All packages are up-to-date ({}).", names.join(", ")),
    };
    plan(targets, chosen, &right, host)
}

fn listed(packages: &[(String, String)]) -> String {
    Vec::from_iter(packages.iter().map(|(name, _)| name.as_str())).join(", ")
}

fn plan(targets: Targets, chosen: Chosen, right: &str, host: &Host) -> Result<Plan> {
    let (mut missing, mut changes) = (Vec::new(), Map::new());
    for (name, condition) in targets.0 {
        if let Some(version) = lacking(host, &name, condition.as_deref())? {
            changes.insert(
                &name,
                old_new(software::versions(host, &name)?.join(","), &version),
            );
            missing.push((name, version));
        }
    }
    if missing.is_empty() {
        return Ok(Plan::already_right(right));
    }
    let names = listed(&missing);
    let predicted = format!("The following packages would be installed/updated: {names}");
    Ok(Plan::change(predicted, changes, move |live| {
        for (name, version) in missing {
            installer::install(&name, &version, &chosen.extra_install_flags, live).with_context(
                || format!("The following packages failed to install/update: {name}"),
            )?;
        }
        Ok(Outcome::ok(format!(
            "The following packages were installed/updated: {names}"
        )))
    }))
}

fn removed(Wanted { name, chosen }: Wanted, host: &Host) -> Result<Plan> {
    let doomed = lingering(host, &chosen.targets(Some(&name))?)?;
    if doomed.is_empty() {
        return Ok(Plan::already_right(
            "All specified packages are already absent",
        ));
    }
    let predicted = format!(
        "The following packages will be removed: {}.",
        listed(&doomed)
    );
    let changes = doomed
        .iter()
        .map(|(name, _)| (name, old_new("", "removed")));
    Ok(Plan::change(predicted, changes.collect(), move |live| {
        for (name, version) in doomed {
            installer::remove(&name, &version, live)
                .with_context(|| format!("The following packages failed to remove: {name}"))?;
        }
        Ok(Outcome::ok("All targeted packages were removed."))
    }))
}
