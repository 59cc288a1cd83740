//! States that remove what has grown old.

use std::collections::HashSet;

use jiff::civil::DateTime;

use crate::data::pattern::Pattern;
use crate::function::Field;
use crate::modules::file::patterns::{any_of, any_spelling};
use crate::runtime::prelude::*;
use crate::sys::paths;
use crate::sys::removal::MountPoints;

state! {
    /// Remove the files below a folder that are old or large.
    #[screen(screen)]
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
        /// Regular expressions for names to spare, each with all that it holds or links to.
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
}

pub fn local_time(seconds: i64) -> Result<DateTime> {
    Ok(jiff::tz::TimeZone::system().to_datetime(jiff::Timestamp::from_second(seconds)?))
}

/// `K`, `KiB` and so on are powers of 1024; `KB` of 1000.
fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_uppercase();
    let power = unit
        .chars()
        .next()
        .map_or(Some(0), |letter| "BKMGTP".find(letter));
    let base: f64 = if unit.len() == 2 && unit.ends_with('B') {
        1000.0
    } else {
        1024.0
    };
    let (number, power) = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)
        .zip(power)
        .with_context(|| format!("`size` cannot be {text}; write it like 10M"))?;
    Ok((number * base.powi(power as i32)) as u64)
}

/// A limit that is left empty, as by a missing pillar value, would make every file due.
fn screen(fields: &'static [Field], given: &Map) -> Result<()> {
    let only = given.get_str("age_size_only").unwrap_or_default();
    for limit in ["age", "size"] {
        match given.get(limit) {
            Some(Value::Null | Value::Bool(_)) => {
                bail!("`{limit}` is no number; give one, or remove it")
            }
            None if only.eq_ignore_ascii_case(limit) => {
                bail!("`age_size_only` asks for `{limit}`, which is not given; add it")
            }
            _ => {}
        }
    }
    super::screen::for_removal(fields, given)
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
        let (days, bytes) = match args
            .age_size_only
            .as_deref()
            .unwrap_or_default()
            .to_lowercase()
            .as_str()
        {
            "" => (
                days.filter(|days| *days > 0),
                bytes.filter(|bytes| *bytes > 0),
            ),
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
        Ok(Limits {
            days,
            bytes,
            needs_both,
            time_of,
            today: jiff::ZonedDateTime::now().date(),
        })
    }

    fn are_reached_by(&self, found: &Metadata) -> Result<bool> {
        let age = self
            .today
            .duration_since(local_time((self.time_of)(found))?.date())
            .as_hours()
            .max(0)
            / 24;
        let size = if found.is_file() { found.len() } else { 0 };
        Ok(
            match (
                self.days.map(|days| age >= days.into()),
                self.bytes.map(|bytes| size >= bytes),
            ) {
                (Some(is_old), Some(is_large)) if self.needs_both => is_old && is_large,
                (Some(is_old), Some(is_large)) => is_old || is_large,
                (is_old, is_large) => is_old.or(is_large).unwrap_or(true),
            },
        )
    }
}

impl Tidied {
    fn is_named_by(&self, patterns: &[Pattern], path: &Path) -> Result<bool> {
        let name = Path::new(path.file_name().unwrap_or_default());
        let label = paths::to_text(if self.full_path_match { path } else { name });
        any_spelling(&label, |label| {
            any_of(patterns, |pattern| pattern.match_start(label))
        })
    }

    /// Those of `paths` that `exclude` names, or that a name which it matches holds or leads to.
    fn spared<'a>(
        &self,
        root: &Path,
        paths: &'a [PathBuf],
        host: &Host,
    ) -> Result<HashSet<&'a PathBuf>> {
        let (exclude, real_root) = (compile(&self.exclude)?, host.real_path(root));
        let (mut spared, mut places) = (HashSet::new(), HashSet::new());
        for path in paths {
            if self.is_named_by(&exclude, path)? {
                spared.insert(path);
                places.insert(host.real_path(path));
            }
        }
        // A link back to the top would spare everything.
        places.retain(|place| !real_root.starts_with(place));
        if !places.is_empty() {
            let is_within = |path: &Path| {
                host.real_path(path)
                    .ancestors()
                    .any(|it| places.contains(it))
            };
            spared.extend(
                paths
                    .iter()
                    .filter(|path| is_within(path) || path.parent().is_some_and(is_within)),
            );
        }
        Ok(spared)
    }
}

