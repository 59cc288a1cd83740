//! Groups of packages and security advisories, which dnf and yum know.

use crate::modules::pkg::packages::{Options, Targets};
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Advisories {
        /// The advisory.
        name: String,
        /// Several, in place of `name`.
        advisory_ids: Vec<String>,
        options: Options,
    }
}

state! {
    /// Keep the mandatory and default packages of a group installed (dnf, yum).
    "pkg.group_installed" => group_installed(Group {
        /// The group.
        name: String,
        /// Default packages to leave out.
        skip: Vec<String>,
        /// Optional packages to add.
        include: Vec<String>,
        options: Options,
    }),
    /// Keep the updates of advisories installed (dnf, yum).
    "pkg.patch_installed" => patch_installed(Advisories),
    /// Fetch the updates of advisories (dnf, yum).
    "pkg.patch_downloaded" => patch_downloaded(Advisories),
}

/// Each item of `group info` with its heading. dnf 4 and yum put the items below `Heading:`; dnf 5
/// puts the first after `Heading : `, and each other after a colon of its own.
fn listed_in_group(described: &str) -> Vec<(&str, &str)> {
    let (mut heading, mut items) = ("", Vec::new());
    for line in described.lines() {
        let (label, item) = line.split_once(':').unwrap_or(("", line));
        if !label.trim().is_empty() {
            heading = label.trim();
        }
        let item = item.trim().trim_start_matches(['=', '+', '-']);
        items.extend((!item.is_empty()).then_some((heading, item)));
    }
    items
}

fn group_installed(
    Group {
        name,
        skip,
        include,
        options,
    }: Group,
    host: &Host,
) -> Result<Plan> {
    let packages = host.packages()?;
    let described = host.ask(
        packages
            .dnf(&options)?
            .args(["-q", "group", "info", plain_name(&name)?])
            .only_reads(),
    )?;
    let listed = listed_in_group(&described);
    // dnf ends with success for a group that it does not know.
    ensure!(
        listed
            .iter()
            .any(|(heading, _)| heading.to_lowercase().ends_with(" packages")),
        "Group '{name}' not found, or it lists no packages"
    );
    let mut members = include;
    for (heading, package) in listed {
        let is_skipped = skip.iter().any(|skipped| skipped == package);
        match heading.to_lowercase().as_str() {
            "mandatory packages" if is_skipped => {
                bail!("The following mandatory packages cannot be skipped: {package}")
            }
            "mandatory packages" | "default packages" if !is_skipped => {
                members.push(package.to_owned())
            }
            _ => {}
        }
    }
    let inventory = packages.inventory()?;
    let (there, missing): (Vec<_>, Vec<_>) = members
        .into_iter()
        .partition(|member| inventory.installed.contains_key(member));
    let (predicted, done) = match (there.is_empty(), missing.is_empty()) {
        (_, true) => {
            return Ok(Plan::already_right(format!(
                "Group '{name}' is already installed"
            )));
        }
        (true, _) => ("will be installed", "installed"),
        (false, _) => ("is partially installed and will be updated", "updated"),
    };
    Ok(Plan::change(
        format!("Group '{name}' {predicted}"),
        Map::new(),
        move |live| {
            let changes = live
                .packages()?
                .install(live, &Targets::of(missing), false, &options)?
                .checked(live)?;
            Ok(Outcome::ok(format!("Group '{name}' was {done}")).with_changes(changes))
        },
    ))
}

fn patch_installed(
    Advisories {
        name,
        advisory_ids,
        options,
    }: Advisories,
    host: &Host,
) -> Result<Plan> {
    let pending = host.ask(
        host.packages()?
            .dnf(&options)?
            .args(["-q", "updateinfo", "list"])
            .only_reads(),
    )?;
    let mut advisories = if advisory_ids.is_empty() {
        vec![name]
    } else {
        advisory_ids
    };
    advisories.retain(|advisory| {
        pending
            .lines()
            .any(|line| line.split_whitespace().next() == Some(advisory))
    });
    if advisories.is_empty() {
        return Ok(Plan::already_right(
            "Advisory patch is not needed or related packages are already installed",
        ));
    }
    let verb = if options.downloads_only() {
        "downloaded"
    } else {
        "installed"
    };
    Ok(Plan::change(
        format!(
            "The following advisory patches would be {verb}: {}",
            advisories.join(", ")
        ),
        Map::new(),
        move |live| {
            let changes = live
                .packages()?
                .patch(live, &advisories, &options)?
                .checked(live)?;
            Ok(Outcome::ok(format!(
                "Advisory patches {verb}: {}",
                advisories.join(", ")
            ))
            .with_changes(changes))
        },
    ))
}

fn patch_downloaded(mut advisories: Advisories, host: &Host) -> Result<Plan> {
    advisories.options.downloadonly = true;
    patch_installed(advisories, host)
}
