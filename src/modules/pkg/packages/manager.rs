//! What one family of package managers has to say of itself.

use super::version::Scheme;
use super::{Detail, Inventory, Newest, Options, Versions, listings};
use crate::runtime::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Install,
    /// Of named packages that are installed, for a manager that `tells_updates_apart`.
    Update,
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

    /// Whether an install leaves a package as it is that is there already.
    fn tells_updates_apart(&self) -> bool {
        false
    }

    /// Whether an install also upgrades every other package.
    fn upgrades_all(&self, _: &Options) -> bool {
        false
    }

    /// How an install names a package of the repositories.
    fn target(&self, word: String, _: &Options) -> String {
        word
    }

    /// Whether a command did what it was to do, for a manager that has more than one such status.
    fn has_done(&self, _: &Host, _: Action, output: &Output) -> bool {
        output.succeeded()
    }

    /// Whether naming a version also keeps later upgrades from the package.
    fn pins_for_good(&self) -> bool {
        false
    }

    /// Whether the command has done only a part of its work, and will do the rest if run again.
    fn asks_to_be_repeated(&self, _: &Output) -> bool {
        false
    }

    /// For a manager whose refresh goes to a copy: puts the lists in place as well.
    fn keep_lists(&self, _: &Live) -> Result<()> {
        Ok(())
    }

    /// Salt's module for it, if that reads the setting `system-environment`.
    fn salt_module(&self) -> Option<&'static str> {
        None
    }

    fn scheme(&self) -> Scheme;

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
        let offered = self.offered(host, names, options)?;
        Ok(listings::newest(offered, self.scheme()))
    }

    /// What a full upgrade would bring, if the manager can say better than a comparison of
    /// versions.
    fn upgrades(&self, _: &Host, _: &Options) -> Result<Option<Newest>> {
        Ok(None)
    }

    /// What `pkg.refresh_db` returns.
    fn refresh_report(&self, _: &Host, output: Output, _: &Options) -> Result<Value> {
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
