//! States that remove what has grown old.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::civil::DateTime;

use crate::sys::unix::paths;
use crate::data::pattern::Pattern;
use crate::modules::file::patterns::any_of;
use crate::runtime::prelude::*;
use crate::sys::unix::removal::MountPoints;

state! {
    /// Remove the files below a folder that are old or large.
    "file.tidied" => tidied(Tidied {
        /// The folder.
        name: String,
        /// The age, in days, from which a file goes. With 0, only `size` counts.
        age: u32 = 0,
        /// The size from which a file goes: bytes, or like `10M`. With 0, only `age` counts.
        size: String = 0,
        /// `OR`, or `AND` to ask for both age and size.
        age_size_logical_operator: String = "OR",
        /// `age` or `size`, to look at just that.
        age_size_only: Option<String>,
        /// Regular expressions, one of which a name must match.
        matches: Vec<String> = ".*",
        /// Regular expressions for names to spare.
        exclude: Vec<String>,
        /// Match whole paths rather than names.
        full_path_match: bool,
        /// `atime`, `mtime` or `ctime`.
        time_comparison: String = "atime",
        /// Remove folders too, unless they hold something that is not due or is to be spared.
        rmdirs: bool,
        /// Remove links too.
        rmlinks: bool = true,
        /// Go into linked folders.
        followlinks: bool,
    }),
    /// Remove a folder if it is empty.
    "file.pruned" strict => pruned(Pruned {
        /// The folder.
        name: String,
        /// First remove the empty folders below it.
        recurse: bool,
        /// As `recurse`, succeeding although some are not empty.
        ignore_errors: bool,
        /// Only folders that have not changed for this many days.
        older_than: Option<i64>,
    }),
    /// Thin out a folder of backups.
    "file.retention_schedule" strict => retention_schedule(Retention {
        /// The folder.
        name: String,
        /// How many to keep, or `all`, of `most_recent` and of `first_of_` each `hour`, `day`, `week`, `month` and `year`.
        retain: Map,
        /// The format of the names, if they tell the time. Else it is the modification time.
        strptime_format: Option<String>,
        _timezone: Unsupported,
    }),
}

fn local_time(seconds: i64) -> Result<DateTime> {
    Ok(jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::from_second(seconds)?))
}

/// `K`, `KiB` and so on are powers of 1024; `KB` of 1000.
fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_uppercase();
    let power = unit.chars().next().map_or(Some(0), |letter| "BKMGTP".find(letter));
    let base: f64 = if unit.len() == 2 && unit.ends_with('B') { 1000.0 } else { 1024.0 };
    let (number, power) = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)
        .zip(power)
        .with_context(|| format!("`size` cannot be {text}; write it like 10M"))?;
    Ok((number * base.powi(power as i32)) as u64)
}

/// What makes a file due.
struct Limits {
    days: Option<u32>,
    bytes: Option<u64>,
    needs_both: bool,
    time_of: fn(&Metadata) -> i64,
    today: jiff::civil::Date,
}

impl Limits {
    fn of(args: &Tidied) -> Result<Limits> {
        let (days, bytes) = (Some(args.age), Some(parse_size(&args.size)?));
        let (days, bytes) = match args.age_size_only.as_deref().unwrap_or_default().to_lowercase().as_str() {
            "" => (days.filter(|days| *days > 0), bytes.filter(|bytes| *bytes > 0)),
            "age" => (days, None),
            "size" => (None, bytes),
            other => bail!("`age_size_only` must be age or size, not {other}"),
        };
        let needs_both = match args.age_size_logical_operator.to_uppercase().as_str() {
            "AND" => true,
            "OR" => false,
            other => bail!("`age_size_logical_operator` must be AND or OR, not {other}"),
        };
        let time_of = match args.time_comparison.to_lowercase().as_str() {
            "atime" => Metadata::atime,
            "mtime" => Metadata::mtime,
            "ctime" => Metadata::ctime,
            other => bail!("`time_comparison` must be atime, mtime or ctime, not {other}"),
        };
        Ok(Limits { days, bytes, needs_both, time_of, today: jiff::ZonedDateTime::now().date() })
    }

    fn are_reached_by(&self, found: &Metadata) -> Result<bool> {
        let age = self.today.duration_since(local_time((self.time_of)(found))?.date()).as_hours().max(0) / 24;
        let size = if found.is_file() { found.len() } else { 0 };
        Ok(match (self.days.map(|days| age >= days.into()), self.bytes.map(|bytes| size >= bytes)) {
            (Some(is_old), Some(is_large)) if self.needs_both => is_old && is_large,
            (Some(is_old), Some(is_large)) => is_old || is_large,
            (is_old, is_large) => is_old.or(is_large).unwrap_or(true),
        })
    }
}

