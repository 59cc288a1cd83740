//! YAML as Salt reads and writes it: libyaml's syntax, with YAML 1.1 scalars and Salt's amendments.

mod dump;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod libyaml;
mod load;
mod scalar;

pub use dump::{Flow, Style, double_quoted, dump, dump_with, scalar_text};
pub use load::{ANSIBLE_VAULT, Outline, load, load_as_ansible, load_outlined, load_with};
pub use scalar::{needs_quotes, resolve};

use super::Value;

/// Reads a word of the command line as Salt does: `5`, `true` and `[a, b]` have types, but `a: b`
/// and `# c` are text.
pub fn argument(word: &str) -> Value {
    let digits_with_underscore =
        word.contains('_') && word.trim().chars().all(|c| c == '_' || c.is_ascii_digit());
    if matches!(word.trim(), "" | "---" | "..." | "|" | "!")
        || digits_with_underscore
        || word.contains(['\t', '\r', '\n'])
    {
        return word.into();
    }
    match load(word) {
        _ if word == "None" => Value::Null,
        Ok(Value::Str(_) | Value::Null) if word.contains('#') => word.into(),
        Ok(value) if word.contains('#') => value,
        Ok(Value::Map(_)) if !word.starts_with('{') => word.into(),
        Ok(Value::List(_)) if !word.starts_with('[') => word.into(),
        Ok(Value::Bytes(_)) | Err(_) => word.into(),
        Ok(value) => value,
    }
}

#[cfg(test)]
mod tests;
