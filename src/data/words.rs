//! A command line as words.

use anyhow::{Context, Result};

/// Splits as a shell would, but takes `#` for an ordinary character, as Salt does.
pub fn split_words(line: &str) -> Result<Vec<String>> {
    let words = shlex::split(&line.replace('#', "\0"))
        .context("the command has a quote that is not closed")?;
    Ok(words
        .into_iter()
        .map(|word| word.replace('\0', "#"))
        .collect())
}
