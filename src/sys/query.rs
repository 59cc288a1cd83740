//! Commands that are run for an answer. Each says how it tells "no"; any other failure is an error.

use anyhow::{Result};

use super::unix::process::{Command, Output};
use crate::sys::{Caller, Host};

impl Output {
    /// Standard output, or `None` for one of the statuses that mean "no".
    pub fn answer(self, no: &[i32]) -> Result<Option<String>> {
        self.answer_unless(|output| no.contains(&output.retcode))
    }

    /// The same for a program whose status alone does not tell "no" from a failure.
    pub fn answer_unless(self, means_no: impl FnOnce(&Output) -> bool) -> Result<Option<String>> {
        if !self.succeeded() && !self.timed_out && means_no(&self) { Ok(None) } else { self.checked().map(Some) }
    }

    pub fn complains_of(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.complaint().contains(phrase))
    }
}

impl<C: Caller> Host<C> {
    /// The output of a command that reads, and must succeed.
    pub fn ask(&self, command: Command) -> Result<String> {
        self.probe(&command)?.checked()
    }

    /// What a look-up prints; nothing if it ends with one of the statuses that mean "not found".
    pub fn look_up(&self, command: Command, not_found: &[i32]) -> Result<String> {
        Ok(self.probe(&command)?.answer(not_found)?.unwrap_or_default())
    }

    /// True if a command succeeds, and false if it ends with one of the statuses that mean "no".
    pub fn confirms(&self, command: Command, no: &[i32]) -> Result<bool> {
        Ok(self.probe(&command)?.answer(no)?.is_some())
    }

    /// The rows of a program such as `df`, which lists what it can and then fails if one row could not be read.
    pub fn readable_rows(&self, command: Command) -> Result<String> {
        let output = self.probe(&command)?;
        if output.retcode > 0 && !output.stdout.is_empty() { Ok(output.stdout) } else { output.checked() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::prelude::Live;

    #[test]
    fn only_a_named_status_means_no() {
        let confirms = |line| Live::for_tests().confirms(Command::shell("/bin/sh", line), &[1]);
        assert!(confirms("exit 0").unwrap());
        assert!(!confirms("exit 1").unwrap());
        assert!(confirms("echo broken >&2; exit 2").unwrap_err().to_string().ends_with("status 2: broken"));
        assert!(confirms("kill -9 $$").is_err());
    }
}
