//! Python packages and virtual environments.

use std::collections::BTreeSet;

use super::installer::{Installation, Python, Requirement, Retired, normalize};
use crate::function::CommaList;
use crate::modules::git::repository::redact;
use crate::runtime::prelude::*;
use crate::runtime::tools::{old_new, plain_name};

arguments! {
    pub struct Environment {
        /// The environment's folder.
        name: AbsPath,
        /// `virtualenv`, `venv`, or a Python. By default `virtualenv` if there is one.
        venv_bin: Option<String>,
        /// Let it see the host's packages.
        system_site_packages: bool,
        /// Empty it first, on every run.
        clear: bool,
        /// The Python to base it on.
        python: Option<String>,
        /// Folders that hold pip and setuptools (virtualenv).
        extra_search_dir: CommaList,
        /// Fetch nothing while making it (virtualenv).
        never_download: bool,
        /// What the shell's prompt shows in it.
        prompt: Option<String>,
        /// setuptools has taken its place.
        _distribute: Needless,
    }
}

state! {
    /// Keep Python packages installed.
    "pip.installed" => installed(Installed {
        /// A requirement, such as `django>=4`.
        name: String,
        /// Several, in place of `name`.
        pkgs: Vec<String>,
        /// An older name of `bin_env`.
        pip_bin: Option<String>,
        /// Salt accepts it and does nothing with it.
        _repo: Needless,
        python: Python,
        how: Installation,
        _retired: Retired,
    }),
    /// Keep a Python package uninstalled.
    "pip.removed" strict => removed(Removed {
        /// The package.
        name: String,
        /// Files that name more packages to remove with it.
        requirements: CommaList,
        python: Python,
    }),
    /// Keep every Python package upgraded.
    "pip.uptodate" strict => uptodate(UpToDate {
        /// The state is about every package.
        _name: Needless,
        python: Python,
    }),
    /// Keep a Python virtual environment, with packages in it.
    "virtualenv.managed" | "virtualenv.manage" => managed(Managed {
        environment: Environment,
        /// Packages to install.
        pip_pkgs: CommaList,
        /// pip's `upgrade`.
        pip_upgrade: bool,
        /// pip's `ignore_installed`.
        pip_ignore_installed: bool,
        /// pip's `exists_action`.
        pip_exists_action: Option<String>,
        /// pip's `no_cache_dir`.
        pip_no_cache_dir: bool,
        /// pip's `cache_dir`.
        pip_cache_dir: Option<String>,
        /// An older name of `pip_cache_dir`.
        pip_download_cache: Option<String>,
        /// pip no longer has it.
        _pip_download: Unsupported,
        pip: Python,
        how: Installation,
        _retired: Retired,
    }),
}

fn complaint(output: &Output) -> String {
    redact(&format!(
        "Error: {} {}",
        output.stdout.trim_end(),
        output.stderr.trim_end()
    ))
}

