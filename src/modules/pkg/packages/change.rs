//! Installing, removing and holding. What changed is read from the database, never from what a
//! program printed.

use std::collections::{BTreeMap, BTreeSet};

use super::names::{check_name, check_version};
use super::{Action, Options, Packages, Remembered, Targets, Versions, change_patiently};
use crate::data::pattern::fnmatch;
use crate::runtime::prelude::*;
use crate::runtime::source::Content;
use crate::runtime::tools::old_new;

/// What a package manager changed, which may be something even if it failed.
#[derive(Default)]
pub struct Transaction {
    pub changes: Map,
    failure: Option<String>,
}

impl Transaction {
    /// The changes, or an error after they have been recorded.
    pub fn checked(self, live: &Live) -> Result<Map> {
        let Some(failure) = self.failure else {
            return Ok(self.changes);
        };
        self.changes
            .into_iter()
            .for_each(|(name, change)| live.record(name, change));
        bail!(failure)
    }

    fn fail(&mut self, doing: &str, errors: &[String]) {
        let listed: String = errors
            .iter()
            .map(|error| format!("\n    - {}", error.replace('\n', "\n      ")))
            .collect();
        let failure = format!(
            "Problem encountered {doing} package(s). Additional info follows:\n\nerrors:{listed}"
        );
        self.failure = (!errors.is_empty()).then_some(failure);
    }
}

fn differences(old: &Versions, new: &Versions) -> Map {
    let text = |versions: &Versions, name: &str| {
        versions
            .get(name)
            .map(|it| it.join(","))
            .unwrap_or_default()
    };
    let names: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let changed = names
        .into_iter()
        .filter(|name| old.get(*name) != new.get(*name));
    changed
        .map(|name| (name, old_new(text(old, name), text(new, name))))
        .collect()
}

/// Package files by source, kept until the job ends.
#[derive(Default)]
struct Fetched(BTreeMap<String, (PathBuf, Content)>);

/// The packages for each command of a transaction.
type Steps = BTreeMap<Action, Vec<String>>;

