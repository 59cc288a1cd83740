//! apt and dpkg.

use std::collections::BTreeSet;

use super::apt_lists::tool;
use super::version::Scheme;
use super::{Action, Detail, Inventory, Manager, Newest, Options, Versions, details};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const STATUS: &str = "/var/lib/dpkg/status";
const JOURNAL: &str = "/var/lib/dpkg/updates";

pub struct Apt;

/// The values of some fields in each paragraph of a control file.
fn paragraphs<'a, const N: usize>(text: &'a str, fields: [&str; N]) -> Vec<[&'a str; N]> {
    let read = |paragraph: &'a str| {
        let mut values = [""; N];
        for (key, value) in paragraph
            .lines()
            .filter(|line| !line.starts_with(' '))
            .filter_map(|it| it.split_once(':'))
        {
            if let Some(place) = fields.iter().position(|field| *field == key) {
                values[place] = value.trim();
            }
        }
        values
    };
    text.split("\n\n")
        .map(read)
        .filter(|values| !values[0].is_empty())
        .collect()
}

fn read_status(text: &str) -> Inventory {
    let packages = paragraphs(text, ["Package", "Status", "Version", "Architecture"]);
    let native = packages
        .iter()
        .find(|[name, ..]| *name == "dpkg")
        .map(|[.., architecture]| *architecture);
    let mut inventory = Inventory::default();
    for [name, status, version, architecture] in packages {
        let foreign = architecture != "all" && native.is_some_and(|native| native != architecture);
        let name = if foreign {
            format!("{name}:{architecture}")
        } else {
            name.to_owned()
        };
        let [selection, _, state] = words(status)[..] else {
            continue;
        };
        match state {
            "installed" | "triggers-pending" | "triggers-awaited" => inventory
                .installed
                .insert(name.clone(), vec![version.into()]),
            "config-files" => inventory.removed.insert(name.clone(), vec![version.into()]),
            _ => None,
        };
        inventory.selections.insert(name, selection.to_owned());
    }
    inventory
}

fn release(command: Command, options: &Options) -> Command {
    command.option("-t", options.repository())
}

