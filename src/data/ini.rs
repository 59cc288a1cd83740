//! What may stand in an INI file.

use anyhow::{Result, ensure};

use super::Value;
use super::text::has_line_break;

/// Fails for the name of a section or key that would read back as something else.
pub fn check_name(name: &Value, separator: Option<&str>) -> Result<()> {
    let text = name.to_string();
    ensure!(
        !has_line_break(&text),
        "The name {} has a line break, which would add other settings",
        name.repr()
    );
    let reads_back = |separator| {
        let is_whole = split_setting(&format!("{text}{separator}"), separator)
            .is_some_and(|(key, _)| key == text.trim());
        is_whole && !text.trim_start().starts_with('[')
    };
    ensure!(
        !text.is_empty() && separator.is_none_or(reads_back),
        "The name {} is empty, holds the separator or starts with [, so it would read back as \
         another",
        name.repr()
    );
    Ok(())
}

pub fn split_setting<'a>(line: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let (key, value) = line
        .trim_start()
        .split_once(separator)
        .filter(|(key, _)| !key.is_empty())?;
    Some((key.trim_end(), value.trim_start()))
}
