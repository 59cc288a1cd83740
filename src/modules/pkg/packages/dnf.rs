//! dnf 4, dnf 5 and yum.

use super::listings::newest;
use super::version::Scheme;
use super::{Action, Detail, Inventory, Manager, Newest, Options, Versions};
use super::{details, read_patiently, rpm};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

pub struct Dnf;

fn list(host: &Host, flags: &[&str], names: &[String], options: &Options) -> Result<Versions> {
    let list = Dnf::program(host, options).args(["-q", "list"]).args(flags);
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
    rpm::table(
        host,
        &listing
            .lines()
            .filter(|row| words(row).len() == 3)
            .collect::<Vec<_>>()
            .join("\n"),
    )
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
        // dnf 5 has only the setting, in which it writes dnf 4's `all` as `*`.
        let excludes = options.disableexcludes.as_deref().map(|which| match which {
            _ if !program.starts_with("dnf") => format!("--disableexcludes={which}"),
            "all" => "--setopt=disable_excludes=all,*".to_owned(),
            _ => format!("--setopt=disable_excludes={which}"),
        });
        Command::new(program)
            .arg("-y")
            .args(repositories)
            .args(excludes)
            .args(flags("setopt", &options.setopt.0))
    }
}

impl Manager for Dnf {
    fn salt_module(&self) -> Option<&'static str> {
        Some("yumpkg")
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
        list(host, &["--showduplicates"], names, options)
    }

    /// Unless it is asked for all versions, dnf lists the one that the repositories' priorities pick.
    fn candidates(&self, host: &Host, names: &[String], options: &Options) -> Result<Newest> {
        let mut candidates = newest(list(host, &[], names, options)?, Scheme::Rpm);
        // dnf 5 also lists what a lock keeps out.
        if host.exists("/etc/dnf/versionlock.toml") && host.has_program("dnf5") {
            let (held, inventory) = (self.holds(host)?, host.packages()?.inventory()?);
            candidates
                .retain(|name, _| !held.contains(name) || inventory.versions(name).is_empty());
        }
        Ok(candidates)
    }

    fn tells_updates_apart(&self) -> bool {
        true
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
            Action::Upgrade | Action::Update => "upgrade",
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
            Some((bare, arch)) => format!("{bare}-{}.{arch}", Scheme::Rpm.without_epoch(version)),
            None => format!("{name}-{}", Scheme::Rpm.without_epoch(version)),
        }
    }

    fn normalize(&self, host: &Host, name: &str) -> Result<String> {
        rpm::normalize(host, name)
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
                    .map(|name| Scheme::Rpm.without_epoch(name))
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
