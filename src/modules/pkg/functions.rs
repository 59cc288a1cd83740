//! The functions of `pkg`, but for those about repositories.

use super::packages::{Detail, Options, Targets, Versions};
use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Named {
        /// A package, or several with commas between them.
        name: Option<String>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
        options: Options,
    }
    pub struct Hold {
        /// The package.
        name: Option<String>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
        /// The same, as `pkg.install` takes package files.
        sources: Option<Targets>,
    }
    pub struct Upgrade {
        /// Refresh the package lists first.
        refresh: bool = true,
        options: Options,
    }
}

exec! {
    /// What dpkg or rpm records of installed packages, by name.
    "pkg.info_installed" strict => info_installed(InfoInstalled {
        /// The packages; by default all.
        names: Varargs,
        detail: Detail,
    }),
    /// Install packages, and return the old and new version of each that changed.
    #[positions(5, "pkgs")]
    "pkg.install" => install(Install {
        /// A package, or several with commas between them.
        name: Option<String>,
        /// Refresh the package lists first.
        refresh: bool,
        options: Options,
        /// The version of `name`, or a condition on it.
        version: Option<String>,
        /// Several packages in place of `name`, each a name or `NAME: VERSION`.
        pkgs: Option<Targets>,
        /// Package files, each as `NAME: PATH_OR_URL`.
        sources: Option<Targets>,
        /// Install them again even if they are there.
        reinstall: bool,
        /// Drop the host's own architecture from names.
        normalize: bool = true,
        /// The environment of `salt://` files.
        saltenv: Option<String>,
    }),
    /// Remove packages, whose names may be patterns, and leave their configuration files.
    "pkg.remove" | "pkg.delete" => remove(Named),
    /// Remove packages with their configuration files.
    "pkg.purge" => purge(Named),
    /// Remove the packages that nothing needs any more.
    "pkg.autoremove" => autoremove(Autoremove {
        /// Only list them (apt).
        list_only: bool,
        /// Remove their configuration files too (apt).
        purge: bool,
    }),
    /// Upgrade every package, or those that are named.
    #[positions(1, "dist_upgrade")]
    "pkg.upgrade" => upgrade(UpgradeSome {
        upgrade: Upgrade,
        /// A package, or several with commas between them.
        name: Option<String>,
        /// Several packages in place of `name`.
        pkgs: Option<Targets>,
    }),
    /// The new version of each package that can be upgraded.
    #[positions(1, "dist_upgrade")]
    "pkg.list_upgrades" | "pkg.list_updates" => list_upgrades(Upgrade),
    /// Fetch the repositories' package lists.
    #[positions(0, "cache_valid_time failhard")]
    "pkg.refresh_db" => refresh_db(Refresh {
        /// Fail if any list could not be fetched (apt).
        failhard: bool,
        options: Options,
        /// A limit on how long it may take.
        _timeout: Unsupported,
    }),
    /// The installed version of a package, empty if there is none; a dict for several names or a
    /// pattern.
    "pkg.version" => version(Version {
        /// The packages.
        names: Varargs,
        /// Give a list of versions for each.
        versions_as_list: bool,
    }),
    /// The version that an install would bring, empty if that is installed already; a dict for
    /// several names.
    "pkg.latest_version" | "pkg.available_version" => latest_version(LatestVersion {
        /// The packages.
        names: Varargs,
        /// Refresh the package lists first.
        refresh: bool = true,
        /// Give the version even if it is installed.
        show_installed: bool,
        options: Options,
    }),
    /// Whether a newer version of a package is on offer.
    "pkg.upgrade_available" => upgrade_available(UpgradeAvailable {
        /// The package.
        name: String,
        upgrade: Upgrade,
    }),
    /// -1, 0 or 1, as the first version is older than the second, the same or newer.
    "pkg.version_cmp" => version_cmp(VersionCmp {
        /// A version.
        pkg1: String,
        /// Another.
        pkg2: String,
        /// Leave their epochs out.
        ignore_epoch: bool,
    }),
    /// The version of every installed package.
    "pkg.list_pkgs" => list_pkgs(ListPkgs {
        /// Give a list of versions for each.
        versions_as_list: bool,
        /// List those of which only configuration files are left (apt).
        removed: bool,
        /// List those that are marked for purging (apt).
        purge_desired: bool,
    }),
    /// The versions that the repositories offer, newest first.
    "pkg.list_repo_pkgs" => list_repo_pkgs(ListRepoPkgs {
        /// The packages; all if none is named.
        names: Varargs,
        options: Options,
    }),
    /// Keep upgrades away from packages.
    "pkg.hold" => hold(Hold),
    /// Let held packages be upgraded again.
    "pkg.unhold" => unhold(Hold),
    /// The names of the held packages.
    "pkg.list_holds" => list_holds(NoArguments),
    /// dpkg's selections: the packages under `install`, `hold`, `deinstall` and `purge`.
    "pkg.get_selections" => get_selections(Selections {
        /// Only the packages that match.
        pattern: String = "*",
        /// Only this selection.
        state: Option<String>,
    }),
    /// The package that a file belongs to; a dict for several files.
    "pkg.owner" => owner(Owner {
        /// The files.
        paths: Varargs,
    }),
    /// The files of installed packages.
    "pkg.file_list" => file_list(FileList {
        /// The packages.
        packages: Varargs,
    }),
    /// A package's name without the host's own architecture.
    "pkg.normalize_name" => normalize_name(NormalizeName {
        /// The name.
        name: String,
    }),
}

