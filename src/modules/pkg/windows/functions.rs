//! The functions of `pkg` on Windows.

use super::winrepo::Winrepo;
use super::{Chosen, installer, lacking, lingering, newer, software};
use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;

arguments! {
    pub struct Named {
        name: Option<String>,
        chosen: Chosen,
        saltenv: Option<String>,
    }
}

exec! {
    #[positions(1, "refresh pkgs")]
    "pkg.install" strict => install(Named),
    #[positions(1, "pkgs")]
    "pkg.remove" | "pkg.purge" strict => remove(Named),
    "pkg.list_pkgs" strict => list_pkgs(ListPkgs {
        versions_as_list: bool,
    }),
    "pkg.version" strict => version(Version {
        names: Varargs,
    }),
    "pkg.latest_version" | "pkg.available_version" strict => latest_version(LatestVersion {
        names: Varargs,
        /// The definitions are read anew for each job.
        _refresh: Needless,
    }),
    "pkg.refresh_db" strict => refresh_db(Refresh {
        failhard: bool = true,
    }),
}

fn install(
    Named {
        name,
        chosen,
        saltenv,
    }: Named,
    live: &Live,
) -> Result<Map> {
    let (live, targets) = (
        &live.in_saltenv(saltenv.as_deref()),
        chosen.targets(name.as_deref())?,
    );
    ensure!(
        !targets.is_empty(),
        "Must pass a single package or a list of packages"
    );
    for (name, condition) in targets.0 {
        if let Some(version) = lacking(live, &name, condition.as_deref())? {
            installer::install(&name, &version, &chosen.extra_install_flags, live).context(name)?;
        }
    }
    Ok(live.recorded())
}

fn remove(
    Named {
        name,
        chosen,
        saltenv,
    }: Named,
    live: &Live,
) -> Result<Map> {
    let (live, targets) = (
        &live.in_saltenv(saltenv.as_deref()),
        chosen.targets(name.as_deref())?,
    );
    ensure!(
        !targets.is_empty(),
        "Must pass a single package or a list of packages"
    );
    for (name, version) in lingering(live, &targets)? {
        installer::remove(&name, &version, live).context(name)?;
    }
    Ok(live.recorded())
}

fn list_pkgs(ListPkgs { versions_as_list }: ListPkgs, host: &Host) -> Result<Map> {
    let shown = |(name, versions): (String, Vec<String>)| match versions_as_list {
        true => (name, Value::from(versions)),
        false => (name, versions.join(",").into()),
    };
    Ok(software::installed(host)?.into_iter().map(shown).collect())
}

fn version(Version { names }: Version, host: &Host) -> Result<Value> {
    let (installed, names, mut answers) = (software::installed(host)?, names.texts(), Map::new());
    for name in &names {
        if !name.contains('*') {
            answers.insert(name, "");
        }
        let fits = |known: &String| known == name || name.contains('*') && fnmatch(known, name);
        for (known, versions) in installed.iter().filter(|(known, _)| fits(known)) {
            answers.insert(known, versions.join(","));
        }
    }
    Ok(one_or_all(&names, answers))
}

fn one_or_all(names: &[String], mut answers: Map) -> Value {
    match names {
        [] => "".into(),
        [name] => answers.remove(name).unwrap_or(answers.into()),
        _ => answers.into(),
    }
}

fn latest_version(LatestVersion { names, .. }: LatestVersion, host: &Host) -> Result<Value> {
    let (repo, names, mut answers) = (Winrepo::of(host)?, names.texts(), Map::new());
    for name in &names {
        let version = repo
            .versions(name)?
            .map_or(Ok(None), |_| newer(host, name))?;
        answers.insert(name, version.unwrap_or_default());
    }
    Ok(one_or_all(&names, answers))
}

fn refresh_db(Refresh { failhard }: Refresh, host: &Host) -> Result<Map> {
    let repo = Winrepo::of(host)?;
    let (total, failed) = (repo.files, repo.errors.len());
    ensure!(
        failed == 0 || !failhard,
        "Error occurred while generating repo db: {}",
        Value::from(repo.errors.clone())
    );
    Ok(map! {"total" => total, "success" => total - failed, "failed" => failed})
}
