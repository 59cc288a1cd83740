//! The patterns of `include_pat` and `exclude_pat`.

use std::borrow::Cow;

use crate::data::pattern::{Pattern, fnmatch};
use crate::runtime::prelude::*;

/// Shell patterns, or after `E@` regular expressions, for paths relative to a folder.
#[derive(Default)]
pub struct Patterns {
    globs: Vec<String>,
    regexes: Vec<Pattern>,
    /// Those of the regular expressions that start with a slash.
    rooted: Vec<Pattern>,
}

impl FromValue for Patterns {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Patterns> {
        let mut patterns = Patterns::default();
        for text in Vec::<String>::from_value(value)?
            .into_iter()
            .filter(|text| !text.is_empty())
        {
            match text.strip_prefix("E@") {
                Some(source) => {
                    let regex = Pattern::new(source, 0)?;
                    if is_whole(source.trim_start_matches('^')) {
                        patterns.rooted.push(regex.clone());
                    }
                    patterns.regexes.push(regex);
                }
                None => patterns
                    .globs
                    .push(folded(&text).trim_start_matches("./").to_owned()),
            }
        }
        Ok(patterns)
    }
}

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.globs.is_empty() && self.regexes.is_empty()
    }

    /// A search that gives up is an error, lest a path that should be spared go.
    pub fn matches(&self, path: &str) -> Result<bool> {
        Ok(self.globs.iter().any(|glob| fnmatch(&folded(path), glob))
            || any_spelling(path, |path| {
                any_of(&self.regexes, |regex| regex.search(path))
            })?)
    }

    /// Whether one that is written as an absolute path matches. The others must not see the folders
    /// above, whose names they could match by chance.
    pub fn matches_absolute(&self, path: &str) -> Result<bool> {
        let by_glob = self
            .globs
            .iter()
            .any(|glob| is_whole(glob) && fnmatch(&folded(path), glob));
        Ok(by_glob
            || any_spelling(path, |path| {
                any_of(&self.rooted, |regex| regex.match_start(path))
            })?)
    }
}

/// Whether `search` finds something with any of the patterns.
pub fn any_of<T>(
    patterns: &[Pattern],
    search: impl Fn(&Pattern) -> Result<Option<T>>,
) -> Result<bool> {
    Ok(patterns
        .iter()
        .find_map(|pattern| search(pattern).transpose())
        .transpose()?
        .is_some())
}

/// Whether a path passes `include_pat` and `exclude_pat`.
pub fn selects(path: &str, include: &Patterns, exclude: &Patterns) -> Result<bool> {
    Ok((include.is_empty() || include.matches(path)?) && !exclude.matches(path)?)
}

/// On Windows a glob minds neither letter case nor the kind of slash, as in Python.
fn folded(text: &str) -> Cow<'_, str> {
    match cfg!(windows) {
        true => text.to_lowercase().replace('\\', "/").into(),
        false => text.into(),
    }
}

fn is_whole(pattern: &str) -> bool {
    pattern.starts_with('/') || cfg!(windows) && pattern.get(1..2) == Some(":")
}

/// On Windows a regular expression may have been written for either kind of slash.
pub fn any_spelling(path: &str, matches: impl Fn(&str) -> Result<bool>) -> Result<bool> {
    match cfg!(windows) {
        true => Ok(matches(&path.replace('/', "\\"))? || matches(&path.replace('\\', "/"))?),
        false => matches(path),
    }
}