fn tidied(args: Tidied, host: &Host) -> Result<Plan> {
    let (name, root) = (args.name.clone(), host.state_path(&args.name)?);
    ensure!(host.is_folder(&root), "{name} does not exist or is not a directory.");
    let compile = |sources: &[String]| sources.iter().map(|source| Pattern::new(source, 0)).collect::<Result<Vec<_>>>();
    let (matches, exclude) = (compile(&args.matches)?, compile(&args.exclude)?);
    let (limits, mounts) = (Limits::of(&args)?, MountPoints::read(host));
    let (mut doomed, mut occupied) = (Vec::new(), HashSet::new());
    // Backwards, so that what a folder holds is judged before the folder.
    for path in host.descendants(&root, args.followlinks)?.into_iter().rev() {
        let Some(found) = host.link_metadata(&path)? else { continue };
        let label =
            paths::to_text(if args.full_path_match { &path } else { path.file_name().unwrap_or_default().as_ref() });
        let any = |patterns: &[Pattern]| any_of(patterns, |pattern| pattern.match_start(&label));
        let must_stay = occupied.contains(&path)
            || !limits.are_reached_by(&found)?
            || any(&exclude)?
            || (found.is_symlink() && !args.rmlinks)
            || mounts.has(&path, host);
        if must_stay {
            occupied.extend(path.parent().map(Path::to_owned));
        } else if any(&matches)? && (args.rmdirs || !found.is_dir()) {
            doomed.push(path);
        }
    }
    if doomed.is_empty() {
        return Ok(Plan::already_right(format!("Nothing to remove from directory {name}")));
    }
    doomed.reverse();
    doomed.sort_by_key(|path| std::cmp::Reverse(path.components().count()));
    let removal = host.removal(&doomed, &[])?;
    Ok(Plan::change(format!("{name} is set for tidy"), map! {"removed" => doomed}, move |live| {
        let removed = removal.carry_out(live)?;
        let comment = format!("Removed {} files or directories from directory {name}", removed.len());
        Ok(Outcome::ok(comment).with_changes(map! {"removed" => removed}))
    }))
}

fn pruned(Pruned { name, recurse, ignore_errors, older_than }: Pruned, host: &Host) -> Result<Plan> {
    let path = host.state_path(&name)?;
    if !host.is_folder(&path) {
        return Ok(Plan::already_right(format!("Directory {name} is not present")));
    }
    Ok(Plan::change(format!("Directory {name} is set for removal"), map! {"deleted" => &name}, move |live| {
        let (mut removed, left) = live.prune(&path, recurse || ignore_errors, older_than)?;
        if !left.is_empty() && (!ignore_errors || removed.is_empty()) {
            return Ok(Outcome::failed(format!("Failed to remove directory {name}"))
                .with_changes(map! {"deleted" => removed, "errors" => left}));
        }
        removed.sort();
        Ok(match recurse || ignore_errors {
            _ if removed.is_empty() => Outcome::ok(""),
            true => Outcome::ok(format!("Recursively removed empty directories under {name}"))
                .with_changes(map! {"deleted" => removed}),
            false => Outcome::ok(format!("Removed directory {name}")).with_changes(map! {"deleted" => name}),
        })
    }))
}

fn retention_schedule(Retention { name, retain, strptime_format, .. }: Retention, host: &Host) -> Result<Plan> {
    let root = host.state_path(&name)?;
    ensure!(host.is_folder(&root), "Name provided to file.retention must be a directory");
    ensure!(!retain.is_empty(), "`retain` is empty, which would remove every file; say what to keep");
    let (mut dated, mut ignored) = (BTreeSet::new(), BTreeSet::from([".", ".."].map(PathBuf::from)));
    for path in host.children(&root)? {
        let file = PathBuf::from(path.file_name().unwrap_or_default());
        let time = match &strptime_format {
            Some(format) => DateTime::strptime(format, paths::to_text(&file)).ok(),
            None => host.link_metadata(&path)?.map(|found| local_time(found.mtime())).transpose()?,
        };
        match time {
            Some(time) => dated.insert((time, file)),
            None => ignored.insert(file),
        };
    }
    let mut retained = BTreeSet::new();
    for (rule, count) in retain {
        let count =
            if count == *"all" { usize::MAX } else { usize::from_value(count).with_context(|| format!("`{rule}`"))? };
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
        let firsts: BTreeMap<_, _> =
            dated.iter().rev().map(|(time, file)| (time.strftime(period).to_string(), file)).collect();
        retained.extend(firsts.into_values().rev().take(count).cloned());
    }
    let deleted: BTreeSet<PathBuf> =
        dated.into_iter().map(|(_, file)| file).filter(|file| !retained.contains(file)).collect();
    let listed = |files: &BTreeSet<PathBuf>| files.iter().rev().collect::<Value>();
    let mut changes =
        map! {"retained" => listed(&retained), "deleted" => listed(&deleted), "ignored" => listed(&ignored)};
    if deleted.is_empty() {
        changes.clear();
    }
    let removal = host.removal(deleted.iter().map(|file| root.join(file)), &[])?;
    let forecast = format!("{} backups would have been removed from {name}.\n", deleted.len());
    Ok(Plan::predict(
        Outcome::new(deleted.is_empty().then_some(true), forecast).with_changes(changes.clone()),
        move |live| {
            removal.carry_out(live)?;
            Ok(Outcome::ok(format!("{} backups were removed from {name}.\n", deleted.len())).with_changes(changes))
        },
    ))
}
