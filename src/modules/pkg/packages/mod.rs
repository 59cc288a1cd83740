//! Packages. A `Manager` knows one family's commands; `Packages` does all that is the same for
//! every family.

mod apk;
mod apt;
mod apt_lists;
pub mod apt_repos;
mod apt_sources;
mod arguments;
mod bsd;
mod change;
mod details;
mod dnf;
mod listings;
mod manager;
mod names;
mod pacman;
mod rpm;
mod running;
pub mod version;
pub mod yum_repos;
mod zypper;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use arguments::{Options, Targets};
pub use details::Detail;
pub use manager::{Action, Manager};
use running::{change_patiently, read_patiently};
use version::Scheme;

use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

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
            "RedHat" | "yumpkg" | "yum" | "dnf" => &dnf::Dnf,
            "Suse" | "zypperpkg" | "zypper" => &zypper::Zypper,
            "Arch" | "pacmanpkg" | "pacman" => &pacman::Pacman,
            "Alpine" | "apkpkg" | "apk" => &apk::Apk,
            "FreeBSD" | "pkgng" => &bsd::FreeBsd,
            "NetBSD" | "pkgin" => &bsd::Pkgin,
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
            ["dnf", "dnf5", "yum"]
                .iter()
                .any(|it| self.host.has_program(it)),
            "this state is not available on this platform"
        );
        Ok(dnf::Dnf::program(self.host, options))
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
    /// Salt; with apt and pacman, into a copy.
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
        self.manager.refresh_report(self.host, output, options)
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
            None => {
                let installed = &self.inventory()?.installed;
                let names: Vec<_> = installed.keys().cloned().collect();
                let mut newer = self.newer(&names, options)?;
                // dnf lists a name's builds for other processors with it.
                newer.retain(|name, _| installed.contains_key(name));
                Ok(newer)
            }
        }
    }

    /// Whether an install also upgrades every other package.
    pub fn upgrades_all(&self, options: &Options) -> Result<bool> {
        let upgrades_all = self.manager.upgrades_all(options);
        ensure!(
            upgrades_all || options.sysupgrade != Some(true),
            "`sysupgrade` works only with an install by pacman; use `pkg.uptodate`"
        );
        Ok(upgrades_all)
    }

    /// The changes that installing these versions would make, with those to other packages.
    pub fn predicted_changes(&self, versions: &Newest, options: &Options) -> Result<Map> {
        let others = match self.upgrades_all(options)? {
            true => self.upgrades(options)?,
            false => Newest::new(),
        };
        let inventory = self.inventory()?;
        let changed = others.iter().chain(versions);
        Ok(changed
            .map(|(name, new)| (name, old_new(inventory.version(name), new)))
            .collect())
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