impl Manager for Apt {
    fn database(&self) -> &'static [&'static str] {
        &[STATUS, JOURNAL]
    }

    /// Starts no process, unless dpkg was cut short and has changes that are only in its journal.
    fn inventory(&self, host: &Host) -> Result<Inventory> {
        Ok(match host.read(STATUS)? {
            Some(status) if host.children(JOURNAL)?.is_empty() => {
                read_status(&String::from_utf8_lossy(&status))
            }
            _ => read_status(&host.ask(Query::new("dpkg-query").arg("--status"))?),
        })
    }

    fn offered(&self, host: &Host, names: &[String], _: &Options) -> Result<Versions> {
        let verb = if names.is_empty() {
            "dumpavail"
        } else {
            "show"
        };
        let shown = host.probe(&tool("apt-cache", host).arg(verb).args(names).only_reads())?;
        let shown = shown
            .answer_unless(|output| output.complains_of(&["No packages found"]))?
            .unwrap_or_default();
        let mut offered = Versions::new();
        for [name, version, architecture] in
            paragraphs(&shown, ["Package", "Version", "Architecture"])
        {
            let qualified = format!("{name}:{architecture}");
            let name = if names.contains(&qualified) {
                qualified
            } else {
                name.to_owned()
            };
            offered.entry(name).or_default().push(version.to_owned());
        }
        Ok(offered)
    }

    fn command(&self, host: &Host, action: Action, options: &Options) -> Result<Command> {
        let apt = tool("apt-get", host).args(["-q", "-y"]).envs(&map! {
            "APT_LISTBUGS_FRONTEND" => "none",
            "APT_LISTCHANGES_FRONTEND" => "none",
            "DEBIAN_FRONTEND" => "noninteractive",
            "UCF_FORCE_CONFFOLD" => "1",
        });
        let verb = match action {
            Action::Refresh => return Ok(apt.arg("update")),
            Action::Remove => return Ok(apt.arg("remove")),
            Action::Purge => return Ok(apt.arg("purge")),
            Action::Autoremove => return Ok(apt.arg("autoremove")),
            Action::Upgrade if options.dist_upgrade == Some(true) => "dist-upgrade",
            Action::Upgrade => "upgrade",
            _ => "install",
        };
        let conflicts: &[&str] = if options.force_conf_new {
            &["confnew"]
        } else {
            &["confold", "confdef"]
        };
        let downgrades =
            options.allow_downgrades || matches!(action, Action::Downgrade | Action::InstallFiles);
        Ok(release(apt, options)
            .args(
                conflicts
                    .iter()
                    .map(|answer| format!("-oDPkg::Options::=--force-{answer}")),
            )
            .args(
                options
                    .install_recommends
                    .map(|on| format!("-oAPT::Install-Recommends={on}")),
            )
            .arg_if(options.force_yes, "--force-yes")
            .arg_if(options.only_upgrade, "--only-upgrade")
            .arg_if(options.skip_verify, "--allow-unauthenticated")
            .arg_if(options.downloads_only(), "--download-only")
            .arg_if(downgrades, "--allow-downgrades")
            .arg_if(action == Action::Reinstall, "--reinstall")
            .arg(verb))
    }

    fn salt_module(&self) -> Option<&'static str> {
        Some("aptpkg")
    }

    fn scheme(&self) -> Scheme {
        Scheme::Debian
    }

    fn normalize(&self, host: &Host, name: &str) -> Result<String> {
        Ok(match name.rsplit_once(':') {
            Some((bare, arch)) if ["all", "any", &host.grain_text("osarch")?].contains(&arch) => {
                bare.to_owned()
            }
            _ => name.to_owned(),
        })
    }

    /// Where no package has the name, apt reads `.` and `+` as a regular expression, or a last `+`
    /// as "install".
    fn check_names(&self, host: &Host, names: &[String]) -> Result<()> {
        let is_file = |name: &&String| name.starts_with('/') && name.ends_with(".deb");
        let names = names.iter().filter(|name| !is_file(name));
        if let Some(name) = names.clone().find(|name| name.contains('/')) {
            bail!(
                "'{name}' is not a package's name; give a release as `fromrepo`, and a file in \
                 `sources`"
            );
        }
        let doubtful: Vec<_> = names
            .filter(|name| name.contains(['.', '+', '(', ')']))
            .collect();
        if doubtful.is_empty() {
            return Ok(());
        }
        let policy = host.ask(
            tool("apt-cache", host)
                .args(["-q", "policy"])
                .args(&doubtful)
                .only_reads(),
        )?;
        let headings = policy.lines().filter(|line| !line.starts_with(' '));
        let known: BTreeSet<_> = headings
            .filter_map(|heading| heading.split(':').next())
            .collect();
        for name in doubtful {
            ensure!(
                name.split(':')
                    .next()
                    .is_some_and(|bare| known.contains(bare)),
                "Unable to locate package {name}"
            );
        }
        Ok(())
    }

    fn candidates(&self, host: &Host, names: &[String], options: &Options) -> Result<Newest> {
        let policy = host.ask(
            release(tool("apt-cache", host).args(["-q", "policy"]), options)
                .args(names)
                .only_reads(),
        )?;
        let (mut candidates, mut package) = (Newest::new(), "");
        for line in policy.lines() {
            match words(line)[..] {
                [heading] if !line.starts_with(' ') => package = heading.trim_end_matches(':'),
                ["Candidate:", version] if version != "(none)" => {
                    drop(candidates.insert(package.into(), version.into()))
                }
                _ => {}
            }
        }
        Ok(candidates)
    }

    fn upgrades(&self, host: &Host, options: &Options) -> Result<Option<Newest>> {
        let verb = if options.dist_upgrade == Some(false) {
            "upgrade"
        } else {
            "dist-upgrade"
        };
        let steps = host.ask(
            release(tool("apt-get", host).args(["--just-print", verb]), options).only_reads(),
        )?;
        let upgrade = |line| match words(line)[..] {
            ["Conf", name, version, ..] => {
                Some((name.to_owned(), version.trim_start_matches('(').to_owned()))
            }
            _ => None,
        };
        Ok(Some(steps.lines().filter_map(upgrade).collect()))
    }

    /// Each list is true if it was fetched, `None` if it was current, and false if it was not to be
    /// had.
    fn refresh_report(&self, _: &Host, output: Output, _: &Options) -> Result<Value> {
        let mut report = Map::new();
        for (verb, list) in output
            .checked()?
            .lines()
            .filter_map(|line| line.split_once(' '))
        {
            match verb.split(':').next() {
                Some("Get") => {
                    report.insert(list.rsplit_once(" [").map_or(list, |(list, _)| list), true)
                }
                Some("Ign" | "Err") => report.insert(list, false),
                Some("Hit") => report.insert(list, ()),
                _ => None,
            };
        }
        Ok(report.into())
    }

    fn holds(&self, host: &Host) -> Result<Vec<String>> {
        let selections = &host.packages()?.inventory()?.selections;
        Ok(selections
            .iter()
            .filter(|(_, selection)| *selection == "hold")
            .map(|(name, _)| name.clone())
            .collect())
    }

    fn hold_command(&self, _: &Host, name: &str, held: bool) -> Result<Command> {
        Ok(Command::new("apt-mark").args([if held { "hold" } else { "unhold" }, name]))
    }

    fn version_in_file(&self, host: &Host, file: &Path) -> Result<Option<String>> {
        host.ask(
            Query::new("dpkg-deb")
                .arg("--field")
                .arg(file)
                .arg("Version"),
        )
        .map(Some)
    }

    fn details(&self, host: &Host, names: &[String], detail: &Detail) -> Result<Map> {
        details::of_dpkg(host, names, detail)
    }

    fn owner(&self, host: &Host, path: &str) -> Result<String> {
        let found = host.look_up(
            Query::new("dpkg-query").args(["--search", "--", path]),
            &[1],
        )?;
        Ok(found.split(':').next().unwrap_or_default().to_owned())
    }

    fn files_command(&self) -> Command {
        Command::new("dpkg-query").arg("--listfiles")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_packages_count_as_installed() {
        let paragraph = |name, status, architecture| {
            format!(
                "Package: {name}\nStatus: {status}\nArchitecture: {architecture}\nVersion: 1\n\
                 Description: d\n Version: 9\n\n"
            )
        };
        let inventory = read_status(
            &[
                paragraph("dpkg", "hold ok installed", "amd64"),
                paragraph("libc6", "install ok installed", "i386"),
                paragraph("broken", "install reinstreq half-installed", "all"),
                paragraph("gone", "deinstall ok config-files", "amd64"),
            ]
            .concat(),
        );
        assert_eq!(
            inventory.installed.keys().collect::<Vec<_>>(),
            ["dpkg", "libc6:i386"]
        );
        assert_eq!(inventory.removed.keys().collect::<Vec<_>>(), ["gone"]);
        assert_eq!(
            (&*inventory.version("dpkg"), &*inventory.selections["dpkg"]),
            ("1", "hold")
        );
    }
}
