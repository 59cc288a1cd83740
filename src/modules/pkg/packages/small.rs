//! pacman, apk, FreeBSD's pkg and NetBSD's pkgin.

use super::{Action, Inventory, Manager, Options, Versions, version_table};
use crate::runtime::prelude::*;

/// How `pkg` ends when nothing matches: 1, or in older releases `EX_DATAERR` or `EX_UNAVAILABLE`.
const NO_MATCH: &[i32] = &[1, 65, 69];

pub struct Pacman;
pub struct Apk;
pub struct FreeBsd;
pub struct Pkgin;

fn installed(installed: Versions) -> Inventory {
    Inventory {
        installed,
        ..Inventory::default()
    }
}

/// Splits `NAME-VERSION`, where the version itself holds `dashes` dashes.
fn split_name(full: &str, dashes: usize) -> Option<(&str, &str)> {
    let (at, _) = full.rmatch_indices('-').nth(dashes)?;
    Some((&full[..at], &full[at + 1..]))
}

/// Reads lines that start with `NAME-VERSION`.
fn dashed_table(listing: &str, dashes: usize) -> Versions {
    let row = |line: &str| {
        split_name(line.split([' ', ';']).next()?, dashes)
            .map(|(name, it)| format!("{name} {it}\n"))
    };
    version_table(&listing.lines().filter_map(row).collect::<String>())
}

fn only(mut versions: Versions, names: &[String]) -> Versions {
    versions.retain(|name, _| names.is_empty() || names.contains(name));
    versions
}

impl Manager for Pacman {
    fn database(&self) -> &'static [&'static str] {
        &["/var/lib/pacman/local"]
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        let nothing_installed =
            |output: &Output| output.retcode == 1 && !output.complains_of(&["error"]);
        let listing = host
            .probe(&Query::new("pacman").arg("-Q"))?
            .answer_unless(nothing_installed)?;
        Ok(installed(version_table(&listing.unwrap_or_default())))
    }

    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        let listing = host.ask(Query::new("pacman").arg("-Sl").args(options.repository()))?;
        let rows: Vec<_> = listing
            .lines()
            .filter_map(|row| Some(row.split_once(' ')?.1))
            .collect();
        Ok(only(version_table(&rows.join("\n")), names))
    }

    fn command(&self, _: &Host, action: Action, options: &Options) -> Result<Command> {
        let flags: &[&str] = match action {
            Action::Refresh => &["-Sy"],
            Action::Install | Action::Downgrade => &["-S", "--needed"],
            Action::Reinstall => &["-S"],
            Action::InstallFiles => &["-U"],
            Action::Remove => &["-R"],
            Action::Purge => &["-Rs"],
            Action::Upgrade => &["-Su"],
            Action::Autoremove => bail!("pacman cannot remove unneeded packages by itself"),
        };
        Ok(Command::new("pacman")
            .args(flags)
            .arg("--noconfirm")
            .arg_if(options.downloads_only(), "--downloadonly"))
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        host.look_up(Query::new("pacman").args(["-Qqo", "--", path]), &[1])
    }

    fn files_command(&self) -> Command {
        Command::new("pacman").arg("-Qql")
    }
}

impl Manager for Apk {
    fn database(&self) -> &'static [&'static str] {
        &["/lib/apk/db/installed"]
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        Ok(installed(dashed_table(
            &host.ask(Query::new("apk").args(["info", "-v"]))?,
            1,
        )))
    }

    fn offered(&self, host: &Host, names: &[String], _: &Options) -> Result<Versions> {
        let found = host.ask(
            Query::new("apk")
                .args(["search", "--exact", "--all"])
                .args(names),
        )?;
        Ok(only(dashed_table(&found, 1), names))
    }

    fn command(&self, _: &Host, action: Action, options: &Options) -> Result<Command> {
        ensure!(
            !options.downloads_only(),
            "apk cannot fetch a package without installing it"
        );
        let flags: &[&str] = match action {
            Action::Refresh => &["update"],
            Action::Install => &["add", "--upgrade"],
            Action::Downgrade | Action::InstallFiles => &["add"],
            Action::Reinstall => &["fix", "--reinstall"],
            Action::Remove => &["del"],
            Action::Purge => &["del", "--purge"],
            Action::Upgrade => &["upgrade"],
            Action::Autoremove => bail!("apk removes unneeded packages as it goes"),
        };
        let apk = Command::new("apk")
            .args(flags)
            .option("--repository", options.repository());
        Ok(apk.arg_if(options.skip_verify, "--allow-untrusted"))
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        let said = host.look_up(
            Query::new("apk").args(["info", "--who-owns", "--", path]),
            &[1],
        )?;
        let owner = said
            .rsplit_once(" is owned by ")
            .and_then(|(_, full)| split_name(full, 1));
        Ok(owner.map_or("", |(name, _)| name).to_owned())
    }

    fn files_command(&self) -> Command {
        Command::new("apk").args(["info", "--quiet", "--contents"])
    }
}

impl Manager for FreeBsd {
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
            Action::Install | Action::Downgrade => "install",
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_may_hold_dashes_and_digits() {
        assert_eq!(
            dashed_table("py3-yaml-6.0.1-r2\n", 1)["py3-yaml"],
            ["6.0.1-r2"]
        );
        assert_eq!(
            dashed_table("p5-Net-SSLeay-1.94nb1;Perl5 module - for SSL\n", 0)["p5-Net-SSLeay"],
            ["1.94nb1"]
        );
    }
}
