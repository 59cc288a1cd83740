//! The arguments that the states and functions of `pkg` share.

use super::names::{check_name, split_condition};
use crate::function::CommaList;
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    #[derive(Clone, Default)]
    pub struct Options {
        /// Take packages from this release (apt) or repository alone.
        fromrepo: Option<String>,
        /// Accept packages whose signatures cannot be checked.
        skip_verify: bool,
        /// A file of debconf answers to load before installing.
        debconf: Option<String>,
        /// An older name of `fromrepo`.
        repo: Option<String>,
        /// Whether to leave the epoch out when comparing versions.
        ignore_epoch: Option<bool>,
        /// Whether to install recommended packages too (apt, zypper).
        install_recommends: Option<bool>,
        /// zypper's name for `install_recommends: False`.
        no_recommends: bool,
        /// Upgrade only what is installed already (apt).
        only_upgrade: bool,
        /// Let apt downgrade, remove essential packages and accept unsigned ones.
        force_yes: bool,
        /// Replace edited configuration files with the package's (apt).
        force_conf_new: bool,
        /// Let an upgrade downgrade (apt).
        allow_downgrades: bool,
        /// Let an upgrade add and remove packages (apt, zypper).
        dist_upgrade: Option<bool>,
        /// Fetch the packages and install nothing.
        downloadonly: bool,
        /// The same as `downloadonly`.
        download_only: bool,
        /// Skip the refresh if apt's lists are younger than this many seconds.
        cache_valid_time: u64 = 0,
        /// Change held packages, and hold them again. apt always does.
        update_holds: bool,
        /// Repositories to switch on for this call (dnf).
        enablerepo: CommaList,
        /// Repositories to switch off for this call (dnf).
        disablerepo: CommaList,
        /// Which `exclude` settings to disregard (dnf).
        disableexcludes: Option<String>,
        /// `NAME=VALUE` settings for this call (dnf).
        setopt: CommaList,
        /// Upgrade the whole system with each install, since pacman supports no partial upgrade.
        /// On unless it is `False`.
        sysupgrade: Option<bool>,
        /// Force the change (zypper, FreeBSD).
        force: bool,
        /// Let no package script ask questions (FreeBSD).
        batch: bool,
        /// Let a name stand for whatever provides it. Only Salt's zypper module honours it; there
        /// it is refused.
        resolve_capabilities: bool,
        /// Variables for the package manager.
        env: Map,
/// Only a Windows installer takes further flags, and there it gets them.
_extra_install_flags: Option<Needless>,
        _unsupported: UnsupportedOptions,
    }
    #[derive(Clone, Default)]
    pub struct UnsupportedOptions {
        /// Another root file system (zypper, FreeBSD).
        _root: Option<Unsupported>,
        /// A jail (FreeBSD).
        _jail: Option<Unsupported>,
        /// A chroot (FreeBSD).
        _chroot: Option<Unsupported>,
        /// Only pretend (zypper, FreeBSD); use a state with `test=True`.
        _dryrun: Option<Unsupported>,
        /// Packages to leave out (dnf); hold them instead.
        _exclude: Option<Unsupported>,
        /// Only security updates (dnf); use `pkg.patch_installed`.
        _security: Option<Unsupported>,
        /// Only the updates that mend something (dnf).
        _minimal: Option<Unsupported>,
        /// A branch of the repositories (yum).
        _branch: Option<Unsupported>,
        /// Keep each package's vendor (zypper).
        _novendorchange: Option<Unsupported>,
        /// Also remove what depends on the package (FreeBSD).
        _recurse: Option<Unsupported>,
    }
}

impl Options {
    pub fn repository(&self) -> Option<&str> {
        self.fromrepo
            .as_deref()
            .or(self.repo.as_deref())
            .filter(|name| !name.is_empty())
    }

    pub fn downloads_only(&self) -> bool {
        self.downloadonly || self.download_only
    }
}

/// Package names, each with a version condition or a source if it has one.
#[derive(Clone, Default)]
pub struct Targets(pub Vec<(String, Option<String>)>);

impl FromValue for Targets {
    fn from_value(value: Value) -> Result<Targets> {
        let value = value
            .as_str()
            .map(crate::data::yaml::argument)
            .unwrap_or(value);
        let mut targets = Targets::default();
        for item in value.items() {
            let pairs = item
                .as_map()
                .cloned()
                .unwrap_or_else(|| map! {item.clone() => ()});
            for (name, version) in pairs {
                targets.add(
                    &String::from_value(name)?,
                    Option::<String>::from_value(version)?,
                )?;
            }
        }
        Ok(targets)
    }
}

impl Targets {
    /// `pkgs` if it is given, else the comma-separated names with `version`.
    pub fn choose(
        name: Option<&str>,
        version: Option<String>,
        pkgs: Option<Targets>,
    ) -> Result<Targets> {
        if let Some(pkgs) = pkgs.filter(|pkgs| !pkgs.0.is_empty()) {
            return Ok(pkgs);
        }
        let mut targets = Targets::default();
        for name in name.into_iter().flat_map(|names| names.split(',')) {
            targets.add(name.trim(), version.clone())?;
        }
        Ok(targets)
    }

    /// The word may carry the version, as in `vim=9.0`.
    fn add(&mut self, word: &str, version: Option<String>) -> Result<()> {
        let (name, condition) = split_condition(word);
        let version = version.filter(|version| !version.is_empty());
        ensure!(
            condition.is_none() || version.is_none(),
            "gives {name} two versions; keep one"
        );
        ensure!(
            !self.has(plain_name(name)?),
            "names {name} twice; give each version a state of its own"
        );
        self.0.push((
            name.to_owned(),
            condition
                .filter(|it| !it.is_empty())
                .map(String::from)
                .or(version),
        ));
        Ok(())
    }

    /// Fails unless each is a package's name and no more.
    pub fn check_names(&self) -> Result<()> {
        self.0.iter().try_for_each(|(name, _)| check_name(name))
    }

    pub fn of(names: impl IntoIterator<Item = String>) -> Targets {
        Targets(names.into_iter().map(|name| (name, None)).collect())
    }

    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(own, _)| own == name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
