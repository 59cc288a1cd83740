//! A package's name is only a name. Package managers also read requests and patterns into the word
//! that holds it.

use crate::runtime::prelude::*;

/// What one manager or another takes for a pattern, a condition or a list.
const SYNTAX: &str = r#"*?[]{}|^$!~<>=,\"'"#;

/// Fails for a word that any manager would take for more than one package to install.
pub fn check_name(name: &str) -> Result<()> {
    let has_syntax = name
        .chars()
        .any(|letter| letter.is_whitespace() || SYNTAX.contains(letter));
    let is_request = name.starts_with(['-', '+']) || name.ends_with('-');
    ensure!(
        !name.is_empty() && !has_syntax && !is_request,
        "{name:?} is not a package's name: the package manager would read it as a pattern or a \
         request. Give the exact name, and several in `pkgs`"
    );
    Ok(())
}

/// For a version that no repository offers, which goes behind the name as it was written.
pub fn check_version(version: &str) -> Result<()> {
    let has_syntax = version
        .chars()
        .any(|letter| letter.is_whitespace() || letter == '/');
    ensure!(
        !has_syntax && !version.ends_with(['-', '+']),
        "no repository offers the version {version:?}"
    );
    Ok(())
}

/// Splits `vim=9.0` and `vim>=9.0` into the name and its condition.
pub fn split_condition(word: &str) -> (&str, Option<&str>) {
    match word.find(['=', '<', '>']).map(|at| word.split_at(at)) {
        Some((name, condition)) => match name.strip_suffix('!') {
            Some(name) => (name, word.strip_prefix(name)),
            None => (name.trim_end(), Some(condition.trim_start_matches('='))),
        },
        None => (word, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_and_patterns_are_not_names() {
        for name in [
            "g++",
            "python3.11",
            "libc6:i386",
            "perl(Foo::Bar)",
            "www/nginx",
            "py3-yaml@edge",
        ] {
            check_name(name).unwrap();
        }
        for name in [
            "unzip-",
            "-unzip",
            "+unzip",
            "!unzip",
            "~i",
            "?installed",
            "un*",
            "^un",
            "a b",
            "[a-z]ip",
            "",
        ] {
            assert!(check_name(name).is_err(), "{name}");
        }
        assert!(check_version("6.0-28").is_ok() && check_version("6.0-28-").is_err());
    }

    #[test]
    fn a_condition_may_follow_the_name() {
        assert_eq!(split_condition("demo=1:2.0"), ("demo", Some("1:2.0")));
        assert_eq!(split_condition("demo >=1"), ("demo", Some(">=1")));
        assert_eq!(split_condition("demo!=1"), ("demo", Some("!=1")));
        assert_eq!(split_condition("g++"), ("g++", None));
    }
}
