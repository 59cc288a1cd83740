//! `pkg.installed`.

use crate::modules::pkg::packages::{Options, Packages, Targets};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

state! {
    /// Keep packages installed, from the repositories or from files.
    "pkg.installed" => installed(Installed {
        /// The package.
        name: String,
        /// A version, a pattern such as `1.2*`, conditions such as `>=1.2,<2`, or `latest`.
        version: Option<String>,
        /// Whether to refresh the package lists before installing. By default that happens once a
        /// run.
        refresh: Option<bool>,
        /// Several packages in place of `name`, each a name or `NAME: VERSION`.
        pkgs: Option<Targets>,
        /// Package files in place of `name`, each as `NAME: PATH_OR_URL`.
        sources: Option<Targets>,
        /// Accept a version newer than the one asked for.
        allow_updates: bool,
        /// Drop the host's own architecture from names.
        normalize: bool = true,
        /// Install the packages again even if they are there.
        reinstall: bool,
        /// Whether upgrades must leave the packages alone.
        hold: Option<bool>,
        /// No package manager here makes suggestions.
        _skip_suggestions: Needless,
        /// Reinstalling packages whose files were altered.
        _pkg_verify: Unsupported,
        options: Options,
    }),
}

/// What the state asks for, and how much of it is missing.
#[derive(Clone)]
struct Need {
    desired: Targets,
    from_files: bool,
    missing: Targets,
    again: Targets,
    /// Installed, but marked for removal in dpkg's selections.
    doomed: Vec<String>,
    refresh: bool,
    hold: Option<bool>,
    options: Options,
}

fn installed(arguments: Installed, host: &Host) -> Result<Plan> {
    let Installed {
        name,
        version,
        refresh,
        pkgs,
        sources,
        allow_updates,
        normalize,
        reinstall,
        hold,
        options,
        ..
    } = arguments;
    if pkgs.as_ref().is_some_and(Targets::is_empty) {
        return Ok(Plan::already_right("No packages to install provided"));
    }
    let sources = sources.filter(|sources| !sources.is_empty());
    ensure!(
        pkgs.is_none() || sources.is_none(),
        r#"Only one of "pkgs" and "sources" is permitted."#
    );
    let packages = host.packages()?;
    let from_files = sources.is_some();
    let desired = Targets::choose(Some(&name), version, pkgs.or(sources))?;
    let desired = if normalize {
        packages.normalized(desired)?
    } else {
        desired
    };
    desired.check_names()?;
    let refresh = packages.refresh_is_due(refresh);
    let (missing, again, doomed) = Default::default();
    let mut need = Need {
        desired,
        from_files,
        missing,
        again,
        doomed,
        refresh,
        hold,
        options,
    };
    need.resolve_latest(packages)?;
    need.survey(host, reinstall, allow_updates)?;
    if need.missing.is_empty() && need.again.is_empty() && need.doomed.is_empty() {
        return need.only_holds(packages);
    }
    let for_prediction = need.clone();
    Ok(Plan::Deferred(
        Box::new(move |host| for_prediction.predict(host)),
        Box::new(move |live| need.fulfil(live)),
    ))
}

impl Need {
    fn resolve_latest(&mut self, packages: Packages) -> Result<()> {
        let floats =
            |version: &Option<String>| !self.from_files && version.as_deref() == Some("latest");
        let names: Vec<_> = self
            .desired
            .0
            .iter()
            .filter(|(_, it)| floats(it))
            .map(|(name, _)| name.clone())
            .collect();
        if names.is_empty() {
            return Ok(());
        }
        packages.refresh_if(std::mem::take(&mut self.refresh), &self.options)?;
        let (mut newer, inventory) = (
            packages.newer(&names, &self.options)?,
            packages.inventory()?,
        );
        for (name, version) in self
            .desired
            .0
            .iter_mut()
            .filter(|(name, _)| names.contains(name))
        {
            *version = newer
                .remove(name)
                .or_else(|| inventory.versions(name).last().cloned());
        }
        Ok(())
    }

