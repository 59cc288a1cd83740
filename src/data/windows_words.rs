//! Command lines on Windows. A program gets one text, and each kind splits it by its own rules.

use anyhow::{Result, ensure};

fn is_plain(word: &str, marks: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || marks.contains(c);
    !word.is_empty() && word.chars().all(is_plain)
}

/// One argument for `CommandLineToArgvW` and the C runtime.
pub fn for_program(word: &str) -> String {
    if !word.is_empty() && !word.contains(|c: char| c == '"' || c.is_whitespace()) {
        return word.to_owned();
    }
    // Backslashes are special only where a quote follows them.
    let (mut quoted, mut backslashes) = (String::from('"'), 0);
    for c in word.chars() {
        if c == '"' {
            quoted += &"\\".repeat(backslashes + 1);
        }
        backslashes = if c == '\\' { backslashes + 1 } else { 0 };
        quoted.push(c);
    }
    quoted + &"\\".repeat(backslashes) + "\""
}

/// One argument for a batch file, which reads it as `%~1`. cmd.exe reads the line again wherever
/// the file uses it, so no quoting could keep these characters text.
pub fn for_batch_file(word: &str) -> Result<String> {
    ensure!(
        !word.contains(|c: char| "\"%".contains(c) || c.is_control()),
        "a batch file cannot safely be given a quote, a % or a line break; pass it in `env`"
    );
    Ok(match is_plain(word, r"-_./\:") {
        true => word.to_owned(),
        false => format!("\"{word}\""),
    })
}

/// A PowerShell command that calls the first word with the others. `-Name` stays a parameter.
pub fn for_powershell(words: &[String]) -> String {
    let literal = |word: &String| {
        let is_parameter = word.strip_prefix('-').is_some_and(|name| {
            name.starts_with(|c: char| c.is_ascii_alphabetic()) && is_plain(name, "")
        });
        if is_parameter {
            return format!(" {word}");
        }
        // PowerShell takes the typographic quotes for the plain one.
        let times = |c| 1 + usize::from("'‘’‚‛".contains(c));
        let doubled = word.chars().flat_map(|c| std::iter::repeat_n(c, times(c)));
        format!(" '{}'", String::from_iter(doubled))
    };
    format!("&{}", String::from_iter(words.iter().map(literal)))
}

