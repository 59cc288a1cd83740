//! Package repositories: apt's sources, and the `.repo` files of dnf, yum and zypper.

use super::packages::apt_repos::{self, AptRepo};
use super::packages::{Options, yum_repos};
use crate::modules::git::repository::redact;
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

const CAVEAT: &str = "This may cause pkg states to behave differently than stated if this action \
    is repeated without test=True, due to the differences in the configured repositories.";

arguments! {
    pub struct Which {
        /// For apt, the whole line; elsewhere the repository's ID.
        name: String,
        /// A PPA as `OWNER/NAME`, in place of `name`.
        ppa: Option<String>,
        /// A COPR project as `OWNER/NAME`, in place of `name`.
        copr: Option<String>,
    }
}

state! {
    /// Keep a package repository configured.
    "pkgrepo.managed" => managed(Managed {
        which: Which,
        /// Whether it is in use.
        enabled: Option<bool>,
        /// The opposite of `enabled`.
        disabled: Option<bool>,
        /// Its name for people. apt has no place for one.
        humanname: Option<String>,
        /// Comments to write with it.
        comments: Vec<String>,
        apt: AptRepo,
        /// The settings of a `.repo` file, such as `baseurl`, `gpgcheck` and `gpgkey`.
        settings: Rest,
    }),
    /// Keep a package repository unconfigured.
    "pkgrepo.absent" => absent(Absent {
        which: Which,
        /// A key to remove with `apt-key`.
        keyid: Option<String>,
        /// `USER:PASSWORD` for a private PPA.
        ppa_auth: Option<String>,
        /// Looking up a PPA's key in order to remove it; give `keyid`.
        _keyid_ppa: Unsupported,
    }),
}

impl Which {
    fn repo(&self, apt: bool) -> String {
        let (prefix, short) = if apt {
            ("ppa:", &self.ppa)
        } else {
            ("copr:", &self.copr)
        };
        short.as_ref().map_or(self.name.clone(), |short| {
            format!("{prefix}{}", short.trim_start_matches(prefix))
        })
    }
}

fn uses_apt(host: &Host) -> Result<bool> {
    let apt = host.packages()?.is_apt();
    ensure!(
        apt || ["RedHat", "Suse"].contains(&&*host.family()?),
        "Repo management not implemented on this platform"
    );
    Ok(apt)
}

fn differences(old: &Map, new: &Map) -> Map {
    let keys = new
        .keys()
        .chain(old.keys())
        .filter(|key| (**old).get(*key) != (**new).get(*key));
    keys.map(|key| {
        (
            key.clone(),
            old_new((**old).get(key).cloned(), (**new).get(key).cloned()),
        )
    })
    .collect()
}

/// `old` and `new` describe the repository, if it exists already.
fn configure(
    name: &str,
    repo: &str,
    change: Option<(Map, Map)>,
    work: impl FnOnce(&Live) -> Result<()> + 'static,
) -> Plan {
    let name = redact(name);
    let edits = change.map(|(old, new)| differences(&old, &new));
    let [predicted, changes] =
        [&name, &redact(repo)].map(|new| edits.clone().unwrap_or_else(|| map! {"repo" => new}));
    Plan::change(
        format!("Package repo '{name}' would be configured. {CAVEAT}"),
        predicted,
        move |live| {
            work(live).with_context(|| format!("Failed to configure repo '{name}'"))?;
            Ok(Outcome::ok(format!("Configured package repo '{name}'")).with_changes(changes))
        },
    )
}

