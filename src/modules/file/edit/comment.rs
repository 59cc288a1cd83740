//! Turning lines into comments, and back.

use super::Edit;
use crate::data::pattern::{self, Pattern};
use crate::data::text::without_ending;
use crate::runtime::prelude::*;

/// A regular expression for the start of a line, in the parts from which others are built.
pub struct LineStart<'a> {
    /// Such as `(?i)`.
    flags: &'a str,
    /// Without the flags and `^`.
    pub body: &'a str,
}

impl LineStart<'_> {
    pub fn new(regex: &str) -> LineStart<'_> {
        let letters = regex
            .strip_prefix("(?")
            .and_then(|rest| rest.split_once(')'))
            .map(|(letters, _)| letters);
        let letters =
            letters.filter(|letters| letters.chars().all(|letter| letter.is_ascii_alphabetic()));
        let (flags, rest) =
            regex.split_at(letters.map_or(0, |letters| letters.len() + "(?)".len()));
        LineStart {
            flags,
            body: rest.trim_start_matches('^'),
        }
    }

    /// The expression with another before it.
    pub fn after(&self, lead: &str) -> String {
        format!("{}{lead}(?:{})", self.flags, self.body)
    }
}

impl Edit {
    /// Puts `mark` before each line that starts with a match and is no comment yet, or takes it
    /// from those that have a match after it.
    pub fn set_commented(&mut self, regex: &str, mark: &str, commented: bool) -> Result<()> {
        ensure!(
            !mark.is_empty(),
            "`char` is empty; give what starts a comment"
        );
        let lead = if commented {
            String::new()
        } else {
            format!(r"{}\s*", pattern::escape(mark))
        };
        let pattern = Pattern::new(
            &if commented {
                regex.to_owned()
            } else {
                LineStart::new(regex).after(&lead)
            },
            0,
        )?;
        // A mark such as `# ` has made a comment even where its space is missing.
        let is_comment =
            |line: &str| !mark.trim().is_empty() && line.trim_start().starts_with(mark.trim());
        let mut edited = String::new();
        for line in self.new.split_inclusive('\n') {
            match pattern.match_start(without_ending(line))? {
                Some(_) if !commented => edited += line.trim_start_matches(mark),
                Some(_) if !is_comment(line) => edited.extend([mark, line]),
                _ => edited += line,
            }
        }
        self.new = edited;
        Ok(())
    }
}
