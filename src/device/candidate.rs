//! The configuration that a user gives, and what merging it is expected to leave.

use anyhow::{Context, Result, ensure};

use super::dialect::Dialect;
use super::outline::{self, Line, Outline};

pub struct Candidate {
    /// Where it comes from, for errors.
    pub label: String,
    pub lines: Vec<Line>,
}

impl Candidate {
    /// Fails unless every line can be typed.
    pub fn parse(label: &str, text: &str, dialect: &Dialect) -> Result<Candidate> {
        let lines = outline::parse(text, dialect).with_context(|| label.to_owned())?;
        let mut waiting = Vec::from_iter(&lines);
        while let Some(line) = waiting.pop() {
            (dialect.keystrokes(&line.text))
                .with_context(|| format!("{label}:{}: the line cannot be typed", line.number))?;
            waiting.extend(&line.children);
        }
        let label = label.to_owned();
        Ok(Candidate { label, lines })
    }

    /// A negation of what does not show may switch off a default, so it is expected to show itself.
    pub fn merged_into(&self, running: &Outline, dialect: &Dialect) -> Result<Outline> {
        self.merge(running, dialect, true)
    }

    /// What is still amiss after the device has accepted every line, as a diff.
    pub fn unmet_in(&self, running: &Outline, dialect: &Dialect) -> Result<String> {
        Ok(running.diff(&self.merge(running, dialect, false)?))
    }

    fn merge(
        &self,
        running: &Outline,
        dialect: &Dialect,
        shows_negations: bool,
    ) -> Result<Outline> {
        let mut merged = running.clone();
        let merging = Merging {
            candidate: self,
            dialect,
            shows_negations,
        };
        merging.merge(&self.lines, running, &mut merged, true)?;
        Ok(merged)
    }

    /// For a line that is known to open a section. Without indentation, the lines that were meant
    /// for it would be typed outside.
    pub fn require_indentation(&self, section: &Line, next: Option<&Line>) -> Result<()> {
        let kind = |line: &Line| line.text.split(' ').next().map(str::to_owned);
        let is_no_child = |next: &Line| !next.children.is_empty() || kind(next) == kind(section);
        ensure!(
            !section.children.is_empty() || section.is_closed || next.is_none_or(is_no_child),
            "{}:{}: `{}` opens a section; indent the lines that belong to it, or close it",
            self.label,
            section.number,
            section.text
        );
        Ok(())
    }
}

struct Merging<'a> {
    candidate: &'a Candidate,
    dialect: &'a Dialect,
    shows_negations: bool,
}

impl Merging<'_> {
    /// `running` is the section as the device showed it.
    fn merge(
        &self,
        lines: &[Line],
        running: &Outline,
        section: &mut Outline,
        is_top: bool,
    ) -> Result<()> {
        let nothing = Outline::default();
        for (index, line) in lines.iter().enumerate() {
            let text = &line.text;
            if let Some(subject) = self.dialect.negated(text) {
                // A neighbor takes its lines in each address family with it.
                remove(section, subject, !is_top);
                let was_there = running.0.keys().any(|it| begins_with(it, subject));
                let may_be_default = !was_there && !self.dialect.always_shown.matches(subject);
                if !(may_be_default && self.shows_negations) && line.children.is_empty() {
                    continue;
                }
            } else if !section.0.contains_key(text) {
                section.0.shift_remove(&self.dialect.opposite(text));
                if let Some(setting) = self.dialect.setting_of(text) {
                    remove(section, setting, false);
                }
            }
            let below = section.0.entry(text.clone()).or_default();
            if !below.is_empty() {
                (self.candidate).require_indentation(line, lines.get(index + 1))?;
            }
            let shown = running.0.get(text).unwrap_or(&nothing);
            self.merge(&line.children, shown, below, false)?;
        }
        Ok(())
    }
}

fn begins_with(line: &str, words: &str) -> bool {
    let rest = line.strip_prefix(words);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
}

fn remove(section: &mut Outline, words: &str, descends: bool) {
    section.0.retain(|line, _| !begins_with(line, words));
    for below in section.0.values_mut().filter(|_| descends) {
        remove(below, words, true);
    }
}
