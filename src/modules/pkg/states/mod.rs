//! Packages: `installed` has a file of its own.

mod groups;
mod holds;
mod installed;

use super::packages::{Inventory, Options, Targets};
use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

arguments! {
    pub struct Absent {
        /// The package.
        name: String,
        /// Remove it only if the installed version meets this condition.
        version: Option<String>,
        /// Several packages in place of `name`, each a name or `NAME: VERSION`.
        pkgs: Option<Targets>,
        /// Drop the host's own architecture from names.
        normalize: bool = true,
        options: Options,
    }
}

state! {
    /// Keep packages installed at the newest version on offer.
    "pkg.latest" => latest(Latest {
        /// The package.
        name: String,
        /// Whether to refresh the package lists first. By default that happens once a run.
        refresh: Option<bool>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
        /// Only Gentoo has use flags to watch.
        _watch_flags: Needless,
        /// A package file has no newer version; use `pkg.installed`.
        _sources: Unsupported,
        options: Options,
    }),
    /// Keep packages off the host, leaving their configuration files.
    "pkg.removed" => removed(Absent),
    /// Keep packages and their configuration files off the host.
    "pkg.purged" => purged(Absent),
    /// Keep every package upgraded.
    "pkg.uptodate" => uptodate(UpToDate {
        /// The state is about every package, or those in `pkgs`.
        _name: Needless,
        /// Refresh the package lists first.
        refresh: bool,
        /// Upgrade only these.
        pkgs: Option<Targets>,
        options: Options,
    }),
    /// Keep packages in apt's cache without installing them.
    "pkg.downloaded" => downloaded(Downloaded {
        /// The package.
        name: String,
        /// The version to fetch.
        version: Option<String>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
        options: Options,
    }),
    /// Look at the packages once more, when a watched state has changed.
    "pkg.mod_watch" => mod_watch(Watch {
        /// The package.
        name: String,
        /// The watching function.
        sfun: String,
        /// Its arguments.
        kwargs: Rest,
    }),
}

fn mod_watch(
    Watch {
        name,
        sfun,
        kwargs: Rest(mut given),
    }: Watch,
    host: &Host,
) -> Result<Plan> {
    let (function, repeats) = (
        format!("pkg.{sfun}"),
        ["installed", "latest", "removed", "purged", "downloaded"],
    );
    let entry = crate::runtime::registry::find_state(&function)
        .filter(|_| repeats.contains(&sfun.as_str()));
    let entry =
        entry.with_context(|| format!("{function} does not work with the watch requisite"))?;
    given.insert("name", name);
    (entry.0.body)(
        entry,
        &mut crate::function::Binder::new(&function, given.into(), |_| true),
        host,
    )
}

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

fn latest(
    Latest {
        name,
        refresh,
        pkgs,
        options,
        ..
    }: Latest,
    host: &Host,
) -> Result<Plan> {
    if pkgs.as_ref().is_some_and(Targets::is_empty) {
        return Ok(Plan::already_right("No packages to install provided"));
    }
    let packages = host.packages()?;
    let wanted = packages.normalized(Targets::choose(Some(&name), None, pkgs)?)?;
    wanted.check_names()?;
    let names = wanted.names();
    let refreshed = packages.refresh_if(packages.refresh_is_due(refresh), &options);
    let newer = refreshed.and_then(|()| packages.newer(&names, &options));
    let mut newer = newer.context(
        "An error was encountered while checking the newest available version of package(s)",
    )?;
    newer.retain(|name, _| names.contains(name));
    let inventory = packages.inventory()?;
    let current: Vec<String> = names
        .into_iter()
        .filter(|name| !newer.contains_key(name))
        .collect();
    let unknown = current
        .iter()
        .filter(|name| inventory.versions(name).is_empty());
    let unknown: Vec<_> = unknown
        .map(|name| format!("No information found for '{name}'."))
        .collect();
    ensure!(unknown.is_empty(), unknown.join(" "));
    let current = sorted(current);
    if newer.is_empty() {
        return Ok(Plan::already_right(match current.len() {
            1 => format!("Package {} is already up-to-date", current[0]),
            2..=10 => format!("All packages are up-to-date ({}).", current.join(", ")),
            count => format!("All {count} packages are up-to-date."),
        }));
    }
    let targets = Targets::of(newer.keys().cloned());
    let mut predicted = format!(
        "The following packages would be installed/upgraded: {}",
        targets.names().join(", ")
    );
    let with_versions: Vec<_> = current
        .iter()
        .map(|name| format!("{name} ({})", inventory.version(name)))
        .collect();
    predicted += &match current.len() {
        0 => String::new(),
        1..=10 => format!(
            "\nThe following packages are already up-to-date: {}",
            with_versions.join(", ")
        ),
        count => format!("\n{count} packages are already up-to-date"),
    };
    let changes = packages.predicted_changes(&newer, &options)?;
    Ok(Plan::change(predicted, changes, move |live| {
        let packages = live.packages()?;
        let changes = packages
            .install(live, &targets, false, &options)?
            .checked(live);
        let changes = changes.context("An error was encountered while installing package(s)")?;
        let inventory = packages.inventory()?;
        let arrived = |name: &String| inventory.versions(name).contains(&newer[name]);
        let (done, failed): (Vec<_>, Vec<_>) = targets.names().into_iter().partition(arrived);
        let mut comments = Vec::new();
        for (names, what) in [
            (&failed, "failed to update"),
            (&done, "were successfully installed/upgraded"),
        ] {
            comments.extend(
                (!names.is_empty())
                    .then(|| format!("The following packages {what}: {}", names.join(", "))),
            );
        }
        match current.len() {
            0 => {}
            1..=10 => comments.push(format!(
                "The following packages were already up-to-date: {}",
                current.join(", ")
            )),
            count => comments.push(format!("{count} packages were already up-to-date ")),
        }
        Ok(Outcome::new(Some(failed.is_empty()), comments.join(" ")).with_changes(changes))
    }))
}