    fn survey(&mut self, host: &Host, reinstall: bool, allow_updates: bool) -> Result<()> {
        let packages = host.packages()?;
        let inventory = packages.inventory()?;
        let is_one_version = |text: &str| {
            !text.contains(['<', '>', '!']) && packages.manager.scheme().conditions(text).len() == 1
        };
        for target @ (name, given) in &self.desired.0 {
            let have = inventory.versions(name);
            let condition = match given {
                _ if have.is_empty() || reinstall => None,
                _ if self.from_files => packages
                    .manager
                    .version_in_file(host, &packages.package_file(name, given.as_deref())?)?,
                Some(version) if allow_updates && is_one_version(version) => Some(format!(
                    ">={}",
                    version.trim_start_matches('=').trim_end_matches(['*', '.'])
                )),
                _ => given.clone(),
            };
            if !packages.meets(have, condition.as_deref(), &self.options)? {
                self.missing.0.push(target.clone());
            } else if reinstall {
                self.again.0.push(target.clone());
            } else if inventory
                .selections
                .get(name)
                .is_some_and(|selection| selection == "purge")
            {
                self.doomed.push(name.clone());
            }
        }
        Ok(())
    }

    /// `vim`, `vim=9.0` or `vim>=9.0`.
    fn label(&self, (name, version): &(String, Option<String>)) -> String {
        match version {
            Some(version) if !self.from_files && version.starts_with(['<', '>', '=']) => {
                format!("{name}{version}")
            }
            Some(version) if !self.from_files => format!("{name}={version}"),
            _ => name.clone(),
        }
    }

    fn only_holds(self, packages: Packages) -> Result<Plan> {
        let versioned =
            !self.from_files && self.desired.0.iter().any(|(_, version)| version.is_some());
        let suffix = if versioned {
            " and are at the desired version"
        } else {
            ""
        };
        let comment = format!("All specified packages are already installed{suffix}");
        let Some(held) = self.hold else {
            return Ok(Plan::already_right(comment));
        };
        let mut plans = Vec::new();
        for name in self.desired.names() {
            plans.push((packages.plan_hold(&name, held)?, name));
        }
        let mut predicted = Outcome::ok(&comment);
        for (plan, _) in &plans {
            if let Plan::Settled(step) | Plan::Change(step, _) = plan {
                predicted.comment += &format!(".\n{}", step.comment);
                predicted.result = predicted.result.and(step.result);
            }
        }
        plans.sort_by_key(|(plan, _)| matches!(plan, Plan::Settled(_)));
        Ok(Plan::predict(predicted, move |live| {
            let mut outcome = Outcome::ok(comment);
            for (plan, name) in plans {
                let step = plan.carry_out(live)?;
                outcome.comment += &format!(".\n{}", step.comment);
                if !step.changes.is_empty() {
                    live.record(name, step.changes);
                }
            }
            Ok(outcome)
        }))
    }

    fn predict(self, host: &Host) -> Result<Outcome> {
        let packages = host.packages()?;
        let from_repositories = self.missing.0.iter().filter(|_| !self.from_files);
        let unpinned: Vec<_> = from_repositories
            .filter(|(_, it)| it.is_none())
            .map(|(name, _)| name.clone())
            .collect();
        let needs_lists = !unpinned.is_empty() || packages.upgrades_all(&self.options)?;
        packages.refresh_if(self.refresh && needs_lists, &self.options)?;
        let mut newest = packages.newer(&unpinned, &self.options)?;
        let mut changes = packages.predicted_changes(&Default::default(), &self.options)?;
        for (name, version) in &self.missing.0 {
            let version = match version {
                Some(exact) if !self.from_files && !exact.starts_with(['<', '>', '=']) => {
                    packages.best_offer(name, exact, &self.options)?
                }
                _ => newest.remove(name),
            };
            changes.insert(name, old_new("", version.unwrap_or("installed".into())));
        }
        let again: Vec<_> = self
            .again
            .0
            .iter()
            .map(|target| self.label(target))
            .collect();
        for name in self.doomed.iter().chain(&again) {
            changes.insert(name, old_new("", "installed"));
        }
        let lines = [
            ("be installed/updated", self.missing.names()),
            (
                "have their selection status changed from 'purge' to 'install'",
                self.doomed,
            ),
            ("be reinstalled", again),
        ];
        let lines = lines.into_iter().filter(|(_, names)| !names.is_empty());
        let lines: Vec<_> = lines
            .map(|(what, it)| format!("The following packages would {what}: {}", it.join(", ")))
            .collect();
        Ok(Outcome::pending(lines.join("\n")).with_changes(changes))
    }