impl Packages<'_> {
    fn transact(
        &self,
        live: &Live,
        steps: Steps,
        options: &Options,
        doing: &str,
    ) -> Result<Transaction> {
        let old = self.inventory()?;
        let mut errors = Vec::new();
        // A package file takes what it needs from the host's own lists.
        let has_files = steps.contains_key(&Action::InstallFiles);
        let first = (self.upgrades_all(options)? && has_files).then_some(Action::Upgrade);
        for (action, packages) in first.map(|it| (it, Vec::new())).into_iter().chain(steps) {
            let command = self
                .manager
                .command(live, action, options)?
                .args(packages)
                .envs(&options.env);
            let output = change_patiently(live, command.clone())?;
            if !self.manager.has_done(live, action, &output) {
                errors.push(output.complaint().to_owned());
            }
        }
        live.memo(|known: &mut Remembered| known.0 = None);
        let mut done = Transaction {
            changes: differences(&old.installed, &self.inventory()?.installed),
            failure: None,
        };
        done.fail(doing, &errors);
        Ok(done)
    }

    fn update(&self) -> Action {
        match self.manager.tells_updates_apart() {
            true => Action::Update,
            false => Action::Install,
        }
    }

    fn check_names(&self, names: &[String]) -> Result<()> {
        names.iter().try_for_each(|name| check_name(name))?;
        self.manager.check_names(self.host, names)
    }

    /// Installs from the repositories, choosing for each condition the newest version that meets
    /// it.
    pub fn install(
        &self,
        live: &Live,
        targets: &Targets,
        again: bool,
        options: &Options,
    ) -> Result<Transaction> {
        self.check_names(&targets.names())?;
        let old = self.inventory()?;
        let mut steps = Steps::new();
        for (name, condition) in &targets.0 {
            let have = old.versions(name).last();
            let (word, order) = match condition
                .as_deref()
                .filter(|condition| *condition != "latest")
            {
                None => (name.clone(), have.map(|_| std::cmp::Ordering::Equal)),
                Some(condition) => {
                    let version = match self.best_offer(name, condition, options)? {
                        Some(version) => version,
                        None if !condition.contains(['<', '>', '!']) => {
                            check_version(condition)?;
                            condition.trim_start_matches('=').to_owned()
                        }
                        None => return self.nothing_matches(name, condition, options),
                    };
                    let comes_anyway = self.manager.pins_for_good()
                        && self.newer(std::slice::from_ref(name), options)?.get(name)
                            == Some(&version);
                    (
                        if comes_anyway {
                            name.clone()
                        } else {
                            self.manager.pin(name, &version)
                        },
                        have.map(|have| self.manager.scheme().compare(&version, have)),
                    )
                }
            };
            let action = match order {
                Some(order) if order.is_lt() => Action::Downgrade,
                Some(order) if order.is_eq() && again => Action::Reinstall,
                Some(_) if word == *name => self.update(),
                _ => Action::Install,
            };
            let target = self.manager.target(word, options);
            steps.entry(action).or_default().push(target);
        }
        self.install_steps(live, steps, targets, again, options)
    }

    fn nothing_matches(
        &self,
        name: &str,
        condition: &str,
        options: &Options,
    ) -> Result<Transaction> {
        let offered = self
            .offered(&[name.to_owned()], options)?
            .remove(name)
            .map_or("None".into(), |it| it.join(", "));
        let mut refused = Transaction::default();
        refused.fail(
            "installing",
            &[format!(
                "No version matching '{name}{condition}' could be found (available: {offered})"
            )],
        );
        Ok(refused)
    }

    /// Installs package files, given as paths or URLs.
    pub fn install_files(
        &self,
        live: &Live,
        sources: &Targets,
        again: bool,
        options: &Options,
    ) -> Result<Transaction> {
        let old = self.inventory()?;
        let mut steps = Steps::new();
        for (name, source) in &sources.0 {
            let file = self.package_file(name, source.as_deref())?;
            let version = self.manager.version_in_file(live, &file)?;
            let same = version.is_some_and(|version| old.versions(name).contains(&version));
            let action = if again && same {
                Action::Reinstall
            } else {
                Action::InstallFiles
            };
            steps
                .entry(action)
                .or_default()
                .push(file.display().to_string());
        }
        self.install_steps(live, steps, sources, again, options)
    }

    pub fn package_file(&self, name: &str, source: Option<&str>) -> Result<PathBuf> {
        let source = source
            .with_context(|| format!("`sources` has no file for {name}; write `- {name}: URL`"))?;
        if let Some((path, _)) = self
            .host
            .memo(|fetched: &mut Fetched| fetched.0.get(source).cloned())
        {
            return Ok(path);
        }
        let file = self.host.fetch_to_disk(source);
        let file =
            file.with_context(|| format!("Unable to cache source {source} for package {name}"))?;
        Ok(self.host.memo(|fetched: &mut Fetched| {
            fetched.0.entry(source.to_owned()).or_insert(file).0.clone()
        }))
    }

    fn install_steps(
        &self,
        live: &Live,
        steps: Steps,
        targets: &Targets,
        again: bool,
        options: &Options,
    ) -> Result<Transaction> {
        if let Some(answers) = &options.debconf {
            live.load_debconf(&live.source_text(answers)?)?;
        }
        let mut held = if self.is_apt() || options.update_holds {
            self.manager.holds(live)?
        } else {
            Vec::new()
        };
        held.retain(|name| targets.has(name));
        held.iter()
            .try_for_each(|name| self.set_hold(live, name, false))?;
        let done = self.transact(live, steps, options, "installing");
        held.iter()
            .try_for_each(|name| self.set_hold(live, name, true))?;
        let mut done = done?;
        if again && done.failure.is_none() {
            let inventory = self.inventory()?;
            for name in targets.names() {
                if !done.changes.contains_key(&name) {
                    done.changes.insert(
                        &name,
                        old_new(inventory.version(&name), inventory.version(&name)),
                    );
                }
            }
        }
        Ok(done)
    }

    /// Names may be patterns. Only the versions that meet a name's condition go.
    pub fn remove(
        &self,
        live: &Live,
        targets: &Targets,
        purge: bool,
        options: &Options,
    ) -> Result<Transaction> {
        let old = self.inventory()?;
        let mut packages = Vec::new();
        for (name, versions) in old
            .installed
            .iter()
            .chain(old.removed.iter().filter(|_| purge))
        {
            let Some((_, condition)) = targets.0.iter().find(|(pattern, _)| fnmatch(name, pattern))
            else {
                continue;
            };
            let mut unwanted = Vec::new();
            for version in versions {
                if self.meets(std::slice::from_ref(version), condition.as_deref(), options)? {
                    unwanted.push(self.manager.pin(name, version));
                }
            }
            packages.extend(if unwanted.len() == versions.len() {
                vec![name.clone()]
            } else {
                unwanted
            });
        }
        if packages.is_empty() {
            return Ok(Transaction::default());
        }
        let action = if purge { Action::Purge } else { Action::Remove };
        let mut done = self.transact(live, [(action, packages)].into(), options, "removing")?;
        if purge && self.is_apt() {
            let removed = differences(&old.removed, &self.inventory()?.removed);
            done.changes = map! {"removed" => removed, "installed" => done.changes};
        }
        Ok(done)
    }

    /// Upgrades the named packages, or all if none is named.
    pub fn upgrade(
        &self,
        live: &Live,
        names: Vec<String>,
        options: &Options,
    ) -> Result<Transaction> {
        self.check_names(&names)?;
        let action = if names.is_empty() {
            Action::Upgrade
        } else {
            self.update()
        };
        let target = |name| self.manager.target(name, options);
        let names = names.into_iter().map(target).collect();
        self.transact(live, [(action, names)].into(), options, "upgrading")
    }

    pub fn patch(
        &self,
        live: &Live,
        advisories: &[String],
        options: &Options,
    ) -> Result<Transaction> {
        let flags = advisories
            .iter()
            .map(|advisory| format!("--advisory={advisory}"))
            .collect();
        self.transact(
            live,
            [(Action::Upgrade, flags)].into(),
            options,
            "upgrading",
        )
    }

    pub fn autoremove(&self, live: &Live, purge: bool) -> Result<Transaction> {
        let flags = (purge && self.is_apt())
            .then(|| "--purge".to_owned())
            .into_iter()
            .collect();
        self.transact(
            live,
            [(Action::Autoremove, flags)].into(),
            &Options::default(),
            "removing",
        )
    }

    pub fn set_hold(&self, live: &Live, name: &str, held: bool) -> Result<()> {
        self.check_names(&[name.to_owned()])?;
        change_patiently(live, self.manager.hold_command(live, name, held)?)?
            .checked()
            .map(drop)
    }

    /// Holds or frees one package. The plan has Salt's words for it.
    pub fn plan_hold(&self, name: &str, held: bool) -> Result<Plan> {
        let not = if held { "" } else { "not " };
        if self.manager.holds(self.host)?.iter().any(|own| own == name) == held {
            return Ok(Plan::already_right(format!(
                "Package {name} is already set {not}to be held."
            )));
        }
        let free = if self.is_apt() { "install" } else { "" };
        let (done, changes) = if held {
            ("now", old_new(free, "hold"))
        } else {
            ("no longer", old_new("hold", free))
        };
        let (predicted, done) = (
            format!("Package {name} is set {not}to be held."),
            format!("Package {name} is {done} being held."),
        );
        let name = name.to_owned();
        Ok(Plan::step(predicted, done, changes, move |live| {
            live.packages()?.set_hold(live, &name, held)
        }))
    }

    /// Holds or frees packages, and returns a state's return for each, as `pkg.hold` does.
    pub fn hold(&self, live: &Live, names: &[String], held: bool) -> Result<Map> {
        let mut report = Map::new();
        for name in names {
            let Outcome {
                result,
                comment,
                changes,
                ..
            } = self.plan_hold(name, held)?.carry_out(live)?;
            report.insert(
                name,
                map! {
                    "name" => name,
                    "changes" => changes,
                    "result" => result,
                    "comment" => comment,
                },
            );
        }
        Ok(report)
    }
}