fn names(given: &Varargs) -> Result<Vec<String>> {
    given
        .texts()
        .iter()
        .map(|name| plain_name(name).map(String::from))
        .collect()
}

fn info_installed(InfoInstalled { names, detail }: InfoInstalled, host: &Host) -> Result<Map> {
    let names = names.texts();
    names
        .iter()
        .try_for_each(|name| plain_name(name).map(drop))?;
    host.packages()?.manager.details(host, &names, &detail)
}

/// Salt answers about one thing with a value, and about several with a dict.
fn one_or_all(answers: Map) -> Value {
    if answers.len() > 1 {
        answers.into()
    } else {
        answers
            .into_iter()
            .next()
            .map_or("".into(), |(_, answer)| answer)
    }
}

fn shown(versions: &[String], as_list: bool) -> Value {
    if as_list {
        versions.to_vec().into()
    } else {
        versions.join(",").into()
    }
}

fn install(arguments: Install, live: &Live) -> Result<Map> {
    let Install {
        name,
        refresh,
        options,
        version,
        pkgs,
        sources,
        reinstall,
        normalize,
        saltenv,
    } = arguments;
    let live = &live.in_saltenv(saltenv.as_deref());
    ensure!(
        pkgs.is_none() || sources.is_none(),
        r#"Only one of "pkgs" and "sources" is permitted."#
    );
    let packages = live.packages()?;
    packages.refresh_if(refresh, &options)?;
    if let Some(sources) = sources {
        return packages
            .install_files(live, &sources, reinstall, &options)?
            .checked(live);
    }
    let targets = Targets::choose(name.as_deref(), version, pkgs)?;
    let targets = if normalize {
        packages.normalized(targets)?
    } else {
        targets
    };
    packages
        .install(live, &targets, reinstall, &options)?
        .checked(live)
}

fn uninstall(
    Named {
        name,
        pkgs,
        options,
    }: Named,
    live: &Live,
    purge: bool,
) -> Result<Map> {
    let packages = live.packages()?;
    let targets = packages.normalized(Targets::choose(name.as_deref(), None, pkgs)?)?;
    packages
        .remove(live, &targets, purge, &options)?
        .checked(live)
}

fn remove(arguments: Named, live: &Live) -> Result<Map> {
    uninstall(arguments, live, false)
}

fn purge(arguments: Named, live: &Live) -> Result<Map> {
    uninstall(arguments, live, true)
}

fn autoremove(Autoremove { list_only, purge }: Autoremove, live: &Live) -> Result<Value> {
    if !list_only {
        return Ok(live
            .packages()?
            .autoremove(live, purge)?
            .checked(live)?
            .into());
    }
    let steps = live.ask(Query::new("apt-get").args(["--just-print", "autoremove"]))?;
    let mut names: Vec<_> = steps
        .lines()
        .filter_map(|step| step.strip_prefix("Remv ")?.split(' ').next())
        .collect();
    names.sort_unstable();
    Ok(names.into())
}

fn upgrade(
    UpgradeSome {
        upgrade: Upgrade { refresh, options },
        name,
        pkgs,
    }: UpgradeSome,
    live: &Live,
) -> Result<Map> {
    let packages = live.packages()?;
    let named = packages.normalized(Targets::choose(name.as_deref(), None, pkgs)?)?;
    let inventory = packages.inventory()?;
    for (name, version) in &named.0 {
        ensure!(
            inventory.installed.contains_key(name),
            "{name} is not installed; use pkg.install"
        );
        ensure!(
            version.is_none(),
            "an upgrade takes the newest {name}; use pkg.install for a version"
        );
    }
    packages.refresh_if(refresh, &options)?;
    packages
        .upgrade(live, named.names(), &options)?
        .checked(live)
}

fn list_upgrades(Upgrade { refresh, options }: Upgrade, host: &Host) -> Result<Map> {
    let packages = host.packages()?;
    packages.refresh_if(refresh, &options)?;
    Ok(packages.upgrades(&options)?.into_iter().collect())
}

fn refresh_db(
    Refresh {
        failhard, options, ..
    }: Refresh,
    live: &Live,
) -> Result<Value> {
    let packages = live.packages()?;
    if failhard && packages.is_apt() {
        live.must(Command::new("apt-get").args(["-q", "update", "-oAPT::Update::Error-Mode=any"]))
            .context("Error getting repos")?;
    }
    let report = packages.refresh(&options)?;
    packages.manager.keep_lists(live)?;
    Ok(report)
}

