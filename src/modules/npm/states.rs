//! Node packages.

use super::functions::{Install, List, Project, Uninstall, install, list, uninstall};
use crate::runtime::prelude::*;

state! {
    /// Keep Node packages installed.
    #[needs(has_npm)]
    "npm.installed" strict => installed(Installed {
        /// The package, with perhaps `@VERSION`.
        name: String,
        /// Several, in place of `name`.
        pkgs: Vec<String>,
        project: Project,
        /// The user that npm runs as.
        user: Option<String>,
        /// Install them even if they are there.
        force_reinstall: bool,
    }),
    /// Keep a Node package uninstalled.
    #[needs(has_npm)]
    "npm.removed" strict => removed(Removed {
        /// The package.
        name: String,
        project: Project,
        /// The user that npm runs as.
        user: Option<String>,
    }),
}

fn has_npm(host: &Host) -> Result<()> {
    ensure!(host.has_program("npm"), "'npm' binary not found on system");
    Ok(())
}

/// Empty while there is no project, which a dry run has not made.
fn present(host: &Host, project: &Project) -> Result<Value> {
    let ready = project.dir.iter().all(|folder| host.is_folder(folder));
    if ready {
        list(
            List {
                pkg: None,
                project: project.clone(),
                depth: Some(0),
            },
            host,
        )
    } else {
        Ok(Value::Null)
    }
}

fn installed(
    Installed {
        name,
        pkgs,
        mut project,
        user,
        force_reinstall,
    }: Installed,
    host: &Host,
) -> Result<Plan> {
    project.runas = user.or(project.runas);
    let present = present(host, &project)?;
    let is_there =
        |wanted: &String| match wanted.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
            Some((name, version)) => present
                .get(name)
                .and_then(|package| package.get("version"))
                .is_some_and(|own| own == version),
            None => present
                .get(wanted)
                .is_some_and(|package| package.get("missing").is_none()),
        };
    let wanted = if pkgs.is_empty() { vec![name] } else { pkgs };
    let missing: Vec<_> = wanted
        .iter()
        .filter(|package| force_reinstall || !is_there(package))
        .cloned()
        .collect();
    if missing.is_empty() {
        return Ok(Plan::already_right(format!(
            "Package(s) '{}' are already installed",
            wanted.join(", ")
        )));
    }
    let (listed, changes) = (
        missing.join(", "),
        map! {"old" => Value::List(Vec::new()), "new" => missing.clone()},
    );
    Ok(Plan::change(
        format!("NPM package(s) '{listed}' are set to be installed"),
        changes.clone(),
        move |live| {
            install(
                Install {
                    pkg: None,
                    pkgs: missing,
                    project,
                    dry_run: false,
                    silent: false,
                },
                live,
            )?;
            Ok(
                Outcome::ok(format!("Package(s) '{listed}' successfully installed"))
                    .with_changes(changes),
            )
        },
    ))
}

fn removed(
    Removed {
        name,
        mut project,
        user,
    }: Removed,
    host: &Host,
) -> Result<Plan> {
    project.runas = user.or(project.runas);
    if present(host, &project)?.get(&name).is_none() {
        return Ok(Plan::already_right(format!(
            "Package '{name}' is not installed"
        )));
    }
    let (predicted, done) = (
        format!("Package '{name}' is set to be removed"),
        format!("Package '{name}' was successfully removed"),
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {&name => "Removed"},
        move |live| uninstall(Uninstall { pkg: name, project }, live).map(drop),
    ))
}