fn removed(arguments: Absent, host: &Host) -> Result<Plan> {
    absent(arguments, host, false)
}

fn purged(arguments: Absent, host: &Host) -> Result<Plan> {
    absent(arguments, host, true)
}

/// Those of the unwanted packages that are still there.
fn lingering(host: &Host, unwanted: &Targets, purge: bool, options: &Options) -> Result<Targets> {
    let packages = host.packages()?;
    let inventory = packages.inventory()?;
    let mut found = Vec::new();
    for (name, condition) in &unwanted.0 {
        let left = inventory
            .removed
            .get(name)
            .filter(|_| purge)
            .map_or(&[][..], Vec::as_slice);
        let leftovers = packages.meets(left, condition.as_deref(), options)?;
        if leftovers || packages.meets(inventory.versions(name), condition.as_deref(), options)? {
            found.push((name.clone(), condition.clone()));
        }
    }
    found.sort();
    Ok(Targets(found))
}

/// Salt reads a pattern as a name here and removes nothing, so a tree may hold one that would take
/// far more than was meant.
fn refuse_patterns(inventory: &Inventory, unwanted: &Targets, purge: bool) -> Result<()> {
    for (pattern, _) in unwanted
        .0
        .iter()
        .filter(|(name, _)| name.contains(['*', '?', '[']))
    {
        let present = inventory
            .installed
            .keys()
            .chain(inventory.removed.keys().filter(|_| purge));
        let matched: Vec<_> = present
            .filter(|name| fnmatch(name, pattern))
            .cloned()
            .collect();
        ensure!(
            matched.is_empty(),
            "'{pattern}' is a pattern, and this state takes names. List in `pkgs` those of its \
             matches that should go: {}",
            matched.join(", ")
        );
    }
    Ok(())
}

