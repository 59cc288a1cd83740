//! Inserting, replacing or deleting one line, found by its own text or its neighbours'.

use super::Edit;
use crate::data::pattern::{DOTALL, Pattern};
use crate::data::text::{is_crlf, line_ending, lines_with_endings, with_endings, without_ending};
use crate::runtime::prelude::*;

arguments! {
    pub struct LineChange {
        /// The line.
        content: Option<String>,
        /// Text or a regular expression that finds the line to replace or delete; else `content`.
        r#match: Option<String>,
        /// `ensure`, `insert`, `replace` or `delete`.
        mode: Option<String>,
        /// For `insert`: `start` or `end`.
        location: Option<String>,
        /// Finds the line that follows.
        before: Option<String>,
        /// Finds the line that precedes.
        after: Option<String>,
        /// Show a diff.
        show_changes: bool = true,
        /// Keep a copy beside the file, with the time as its suffix, whatever text this is.
        backup: Value = false,
        /// Do not complain of a missing file.
        quiet: bool,
        /// Indent the line as its neighbour is.
        indent: bool = true,
    }
}

/// The places of the lines that hold the text or match it as a regular expression.
fn find(lines: &[String], wanted: Option<&String>) -> Result<Vec<usize>> {
    let Some(wanted) = wanted.filter(|wanted| !wanted.is_empty()) else {
        return Ok(Vec::new());
    };
    let pattern = Pattern::new(wanted, DOTALL)?;
    let mut found = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        if line.contains(wanted)
            || pattern.search(line)?.is_some()
            || pattern.search(without_ending(line))?.is_some()
        {
            found.push(at);
        }
    }
    Ok(found)
}

fn only(found: &[usize], argument: &str) -> Result<Option<usize>> {
    ensure!(
        found.len() < 2,
        "Found more than expected occurrences in \"{argument}\" expression"
    );
    Ok(found.first().copied())
}

impl LineChange {
    pub fn backup_suffix(&self) -> Option<String> {
        super::backup_suffix(&self.backup).map(|_| {
            jiff::ZonedDateTime::now()
                .strftime(".%Y-%m-%d-%H-%M-%S")
                .to_string()
        })
    }

    pub fn apply(&self, edit: &mut Edit) -> Result<()> {
        let mode = self
            .mode
            .as_ref()
            .context("Mode was not defined. How to process the file?")?
            .to_lowercase();
        ensure!(
            mode == "delete" || self.content.is_some(),
            "Content can only be empty if mode is ['delete']"
        );
        let mut lines: Vec<String> = lines_with_endings(&edit.old)
            .into_iter()
            .map(String::from)
            .collect();
        // An empty last line stands for the final line ending, so that a line added after it lacks
        // one, as in Salt.
        if edit.old.ends_with(['\n', '\r']) {
            lines.push(String::new());
        }
        let by_content = self
            .content
            .as_ref()
            .filter(|_| self.before.is_none() && self.after.is_none());
        let matched = || {
            find(&lines, self.r#match.as_ref().or(by_content)).map(|found| found.first().copied())
        };
        match mode.as_str() {
            "delete" => {
                let doomed = matched()?.map(|at| lines[at].clone());
                lines.retain(|line| Some(line) != doomed.as_ref());
            }
            "replace" => {
                if let Some(at) = matched()? {
                    lines[at] = self.indented_like(&lines[at]);
                }
            }
            "insert" => self.insert(&mut lines)?,
            "ensure" => self.ensure(&mut lines)?,
            _ => bail!("Unknown mode: \"{mode}\""),
        }
        let (ending, last) = (line_ending(&edit.old), lines.len().saturating_sub(1));
        for line in lines[..last]
            .iter_mut()
            .filter(|line| !line.ends_with(['\n', '\r']))
        {
            *line = line.trim_end().to_owned() + ending;
        }
        edit.new = if is_crlf(&edit.old) {
            with_endings(&lines.concat(), ending)
        } else {
            lines.concat()
        };
        Ok(())
    }

    fn text(&self) -> &str {
        self.content.as_deref().unwrap_or_default()
    }

    fn indented_like(&self, neighbour: &str) -> String {
        let indentation =
            &neighbour[..neighbour.len() - neighbour.trim_start_matches([' ', '\t']).len()];
        if self.indent {
            [indentation, self.text().trim_start()].concat()
        } else {
            self.text().to_owned()
        }
    }

    /// Inserts the line at `at`, unless it is already at `beside`. As in Salt, an indented copy
    /// there does not count.
    fn put(&self, lines: &mut Vec<String>, at: usize, beside: Option<usize>, like: Option<usize>) {
        let line = self.indented_like(like.map_or("", |like| &lines[like]));
        let is_it = |other: &String| without_ending(other) == without_ending(self.text());
        if !beside
            .and_then(|beside| lines.get(beside))
            .is_some_and(is_it)
        {
            lines.insert(at, line);
        }
    }

    fn neighbours(&self, lines: &[String]) -> Result<(Option<usize>, Option<usize>)> {
        Ok((
            only(&find(lines, self.after.as_ref())?, "after")?,
            only(&find(lines, self.before.as_ref())?, "before")?,
        ))
    }

    fn insert(&self, lines: &mut Vec<String>) -> Result<()> {
        match self.location.as_deref() {
            Some("start") => lines.insert(
                0,
                self.text().trim_end().to_owned() + line_ending(lines.first().map_or("", |it| it)),
            ),
            Some("end") => self.put(lines, lines.len(), None, lines.len().checked_sub(1)),
            Some(other) => bail!("`location` must be start or end, not {other}"),
            None if self.before.is_none() && self.after.is_none() => {
                bail!("On insert either \"location\" or \"before/after\" conditions are required.")
            }
            None => match self.neighbours(lines)? {
                (Some(_), Some(before)) => self.put(lines, before, None, Some(before)),
                (Some(after), None) => self.put(lines, after + 1, Some(after + 1), Some(after)),
                (None, Some(before)) => {
                    self.put(lines, before, before.checked_sub(1), Some(before))
                }
                (None, None) => bail!("Neither before or after was found in file"),
            },
        }
        Ok(())
    }

    fn ensure(&self, lines: &mut Vec<String>) -> Result<()> {
        match self.neighbours(lines)? {
            (Some(after), Some(before)) if after + 1 == before => {
                self.put(lines, before, None, Some(after))
            }
            (Some(after), Some(before)) if after + 2 == before => {
                lines[after + 1] = self.indented_like(&lines[after])
            }
            (Some(_), Some(_)) if lines.iter().any(|line| line.trim_start() == self.text()) => {}
            (Some(_), Some(_)) => {
                bail!("Found more than one line between boundaries \"before\" and \"after\".")
            }
            (Some(after), None) => self.put(lines, after + 1, Some(after + 1), Some(after)),
            (None, Some(before)) => {
                self.put(lines, before, before.checked_sub(1), before.checked_sub(1))
            }
            (None, None) => {
                bail!(
                    "Wrong conditions? Unable to ensure line without knowing where to put it \
                     before and/or after."
                )
            }
        }
        Ok(())
    }
}
