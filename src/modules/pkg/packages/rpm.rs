//! dnf, yum and zypper, which all keep what is installed in rpm's database.

use super::version::{Scheme, without_epoch};
use super::{
    Action, Detail, Inventory, Manager, Options, Versions, details, read_patiently, version_table,
};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const DATABASE: &[&str] = &[
    "/var/lib/rpm/Packages*",
    "/var/lib/rpm/rpmdb.sqlite",
    "/var/lib/rpm/rpmdb.sqlite-wal",
    "/usr/lib/sysimage/rpm/Packages*",
    "/usr/lib/sysimage/rpm/rpmdb.sqlite",
    "/usr/lib/sysimage/rpm/rpmdb.sqlite-wal",
];
const FULL_VERSION: &str = "%|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE}";

pub struct Dnf;
pub struct Zypper;

fn normalize(host: &Host, name: &str) -> Result<String> {
    Ok(match name.rsplit_once('.') {
        Some((bare, arch)) if arch == "noarch" || arch == host.grain_text("cpuarch")? => {
            bare.to_owned()
        }
        _ => name.to_owned(),
    })
}

/// Reads lines of `NAME.ARCH VERSION`. An epoch of 0 is left out, as Salt leaves it.
fn table(host: &Host, listing: &str) -> Result<Versions> {
    let mut table = Versions::new();
    for (name, versions) in version_table(listing)
        .into_iter()
        .filter(|(name, _)| !name.ends_with(".src"))
    {
        let known = table.entry(normalize(host, &name)?).or_default();
        known.extend(
            versions
                .iter()
                .map(|version| version.strip_prefix("0:").unwrap_or(version).to_owned()),
        );
        known.sort_by(|a, b| Scheme::Rpm.compare(a, b));
    }
    Ok(table)
}

fn inventory(host: &Host) -> Result<Inventory> {
    let format = format!("%{{NAME}}%|ARCH?{{.%{{ARCH}}}}| {FULL_VERSION}\\n");
    let listing = host.ask(Query::new("rpm").args([
        "-qa",
        "--nodigest",
        "--nosignature",
        "--queryformat",
        &format,
    ]))?;
    Ok(Inventory {
        installed: table(host, &listing)?,
        ..Inventory::default()
    })
}

fn version_in_file(host: &Host, file: &Path) -> Result<Option<String>> {
    let version = host.ask(
        Query::new("rpm")
            .args(["-qp", "--nosignature", "--queryformat", FULL_VERSION])
            .arg(file),
    )?;
    Ok(Some(
        version.strip_prefix("0:").unwrap_or(&version).to_owned(),
    ))
}

