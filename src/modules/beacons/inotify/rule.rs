//! What the `inotify` beacon is to report about one path.

use super::super::settings;
use crate::data::pattern::{Pattern, fnmatch};
use crate::runtime::prelude::*;
use crate::sys::unix::notices::Mask;

/// As a mask names them. An event has `IN_` before its name, in capitals.
const CHANGES: [(&str, Mask); 14] = [
    ("access", Mask::IN_ACCESS),
    ("attrib", Mask::IN_ATTRIB),
    ("close_nowrite", Mask::IN_CLOSE_NOWRITE),
    ("close_write", Mask::IN_CLOSE_WRITE),
    ("create", Mask::IN_CREATE),
    ("delete", Mask::IN_DELETE),
    ("delete_self", Mask::IN_DELETE_SELF),
    ("ignored", Mask::IN_IGNORED),
    ("modify", Mask::IN_MODIFY),
    ("moved_from", Mask::IN_MOVED_FROM),
    ("moved_to", Mask::IN_MOVED_TO),
    ("move_self", Mask::IN_MOVE_SELF),
    ("open", Mask::IN_OPEN),
    ("unmount", Mask::IN_UNMOUNT),
];

arguments! {
    pub struct Settings {
        mask: Vec<String> = vec!["create", "delete", "modify"],
        recurse: bool,
        auto_add: bool,
        exclude: Vec<Value>,
    }
    pub struct Manner {
        regex: bool,
    }
}

pub struct Rule {
    pub path: PathBuf,
    pub mask: Mask,
    pub recurses: bool,
    pub adds_new_folders: bool,
    /// Globs, and beginnings of paths.
    excluded: Vec<String>,
    excluded_patterns: Vec<Pattern>,
}

pub fn name_of(change: Mask) -> String {
    let name = CHANGES.iter().find(|(_, known)| change.contains(*known));
    let folder = if change.contains(Mask::IN_ISDIR) {
        "|IN_ISDIR"
    } else {
        ""
    };
    format!("IN_{}{folder}", name.map_or("", |it| it.0).to_uppercase())
}

impl Rule {
    pub fn read(path: Value, given: Value) -> Result<Rule> {
        let given: Settings = settings(&path.to_string(), given)?;
        let path = AbsPath::from_value(path).map_err(|error| anyhow!("each of `files` {error}"))?;
        let mut rule = Rule {
            path: path.components().collect(),
            // The kernel sends these unasked, and Salt passes them on.
            mask: Mask::IN_IGNORED | Mask::IN_UNMOUNT,
            recurses: given.recurse,
            adds_new_folders: given.auto_add,
            excluded: Vec::new(),
            excluded_patterns: Vec::new(),
        };
        for name in given.mask {
            let Some((_, change)) = CHANGES.iter().find(|(known, _)| *known == name) else {
                let known = CHANGES.map(|it| it.0).join(", ");
                bail!("`mask` cannot have {name}; use {known}")
            };
            rule.mask |= *change;
        }
        for entry in &given.exclude {
            let own = entry.as_map().and_then(|entry| entry.first());
            let (text, manner) = own.unwrap_or((entry, &Value::Null));
            match settings("`exclude`", manner)? {
                Manner { regex: true } => rule
                    .excluded_patterns
                    .push(Pattern::new(&text.to_string(), 0)?),
                Manner { regex: false } => rule.excluded.push(text.to_string()),
            }
        }
        Ok(rule)
    }

    pub fn excludes(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let covers = |rule: &String| match rule.contains('*') {
            true => fnmatch(&path, rule),
            false => path.starts_with(rule),
        };
        let finds = |pattern: &Pattern| matches!(pattern.search(&path), Ok(Some(_)));
        self.excluded.iter().any(covers) || self.excluded_patterns.iter().any(finds)
    }
}
