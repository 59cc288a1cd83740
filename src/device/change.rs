//! Changing a device's configuration wholly or not at all. A line takes effect as it is typed, so a
//! failure is followed by an undo, and the undo by a comparison.

use anyhow::{Context, Result, bail, ensure};

use super::candidate::Candidate;
use super::dialect::Dialect;
use super::outline::{Line, Outline};

/// Removing a line may take others with it, which the next round puts back.
const ROUNDS_OF_UNDOING: usize = 4;

/// A device's command line.
pub trait Console {
    /// Returns the answer. Fails only if there is none.
    fn enter(&mut self, line: &str) -> Result<String>;
    /// Empty outside configuration mode.
    fn mode(&self) -> String;
    /// Leaves configuration mode, or logs in anew after a failure.
    fn reset(&mut self) -> Result<()>;
    /// If that fails, the earlier session goes on.
    fn log_in_anew(&mut self) -> Result<()>;
}

#[derive(Default)]
pub struct Change {
    /// What is different now.
    pub diff: String,
    pub warnings: Vec<String>,
    /// What went wrong, and how the device was left.
    pub failure: Option<String>,
}

pub struct Editor<'a> {
    pub console: &'a mut dyn Console,
    pub dialect: &'a Dialect,
}

impl Editor<'_> {
    /// A text that is cut short would pass for a configuration that lacks the rest.
    pub fn show(&mut self, command: &str) -> Result<String> {
        self.console.reset()?;
        let text = self.console.enter(command)?;
        let (last, expected) = (text.lines().last().unwrap_or(""), &self.dialect.last_line);
        ensure!(
            last == expected,
            "the answer to `{command}` does not end with `{expected}`, but with: {last:.200}"
        );
        Ok(text)
    }

    fn running(&mut self) -> Result<Outline> {
        let command = &self.dialect.running;
        let text = self.show(command)?;
        if let Some(error) = text.lines().find(|it| self.dialect.errors.matches(it)) {
            bail!("the answer to `{command}` has an error: {error:.200}");
        }
        Outline::parse(&text, self.dialect).context("the running configuration")
    }

    /// Types nothing but the command that shows the configuration.
    pub fn predict(&mut self, candidate: &Candidate) -> Result<String> {
        let running = self.running()?;
        Ok(running.diff(&candidate.merged_into(&running, self.dialect)?))
    }

    /// An error means that nothing was changed.
    pub fn apply(&mut self, candidate: &Candidate, saves: bool) -> Result<Change> {
        let before = self.running()?;
        if candidate.merged_into(&before, self.dialect)? == before {
            return Ok(Change::default());
        }
        self.configure()?;
        let applied = self.load(candidate, &before, saves);
        Ok(applied.unwrap_or_else(|error| self.undo(&before, &error)))
    }

    fn configure(&mut self) -> Result<()> {
        let command = &self.dialect.configure;
        let answer = self.console.enter(command)?;
        ensure!(
            !self.console.mode().is_empty(),
            "`{command}` did not enter configuration mode: {answer}"
        );
        Ok(())
    }

    /// All lines are typed, also those that are there: an earlier one may have removed them.
    fn load(&mut self, candidate: &Candidate, before: &Outline, saves: bool) -> Result<Change> {
        let mut warnings = Vec::new();
        self.type_lines(candidate, &candidate.lines, &mut Vec::new(), &mut warnings)?;
        let after = self.running()?;
        if after != *before {
            self.confirm(&after)?;
        }
        let unmet = candidate.unmet_in(&after, self.dialect)?;
        if !unmet.is_empty() {
            warnings.push(format!(
                "The device accepted these lines of {}, but its configuration does not show them. \
                 They are defaults, are written otherwise there, or were ignored:\n{unmet}",
                candidate.label
            ));
        }
        if saves && after != *before {
            self.save().context(
                "The configuration could not be saved, and the saved one was not read back",
            )?;
        }
        Ok(Change {
            diff: before.diff(&after),
            warnings,
            failure: None,
        })
    }

    /// A change may lock brine out, or last only as long as its session, as vtysh's `hostname` does.
    fn confirm(&mut self, changed: &Outline) -> Result<()> {
        let login = self.console.log_in_anew();
        login.context("With the new configuration, brine could not log in")?;
        let lost = changed.diff(&self.running()?);
        ensure!(
            lost.is_empty(),
            "A new login sees another configuration; leave out what does not last:\n{lost}"
        );
        Ok(())
    }

    /// `outer` holds the modes of the sections around this one.
    fn type_lines(
        &mut self,
        candidate: &Candidate,
        lines: &[Line],
        outer: &mut Vec<String>,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let mode = self.console.mode();
        for (index, line) in lines.iter().enumerate() {
            let (place, text) = (format!("{}:{}", candidate.label, line.number), &line.text);
            let answer = self.console.enter(text).with_context(|| place.clone())?;
            ensure!(
                self.accepts(text, &answer),
                "{place}: the device rejected this line:\n  {text}\n{answer}"
            );
            if self.dialect.notices.matches_a_line_of(&answer) {
                warnings.push(format!("{place}: {answer}"));
            }
            let now = self.console.mode();
            ensure!(
                !now.is_empty() && !outer.contains(&now),
                "{place}: this line leaves the section that it stands in; mend its indentation:\n  \
                 {text}"
            );
            if now == mode {
                self.type_lines(candidate, &line.children, outer, warnings)?;
                continue;
            }
            candidate.require_indentation(line, lines.get(index + 1))?;
            outer.push(mode.clone());
            self.type_lines(candidate, &line.children, outer, warnings)?;
            outer.pop();
            self.return_to(&mode).context(place)?;
        }
        Ok(())
    }

    /// Not every refusal is marked as one, so only silence and known remarks are consent.
    pub fn accepts(&self, line: &str, answer: &str) -> bool {
        let is_negation = self.dialect.negated(line).is_some();
        answer.lines().map(str::trim).all(|said| {
            said.is_empty()
                || self.dialect.notices.matches(said)
                || is_negation && self.dialect.already_absent.matches(said)
        })
    }

    fn return_to(&mut self, mode: &str) -> Result<()> {
        let command = &self.dialect.leave_section;
        // Outside configuration mode, the command would log out.
        if !["", mode].contains(&&*self.console.mode()) {
            self.console.enter(command)?;
        }
        ensure!(
            self.console.mode() == mode,
            "`{command}` did not lead back to the section around; check the indentation"
        );
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        for step in &self.dialect.save {
            let answer = self.console.enter(&step.send)?;
            let is_done = (step.expect.as_ref()).is_none_or(|it| it.matches_a_line_of(&answer));
            ensure!(
                is_done && !step.never.matches_a_line_of(&answer),
                "`{}` answered:\n{answer}",
                step.send
            );
        }
        Ok(())
    }

    fn undo(&mut self, before: &Outline, cause: &anyhow::Error) -> Change {
        let (verdict, diff) = match self.restore(before) {
            Ok(now) if now != *before => (
                "The earlier configuration could NOT be restored. Mend the difference by hand."
                    .to_owned(),
                before.diff(&now),
            ),
            Ok(now) if !now.is_in_order_of(before) => (
                "The earlier configuration's lines are restored, but some stand in another order."
                    .to_owned(),
                String::new(),
            ),
            Ok(_) => (
                "The earlier configuration is restored, and was read back to check.".to_owned(),
                String::new(),
            ),
            Err(error) => (
                format!(
                    "The earlier configuration could NOT be restored, and the device may hold a \
                     part of the new one: {error:#}"
                ),
                String::new(),
            ),
        };
        Change {
            diff,
            warnings: Vec::new(),
            failure: Some(format!("{cause:#}\n{verdict}")),
        }
    }

    /// Returns the configuration that it ends with. Old lines go back first, since most replace
    /// the new ones without a gap.
    fn restore(&mut self, wanted: &Outline) -> Result<Outline> {
        // The first try may only find that the session has ended.
        let mut now = self.running().or_else(|_| self.running())?;
        for _ in 0..ROUNDS_OF_UNDOING {
            if !now.contains(wanted) {
                self.configure()?;
                self.put_back(&now, wanted)?;
                now = self.running()?;
            }
            if !wanted.contains(&now) {
                self.configure()?;
                self.take_out(&now, wanted)?;
                now = self.running()?;
            }
        }
        Ok(now)
    }

    /// A refusal is no error while undoing: the comparison at the end is the judge.
    fn tries(&mut self, line: &str) -> Result<bool> {
        if self.dialect.keystrokes(line).is_err() {
            return Ok(false);
        }
        let answer = self.console.enter(line)?;
        Ok(self.accepts(line, &answer))
    }

    /// Types a line, and does `work` only if that opens a section.
    fn within(&mut self, line: &str, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mode = self.console.mode();
        if self.tries(line)? && !["", &mode].contains(&&*self.console.mode()) {
            work(self)?;
        }
        self.return_to(&mode)
    }

    fn put_back(&mut self, now: &Outline, wanted: &Outline) -> Result<()> {
        let nothing = Outline::default();
        for (line, below) in &wanted.0 {
            let there = now.0.get(line);
            if !there.is_some_and(|there| there.contains(below)) {
                self.within(line, |it| it.put_back(there.unwrap_or(&nothing), below))?;
            }
        }
        Ok(())
    }

    /// From the end, since later lines refer to earlier ones.
    fn take_out(&mut self, now: &Outline, wanted: &Outline) -> Result<()> {
        let nothing = Outline::default();
        for (line, below) in now.0.iter().rev() {
            let kept = match wanted.0.get(line) {
                Some(kept) => kept,
                None if self.negates(line)? => continue,
                // Some sections cannot be removed, and go when they are empty.
                None => &nothing,
            };
            if !kept.contains(below) {
                self.within(line, |it| it.take_out(below, kept))?;
            }
        }
        Ok(())
    }

    /// A line is shortened only to its setting's name. Any shorter, it could name much more.
    fn negates(&mut self, line: &str) -> Result<bool> {
        let mode = self.console.mode();
        let mut is_gone = self.tries(&self.dialect.opposite(line))?;
        if let Some(setting) = self.dialect.setting_of(line).filter(|_| !is_gone) {
            is_gone = self.tries(&self.dialect.opposite(setting))?;
        }
        self.return_to(&mode).map(|()| is_gone)
    }
}
