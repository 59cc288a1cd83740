//! A function's arguments as they are typed on a command line.

use crate::data::{Arguments, Value, yaml};

impl Arguments {
    /// Each word is YAML, and `KEY=VALUE` is a keyword. The values of the keywords in `no_parse`
    /// stay text.
    pub fn from_words(words: &[String], no_parse: &[String]) -> Arguments {
        let mut arguments = Arguments::default();
        for word in words {
            match keyword(word) {
                Some((name, text)) => {
                    let stays_text = no_parse.iter().any(|listed| listed == name);
                    arguments.keywords.insert(
                        name,
                        if stays_text {
                            Value::from(text)
                        } else {
                            yaml::argument(text)
                        },
                    );
                }
                None => arguments.positional.push(yaml::argument(word)),
            }
        }
        arguments
    }
}

/// As in Salt, a word of several lines is never a keyword: it may be a script that starts with an
/// assignment.
pub fn keyword(word: &str) -> Option<(&str, &str)> {
    let (name, text) = word.split_once('=')?;
    let text = text.strip_suffix('\n').unwrap_or(text);
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_.-".contains(c));
    (is_name && !text.starts_with('=') && !text.contains('\n')).then_some((name, text))
}
