//! Commands that are run for an answer. Each says how it tells "no"; any other failure is an error.

use std::ffi::OsStr;

use anyhow::Result;

use super::process::{Command, Output};
use crate::data::Map;
use crate::sys::{Caller, Host};

/// A command that is declared to change nothing, so that a dry run may run it.
pub struct Query(Command);

impl Command {
    /// Declares this a query. For a program that also writes, and whose commands share a start.
    pub fn only_reads(self) -> Query {
        Query(self)
    }
}

impl Query {
    pub fn new(program: impl AsRef<OsStr>) -> Query {
        Query(Command::new(program))
    }

    pub fn arg(self, argument: impl AsRef<OsStr>) -> Query {
        Query(self.0.arg(argument))
    }

    pub fn args(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Query {
        Query(self.0.args(arguments))
    }

    pub fn arg_if(self, wanted: bool, argument: impl AsRef<OsStr>) -> Query {
        Query(self.0.arg_if(wanted, argument))
    }

    pub fn option(self, flag: &str, value: Option<impl ToString>) -> Query {
        Query(self.0.option(flag, value))
    }

    pub fn envs(self, variables: &Map) -> Query {
        Query(self.0.envs(variables))
    }

    pub fn merge_stderr(self) -> Query {
        Query(self.0.merge_stderr())
    }

    /// Runs a look-up of brine's own, outside any job's settings.
    pub fn run_plainly(&self) -> Result<Output> {
        self.0.run_plainly()
    }
}

impl Output {
    /// Standard output, or `None` for one of the statuses that mean "no".
    pub fn answer(self, no: &[i32]) -> Result<Option<String>> {
        self.answer_unless(|output| no.contains(&output.retcode))
    }

    /// The same for a program whose status alone does not tell "no" from a failure.
    pub fn answer_unless(self, means_no: impl FnOnce(&Output) -> bool) -> Result<Option<String>> {
        if !self.succeeded() && !self.timed_out && means_no(&self) {
            Ok(None)
        } else {
            self.checked().map(Some)
        }
    }

    pub fn complains_of(&self, phrases: &[&str]) -> bool {
        phrases
            .iter()
            .any(|phrase| self.complaint().contains(phrase))
    }
}

impl<C: Caller> Host<C> {
    /// Runs a query. The caller judges its exit status.
    pub fn probe(&self, query: &Query) -> Result<Output> {
        let output = self.start_and_wait(&query.0);
        if !output.as_ref().is_ok_and(Output::succeeded) {
            let program = query
                .0
                .argv
                .first()
                .map(|word| word.to_string_lossy().into_owned());
            self.note(|notes| notes.refused.extend(program));
        }
        output
    }

    /// The output of a query that must succeed.
    pub fn ask(&self, query: Query) -> Result<String> {
        self.probe(&query)?.checked()
    }

    /// What a look-up prints; nothing if it ends with one of the statuses that mean "not found".
    pub fn look_up(&self, query: Query, not_found: &[i32]) -> Result<String> {
        Ok(self.probe(&query)?.answer(not_found)?.unwrap_or_default())
    }

    /// True if a command succeeds, and false if it ends with one of the statuses that mean "no".
    pub fn confirms(&self, query: Query, no: &[i32]) -> Result<bool> {
        Ok(self.probe(&query)?.answer(no)?.is_some())
    }

    /// The rows of a program such as `df`, which lists what it can and then fails if one row could
    /// not be read.
    pub fn readable_rows(&self, query: Query) -> Result<String> {
        let output = self.probe(&query)?;
        if output.retcode > 0 && !output.stdout.is_empty() {
            Ok(output.stdout)
        } else {
            output.checked()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::bare;

    #[test]
    fn only_a_named_status_means_no() {
        let confirms = |line| bare::live().confirms(Query::new("sh").args(["-c", line]), &[1]);
        assert!(confirms("exit 0").unwrap());
        assert!(!confirms("exit 1").unwrap());
        assert!(
            confirms("echo broken >&2; exit 2")
                .unwrap_err()
                .to_string()
                .ends_with("status 2: broken")
        );
        assert!(confirms("kill -9 $$").is_err());
    }
}