fn owner(host: &Host, path: &str) -> Result<String> {
    let query = Command::new("rpm").args(["-qf", "--queryformat", "%{NAME}\\n", "--", path]);
    Ok(host
        .look_up(query.only_reads(), &[1])?
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}

impl Dnf {
    pub fn program(host: &Host, options: &Options) -> Command {
        let program = ["dnf", "dnf5", "tdnf"]
            .into_iter()
            .find(|name| host.has_program(name))
            .unwrap_or("yum");
        let flags = |flag: &str, values: &[String]| {
            values
                .iter()
                .map(|it| format!("--{flag}={it}"))
                .collect::<Vec<_>>()
        };
        let repositories = match options.repository() {
            Some(only) => vec!["--disablerepo=*".to_owned(), format!("--enablerepo={only}")],
            None => [
                flags("disablerepo", &options.disablerepo.0),
                flags("enablerepo", &options.enablerepo.0),
            ]
            .concat(),
        };
        Command::new(program)
            .arg("-y")
            .args(repositories)
            .args(flags("disableexcludes", options.disableexcludes.as_slice()))
            .args(flags("setopt", &options.setopt.0))
    }
}

impl Manager for Dnf {
    fn salt_module(&self) -> Option<&'static str> {
        Some("yumpkg")
    }

    fn database(&self) -> &'static [&'static str] {
        DATABASE
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        inventory(host)
    }

    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        let list = Dnf::program(host, options).args(["-q", "list", "--showduplicates"]);
        let output = read_patiently(host, list.args(names).only_reads())?;
        if output
            .stderr
            .to_lowercase()
            .contains("no matching packages")
        {
            return Ok(Versions::new());
        }
        // yum folds the rest of a long row onto the next line.
        let listing = output.checked()?.replace("\n ", " ");
        table(
            host,
            &listing
                .lines()
                .filter(|row| words(row).len() == 3)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    fn command(&self, host: &Host, action: Action, options: &Options) -> Result<Command> {
        let dnf = Dnf::program(host, options);
        let verb = match action {
            Action::Refresh => return Ok(dnf.args(["-q", "clean", "expire-cache"])),
            Action::Remove | Action::Purge => return Ok(dnf.arg("remove")),
            Action::Autoremove => return Ok(dnf.arg("autoremove")),
            Action::Install | Action::InstallFiles => "install",
            Action::Downgrade => "downgrade",
            Action::Reinstall => "reinstall",
            Action::Upgrade => "upgrade",
        };
        // Without `best`, dnf leaves an installed package as it is; yum skips a name that it does
        // not know.
        let dnf = dnf.args(
            [
                "--setopt=best=1",
                "--setopt=skip_missing_names_on_install=0",
            ]
            .into_iter()
            .filter(|flag| {
                flag.contains("best") == (host.has_program("dnf") || host.has_program("dnf5"))
            }),
        );
        Ok(dnf
            .arg_if(options.skip_verify, "--nogpgcheck")
            .arg(verb)
            .arg_if(options.downloads_only(), "--downloadonly"))
    }

    fn pin(&self, name: &str, version: &str) -> String {
        match name
            .rsplit_once('.')
            .filter(|(_, arch)| ["i686", "i386", "x86_64", "aarch64", "noarch"].contains(arch))
        {
            Some((bare, arch)) => format!("{bare}-{}.{arch}", without_epoch(version)),
            None => format!("{name}-{}", without_epoch(version)),
        }
    }

    fn normalize(&self, host: &Host, name: &str) -> Result<String> {
        normalize(host, name)
    }

    /// dnf lists `NAME-EPOCH:VERSION-RELEASE.*`, yum `EPOCH:NAME-VERSION-RELEASE.*`, dnf 5 `Package
    /// name: NAME`.
    fn holds(&self, host: &Host) -> Result<Vec<String>> {
        let listed = host.ask(
            Dnf::program(host, &Options::default())
                .args(["-q", "versionlock", "list"])
                .only_reads(),
        );
        let listed = listed.context("Cannot proceed, the versionlock plugin is not installed")?;
        let name = |line: &str| {
            let old_form = || {
                line.strip_suffix(".*")?
                    .rsplitn(3, '-')
                    .nth(2)
                    .map(without_epoch)
            };
            line.strip_prefix("Package name: ")
                .or_else(old_form)
                .map(String::from)
        };
        Ok(listed.lines().filter_map(name).collect())
    }

    fn hold_command(&self, host: &Host, name: &str, held: bool) -> Result<Command> {
        Ok(Dnf::program(host, &Options::default()).args([
            "versionlock",
            if held { "add" } else { "delete" },
            name,
        ]))
    }

    fn version_in_file(&self, host: &Host, file: &Path) -> Result<Option<String>> {
        version_in_file(host, file)
    }

    fn details(&self, host: &Host, names: &[String], detail: &Detail) -> Result<Map> {
        details::of_rpm(host, names, detail)
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        owner(host, path)
    }

    fn files_command(&self) -> Command {
        Command::new("rpm").arg("-ql")
    }
}

fn zypper() -> Command {
    Command::new("zypper").arg("--non-interactive")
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

    fn database(&self) -> &'static [&'static str] {
        DATABASE
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        inventory(host)
    }

    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        const NOTHING_FOUND: i32 = 104;
        let search = zypper().args([
            "--no-refresh",
            "search",
            "--details",
            "--match-exact",
            "--type",
            "package",
        ]);
        let output = read_patiently(
            host,
            search
                .option("--repo", options.repository())
                .args(names)
                .only_reads(),
        )?;
        let found = if output.retcode == NOTHING_FOUND {
            String::new()
        } else {
            output.checked()?
        };
        let row = |cells: Vec<&str>| match cells[..] {
            [_, name, "package", version, arch, _] => Some(format!("{name}.{arch} {version}\n")),
            _ => None,
        };
        table(host, &cells(&found).filter_map(row).collect::<String>())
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
        normalize(host, name)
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
        version_in_file(host, file)
    }

    fn details(&self, host: &Host, names: &[String], detail: &Detail) -> Result<Map> {
        details::of_rpm(host, names, detail)
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        owner(host, path)
    }

    fn files_command(&self) -> Command {
        Command::new("rpm").arg("-ql")
    }
}