fn version(
    Version {
        names,
        versions_as_list,
    }: Version,
    host: &Host,
) -> Result<Value> {
    let (inventory, names) = (host.packages()?.inventory()?, names.texts());
    let mut answers = Map::new();
    for name in &names {
        let matches = inventory
            .installed
            .keys()
            .filter(|known| fnmatch(known, name));
        for name in if name.contains('*') {
            matches.collect()
        } else {
            vec![name]
        } {
            answers.insert(name, shown(inventory.versions(name), versions_as_list));
        }
    }
    Ok(if names.len() == 1 && !names[0].contains('*') {
        one_or_all(answers)
    } else {
        answers.into()
    })
}

fn latest_version(arguments: LatestVersion, host: &Host) -> Result<Value> {
    let LatestVersion {
        names: given,
        refresh,
        show_installed,
        options,
    } = arguments;
    let (packages, names) = (host.packages()?, names(&given)?);
    packages.refresh_if(refresh && !names.is_empty(), &options)?;
    let mut found = match show_installed {
        true => packages.manager.candidates(host, &names, &options)?,
        false => packages.newer(&names, &options)?,
    };
    Ok(one_or_all(
        names
            .iter()
            .map(|name| (name, found.remove(name).unwrap_or_default()))
            .collect(),
    ))
}

fn upgrade_available(
    UpgradeAvailable { name, upgrade }: UpgradeAvailable,
    host: &Host,
) -> Result<bool> {
    let packages = host.packages()?;
    packages.refresh_if(upgrade.refresh, &upgrade.options)?;
    Ok(packages
        .newer(&[plain_name(&name)?.to_owned()], &upgrade.options)?
        .contains_key(&name))
}

fn version_cmp(
    VersionCmp {
        pkg1,
        pkg2,
        ignore_epoch,
    }: VersionCmp,
    host: &Host,
) -> Result<i32> {
    let scheme = host.packages()?.manager.scheme();
    let [a, b] = [&pkg1, &pkg2].map(|version| {
        if ignore_epoch {
            scheme.without_epoch(version)
        } else {
            version
        }
    });
    Ok(scheme.compare(a, b) as i32)
}

fn list_pkgs(
    ListPkgs {
        versions_as_list,
        removed,
        purge_desired,
    }: ListPkgs,
    host: &Host,
) -> Result<Map> {
    let inventory = host.packages()?.inventory()?;
    let listed: &Versions = if removed {
        &inventory.removed
    } else {
        &inventory.installed
    };
    let doomed = |name: &String| {
        inventory
            .selections
            .get(name)
            .is_some_and(|selection| selection == "purge")
    };
    let listed = listed
        .iter()
        .filter(|(name, _)| !purge_desired || doomed(name));
    Ok(listed
        .map(|(name, versions)| (name, shown(versions, versions_as_list)))
        .collect())
}

fn list_repo_pkgs(
    ListRepoPkgs {
        names: given,
        options,
    }: ListRepoPkgs,
    host: &Host,
) -> Result<Map> {
    Ok(host
        .packages()?
        .offered(&names(&given)?, &options)?
        .into_iter()
        .collect())
}

fn set_holds(
    Hold {
        name,
        pkgs,
        sources,
    }: Hold,
    live: &Live,
    held: bool,
) -> Result<Map> {
    let names = Targets::choose(name.as_deref(), None, pkgs.or(sources))?.names();
    ensure!(
        !names.is_empty(),
        "One of name, pkgs, or sources must be specified."
    );
    live.packages()?.hold(live, &names, held)
}

fn hold(arguments: Hold, live: &Live) -> Result<Map> {
    set_holds(arguments, live, true)
}

fn unhold(arguments: Hold, live: &Live) -> Result<Map> {
    set_holds(arguments, live, false)
}

fn list_holds(_: NoArguments, host: &Host) -> Result<Vec<String>> {
    host.packages()?.manager.holds(host)
}

fn get_selections(Selections { pattern, state }: Selections, host: &Host) -> Result<Map> {
    let inventory = host.packages()?.inventory()?;
    let under = |wanted: &str| -> Vec<&String> {
        let found = inventory
            .selections
            .iter()
            .filter(|(name, selection)| *selection == wanted && fnmatch(name, &pattern));
        found.map(|(name, _)| name).collect()
    };
    Ok(match &state {
        Some(state) => map! {state => under(state)},
        None => ["install", "hold", "deinstall", "purge"]
            .map(|it| (it, under(it)))
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .collect(),
    })
}

fn owner(Owner { paths }: Owner, host: &Host) -> Result<Value> {
    let manager = host.packages()?.manager;
    paths
        .texts()
        .iter()
        .map(|path| Ok((path, manager.owner(host, path)?)))
        .collect::<Result<_>>()
        .map(one_or_all)
}

fn file_list(FileList { packages }: FileList, host: &Host) -> Result<Map> {
    let output = host.probe(
        &host
            .packages()?
            .manager
            .files_command()
            .args(names(&packages)?)
            .only_reads(),
    )?;
    let files: Value = output
        .stdout
        .lines()
        .filter(|line| !line.is_empty())
        .collect();
    Ok(map! {"errors" => output.stderr.lines().collect::<Value>(), "files" => files})
}

fn normalize_name(NormalizeName { name }: NormalizeName, host: &Host) -> Result<String> {
    host.packages()?.manager.normalize(host, &name)
}
