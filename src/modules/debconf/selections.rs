//! The answers that debconf holds for Debian's packages.

use std::collections::BTreeMap;

use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;

/// A question, its type and its answer.
pub type Answer = [String; 3];

/// The line that sets an answer.
pub fn selection(package: &str, [question, kind, value]: &Answer) -> Result<String> {
    for (what, word) in [
        ("a package's name", package),
        ("a question", question),
        ("a question's type", kind),
    ] {
        one_word(what, word, &['#'])?;
    }
    one_line(&format!("the answer to {question}"), value.trim_end())?;
    Ok(format!("{package} {question} {kind} {value}\n"))
}

impl Host {
    /// By package. Empty without `debconf-utils`, which a dry run may not have installed yet.
    pub fn debconf_answers(&self) -> Result<BTreeMap<String, Vec<Answer>>> {
        let mut answers = BTreeMap::<_, Vec<_>>::new();
        if self.has_program("debconf-get-selections") {
            // Not trimmed, since the last answer may be empty.
            let output = self.probe(&Query::new("debconf-get-selections"))?;
            let listing = output.stdout.clone();
            output.checked()?;
            for line in listing.lines() {
                if let [package, question, kind, value] =
                    line.splitn(4, '\t').collect::<Vec<_>>()[..]
                {
                    answers
                        .entry(package.to_owned())
                        .or_default()
                        .push([question, kind, value].map(String::from));
                }
            }
        }
        Ok(answers)
    }
}

impl Live {
    /// Loads lines of `PACKAGE QUESTION TYPE ANSWER`.
    pub fn load_debconf(&self, selections: &str) -> Result<()> {
        self.must(Command::new("debconf-set-selections").stdin(selections.replace("\r\n", "\n")))
            .map(drop)
    }

    pub fn set_debconf(&self, package: &str, answer: &Answer) -> Result<()> {
        self.load_debconf(&selection(package, answer)?)
    }
}
