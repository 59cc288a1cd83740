//! pacman. An install from lists that are newer than the system is a partial upgrade, which can
//! leave programs without their libraries. So a refresh goes to a copy, and the host's own lists
//! change only together with an upgrade, unless the user asks otherwise.

use super::listings::{installed, only, version_table};
use super::version::Scheme;
use super::{Action, Inventory, Manager, Newest, Options, Versions, change_patiently};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const INSTALLED: &str = "/var/lib/pacman/local";

pub struct Pacman;

#[derive(Default)]
struct FreshLists(Option<Scratch>);

fn fresh_lists(host: &Host) -> Option<PathBuf> {
    host.memo(|FreshLists(folder): &mut FreshLists| Some(folder.as_ref()?.path().to_owned()))
}

fn make_room_for_lists(host: &Host) -> Result<()> {
    if fresh_lists(host).is_none() {
        let folder = Scratch::within_reach()?;
        // pacman 7 downloads as an account of its own.
        folder.let_others_pass()?;
        folder.add_link("local", INSTALLED.as_ref())?;
        host.memo(|lists: &mut FreshLists| lists.0 = Some(folder));
    }
    Ok(())
}

fn on_fresh_lists(host: &Host, operation: &str) -> Command {
    Command::new("pacman")
        .arg(operation)
        .option("--dbpath", fresh_lists(host).as_deref().map(Path::display))
}

fn lists_nothing(output: &Output) -> bool {
    output.retcode == 1 && !output.complains_of(&["error"])
}

impl Manager for Pacman {
    fn scheme(&self) -> Scheme {
        Scheme::Pacman
    }

    fn database(&self) -> &'static [&'static str] {
        &[INSTALLED]
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        let listing = host
            .probe(&Query::new("pacman").arg("-Q"))?
            .answer_unless(lists_nothing)?;
        Ok(installed(version_table(&listing.unwrap_or_default())))
    }

    /// In the order of the repositories.
    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        let list = on_fresh_lists(host, "-Sl").args(options.repository());
        let listing = host.ask(list.only_reads())?;
        let rows: Vec<_> = listing
            .lines()
            .filter_map(|row| Some(row.split_once(' ')?.1))
            .collect();
        Ok(only(version_table(&rows.join("\n")), names))
    }

    /// The first repository that has a package supplies it, whatever the others have.
    fn candidates(&self, host: &Host, names: &[String], options: &Options) -> Result<Newest> {
        let offered = self.offered(host, names, options)?.into_iter();
        Ok(offered
            .filter_map(|(name, versions)| Some((name, versions.into_iter().next()?)))
            .collect())
    }

    fn upgrades(&self, host: &Host, _: &Options) -> Result<Option<Newest>> {
        let listing = host.probe(&on_fresh_lists(host, "-Qu").only_reads())?;
        let listing = listing.answer_unless(lists_nothing)?.unwrap_or_default();
        // One that is held back has a fifth word, `[ignored]`.
        let upgrade = |line| match words(line)[..] {
            [name, _, "->", version] => Some((name.to_owned(), version.to_owned())),
            _ => None,
        };
        Ok(Some(listing.lines().filter_map(upgrade).collect()))
    }

    fn upgrades_all(&self, options: &Options) -> bool {
        options.sysupgrade != Some(false) && !options.downloads_only()
    }

    fn target(&self, word: String, options: &Options) -> String {
        match options.repository() {
            Some(repository) => format!("{repository}/{word}"),
            None => word,
        }
    }

    fn command(&self, host: &Host, action: Action, options: &Options) -> Result<Command> {
        let pacman = Command::new("pacman");
        let sync = || match options.downloads_only() {
            true => on_fresh_lists(host, "-S").arg("--downloadonly"),
            false => (pacman.clone().arg("-S")).arg_if(fresh_lists(host).is_some(), "--refresh"),
        };
        let install = || sync().arg_if(self.upgrades_all(options), "--sysupgrade");
        let command = match action {
            Action::Refresh => {
                make_room_for_lists(host)?;
                on_fresh_lists(host, "-Sy").args(["--logfile", "/dev/null"])
            }
            Action::Install | Action::Update | Action::Downgrade => install().arg("--needed"),
            Action::Reinstall => install(),
            Action::Upgrade => sync().arg("--sysupgrade"),
            Action::InstallFiles => {
                (pacman.clone().arg("-U")).arg_if(options.downloads_only(), "--downloadonly")
            }
            Action::Remove => pacman.clone().arg("-R"),
            Action::Purge => pacman.clone().arg("-Rs"),
            Action::Autoremove => bail!("pacman cannot remove unneeded packages by itself"),
        };
        Ok(command.arg("--noconfirm"))
    }

    /// An install would fetch the lists, and then stop short of the upgrade.
    fn check_names(&self, host: &Host, names: &[String]) -> Result<()> {
        if names.is_empty() || fresh_lists(host).is_none() {
            return Ok(());
        }
        let print = on_fresh_lists(host, "-Sddp").arg("--noconfirm");
        host.ask(print.args(names).only_reads()).map(drop)
    }

    /// pacman takes lists that it could not fetch for empty ones.
    fn refresh_report(&self, host: &Host, output: Output, _: &Options) -> Result<Value> {
        if !output.succeeded() {
            host.memo(|lists: &mut FreshLists| lists.0 = None);
        }
        output.checked().map(|_| true.into())
    }

    fn keep_lists(&self, live: &Live) -> Result<()> {
        let refresh = Command::new("pacman").args(["-Sy", "--noconfirm"]);
        change_patiently(live, refresh)?.checked().map(drop)
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        host.look_up(Query::new("pacman").args(["-Qqo", "--", path]), &[1])
    }

    fn files_command(&self) -> Command {
        Command::new("pacman").arg("-Qql")
    }
}