fn managed(
    Managed {
        which,
        enabled,
        disabled,
        humanname,
        comments,
        apt,
        settings,
    }: Managed,
    host: &Host,
) -> Result<Plan> {
    let Rest(mut settings) = settings;
    ensure!(
        enabled.is_none() || disabled.is_none(),
        "Only one of enabled/disabled is allowed"
    );
    ensure!(
        !settings.contains_key("repo"),
        "'repo' is not a supported argument for this state. The 'name' argument is probably \
         what was intended."
    );
    let enabled = enabled.unwrap_or(disabled != Some(true));
    let (name, repo) = (&which.name, which.repo(uses_apt(host)?));
    let configured = format!("Package repo '{}' already configured", redact(name));
    if !uses_apt(host)? {
        let import_keys = settings
            .remove("gpgautoimport")
            .unwrap_or_default()
            .as_flag()
            .context("`gpgautoimport`")?;
        let import_keys = import_keys && host.has_program("zypper");
        settings.extend(map! {"name" => humanname.as_ref().unwrap_or(name), "enabled" => enabled});
        settings.extend((!comments.is_empty()).then(|| ("comments".into(), comments.into())));
        let old = yum_repos::find(host, &repo)?.map(|found| found.settings);
        let new = yum_repos::merged(&old.clone().unwrap_or_default(), &settings)?;
        if old.as_ref() == Some(&new) {
            return Ok(Plan::already_right(configured));
        }
        return Ok(configure(
            name,
            &repo.clone(),
            old.map(|old| (old, new)),
            move |live| {
                yum_repos::write(live, &repo, &settings)?;
                let refresh = Command::new("zypper").args([
                    "--non-interactive",
                    "--gpg-auto-import-keys",
                    "refresh",
                    &repo,
                ]);
                if import_keys {
                    live.must(refresh).map(drop)
                } else {
                    Ok(())
                }
            },
        ));
    }
    for key in settings.keys() {
        host.log(
            crate::wire::Level::Warning,
            format!("apt has no setting '{key}'. It is ignored, as in Salt."),
        );
    }
    apt.check(&settings)?;
    let named = apt_repos::parse(host, &repo, apt.ppa_auth.as_deref())?;
    let mut wanted = apt.apply_to(named.clone(), !enabled, &comments);
    let found = apt_repos::find(host, &wanted)?
        .map_or_else(|| apt_repos::find(host, &named), |found| Ok(Some(found)))?;
    if let Some(found) = found.as_ref().filter(|_| repo.starts_with("ppa:")) {
        (wanted.uris, wanted.options) = (found.source.uris.clone(), found.source.options.clone());
    }
    let tidy = |found: &apt_repos::Found| {
        !apt.clean_file || apt.file.iter().all(|file| found.is_alone_in(file))
    };
    if found
        .as_ref()
        .is_some_and(|found| found.is_right(&wanted) && tidy(found))
        && !apt.lacks_key(host, &wanted)
    {
        // Salt writes a line with any other option anew on each run, and says so.
        let plain = named
            .options
            .iter()
            .all(|(option, _)| option == "arch" || option == "signed-by");
        let done = if plain {
            configured.clone()
        } else {
            format!("Configured package repo '{}'", redact(name))
        };
        return Ok(Plan::predict(Outcome::ok(configured), |_| {
            Ok(Outcome::ok(done))
        }));
    }
    let change = found.as_ref().map(|found| {
        let identity = [&wanted.types[0], &wanted.uris[0], &wanted.suites[0]];
        let mut both = (
            found.describe(&named),
            apt_repos::describe(Path::new(""), &found.merged(&wanted), identity),
        );
        [&mut both.0, &mut both.1]
            .into_iter()
            .for_each(|it| it.retain(|key, _| *key != *"file" && *key != *"enabled"));
        both
    });
    Ok(configure(name, &repo.clone(), change, move |live| {
        apt.write(live, &repo, &wanted, found)?;
        apt.refresh(live)
    }))
}

fn absent(
    Absent {
        which,
        keyid,
        ppa_auth,
        ..
    }: Absent,
    host: &Host,
) -> Result<Plan> {
    let repo = which.repo(uses_apt(host)?);
    let name = redact(&repo);
    let (gone, predicted) = (
        format!("Package repo {name} is absent"),
        format!("Package repo '{name}' will be removed. {CAVEAT}"),
    );
    if !uses_apt(host)? {
        let Some(found) = yum_repos::find(host, &repo)? else {
            return Ok(Plan::already_right(gone));
        };
        let remove = move |live: &Live| yum_repos::remove(live, &found).map(drop);
        return Ok(Plan::step(
            predicted,
            format!("Removed repo {name}"),
            map! {"repo" => &name},
            remove,
        ));
    }
    let line = apt_repos::parse(host, &repo, ppa_auth.as_deref())?;
    if apt_repos::find(host, &line)?
        .is_none_or(|found| found.source.option("arch") != line.option("arch"))
    {
        return Ok(Plan::already_right(gone));
    }
    Ok(Plan::change(predicted, Map::new(), move |live| {
        apt_repos::remove(live, &repo, &line)?;
        live.record("repo", &name);
        live.packages()?.refresh(&Options::default())?;
        let Some(keyid) = keyid else {
            return Ok(Outcome::ok(format!("Removed repo {name}")));
        };
        let deleted = live.must(
            Command::new("apt-key").args(["del", crate::runtime::tools::plain_name(&keyid)?]),
        );
        deleted.with_context(|| format!("Removed repo {name}, but failed to remove key"))?;
        live.record("keyid", &keyid);
        Ok(Outcome::ok(format!(
            "Removed repo {name}, and keyid {keyid}"
        )))
    }))
}
