//! FreeBSD's pkg and NetBSD's pkgin.

use super::listings::{dashed_table, installed, only, split_name, version_table};
use super::version::Scheme;
use super::{Action, Inventory, Manager, Options, Versions};
use crate::runtime::prelude::*;

/// How `pkg` ends when nothing matches: 1, or in older releases `EX_DATAERR` or `EX_UNAVAILABLE`.
const NO_MATCH: &[i32] = &[1, 65, 69];

pub struct FreeBsd;
pub struct Pkgin;

impl Manager for FreeBsd {
    fn scheme(&self) -> Scheme {
        Scheme::FreeBsd
    }

    fn database(&self) -> &'static [&'static str] {
        &["/var/db/pkg/local.sqlite"]
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        Ok(installed(version_table(
            &host.ask(Query::new("pkg").args(["query", "-a", "%n %v"]))?,
        )))
    }

    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        let query = Command::new("pkg")
            .args(["rquery", "-U"])
            .option("-r", options.repository());
        Ok(version_table(
            &host.look_up(
                query
                    .arg_if(names.is_empty(), "-a")
                    .arg("%n %v")
                    .args(names)
                    .only_reads(),
                NO_MATCH,
            )?,
        ))
    }

    fn command(&self, _: &Host, action: Action, options: &Options) -> Result<Command> {
        let mut pkg = Command::new("pkg").env("ASSUME_ALWAYS_YES", "YES");
        if options.batch {
            pkg = pkg.env("BATCH", "true");
        }
        let verb = match action {
            Action::Refresh => return Ok(pkg.arg("update")),
            Action::Autoremove => return Ok(pkg.arg("autoremove")),
            Action::Remove | Action::Purge => {
                return Ok(pkg.arg("delete").arg_if(options.force, "-f"));
            }
            Action::Upgrade => "upgrade",
            _ => "install",
        };
        let force = options.force || matches!(action, Action::Reinstall | Action::Downgrade);
        Ok(pkg
            .arg(verb)
            .option("-r", options.repository())
            .arg_if(force, "-f")
            .arg_if(options.downloads_only(), "-F"))
    }

    fn pin(&self, name: &str, version: &str) -> String {
        format!("{name}-{version}")
    }

    /// An origin such as `www/nginx` stands for the package that is built from it.
    fn normalize(&self, host: &Host, name: &str) -> Result<String> {
        for verb in ["query", "rquery"]
            .into_iter()
            .filter(|_| name.contains('/'))
        {
            if let Some(found) = host
                .look_up(Query::new("pkg").args([verb, "%n", name]), NO_MATCH)?
                .lines()
                .next()
            {
                return Ok(found.to_owned());
            }
        }
        Ok(name.to_owned())
    }

    fn holds(&self, host: &Host) -> Result<Vec<String>> {
        let locked = host.look_up(
            Query::new("pkg").args(["query", "-e", "%k = 1", "%n"]),
            NO_MATCH,
        )?;
        Ok(locked.lines().map(String::from).collect())
    }

    fn hold_command(&self, _: &Host, name: &str, held: bool) -> Result<Command> {
        Ok(Command::new("pkg").args([if held { "lock" } else { "unlock" }, "-y", name]))
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        let full = host.look_up(
            Query::new("pkg").args(["which", "-q", "--", path]),
            NO_MATCH,
        )?;
        Ok(split_name(&full, 0).map_or("", |(name, _)| name).to_owned())
    }

    fn files_command(&self) -> Command {
        Command::new("pkg").args(["query", "%Fp"])
    }
}

/// pkgsrc's folders are on no default `PATH`.
fn pkgsrc(program: &str) -> Command {
    Command {
        prepend_path: Some("/usr/pkg/bin:/usr/pkg/sbin".into()),
        ..Command::new(program)
    }
}

impl Manager for Pkgin {
    fn scheme(&self) -> Scheme {
        Scheme::Pkgsrc
    }

    fn database(&self) -> &'static [&'static str] {
        &["/usr/pkg/pkgdb", "/var/db/pkg"]
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        Ok(installed(dashed_table(
            &host.ask(pkgsrc("pkg_info").arg("-a").only_reads())?,
            0,
        )))
    }

    fn offered(&self, host: &Host, names: &[String], _: &Options) -> Result<Versions> {
        Ok(only(
            dashed_table(
                &host.ask(pkgsrc("pkgin").args(["-p", "avail"]).only_reads())?,
                0,
            ),
            names,
        ))
    }

    fn command(&self, _: &Host, action: Action, options: &Options) -> Result<Command> {
        let verb = match action {
            Action::InstallFiles => return Ok(pkgsrc("pkg_add").arg("-u")),
            Action::Reinstall => return Ok(pkgsrc("pkg_add").arg("-U")),
            Action::Refresh => "update",
            Action::Install | Action::Update | Action::Downgrade => "install",
            Action::Remove | Action::Purge => "remove",
            Action::Upgrade => "full-upgrade",
            Action::Autoremove => "autoremove",
        };
        Ok(pkgsrc("pkgin")
            .arg("-y")
            .arg_if(options.downloads_only(), "-d")
            .arg(verb))
    }

    fn pin(&self, name: &str, version: &str) -> String {
        format!("{name}-{version}")
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        let full = host.look_up(pkgsrc("pkg_info").args(["-Fe", path]).only_reads(), &[1])?;
        Ok(split_name(&full, 0).map_or("", |(name, _)| name).to_owned())
    }

    fn files_command(&self) -> Command {
        pkgsrc("pkg_info").arg("-qL")
    }
}
