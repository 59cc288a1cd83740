//! Packages. A `Manager` knows one family's commands; `Packages` does all that is the same for
//! every family.

mod apt;
mod apt_lists;
pub mod apt_repos;
mod apt_sources;
mod arguments;
mod change;
mod details;
mod names;
mod rpm;
mod small;
pub mod version;
pub mod yum_repos;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use arguments::{Options, Targets};
pub use details::Detail;
use version::Scheme;

use crate::runtime::prelude::*;
use crate::wire::Level;

const LOCK_PATIENCE: Duration = Duration::from_secs(1800);
/// What apt, dpkg, zypper, pacman, apk and pkg say when another program holds their lock. dnf and
/// yum wait.
const LOCK_MESSAGES: [&str; 7] = [
    "Could not get lock",
    "locked by another process",
    "System management is locked",
    "unable to lock database",
    "Unable to lock database: temporary",
    "Unable to lock database: Resource",
    "lock on a database",
];

/// Several versions of one package can be installed at once, as kernels are.
pub type Versions = BTreeMap<String, Vec<String>>;
pub type Newest = BTreeMap<String, String>;

#[derive(Default)]
pub struct Inventory {
    pub installed: Versions,
    /// Those of which only configuration files are left.
    pub removed: Versions,
    /// What dpkg is to do with each: `install`, `hold`, `deinstall` or `purge`.
    pub selections: BTreeMap<String, String>,
}

impl Inventory {
    pub fn versions(&self, name: &str) -> &[String] {
        self.installed.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn version(&self, name: &str) -> String {
        self.versions(name).join(",")
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Install,
    InstallFiles,
    Downgrade,
    Reinstall,
    Remove,
    Purge,
    Upgrade,
    Autoremove,
    Refresh,
}

pub trait Manager: Sync {
    /// Patterns for the files that change whenever a package does.
    fn database(&self) -> &'static [&'static str];

    fn inventory(&self, host: &Host) -> Result<Inventory>;

    /// All the versions that the repositories offer, in any order.
    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions>;

    /// The command without its packages.
    fn command(&self, host: &Host, action: Action, options: &Options) -> Result<Command>;

    /// How a command line names one version.
    fn pin(&self, name: &str, version: &str) -> String {
        format!("{name}={version}")
    }

    /// Salt's module for it, if that reads the setting `system-environment`.
    fn salt_module(&self) -> Option<&'static str> {
        None
    }

    fn scheme(&self) -> Scheme {
        Scheme::Rpm
    }

    /// The name without an architecture that goes without saying.
    fn normalize(&self, _: &Host, name: &str) -> Result<String> {
        Ok(name.to_owned())
    }

    /// Fails for a name that this manager would read as something else, going by what its
    /// repositories have.
    fn check_names(&self, _: &Host, _: &[String]) -> Result<()> {
        Ok(())
    }

    /// The version of each that an install would pick.
    fn candidates(&self, host: &Host, names: &[String], options: &Options) -> Result<Newest> {
        let newest = |versions: Vec<String>| {
            versions
                .into_iter()
                .max_by(|a, b| self.scheme().compare(a, b))
        };
        let offered = self.offered(host, names, options)?.into_iter();
        Ok(offered
            .filter_map(|(name, versions)| Some((name, newest(versions)?)))
            .collect())
    }

    /// What a full upgrade would bring, if the manager can say better than a comparison of
    /// versions.
    fn upgrades(&self, _: &Host, _: &Options) -> Result<Option<Newest>> {
        Ok(None)
    }

    /// What `pkg.refresh_db` returns.
    fn refresh_report(&self, output: Output, _: &Options) -> Result<Value> {
        output.checked().map(|_| true.into())
    }

    fn holds(&self, _: &Host) -> Result<Vec<String>> {
        bail!("`hold` function is not implemented for the package manager.")
    }

    fn hold_command(&self, _: &Host, _name: &str, _held: bool) -> Result<Command> {
        bail!("`hold` function is not implemented for the package manager.")
    }

    /// The version in a package file, if the manager can tell without installing it.
    fn version_in_file(&self, _: &Host, _: &Path) -> Result<Option<String>> {
        Ok(None)
    }

    /// What is recorded of these installed packages, or of all.
    fn details(&self, _: &Host, _names: &[String], _: &Detail) -> Result<Map> {
        bail!("`info_installed` function is not implemented for the package manager.")
    }

    /// Empty if no package owns the file.
    fn owner(&self, host: &Host, path: &str) -> Result<String>;

    fn files_command(&self) -> Command;
}

