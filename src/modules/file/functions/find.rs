//! `file.find`.

use crate::data::hash::Algorithm;
use crate::data::pattern::{IGNORECASE, Pattern, fnmatch};
use crate::data::text;
use crate::data::words::split_words;
use crate::runtime::prelude::*;
use crate::sys::paths;

exec! {
    /// The paths at and below a path that meet every condition, sorted.
    "file.find" strict => find(Find {
        /// Where to start; may be a shell pattern.
        path: String,
        /// `delete` or `print`, without a value.
        args: Varargs,
        /// A shell pattern for the name.
        name: Option<String>,
        /// The same, ignoring case.
        iname: Option<String>,
        /// A regular expression for the start of the name.
        regex: Option<String>,
        /// The same, ignoring case.
        iregex: Option<String>,
        /// Letters for the kinds: `f`, `d`, `l`, `b`, `c`, `p`, `s`, or `a` for all.
        r#type: Option<String>,
        /// Owners, by name or number, with commas between.
        owner: Option<String>,
        /// Groups, likewise.
        group: Option<String>,
        /// A size like `10m`; with `+` at least that, with `-` at most.
        size: Option<String>,
        /// An age like `2d` or `1w3h`: changed within it, or with `-` before it.
        mtime: Option<String>,
        /// A regular expression for the content.
        grep: Option<String>,
        /// How many levels to go down at most.
        maxdepth: Option<usize>,
        /// How many levels to go down at least.
        mindepth: usize = 0,
        /// What to return of each: `path`, `name`, `size`, `type`, `mode`, `mtime`, `user`,
        /// `group`, `md5`.
        print: String = "path",
        /// Remove those found that are of these kinds.
        delete: Option<String>,
        /// A command to run for each, where `{}` stands for its path.
        exec: Option<String>,
    }),
}

type Condition<'a> = Box<dyn Fn(&Path, &Metadata) -> bool + 'a>;

fn letter(found: &Metadata) -> char {
    let letters = [
        (found.is_dir(), 'd'),
        (found.is_symlink(), 'l'),
        (found.is_block_device(), 'b'),
        (found.is_char_device(), 'c'),
        (found.is_fifo(), 'p'),
        (found.is_socket(), 's'),
    ];
    letters
        .into_iter()
        .find(|known| known.0)
        .map_or('f', |known| known.1)
}

fn file_name(path: &Path) -> String {
    paths::to_text(path.file_name().unwrap_or_default().as_ref())
}

fn words(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ' ']).filter(|word| !word.is_empty())
}

/// Sums parts like `1w3h`. Returns the sum, and the last unit's worth.
fn quantity(text: &str, units: &[(char, f64)], bare: f64) -> Result<(f64, f64)> {
    let text = text.trim_start_matches(['+', '-']).to_lowercase();
    text.split_inclusive(char::is_alphabetic)
        .try_fold((0.0, bare), |(sum, _), part| {
            let unit = units.iter().find(|unit| part.ends_with(unit.0));
            let number: f64 = part
                .trim_end_matches(|c| unit.is_some_and(|unit| unit.0 == c))
                .trim()
                .parse()
                .with_context(|| format!("cannot read {text}"))?;
            let worth = unit.map_or(bare, |unit| unit.1);
            Ok((sum + number * worth, worth))
        })
}

