//! The functions of `pkg` about repositories.

use super::packages::apt_repos::{self, AptRepo};
use super::packages::{Options, yum_repos};
use crate::runtime::prelude::*;

arguments! {
    pub struct Named {
        /// For apt, the whole line or `ppa:OWNER/NAME`; elsewhere the repository's ID.
        repo: String,
    }
    pub struct Known {
        named: Named,
        /// `USER:PASSWORD` of a private PPA.
        ppa_auth: Option<String>,
    }
}

exec! {
    /// Every repository: for apt by address, elsewhere by ID.
    "pkg.list_repos" => list_repos(NoArguments),
    /// A repository's settings; empty if there is no such repository.
    "pkg.get_repo" => get_repo(Known),
    /// Add or change a repository.
    #[positions(1, "saltenv aptkey")]
    "pkg.mod_repo" => mod_repo(ModRepo {
        named: Named,
        apt: AptRepo,
        /// The environment of a `key_url` from `salt://`.
        saltenv: Option<String>,
        /// `enabled`, `disabled`, `comments`, and the settings of a `.repo` file.
        settings: Rest,
    }),
    /// Remove a repository, and its file if nothing else is in it.
    "pkg.del_repo" => del_repo(Known),
}

fn list_repos(_: NoArguments, host: &Host) -> Result<Map> {
    if host.packages()?.is_apt() {
        return apt_repos::list(host);
    }
    let with_file = |mut repo: yum_repos::Repo| {
        repo.settings
            .insert("file", repo.file.display().to_string());
        (repo.id, repo.settings)
    };
    Ok(yum_repos::all(host)?.into_iter().map(with_file).collect())
}

fn get_repo(
    Known {
        named: Named { repo },
        ppa_auth,
    }: Known,
    host: &Host,
) -> Result<Map> {
    if !host.packages()?.is_apt() {
        return Ok(yum_repos::find(host, &repo)?
            .map(|found| found.settings)
            .unwrap_or_default());
    }
    let line = apt_repos::parse(host, &repo, ppa_auth.as_deref())?;
    Ok(apt_repos::find(host, &line)?
        .map(|found| found.describe(&line))
        .unwrap_or_default())
}

fn mod_repo(
    ModRepo {
        named: Named { repo },
        apt,
        saltenv,
        settings: Rest(settings),
    }: ModRepo,
    live: &Live,
) -> Result<Map> {
    let live = &live.in_saltenv(saltenv.as_deref());
    if !live.packages()?.is_apt() {
        let written = yum_repos::write(live, &repo, &settings)?;
        return Ok(
            map! {written.file.display().to_string() => map! {written.id => written.settings}},
        );
    }
    apt.check(&settings)?;
    let line = apt_repos::parse(live, &repo, apt.ppa_auth.as_deref())?;
    let flag = |key: &str| {
        settings
            .get(key)
            .map(Value::as_flag)
            .transpose()
            .with_context(|| format!("`{key}`"))
    };
    let disabled = flag("disabled")?.or(flag("enabled")?.map(|enabled| !enabled));
    let comments = Vec::from_value(settings.get("comments").cloned().unwrap_or_default())?;
    let wanted = apt.apply_to(line.clone(), disabled.unwrap_or(line.disabled), &comments);
    apt.write(live, &repo, &wanted, apt_repos::find(live, &line)?)?;
    apt.refresh(live)?;
    Ok(map! {repo => apt_repos::find(live, &wanted)?.map(|found| found.describe(&wanted))})
}

fn del_repo(
    Known {
        named: Named { repo },
        ppa_auth,
    }: Known,
    live: &Live,
) -> Result<String> {
    let packages = live.packages()?;
    if !packages.is_apt() {
        return yum_repos::remove(
            live,
            &yum_repos::find(live, &repo)?
                .with_context(|| format!("the {repo} repo does not exist"))?,
        );
    }
    let told = apt_repos::remove(
        live,
        &repo,
        &apt_repos::parse(live, &repo, ppa_auth.as_deref())?,
    )?;
    packages.refresh(&Options::default()).map(|_| told)
}