fn compile(sources: &[String]) -> Result<Vec<Pattern>> {
    sources
        .iter()
        .map(|source| Pattern::new(source, 0))
        .collect()
}

fn tidied(args: Tidied, host: &Host) -> Result<Plan> {
    let (name, root) = (args.name.clone(), host.state_path(&args.name)?);
    ensure!(
        host.is_folder(&root),
        "{name} does not exist or is not a directory."
    );
    ensure!(
        !args.matches.iter().any(String::is_empty),
        "`matches` has an empty pattern, which every file would match; write .* if that is meant"
    );
    let matches = compile(&args.matches)?;
    let (limits, mounts) = (Limits::of(&args)?, MountPoints::read(host));
    let paths = host.descendants(&root, args.followlinks)?;
    let spared = args.spared(&root, &paths, host)?;
    let (mut doomed, mut occupied) = (Vec::new(), HashSet::new());
    // Backwards, so that what a folder holds is judged before the folder.
    for path in paths.iter().rev() {
        let Some(found) = host.link_metadata(path)? else {
            continue;
        };
        let must_stay = occupied.contains(path)
            || spared.contains(path)
            || !limits.are_reached_by(&found)?
            || (found.is_symlink() && !args.rmlinks)
            || mounts.has(path, host);
        if must_stay {
            occupied.extend(path.parent().map(Path::to_owned));
        } else if args.is_named_by(&matches, path)? && (args.rmdirs || !found.is_dir()) {
            doomed.push(path.clone());
        }
    }
    if doomed.is_empty() {
        return Ok(Plan::already_right(format!(
            "Nothing to remove from directory {name}"
        )));
    }
    doomed.reverse();
    doomed.sort_by_key(|path| std::cmp::Reverse(path.components().count()));
    let removal = host.removal(&doomed, &[])?;
    Ok(Plan::change(
        format!("{name} is set for tidy"),
        map! {"removed" => doomed},
        move |live| {
            let removed = removal.carry_out(live)?;
            let comment = format!(
                "Removed {} files or directories from directory {name}",
                removed.len()
            );
            Ok(Outcome::ok(comment).with_changes(map! {"removed" => removed}))
        },
    ))
}

fn pruned(
    Pruned {
        name,
        recurse,
        ignore_errors,
        older_than,
    }: Pruned,
    host: &Host,
) -> Result<Plan> {
    let path = host.state_path(&name)?;
    if !host.is_folder(&path) {
        return Ok(Plan::already_right(format!(
            "Directory {name} is not present"
        )));
    }
    Ok(Plan::change(
        format!("Directory {name} is set for removal"),
        map! {"deleted" => &name},
        move |live| {
            let (mut removed, left) = live.prune(&path, recurse || ignore_errors, older_than)?;
            if !left.is_empty() && (!ignore_errors || removed.is_empty()) {
                return Ok(
                    Outcome::failed(format!("Failed to remove directory {name}"))
                        .with_changes(map! {"deleted" => removed, "errors" => left}),
                );
            }
            removed.sort();
            Ok(match recurse || ignore_errors {
                _ if removed.is_empty() => Outcome::ok(""),
                true => Outcome::ok(format!(
                    "Recursively removed empty directories under {name}"
                ))
                .with_changes(map! {"deleted" => removed}),
                false => Outcome::ok(format!("Removed directory {name}"))
                    .with_changes(map! {"deleted" => name}),
            })
        },
    ))
}
