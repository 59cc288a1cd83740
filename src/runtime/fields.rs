//! Checks on a value that becomes one field of a line in a system's file, where it must not begin
//! another.
//!
//! The errors do not show a value that may hold spaces, since that may be a secret.

use super::prelude::*;

pub fn one_line<'a>(what: &str, text: &'a str) -> Result<&'a str> {
    ensure!(
        !text.contains(['\n', '\r', '\0']),
        "{what} cannot hold a line break; write it on one line"
    );
    Ok(text)
}

/// A field that ends at white space, or at one of `separators`.
pub fn one_word<'a>(what: &str, text: &'a str, separators: &[char]) -> Result<&'a str> {
    ensure!(!text.is_empty(), "{what} cannot be empty");
    match text
        .chars()
        .find(|letter| letter.is_whitespace() || letter.is_control() || separators.contains(letter))
    {
        Some(separator) => {
            bail!("{what} must be one word, without {separator:?}; give each its own entry")
        }
        None => Ok(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_accepted_word_reads_back_as_one_field() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let mut letter = || {
                random
                    .choice(['a', 'é', '.', '-', 'b', ' ', '\t', '\n', '\r', '#'])
                    .unwrap()
            };
            let word: String = (0..3).map(|_| letter()).collect();
            let line = format!("first {word} last");
            let fields: Vec<_> = line.split('#').next().unwrap().split_whitespace().collect();
            assert_eq!(
                one_word("it", &word, &['#']).is_ok(),
                fields == ["first", &word, "last"],
                "{word:?}"
            );
        }
    }
}
