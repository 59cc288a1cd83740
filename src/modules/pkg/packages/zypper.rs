//! SUSE's zypper.

use super::listings::newest;
use super::version::Scheme;
use super::{Action, Detail, Inventory, Manager, Newest, Options, Versions};
use super::{details, read_patiently, rpm};
use crate::runtime::prelude::*;
use crate::wire::Level;

/// zypper has updated itself, and left the rest for another run.
const RESTART_NEEDED: i32 = 103;
const NOTHING_FOUND: i32 = 104;

pub struct Zypper;

fn zypper() -> Command {
    Command::new("zypper").arg("--non-interactive")
}

/// As in Salt, an upgrade of the whole system has failed if a part of it has.
fn only_informs(host: &Host, output: &Output, is_upgrade: bool) -> bool {
    let warning = match output.retcode {
        0 | 100 | 101 | RESTART_NEEDED => return true,
        102 => "the host needs a reboot",
        _ if is_upgrade => return false,
        106 => "a repository could not be read, and was left out; try `zypper refresh`",
        107 => "a package is installed, but its script failed; see /var/log/zypp/history",
        _ => return false,
    };
    host.log(Level::Warning, format!("zypper: {warning}"));
    true
}

fn look_up(host: &Host, command: Command) -> Result<String> {
    let output = read_patiently(host, command.only_reads())?;
    if only_informs(host, &output, false) {
        return Ok(output.stdout);
    }
    Ok(output.answer(&[NOTHING_FOUND])?.unwrap_or_default())
}

fn cells(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table
        .lines()
        .map(|row| row.split('|').map(str::trim).collect())
}

impl Manager for Zypper {
    fn salt_module(&self) -> Option<&'static str> {
        Some("zypperpkg")
    }

    fn scheme(&self) -> Scheme {
        Scheme::Rpm
    }

    fn database(&self) -> &'static [&'static str] {
        rpm::DATABASE
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        rpm::inventory(host)
    }

    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        let search = zypper().args([
            "--no-refresh",
            "search",
            "--details",
            "--match-exact",
            "--type",
            "package",
        ]);
        let found = look_up(
            host,
            search.option("--repo", options.repository()).args(names),
        )?;
        let row = |cells: Vec<&str>| match cells[..] {
            [_, name, "package", version, arch, _] => Some(format!("{name}.{arch} {version}\n")),
            _ => None,
        };
        rpm::table(host, &cells(&found).filter_map(row).collect::<String>())
    }

    /// `info` names the version that priorities and vendors let an install pick.
    fn candidates(&self, host: &Host, names: &[String], options: &Options) -> Result<Newest> {
        let info = zypper().args(["--no-refresh", "info", "--type", "package"]);
        let said = look_up(
            host,
            info.option("--repo", options.repository()).args(names),
        )?;
        let row = |block: &str| {
            let fields = block.lines().filter_map(|line| line.split_once(" : "));
            let field = |key| Some(fields.clone().find(|(own, _)| own.trim_end() == key)?.1);
            Some(format!(
                "{}.{} {}\n",
                field("Name")?,
                field("Arch")?,
                field("Version")?
            ))
        };
        let blocks = said.split("\nInformation for package ");
        let offered = rpm::table(host, &blocks.filter_map(row).collect::<String>())?;
        Ok(newest(offered, Scheme::Rpm))
    }

    fn upgrades(&self, host: &Host, options: &Options) -> Result<Option<Newest>> {
        let list = zypper().args(["--no-refresh", "list-updates"]);
        let list = list.arg_if(options.dist_upgrade == Some(true), "--all");
        let list = list.option("--repo", options.repository());
        let said = read_patiently(host, list.only_reads())?.checked()?;
        let row = |cells: Vec<&str>| match cells[..] {
            ["v", .., name, _, version, arch] => Some(format!("{name}.{arch} {version}\n")),
            _ => None,
        };
        let offered = rpm::table(host, &cells(&said).filter_map(row).collect::<String>())?;
        Ok(Some(newest(offered, Scheme::Rpm)))
    }

    fn has_done(&self, host: &Host, action: Action, output: &Output) -> bool {
        only_informs(host, output, action == Action::Upgrade)
    }

    fn asks_to_be_repeated(&self, output: &Output) -> bool {
        output.retcode == RESTART_NEEDED
    }

    fn command(&self, _: &Host, action: Action, options: &Options) -> Result<Command> {
        ensure!(
            !options.resolve_capabilities,
            "brine does not support `resolve_capabilities`; name the package itself"
        );
        let zypper = zypper().arg_if(options.skip_verify, "--no-gpg-checks");
        let verb = match action {
            Action::Refresh => return Ok(zypper.arg("refresh")),
            Action::Remove | Action::Purge => return Ok(zypper.arg("remove")),
            Action::Autoremove => bail!("zypper cannot remove unneeded packages by itself"),
            Action::Upgrade if options.dist_upgrade == Some(true) => "dist-upgrade",
            Action::Upgrade => "update",
            _ => "install",
        };
        Ok(zypper
            .args(["--no-refresh", verb, "--auto-agree-with-licenses"])
            .option(
                if verb == "update" { "--repo" } else { "--from" },
                options.repository(),
            )
            .arg_if(
                verb == "install" && action != Action::Install,
                "--oldpackage",
            )
            .arg_if(
                verb == "install" && (options.force || action == Action::Reinstall),
                "--force",
            )
            .arg_if(
                options.no_recommends || options.install_recommends == Some(false),
                "--no-recommends",
            )
            .arg_if(options.downloads_only(), "--download-only"))
    }

    fn normalize(&self, host: &Host, name: &str) -> Result<String> {
        rpm::normalize(host, name)
    }

    fn holds(&self, host: &Host) -> Result<Vec<String>> {
        let locks = host.lines_of("/etc/zypp/locks")?;
        Ok(locks
            .iter()
            .filter_map(|line| line.strip_prefix("solvable_name:"))
            .map(|name| name.trim().into())
            .collect())
    }

    fn hold_command(&self, _: &Host, name: &str, held: bool) -> Result<Command> {
        Ok(zypper().args([if held { "addlock" } else { "removelock" }, name]))
    }

    fn version_in_file(&self, host: &Host, file: &Path) -> Result<Option<String>> {
        rpm::version_in_file(host, file)
    }

    fn details(&self, host: &Host, names: &[String], detail: &Detail) -> Result<Map> {
        details::of_rpm(host, names, detail)
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        rpm::owner(host, path)
    }

    fn files_command(&self) -> Command {
        Command::new("rpm").arg("-ql")
    }
}