/// Reads lines that start with a name and a version.
fn version_table(listing: &str) -> Versions {
    let mut table = Versions::new();
    for line in listing.lines() {
        if let [name, version, ..] = crate::runtime::tools::words(line)[..] {
            table
                .entry(name.to_owned())
                .or_default()
                .push(version.to_owned());
        }
    }
    table
}

/// The variables that the setting `system-environment` has for the package manager. Only a state
/// run has the pillar.
fn system_environment(host: &Host) -> Result<Map> {
    let mut variables = Map::new();
    let Some(module) = host.packages()?.manager.salt_module() else {
        return Ok(variables);
    };
    let pillar = host.chunk().map(|_| host.pillar()).transpose()?;
    for source in [host.opts()].into_iter().chain(&pillar) {
        for name in ["pkg", module] {
            let given = source.traverse(&format!("system-environment:modules:{name}:_"), ":");
            variables.extend(
                Map::from_value(given.cloned().unwrap_or_default())
                    .context("`system-environment`")?,
            );
        }
    }
    Ok(variables)
}

fn change_patiently(live: &Live, command: Command) -> Result<Output> {
    let command = command.envs(&system_environment(live)?);
    patiently(live, &|| live.run(&command))
}

fn read_patiently(host: &Host, query: Query) -> Result<Output> {
    let query = query.envs(&system_environment(host)?);
    patiently(host, &|| host.probe(&query))
}

/// Runs a package manager, again and again for as long as another holds its lock.
fn patiently(host: &Host, run: &dyn Fn() -> Result<Output>) -> Result<Output> {
    let (began, mut told) = (Instant::now(), false);
    loop {
        let output = run()?;
        let locked = LOCK_MESSAGES
            .iter()
            .any(|message| output.stderr.contains(message));
        if output.succeeded() || !locked || began.elapsed() > LOCK_PATIENCE {
            return Ok(output);
        }
        if !std::mem::replace(&mut told, true) {
            host.log(
                Level::Warning,
                format!(
                    "waiting for {}: another program holds its lock",
                    output.program
                ),
            );
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}

type Stamp = Vec<(u64, u64, i64, i64)>;

#[derive(Default)]
struct Remembered(Option<(Stamp, Arc<Inventory>)>);

/// As in Salt, the first state of a run that installs makes one refresh due.
#[derive(Default, PartialEq)]
enum Lists {
    #[default]
    Unused,
    Due,
    Fresh,
    /// Fresh for dry runs, such as that of a `prereq`.
    CopyFresh,
}

#[derive(Clone, Copy)]
pub struct Packages<'a> {
    host: &'a Host,
    pub manager: &'static dyn Manager,
}

impl Host {
    pub fn packages(&self) -> Result<Packages<'_>> {
        let family = self.provider("pkg")?.map_or_else(|| self.family(), Ok)?;
        let manager: &dyn Manager = match family.as_str() {
            "Debian" | "aptpkg" | "apt" => &apt::Apt,
            "RedHat" | "yumpkg" | "yum" | "dnf" => &rpm::Dnf,
            "Suse" | "zypperpkg" | "zypper" => &rpm::Zypper,
            "Arch" | "pacmanpkg" | "pacman" => &small::Pacman,
            "Alpine" | "apkpkg" | "apk" => &small::Apk,
            "FreeBSD" | "pkgng" => &small::FreeBsd,
            "NetBSD" | "pkgin" => &small::Pkgin,
            _ => bail!(
                "brine knows no package manager for '{family}'; as `provider`, or under \
                 `providers: {{pkg: …}}`, name one of aptpkg, yumpkg, zypperpkg, pacmanpkg, \
                 apkpkg, pkgng and pkgin"
            ),
        };
        Ok(Packages {
            host: self,
            manager,
        })
    }
}

