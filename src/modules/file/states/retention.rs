//! `file.retention_schedule`.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::DateTime;

use super::tidy::local_time;
use crate::runtime::prelude::*;
use crate::sys::paths;

state! {
    /// Thin out a folder of backups.
    "file.retention_schedule" strict => retention_schedule(Retention {
        /// The folder.
        name: String,
        /// How many to keep, or `all`, of `most_recent` and of `first_of_` each `hour`, `day`,
        /// `week`, `month` and `year`.
        retain: Map,
        /// The format of the names, if they tell the time. Else it is the modification time.
        strptime_format: Option<String>,
        _timezone: Unsupported,
    }),
}

fn retention_schedule(
    Retention {
        name,
        retain,
        strptime_format,
        ..
    }: Retention,
    host: &Host,
) -> Result<Plan> {
    let root = host.state_path(&name)?;
    ensure!(
        host.is_folder(&root),
        "Name provided to file.retention must be a directory"
    );
    ensure!(
        !retain.is_empty(),
        "`retain` is empty, which would remove every file; say what to keep"
    );
    let (mut dated, mut ignored) = (
        BTreeSet::new(),
        BTreeSet::from([".", ".."].map(PathBuf::from)),
    );
    for path in host.children(&root)? {
        let file = PathBuf::from(path.file_name().unwrap_or_default());
        let time = match &strptime_format {
            Some(format) => DateTime::strptime(format, paths::to_text(&file)).ok(),
            None => host
                .link_metadata(&path)?
                .map(|found| local_time(found.mtime()))
                .transpose()?,
        };
        match time {
            Some(time) => dated.insert((time, file)),
            None => ignored.insert(file),
        };
    }
    let mut retained = BTreeSet::new();
    for (rule, count) in retain {
        let count = if count == *"all" {
            usize::MAX
        } else {
            usize::from_value(count).with_context(|| format!("`{rule}`"))?
        };
        let (period, count) = match rule.to_string().as_str() {
            "most_recent" => ("%Y%m%d%H%M%S", count),
            "first_of_hour" => ("%Y%m%d%H", count),
            "first_of_day" => ("%Y%m%d", count),
            // Salt keeps one week more than it is asked to.
            "first_of_week" => ("%G%V", count.saturating_add(1)),
            "first_of_month" => ("%Y%m", count),
            "first_of_year" => ("%Y", count),
            _ => bail!("`retain` has no rule {rule}"),
        };
        if rule == *"most_recent" {
            // Several may be of one second.
            retained.extend(dated.iter().rev().take(count).map(|(_, file)| file.clone()));
        }
        let firsts: BTreeMap<_, _> = dated
            .iter()
            .rev()
            .map(|(time, file)| (time.strftime(period).to_string(), file))
            .collect();
        retained.extend(firsts.into_values().rev().take(count).cloned());
    }
    let deleted: BTreeSet<PathBuf> = dated
        .into_iter()
        .map(|(_, file)| file)
        .filter(|file| !retained.contains(file))
        .collect();
    let listed = |files: &BTreeSet<PathBuf>| files.iter().rev().collect::<Value>();
    let mut changes = map! {
        "retained" => listed(&retained),
        "deleted" => listed(&deleted),
        "ignored" => listed(&ignored),
    };
    if deleted.is_empty() {
        changes.clear();
    }
    let removal = host.removal(deleted.iter().map(|file| root.join(file)), &[])?;
    let forecast = format!(
        "{} backups would have been removed from {name}.\n",
        deleted.len()
    );
    Ok(Plan::predict(
        Outcome::new(deleted.is_empty().then_some(true), forecast).with_changes(changes.clone()),
        move |live| {
            removal.carry_out(live)?;
            Ok(Outcome::ok(format!(
                "{} backups were removed from {name}.\n",
                deleted.len()
            ))
            .with_changes(changes))
        },
    ))
}