    fn install(&self, live: &Live) -> Result<()> {
        let packages = live.packages()?;
        let refreshed = packages.refresh_if(
            self.refresh && self.doomed.len() < self.desired.0.len(),
            &self.options,
        );
        refreshed.context("An error was encountered while installing package(s)")?;
        for (targets, again) in [(&self.missing, false), (&self.again, true)] {
            let done = match self.from_files {
                _ if targets.is_empty() => continue,
                true => packages.install_files(live, targets, again, &self.options)?,
                false => packages.install(live, targets, again, &self.options)?,
            };
            done.checked(live)?
                .into_iter()
                .for_each(|(name, change)| live.record(name, change));
        }
        if !self.doomed.is_empty() {
            let selections: String = self
                .doomed
                .iter()
                .map(|name| format!("{name} install\n"))
                .collect();
            live.must(
                Command::new("dpkg")
                    .arg("--set-selections")
                    .stdin(selections),
            )?;
            live.record(
                "purge_desired",
                self.doomed
                    .iter()
                    .map(|name| (name, old_new("purge", "install")))
                    .collect::<Map>(),
            );
        }
        Ok(())
    }

    /// Sets the holds, and returns the comments on those that changed and on those that did not.
    fn set_holds(&self, live: &Live) -> Result<(Vec<String>, Vec<String>)> {
        let (mut changed, mut kept) = (Vec::new(), Vec::new());
        let Some(held) = self.hold else {
            return Ok((changed, kept));
        };
        for name in self.desired.names() {
            let step = live.packages()?.plan_hold(&name, held)?.carry_out(live)?;
            if step.changes.is_empty() {
                kept.push(step.comment);
                continue;
            }
            // Salt writes the hold on a second line below the version.
            let earlier = live.recorded().remove(&name);
            let both = |key: &str| {
                let parts = earlier
                    .iter()
                    .filter_map(|it| it.get(key)?.as_str())
                    .chain(step.changes.get_str(key));
                parts
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join("\n")
            };
            live.record(
                &name,
                if earlier.is_some() {
                    old_new(both("old"), both("new"))
                } else {
                    map! {"new" => both("new")}
                },
            );
            changed.push(step.comment);
        }
        Ok((changed, kept))
    }

    fn fulfil(self, live: &Live) -> Result<Outcome> {
        self.install(live)?;
        let packages = live.packages()?;
        let (inventory, changes) = (packages.inventory()?, live.recorded());
        let (mut done, mut failed, mut present, mut again) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for target @ (name, version) in &self.desired.0 {
            let arrived = match self.from_files {
                true => changes.contains_key(name),
                false => {
                    packages.meets(inventory.versions(name), version.as_deref(), &self.options)?
                }
            };
            match (self.missing.has(name), self.again.has(name)) {
                (true, _) if arrived => done.push(self.label(target)),
                (true, _) => failed.push(self.label(target)),
                (false, true) => {
                    again.push(format!("Package {} was reinstalled.", self.label(target)))
                }
                (false, false) => present.push(self.label(target)),
            }
        }
        let (new_holds, old_holds) = if failed.is_empty() {
            self.set_holds(live)?
        } else {
            Default::default()
        };
        let mut lines = Vec::new();
        if !failed.is_empty() {
            lines.push(format!(
                "The following packages failed to install/update: {}",
                failed.join(", ")
            ));
        }
        match (done.len(), done.join(", ")) {
            (0, _) => {}
            (_, listed) if listed.len() < 20 => lines.push(format!(
                "The following packages were installed/updated: {listed}"
            )),
            (1, _) => lines.push("1 targeted package was installed/updated.".into()),
            (count, _) => lines.push(format!("{count} targeted packages were installed/updated.")),
        }
        lines.extend(new_holds);
        match present.len() {
            0 => {}
            1..=20 => lines.push(format!(
                "The following packages were already installed: {}",
                present.join(", ")
            )),
            count => lines.push(format!("{count} targeted packages were already installed")),
        }
        lines.extend(old_holds.into_iter().chain(again));
        Ok(Outcome::new(Some(failed.is_empty()), lines.join("\n")))
    }
}