impl Packages<'_> {
    pub fn is_apt(&self) -> bool {
        self.manager.scheme() == Scheme::Debian
    }

    /// For what only dnf and yum can do.
    pub fn dnf(&self, options: &Options) -> Result<Command> {
        ensure!(
            self.host.has_program("dnf") || self.host.has_program("yum"),
            "this state is not available on this platform"
        );
        Ok(rpm::Dnf::program(self.host, options))
    }

    fn stamp(&self) -> Result<Stamp> {
        let mut stamp = Stamp::new();
        for pattern in self.manager.database() {
            for path in self.host.glob(pattern)? {
                stamp.extend(
                    self.host
                        .metadata(path)?
                        .map(|it| (it.ino(), it.len(), it.mtime(), it.mtime_nsec())),
                );
            }
        }
        Ok(stamp)
    }

    /// What is installed. It is read again only once the database has changed, whoever changed it.
    pub fn inventory(&self) -> Result<Arc<Inventory>> {
        let stamp = self.stamp()?;
        if let Some((then, inventory)) = self.host.memo(|known: &mut Remembered| known.0.clone())
            && then == stamp
            && !stamp.is_empty()
        {
            return Ok(inventory);
        }
        let inventory = Arc::new(self.manager.inventory(self.host)?);
        self.host
            .memo(|known: &mut Remembered| known.0 = Some((stamp, inventory.clone())));
        Ok(inventory)
    }

    /// Whether a state with this `refresh` argument should refresh before it asks the repositories.
    pub fn refresh_is_due(&self, asked: Option<bool>) -> bool {
        self.host.memo(|lists: &mut Lists| {
            if *lists == Lists::Unused {
                *lists = Lists::Due;
            }
            let is_real = !self.host.opts().is_set("test");
            asked.unwrap_or(*lists == Lists::Due || (*lists == Lists::CopyFresh && is_real))
        })
    }

    /// Fetches the repositories' lists. That is how they are read, so a dry run does it too, as in
    /// Salt; with apt, into a copy.
    pub fn refresh(&self, options: &Options) -> Result<Value> {
        let age = self
            .host
            .metadata(apt_lists::LISTS)?
            .and_then(|lists| lists.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age.as_secs() < options.cache_valid_time) {
            return Ok(Map::new().into());
        }
        let is_copy = self.is_apt() && apt_lists::prepare_refresh(self.host)?;
        let fetch_lists = self.manager.command(self.host, Action::Refresh, options)?;
        let output = read_patiently(self.host, fetch_lists.only_reads())?;
        self.host.memo(|lists: &mut Lists| {
            if matches!(lists, Lists::Due | Lists::CopyFresh) {
                *lists = if is_copy {
                    Lists::CopyFresh
                } else {
                    Lists::Fresh
                };
            }
        });
        self.manager.refresh_report(output, options)
    }

    pub fn refresh_if(&self, wanted: bool, options: &Options) -> Result<()> {
        if wanted {
            self.refresh(options).map(drop)
        } else {
            Ok(())
        }
    }

    /// The versions on offer, newest first.
    pub fn offered(&self, names: &[String], options: &Options) -> Result<Versions> {
        let mut offered = self.manager.offered(self.host, names, options)?;
        for versions in offered.values_mut() {
            versions.sort_by(|a, b| self.manager.scheme().compare(b, a));
            versions.dedup();
        }
        Ok(offered)
    }

    /// The newest version on offer that meets a condition.
    pub fn best_offer(
        &self,
        name: &str,
        condition: &str,
        options: &Options,
    ) -> Result<Option<String>> {
        for version in self
            .offered(&[name.to_owned()], options)?
            .remove(name)
            .unwrap_or_default()
        {
            if self
                .manager
                .scheme()
                .satisfies(&version, condition, options.ignore_epoch)?
            {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    /// The candidates that are newer than what is installed.
    pub fn newer(&self, names: &[String], options: &Options) -> Result<Newest> {
        if names.is_empty() {
            return Ok(Newest::new());
        }
        let inventory = self.inventory()?;
        let mut candidates = self.manager.candidates(self.host, names, options)?;
        let scheme = self.manager.scheme();
        candidates.retain(|name, new| {
            inventory
                .versions(name)
                .iter()
                .all(|have| scheme.compare(have, new).is_lt())
        });
        Ok(candidates)
    }

    pub fn upgrades(&self, options: &Options) -> Result<Newest> {
        match self.manager.upgrades(self.host, options)? {
            Some(upgrades) => Ok(upgrades),
            None => self.newer(
                &self
                    .inventory()?
                    .installed
                    .keys()
                    .cloned()
                    .collect::<Vec<_>>(),
                options,
            ),
        }
    }

    /// Whether some installed version meets a condition.
    pub fn meets(
        &self,
        installed: &[String],
        condition: Option<&str>,
        options: &Options,
    ) -> Result<bool> {
        for version in installed {
            if self.manager.scheme().satisfies(
                version,
                condition.unwrap_or(""),
                options.ignore_epoch,
            )? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn normalized(&self, targets: Targets) -> Result<Targets> {
        let normal =
            |(name, version): (String, _)| Ok((self.manager.normalize(self.host, &name)?, version));
        targets
            .0
            .into_iter()
            .map(normal)
            .collect::<Result<_>>()
            .map(Targets)
    }
}
