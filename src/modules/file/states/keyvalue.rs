//! `file.keyvalue`: settings that are one line each.

use crate::data::text::{
    for_display, has_line_break, line_ending, lines_with_endings, without_ending,
};
use crate::modules::file::edit::Edit;
use crate::runtime::prelude::*;

state! {
    /// Keep the values of keys in a file of `KEY=VALUE` lines.
    "file.keyvalue" strict => keyvalue(KeyValue {
        /// The file.
        name: String,
        /// One key.
        key: Option<String>,
        /// Its value.
        value: Option<Value>,
        /// Several keys, with their values.
        key_values: Map,
        /// What stands between a key and its value.
        separator: String = "=",
        /// Add missing keys at the end.
        append_if_not_found: bool,
        /// Add missing keys at the start.
        prepend_if_not_found: bool,
        /// Show what changes.
        show_changes: bool = true,
        /// Succeed if the file is missing.
        ignore_if_missing: bool,
        /// Create the file if it is missing.
        create_if_missing: bool,
        /// How many lines a key may have; further ones in its section go. -1 for any number.
        count: i64 = 1,
        /// Characters that mark a comment from which a key may be taken.
        uncomment: Option<String>,
        /// Ignore case in keys.
        key_ignore_case: bool,
        /// Ignore case in values.
        value_ignore_case: bool,
        /// Remove every line that does not start with one of the keys.
        prune: bool,
        _search_only: Unsupported,
    }),
}

struct Setting {
    key: String,
    value: Value,
    /// How many more lines it may have.
    room: i64,
    /// The section of the last line that it took, by number.
    section: Option<usize>,
}

/// Salt's own account of the changes, which is not a unified diff.
#[derive(Default)]
struct Account {
    lines: Vec<String>,
    changed: usize,
    pruned: Vec<String>,
    /// How many sections have begun.
    section: usize,
}

/// Whether a line starts a `[section]` or a `Match` block of sshd, where keys may come again.
fn is_heading(line: &str) -> bool {
    let line = line.trim();
    (line.starts_with('[') && line.contains(']')) || line.starts_with("Match ")
}

/// Without the line ending that YAML's `|` and `>` leave.
fn one_line(value: &Value) -> Value {
    value
        .as_str()
        .map_or_else(|| value.clone(), |text| without_ending(text).into())
}

fn keyvalue(mut args: KeyValue, host: &Host) -> Result<Plan> {
    ensure!(
        args.key.is_some() == args.value.is_some() || args.key_values.is_empty(),
        "file.keyvalue can not combine key_values with key and value"
    );
    if let (Some(key), Some(value)) = (args.key.take(), args.value.take()) {
        ensure!(
            args.key_values.is_empty(),
            "file.keyvalue can not combine key_values with key and value"
        );
        args.key_values.insert(key, value);
    }
    ensure!(
        !args.key_values.is_empty(),
        "file.keyvalue key and value not supplied and key_values is empty"
    );
    args.check()?;
    let (name, path) = (&args.name, PathBuf::from(host.expand_home(&args.name)));
    let is_new = !host.exists(&path);
    if is_new && !args.create_if_missing {
        return Ok(Plan::Settled(Outcome::new(
            Some(args.ignore_if_missing),
            format!("unable to open {name}"),
        )));
    }
    let mut edit = Edit::open_or_new(&path, None, host)?;
    let setting = |(key, value): (&Value, &Value)| Setting {
        key: key.to_string(),
        value: one_line(value),
        room: args.count,
        section: None,
    };
    let mut settings: Vec<_> = args.key_values.iter().map(setting).collect();
    let (mut account, ending) = (Account::default(), line_ending(&edit.old));
    edit.new = lines_with_endings(&edit.old)
        .into_iter()
        .map(|line| args.revise(line, ending, &mut settings, &mut account))
        .collect();

    let missing = settings.iter().filter(|setting| setting.room > 0);
    let mut missing: Vec<_> = missing
        .map(|setting| format!("{}{}{}", setting.key, args.separator, setting.value))
        .collect();
    let added = |lines: &[String]| {
        lines
            .iter()
            .map(|line| format!("+ {line}\n"))
            .collect::<Vec<_>>()
    };
    if !missing.is_empty() && (args.append_if_not_found || is_new) {
        edit.append(&missing);
        account.lines.extend(
            [
                vec!["- <EOF>\n".into()],
                added(&missing),
                vec!["+ <EOF>\n".into()],
            ]
            .concat(),
        );
        account.changed += missing.len();
    } else if !missing.is_empty() && args.prepend_if_not_found {
        missing.reverse();
        edit.prepend(&missing);
        account
            .lines
            .splice(..0, [vec!["  <SOF>\n".into()], added(&missing)].concat());
        account.changed += missing.len();
    }
    let Account {
        mut lines,
        changed,
        pruned,
        ..
    } = account;
    let deleted = pruned.len();
    if changed + deleted == 0 {
        return Ok(Plan::already_right(""));
    }
    pruned
        .into_iter()
        .for_each(|line| lines.insert(lines.len().min(1), line));
    let mut forecast =
        format!("File {name} is set to be changed ({changed} lines modified, {deleted} deleted)");
    let mut changes = Map::new();
    if args.show_changes {
        let lines: Vec<_> = lines.iter().map(|line| for_display(line)).collect();
        forecast += &format!("\nPredicted diff:\n\r\t\t{}", lines.join("\r\t\t"));
        changes.insert("diff", lines.concat());
    }
    edit.foresee(host);
    Ok(Plan::change(forecast, changes.clone(), move |live| {
        edit.commit(None, live)?;
        Ok(
            Outcome::ok(format!("Changed {changed}, deleted {deleted} lines"))
                .with_changes(changes),
        )
    }))
}