fn from_files(python: Python, how: Installation) -> Plan {
    let (files, checkouts) = (
        how.requirements.0.join(","),
        redact(&how.editable.0.join(",")),
    );
    let both = move |about_files: &dyn Fn(&str) -> String,
                     about_checkouts: &dyn Fn(&str) -> String| {
        let about = [(&files, about_files), (&checkouts, about_checkouts)];
        about
            .iter()
            .filter(|(given, _)| !given.is_empty())
            .map(|(given, tell)| tell(given))
            .collect::<Vec<_>>()
            .join(" ")
    };
    let predicted = both(
        &|it| format!("Requirements file '{it}' will be processed."),
        &|it| {
            format!(
                "Package will be installed in editable mode (i.e. setuptools \"develop mode\") \
                 from {it}."
            )
        },
    );
    Plan::change(predicted, Map::new(), move |live| {
        let output = how.run(live, &python, &[])?;
        if !output.succeeded() {
            let what = both(
                &|it| format!(r#"Unable to process requirements file "{it}""#),
                &|it| format!("Unable to install from VCS checkout {it}."),
            );
            bail!("{what} {}", complaint(&output));
        }
        let changed = output.stdout.contains("Successfully installed");
        for (key, changed) in [
            ("requirements", changed && !how.requirements.0.is_empty()),
            ("editable", !how.editable.0.is_empty()),
        ] {
            changed.then(|| live.record(key, true));
        }
        let about_files = |it: &str| match changed {
            true => format!("Successfully processed requirements file {it}."),
            false => "Requirements were already installed.".to_owned(),
        };
        Ok(Outcome::ok(both(&about_files, &|it| {
            format!("Package successfully installed from VCS checkout {it}.")
        })))
    })
}

fn installed(
    Installed {
        name,
        pkgs,
        pip_bin,
        mut python,
        how,
        ..
    }: Installed,
    host: &Host,
) -> Result<Plan> {
    python.bin_env = python.bin_env.or(pip_bin);
    let no_pip = format!(
        "Error installing '{}': Could not find a `pip` binary",
        redact(&name)
    );
    if !how.requirements.0.is_empty() || !how.editable.0.is_empty() {
        ensure!(python.has_pip(host)?, no_pip);
        return Ok(from_files(python, how));
    }
    let texts = if pkgs.is_empty() { vec![name] } else { pkgs };
    let label = redact(&texts.join(";"));
    let outcome = move |result, lines: Vec<String>| {
        Outcome::new(result, redact(&lines.join("\n"))).with_extra("name", &label)
    };
    let wanted = texts
        .iter()
        .map(|text| Requirement::parse(text))
        .collect::<Result<Vec<_>>>()?;
    let place: Vec<_> = how
        .target
        .iter()
        .flat_map(|folder| ["--path".to_owned(), folder.clone()])
        .collect();
    let list = move |host: &Host, python: &Python| {
        python.listed_so_far(host, &place.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let Some(before) = list(host, &python)? else {
        return Ok(Plan::Settled(outcome(Some(false), vec![no_pip])));
    };
    let is_newest = |requirement: &Requirement| -> Result<bool> {
        let install = how.command(&python, std::slice::from_ref(&requirement.text));
        // Before 22.2, pip cannot tell without installing.
        let too_old = |output: &Output| output.complains_of(&["no such option: --dry-run"]);
        let said = python.trial(host, install)?.answer_unless(too_old);
        Ok(said
            .map_err(|error| anyhow!(redact(&error.to_string())))?
            .is_some_and(|said| !said.contains("Would install")))
    };
    let (mut met, mut unmet) = (Vec::new(), Vec::new());
    for requirement in wanted {
        let is_met = !how.force_reinstall && !how.ignore_installed && requirement.is_met(&before);
        if is_met && (!how.upgrade || is_newest(&requirement)?) {
            met.push(requirement)
        } else {
            unmet.push(requirement)
        }
    }
    let mut lines: Vec<_> = met
        .iter()
        .map(|it| format!("Python package {} was already installed", it.text))
        .collect();
    if unmet.is_empty() {
        lines.push(format!(
            "All specified packages are already installed{}",
            if how.upgrade { " and up-to-date" } else { "" }
        ));
        return Ok(Plan::Settled(outcome(Some(true), lines)));
    }
    let predicted = match &texts[..] {
        [one] => vec![format!("Python package {one} is set to be installed")],
        several => [
            &["Python package(s) set to be installed:".to_owned()],
            several,
        ]
        .concat(),
    };
    Ok(Plan::predict(outcome(None, predicted), move |live| {
        let texts: Vec<_> = unmet
            .iter()
            .map(|requirement| requirement.text.clone())
            .collect();
        let output = how.run(live, &python, &texts)?;
        if !output.succeeded() {
            lines.push(format!(
                "Failed to install packages: {}. {}",
                texts.join(", "),
                complaint(&output)
            ));
            return Ok(outcome(Some(false), lines));
        }
        let after = list(live, &python)?.context("pip is no longer there")?;
        for Requirement { text, package, .. } in unmet {
            match package.and_then(|package| after.get_key_value(&package)) {
                Some((name, version))
                    if before.get(name) == Some(version)
                        && !how.force_reinstall
                        && !how.ignore_installed => {}
                Some((name, version)) => live.record(format!("{name}=={version}"), "Installed"),
                None => live.record(format!("{}==???", redact(&text)), "Installed"),
            }
        }
        lines.push("All packages were successfully installed".into());
        Ok(outcome(Some(true), lines))
    }))
}

fn removed(
    Removed {
        name,
        requirements,
        python,
    }: Removed,
    host: &Host,
) -> Result<Plan> {
    if let Some(lacking) = python.lacks(host)?.filter(|_| python.exists(host)) {
        let predicted =
            format!("{lacking} is not available; if created in this run, {name} would be removed");
        return Ok(Plan::change(predicted, Map::new(), move |_| {
            bail!("{lacking} is not available")
        }));
    }
    if !python.exists(host)
        || !python
            .installed(host)?
            .contains_key(&normalize(plain_name(&name)?))
    {
        return Ok(Plan::already_right("Package is not installed."));
    }
    let predicted = format!("Package {name} is set to be removed");
    Ok(Plan::step(
        predicted,
        "Package was successfully removed.",
        map! {&name => "Removed"},
        move |live| {
            python
                .with_requirements(
                    live,
                    python.pip(&["uninstall", "-y", &name]),
                    &requirements.0,
                )?
                .checked()
                .map(drop)
        },
    ))
}

fn uptodate(UpToDate { python, .. }: UpToDate, host: &Host) -> Result<Plan> {
    let outdated = python.listed(host, &["--outdated"])?;
    if outdated.is_empty() {
        return Ok(Plan::already_right("System is already up-to-date."));
    }
    Ok(Plan::step(
        "System update will be performed",
        "Upgrade successful.",
        Map::new(),
        move |live| {
            live.must(python.pip(&["install", "--upgrade"]).args(outdated.keys()))?;
            let upgraded = python
                .installed(live)?
                .into_iter()
                .filter_map(|(name, new)| {
                    let old = outdated.get(&name).filter(|old| **old != new)?;
                    Some((name, old_new(old, &new)))
                });
            // Salt reports the whole return of its `pip.upgrade` as the changes.
            live.record("changes", upgraded.collect::<Map>());
            live.record("comment", "");
            live.record("result", true);
            Ok(())
        },
    ))
}

impl Environment {
    /// `--clear` empties any folder, whatever it holds.
    fn check_clearable(&self, host: &Host) -> Result<()> {
        let is_environment = ["pyvenv.cfg", "bin/activate"]
            .iter()
            .any(|mark| host.is_file(self.name.join(mark)));
        ensure!(
            !self.clear || is_environment || host.children(&self.name)?.is_empty(),
            "{} is not a virtual environment, so `clear` will not empty it; name another \
             folder, or remove this one",
            self.name
        );
        if self.clear {
            // The tool does the removing, and would go on into a mounted file system.
            drop(host.removal(host.children(&self.name)?, &[])?);
        }
        Ok(())
    }

    pub fn command(&self, host: &Host) -> Result<Command> {
        self.check_clearable(host)?;
        let program = self
            .venv_bin
            .as_deref()
            .unwrap_or(if host.has_program("virtualenv") {
                "virtualenv"
            } else {
                "venv"
            });
        let command = match program {
            "venv" => {
                Command::new(self.python.as_deref().unwrap_or("python3")).args(["-m", "venv"])
            }
            _ if program
                .rsplit('/')
                .next()
                .is_some_and(|name| name.starts_with("py")) =>
            {
                Command::new(program).args(["-m", "venv"])
            }
            _ => Command::new(program).option("--python", self.python.as_ref()),
        };
        Ok(command
            .args(
                self.extra_search_dir
                    .0
                    .iter()
                    .map(|folder| format!("--extra-search-dir={folder}")),
            )
            .option("--prompt", self.prompt.as_ref())
            .arg_if(self.never_download, "--never-download")
            .arg_if(self.clear, "--clear")
            .arg_if(self.system_site_packages, "--system-site-packages")
            .arg(&*self.name))
    }
}

fn managed(wanted: Managed, host: &Host) -> Result<Plan> {
    let Managed {
        environment,
        pip_pkgs,
        mut pip,
        mut how,
        ..
    } = wanted;
    how.upgrade |= wanted.pip_upgrade;
    how.ignore_installed |= wanted.pip_ignore_installed;
    how.no_cache_dir |= wanted.pip_no_cache_dir;
    how.exists_action = how.exists_action.or(wanted.pip_exists_action);
    how.cache_dir = how
        .cache_dir
        .or(wanted.pip_cache_dir)
        .or(wanted.pip_download_cache);
    environment.check_clearable(host)?;
    let name = environment.name.clone();
    pip.bin_env = Some(name.to_string());
    let exists = host.exists(name.join("bin/python"));
    let (predicted, done) = match (exists, environment.clear) {
        (true, false) => (
            Outcome::ok(format!("Virtualenv {name} is already created")),
            "virtualenv exists",
        ),
        (true, true) => (
            Outcome::pending(format!("Virtualenv {name} is set to be cleared")),
            "Cleared existing virtualenv",
        ),
        (false, _) => (
            Outcome::pending(format!("Virtualenv {name} is set to be created")),
            "Created new virtualenv",
        ),
    };
    Ok(Plan::predict(predicted, move |live| {
        let freeze = || {
            Ok::<_, anyhow::Error>(
                live.ask(pip.pip(&["freeze", "--all"]).only_reads())?
                    .lines()
                    .map(String::from)
                    .collect::<BTreeSet<_>>(),
            )
        };
        if exists && environment.clear {
            live.record("cleared_packages", freeze()?.into_iter().collect::<Value>());
        }
        if !exists || environment.clear {
            live.must(environment.command(live)?.runas(pip.user.clone()))?;
            // Salt means to give the Python's version, and reads the wrong stream for it.
            live.record("new", "");
        }
        if !pip_pkgs.0.is_empty() || !how.requirements.0.is_empty() {
            let (before, output, after) = (freeze()?, how.run(live, &pip, &pip_pkgs.0)?, freeze()?);
            let only_in = |a: &BTreeSet<String>, b| {
                Some(a.difference(b).collect::<Value>())
                    .filter(Value::is_truthy)
                    .unwrap_or("".into())
            };
            if before != after {
                live.record(
                    "packages",
                    old_new(only_in(&before, &after), only_in(&after, &before)),
                );
            }
            ensure!(output.succeeded(), "{done}\n{}", complaint(&output));
        }
        Ok(Outcome::ok(done))
    }))
}