fn absent(
    Absent {
        name,
        version,
        pkgs,
        normalize,
        options,
    }: Absent,
    host: &Host,
    purge: bool,
) -> Result<Plan> {
    let packages = host.packages()?;
    let unwanted = Targets::choose(Some(&name), version, pkgs)?;
    let unwanted = if normalize {
        packages.normalized(unwanted)?
    } else {
        unwanted
    };
    refuse_patterns(&*packages.inventory()?, &unwanted, purge)?;
    let targets = lingering(host, &unwanted, purge, &options)?;
    if targets.is_empty() {
        let inventory = packages.inventory()?;
        return Ok(Plan::already_right(
            match unwanted
                .0
                .iter()
                .any(|(name, _)| inventory.installed.contains_key(name))
            {
                _ if purge => "None of the targeted packages are installed or partially installed",
                true => "All specified packages (matching specified versions) are already absent",
                false => "All specified packages are already absent",
            },
        ));
    }
    let verb = if purge { "purge" } else { "remove" };
    let listed = targets.names().join(", ");
    let changes = targets
        .names()
        .into_iter()
        .map(|name| (name, old_new("", format!("{verb}d"))))
        .collect();
    Ok(Plan::change(
        format!("The following packages will be {verb}d: {listed}."),
        changes,
        move |live| {
            let changes = live
                .packages()?
                .remove(live, &targets, purge, &options)?
                .checked(live)?;
            let failed = lingering(live, &targets, purge, &options)?
                .names()
                .join(", ");
            let spared = sorted(
                unwanted
                    .names()
                    .into_iter()
                    .filter(|name| !targets.has(name))
                    .collect(),
            )
            .join(", ");
            let outcome = match (failed.is_empty(), spared.is_empty()) {
                (false, _) => Outcome::failed(format!(
                    "The following packages failed to {verb}: {failed}."
                )),
                (true, true) => Outcome::ok(format!("All targeted packages were {verb}d.")),
                (true, false) => Outcome::ok(format!(
                    "The following packages were not installed: {spared} The following \
                     packages were {verb}d: {listed}."
                )),
            };
            Ok(outcome.with_changes(changes))
        },
    ))
}

fn uptodate(
    UpToDate {
        refresh,
        pkgs,
        options,
        ..
    }: UpToDate,
    host: &Host,
) -> Result<Plan> {
    let packages = host.packages()?;
    packages.refresh_if(refresh, &options)?;
    let mut upgrades = packages.upgrades(&options)?;
    upgrades.retain(|name, _| pkgs.as_ref().is_none_or(|pkgs| pkgs.has(name)));
    if upgrades.is_empty() {
        return Ok(Plan::already_right("System is already up-to-date"));
    }
    let changes = packages.predicted_changes(&upgrades, &options)?;
    let named: Vec<String> = upgrades.into_keys().filter(|_| pkgs.is_some()).collect();
    Ok(Plan::change(
        "System update will be performed",
        changes,
        move |live| {
            let changes = live
                .packages()?
                .upgrade(live, named.clone(), &options)?
                .checked(live)?;
            let missing: Vec<_> = named
                .into_iter()
                .filter(|name| !changes.contains_key(name))
                .collect();
            let outcome = match missing.is_empty() {
                true => Outcome::ok("Upgrade ran successfully"),
                false => Outcome::failed(format!(
                    "The following package(s) failed to update: {}",
                    missing.join(", ")
                )),
            };
            Ok(outcome.with_changes(changes))
        },
    ))
}

fn downloaded(
    Downloaded {
        name,
        version,
        pkgs,
        mut options,
    }: Downloaded,
    host: &Host,
) -> Result<Plan> {
    let packages = host.packages()?;
    ensure!(
        packages.is_apt(),
        "The pkg.downloaded state is not available on this platform"
    );
    if pkgs.as_ref().is_some_and(Targets::is_empty) {
        return Ok(Plan::already_right("No packages to download provided"));
    }
    let wanted = Targets::choose(Some(&name), version, pkgs)?;
    wanted.check_names()?;
    let targets = not_downloaded(host, wanted, &options)?;
    if targets.is_empty() {
        return Ok(Plan::already_right(
            "All specified packages are already downloaded",
        ));
    }
    options.downloadonly = true;
    let listed = targets.names().join(", ");
    let (predicted, done) = (
        format!("The following packages would be downloaded: {listed}"),
        format!("Packages downloaded: {listed}"),
    );
    Ok(Plan::step(predicted, done, Map::new(), move |live| {
        live.packages()?
            .install(live, &targets, true, &options)?
            .checked(live)?;
        let missing = not_downloaded(live, targets, &options)?;
        ensure!(
            missing.is_empty(),
            "The following packages failed to download: {}",
            missing.names().join(", ")
        );
        Ok(())
    }))
}

fn not_downloaded(host: &Host, wanted: Targets, options: &Options) -> Result<Targets> {
    let mut missing = Vec::new();
    for (name, condition) in wanted.0 {
        let files = host.glob(&format!("/var/cache/apt/archives/{name}_*.deb"))?;
        let version = |file: &PathBuf| Some(file.to_str()?.split('_').nth(1)?.replace("%3a", ":"));
        if !host.packages()?.meets(
            &files.iter().filter_map(version).collect::<Vec<_>>(),
            condition.as_deref(),
            options,
        )? {
            missing.push((name, condition));
        }
    }
    Ok(Targets(missing))
}