/// The program that a line starts with, and the rest as it was written.
pub fn program_and_rest(line: &str) -> (&str, &str) {
    let line = line.trim_start();
    let (program, rest) = match line.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => line.split_once([' ', '\t']).unwrap_or((line, "")),
    };
    (program, rest.trim_start())
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALPHABET: &str = "\\\\\\\"\" \t\n'‘’‚‛`$%!^&|<>()@;,=-/:#{}aZ0é日";

    /// Lists of words, each with its seed.
    fn samples() -> impl Iterator<Item = (u64, Vec<String>)> {
        let alphabet = Vec::from_iter(ALPHABET.chars());
        (0..20_000).map(move |seed| {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.usize(1..4);
            let mut word = |_| {
                let letters = 0..random.usize(0..7);
                String::from_iter(letters.map(|_| alphabet[random.usize(..alphabet.len())]))
            };
            (seed, (0..count).map(&mut word).collect())
        })
    }

    /// Microsoft's "Parsing C command-line arguments".
    fn read_as_program(line: &str) -> Vec<String> {
        let (mut words, mut word) = (Vec::new(), None::<String>);
        let (mut is_quoted, mut rest) = (false, line.chars().peekable());
        while let Some(c) = rest.next() {
            if matches!(c, ' ' | '\t') && !is_quoted {
                words.extend(word.take());
                continue;
            }
            let word = word.get_or_insert_default();
            match c {
                '\\' => {
                    let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&'\\')).count();
                    let is_special = rest.peek() == Some(&'"');
                    *word += &"\\".repeat(if is_special { count / 2 } else { count });
                    word.extend(rest.next_if(|_| is_special && count % 2 == 1));
                }
                '"' if is_quoted && rest.next_if_eq(&'"').is_some() => word.push('"'),
                '"' => is_quoted = !is_quoted,
                c => word.push(c),
            }
        }
        words.into_iter().chain(word).collect()
    }

    /// `None` if cmd.exe would act on any of it.
    fn read_as_batch_file(line: &str) -> Option<Vec<String>> {
        let (mut words, mut word, mut is_quoted) = (Vec::new(), None::<String>, false);
        for c in line.chars() {
            match c {
                '%' | '\n' | '\r' => return None,
                '&' | '|' | '<' | '>' | '^' | '(' | ')' if !is_quoted => return None,
                ' ' | '\t' | ',' | ';' | '=' if !is_quoted => words.extend(word.take()),
                '"' => (is_quoted, _) = (!is_quoted, word.get_or_insert_default()),
                c => word.get_or_insert_default().push(c),
            }
        }
        Some(words.into_iter().chain(word).collect())
    }

    /// `None` unless all after the `&` is literal strings and names of parameters.
    fn read_as_powershell(line: &str) -> Option<Vec<String>> {
        let is_quote = |c: &char| matches!(c, '\'' | '\u{2018}'..='\u{201b}');
        let (mut words, mut rest) = (Vec::new(), line.strip_prefix('&')?.chars().peekable());
        while let Some(gap) = rest.next() {
            let mut word = String::new();
            match (gap, rest.next()?) {
                (' ', '-') => {
                    word.push('-');
                    word.extend(std::iter::from_fn(|| {
                        rest.next_if(char::is_ascii_alphanumeric)
                    }));
                }
                (' ', '\'') => loop {
                    match rest.next()? {
                        c if !is_quote(&c) => word.push(c),
                        _ if rest.peek().is_some_and(is_quote) => word.extend(rest.next()),
                        _ => break,
                    }
                },
                _ => return None,
            }
            words.push(word);
        }
        Some(words)
    }

    #[test]
    fn the_reader_agrees_with_microsofts_examples() {
        for (line, words) in [
            (r#""a b c" d e"#, &["a b c", "d", "e"][..]),
            (r#""ab\"c" "\\" d"#, &[r#"ab"c"#, r"\", "d"]),
            (r#"a\\\b d"e f"g h"#, &[r"a\\\b", "de fg", "h"]),
            (r#"a\\\"b c d"#, &[r#"a\"b"#, "c", "d"]),
            (r#"a\\\\"b c" d e"#, &[r"a\\b c", "d", "e"]),
            (r#"a"b"" c d"#, &[r#"ab" c d"#]),
        ] {
            assert_eq!(read_as_program(line), words, "{line}");
        }
    }

    #[test]
    fn a_program_gets_each_word_as_it_was() {
        for (seed, words) in samples() {
            let line = Vec::from_iter(words.iter().map(|word| for_program(word))).join(" ");
            assert_eq!(read_as_program(&line), words, "seed {seed}: {line}");
        }
    }

    #[test]
    fn a_batch_file_gets_each_word_as_it_was_or_is_not_run() {
        let mut accepted = 0;
        for (seed, words) in samples() {
            let quoted: Result<Vec<_>> = words.iter().map(|word| for_batch_file(word)).collect();
            let Ok(line) = quoted.map(|quoted| quoted.join(" ")) else {
                assert!(
                    words.concat().contains(['"', '%', '\n', '\t']),
                    "seed {seed}"
                );
                continue;
            };
            accepted += 1;
            assert_eq!(
                read_as_batch_file(&line),
                Some(words),
                "seed {seed}: {line}"
            );
        }
        assert!(accepted > 5000, "only {accepted} were accepted");
    }

    #[test]
    fn powershell_gets_each_word_as_it_was_through_its_own_command_line() {
        for (seed, words) in samples() {
            let line = for_program(&for_powershell(&words));
            let read = read_as_powershell(&read_as_program(&line).concat());
            assert_eq!(read, Some(words), "seed {seed}: {line}");
        }
    }

    #[test]
    fn the_rest_of_a_line_keeps_its_quotes_and_backslashes() {
        let line = r#""C:\Program Files\a.exe"  /D="C:\b c\" 'd'"#;
        let parts = (r"C:\Program Files\a.exe", r#"/D="C:\b c\" 'd'"#);
        assert_eq!(program_and_rest(line), parts);
        assert_eq!(program_and_rest(r" C:\a.exe"), (r"C:\a.exe", ""));
    }
}