fn fold(text: &str, ignore_case: bool) -> String {
    if ignore_case {
        text.to_lowercase()
    } else {
        text.to_owned()
    }
}

impl KeyValue {
    fn check(&self) -> Result<()> {
        ensure!(
            !self.separator.is_empty() && !has_line_break(&self.separator),
            "`separator` must be text on one line"
        );
        for (key, value) in &self.key_values {
            let text = key.to_string();
            ensure!(
                !has_line_break(&text) && !has_line_break(&one_line(value).to_string()),
                "The key {} or its value has a line break, which would add another setting; \
                 remove it",
                key.repr()
            );
            let line = format!("{text}{}", self.separator);
            ensure!(
                !text.trim().is_empty()
                    && self
                        .split(line.trim_start())
                        .is_some_and(|(read, ..)| read == text.trim()),
                "The key {} is empty or holds the separator, so it could not be found again",
                key.repr()
            );
        }
        Ok(())
    }

    /// A line's key, its separator with the white space around that, and its value.
    fn split<'a>(&self, line: &'a str) -> Option<(&'a str, &'a str, &'a str)> {
        let line = without_ending(line);
        let (key, value) = match self.separator.trim() {
            "" if self.separator.contains(' ') => line.split_once([' ', '\t'])?,
            "" => line.split_once(&self.separator)?,
            // With `: `, a key may hold a bare `:`.
            bare => line
                .split_once(&self.separator)
                .filter(|(key, _)| self.has_key(key))
                .or(line.split_once(bare))?,
        };
        let (key, value) = (key.trim_end(), value.trim_start());
        Some((key, &line[key.len()..line.len() - value.len()], value))
    }

    fn is_key(&self, wanted: &str, found: &str) -> bool {
        fold(wanted.trim(), self.key_ignore_case) == fold(found.trim_end(), self.key_ignore_case)
    }

    fn has_key(&self, found: &str) -> bool {
        self.key_values
            .keys()
            .any(|key| self.is_key(&key.to_string(), found))
    }

    /// What becomes of one line.
    fn revise(
        &self,
        line: &str,
        ending: &str,
        settings: &mut [Setting],
        account: &mut Account,
    ) -> String {
        let unmarked = line.trim_start_matches(|c| {
            self.uncomment
                .as_ref()
                .is_some_and(|marks| marks.contains(c))
        });
        let is_comment = unmarked.trim_start().len() < line.trim_start().len();
        let bare = if is_comment {
            unmarked
        } else {
            line.trim_start()
        };
        let indentation = if is_comment {
            ""
        } else {
            &line[..line.len() - bare.len()]
        };
        let folded = |text: &str| fold(text, self.key_ignore_case);
        if self.prune
            && !settings
                .iter()
                .any(|setting| folded(bare).starts_with(&folded(setting.key.trim())))
        {
            account.pruned.push(format!("- {line}"));
            return String::new();
        }
        account.section += usize::from(is_heading(line));
        let Some((key, separator, value)) = self.split(bare) else {
            return line.into();
        };
        let Some(setting) = settings
            .iter_mut()
            .find(|setting| self.is_key(&setting.key, key))
        else {
            return line.into();
        };
        let agrees = fold(value.trim(), self.value_ignore_case)
            == fold(setting.value.to_string().trim(), self.value_ignore_case);
        let is_due = match setting.room {
            _ if is_comment => setting.room > 0,
            // A further line that is indented or in another section is a setting of its own.
            0 => indentation.is_empty() && setting.section.is_none_or(|own| own == account.section),
            _ => !agrees,
        };
        // The file's own spacing stays, unless it lacks some of the separator's.
        let is_spaced = separator.contains(&self.separator) && !self.separator.trim().is_empty();
        let separator = if is_spaced {
            separator
        } else {
            &self.separator
        };
        let mut revised = if is_due { String::new() } else { line.into() };
        if is_due {
            account.changed += 1;
            account.lines.push(format!("- {line}"));
        }
        if is_due && setting.room != 0 {
            let text = format!("{indentation}{key}{separator}{}", setting.value);
            account.lines.push(match setting.value {
                Value::Str(_) => format!("+ {text}\n"),
                _ => format!(
                    "+ {} (from {} type)\n",
                    text.trim_end(),
                    setting.value.type_name()
                ),
            });
            revised = text + ending;
        }
        if setting.room > 0 {
            setting.room -= 1;
            setting.section = Some(account.section);
        }
        revised
    }
}