fn conditions<'a>(args: &'a Find, host: &'a Host) -> Result<Vec<Condition<'a>>> {
    let mut all: Vec<Condition> = Vec::new();
    if let Some(glob) = &args.name {
        all.push(Box::new(|path, _| fnmatch(&file_name(path), glob)));
    }
    if let Some(glob) = &args.iname {
        all.push(Box::new(|path, _| {
            fnmatch(&file_name(path).to_lowercase(), &glob.to_lowercase())
        }));
    }
    for (regex, flags) in [(&args.regex, 0), (&args.iregex, IGNORECASE)] {
        if let Some(pattern) = regex
            .as_ref()
            .map(|regex| Pattern::new(regex, flags))
            .transpose()?
        {
            all.push(Box::new(move |path, _| {
                pattern
                    .match_start(&file_name(path))
                    .is_ok_and(|found| found.is_some())
            }));
        }
    }
    if let Some(kinds) = &args.r#type {
        all.push(Box::new(|_, found| kinds.contains(['a', letter(found)])));
    }
    if let Some(owners) = &args.owner {
        let uids: Vec<u32> = words(owners)
            .filter_map(|owner| owner.parse().ok().or_else(|| Some(host.user(owner)?.uid)))
            .collect();
        all.push(Box::new(move |_, found| uids.contains(&found.uid())));
    }
    if let Some(groups) = &args.group {
        let gids: Vec<u32> = words(groups)
            .filter_map(|group| group.parse().ok().or_else(|| Some(host.group(group)?.gid)))
            .collect();
        all.push(Box::new(move |_, found| gids.contains(&found.gid())));
    }
    if let Some(size) = &args.size {
        let units: Vec<_> = "bkmgt"
            .chars()
            .zip((0..).map(|power| 1024f64.powi(power)))
            .collect();
        let (bytes, unit) = quantity(size, &units, 1.0)?;
        let range = match size.chars().next() {
            Some('+') => bytes..=f64::MAX,
            Some('-') => 0.0..=bytes,
            _ => bytes..=bytes + unit - 1.0,
        };
        all.push(Box::new(move |_, found| {
            range.contains(&(found.len() as f64))
        }));
    }
    if let Some(age) = &args.mtime {
        let units = [
            ('w', 604_800.0),
            ('d', 86_400.0),
            ('h', 3600.0),
            ('m', 60.0),
            ('s', 1.0),
        ];
        let then = jiff::Timestamp::now().as_second() - quantity(age, &units, 86_400.0)?.0 as i64;
        all.push(Box::new(move |_, found| {
            if age.starts_with('-') {
                found.mtime() >= then
            } else {
                found.mtime() <= then
            }
        }));
    }
    if let Some(pattern) = args
        .grep
        .as_ref()
        .map(|regex| Pattern::new(regex, 0))
        .transpose()?
    {
        let content =
            |path: &Path| text::decode(&host.read(path).ok().flatten().unwrap_or_default());
        all.push(Box::new(move |path, found| {
            found.is_file()
                && pattern
                    .search(&content(path))
                    .is_ok_and(|found| found.is_some())
        }));
    }
    Ok(all)
}

fn describe(path: &Path, found: &Metadata, fields: &str, host: &Host) -> Result<Value> {
    let field = |name| {
        Ok(match name {
            "path" => path.into(),
            "name" => paths::from_text(&file_name(path)).into(),
            "size" => found.len().into(),
            "type" => letter(found).to_string().into(),
            "mode" => (found.mode() & 0o7777).into(),
            "mtime" => found.mtime().into(),
            "user" => host.user_name(found.uid()),
            "group" => host.group_name(found.gid()),
            "md5" => found
                .is_file()
                .then(|| host.digest(Algorithm::Md5, path))
                .transpose()?
                .unwrap_or_default()
                .into(),
            _ => bail!("`print` cannot show {name}"),
        })
    };
    let mut values = words(fields).map(field).collect::<Result<Vec<Value>>>()?;
    Ok(if values.len() == 1 {
        values.remove(0)
    } else {
        values.into()
    })
}

fn find(args: Find, live: &Live) -> Result<Vec<Value>> {
    let is_known = |word: &&Value| *word == "delete" || *word == "print";
    if let Some(word) = args.args.0.iter().find(|word| !is_known(word)) {
        bail!("file.find takes only delete or print without a value, not {word}");
    }
    let delete = args
        .args
        .0
        .contains(&"delete".into())
        .then(|| "f".to_owned())
        .or(args.delete.clone());
    let (conditions, mut results, mut doomed) = (conditions(&args, live)?, Vec::new(), Vec::new());
    for root in live.glob(&live.expand_home(&args.path))? {
        let top = root.components().count();
        for path in [vec![root.clone()], live.descendants(&root, false)?].concat() {
            let in_reach = (args.mindepth..=args.maxdepth.unwrap_or(usize::MAX))
                .contains(&(path.components().count() - top));
            let found = live
                .metadata(&path)
                .ok()
                .flatten()
                .or(live.link_metadata(&path)?);
            let Some(found) = found
                .filter(|found| in_reach && conditions.iter().all(|holds| holds(&path, found)))
            else {
                continue;
            };
            if let Some(kinds) = &delete {
                doomed.extend(kinds.contains(['a', letter(&found)]).then_some(path));
            } else if let Some(line) = &args.exec {
                let words: Vec<_> = split_words(line)?
                    .iter()
                    .map(|it| it.replace("{}", &paths::to_text(&path)))
                    .collect();
                let said = live.run(
                    &Command::default().args(words.iter().map(|word| paths::from_text(word))),
                )?;
                results.push(
                    format!(
                        "{}:\n{}\n",
                        Value::from(paths::from_text(&words.join(" "))),
                        said.stdout
                    )
                    .into(),
                );
            } else {
                results.push(describe(&path, &found, &args.print, live)?);
            }
        }
    }
    results.extend(
        live.removal(doomed, &[])?
            .carry_out(live)?
            .into_iter()
            .map(Value::from),
    );
    results.sort_by(Value::key_order);
    Ok(results)
}
