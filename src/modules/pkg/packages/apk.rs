//! Alpine's apk.

use super::listings::{dashed_table, installed, newest, only, split_name};
use super::version::Scheme;
use super::{Action, Inventory, Manager, Newest, Options, Versions};
use crate::runtime::prelude::*;

pub struct Apk;

/// Reads `apk policy`. A repository with a tag, such as `@edge`, supplies only what names that tag.
fn untagged(policy: &str) -> Versions {
    let (mut table, mut name, mut version) = (Versions::new(), "", "");
    for line in policy.lines() {
        if let Some(package) = line.strip_suffix(" policy:") {
            name = package;
        } else if !line.starts_with("    ") {
            version = line.trim().trim_end_matches(':');
        } else if !line.trim_start().starts_with('@') {
            table.entry(name.into()).or_default().push(version.into());
        }
    }
    table
}

impl Manager for Apk {
    fn scheme(&self) -> Scheme {
        Scheme::Apk
    }

    fn database(&self) -> &'static [&'static str] {
        &["/lib/apk/db/installed", "/usr/lib/apk/db/installed"]
    }

    fn inventory(&self, host: &Host) -> Result<Inventory> {
        Ok(installed(dashed_table(
            &host.ask(Query::new("apk").args(["info", "-v"]))?,
            1,
        )))
    }

    fn offered(&self, host: &Host, names: &[String], options: &Options) -> Result<Versions> {
        let found = host.ask(
            Query::new("apk")
                .args(["search", "--exact", "--all"])
                .option("--repository", options.repository())
                .args(names),
        )?;
        Ok(only(dashed_table(&found, 1), names))
    }

    fn candidates(&self, host: &Host, names: &[String], options: &Options) -> Result<Newest> {
        let repositories = host.lines_of("/etc/apk/repositories")?;
        let has_tags = repositories
            .iter()
            .any(|line| line.trim_start().starts_with('@'));
        let offered = if has_tags {
            let policy = Query::new("apk")
                .arg("policy")
                .option("--repository", options.repository());
            untagged(&host.ask(policy.args(names))?)
        } else {
            self.offered(host, names, options)?
        };
        Ok(newest(offered, Scheme::Apk))
    }

    /// The version stays in `/etc/apk/world`.
    fn pins_for_good(&self) -> bool {
        true
    }

    /// `--upgrade` also upgrades all that the packages depend on.
    fn tells_updates_apart(&self) -> bool {
        true
    }

    fn command(&self, _: &Host, action: Action, options: &Options) -> Result<Command> {
        ensure!(
            !options.downloads_only(),
            "apk cannot fetch a package without installing it"
        );
        let flags: &[&str] = match action {
            Action::Refresh => &["update"],
            Action::Update => &["add", "--upgrade"],
            Action::Install | Action::Downgrade | Action::InstallFiles => &["add"],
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
