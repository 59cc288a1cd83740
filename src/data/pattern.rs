//! Python's regular expressions, replacement strings and `fnmatch` patterns.

use std::iter::Peekable;
use std::str::Chars;

use anyhow::{Context, Result, anyhow, bail};
use fancy_regex::{Regex, RegexBuilder};

pub type Captures<'t> = fancy_regex::Captures<'t, str>;

/// Flags have the values of Python's `re` module, and combine with `|`.
pub const IGNORECASE: i64 = 2;
pub const MULTILINE: i64 = 8;
pub const DOTALL: i64 = 16;
pub const VERBOSE: i64 = 64;

#[derive(Clone, Debug)]
pub struct Pattern(Regex);

impl Pattern {
    pub fn new(source: &str, flags: i64) -> Result<Pattern> {
        let regex = RegexBuilder::new(&translate(source, flags & MULTILINE != 0))
            .case_insensitive(flags & IGNORECASE != 0)
            .multi_line(flags & MULTILINE != 0)
            .dot_matches_new_line(flags & DOTALL != 0)
            .verbose_mode(flags & VERBOSE != 0)
            // Each place tried in a long file counts as a step, so the default is too tight.
            .backtrack_limit(200_000_000)
            .build();
        Ok(Pattern(regex.map_err(|error| {
            anyhow!("'{source}' is not a valid regular expression: {error}")
        })?))
    }

    /// `re.search`
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Captures<'t>>> {
        Ok(self.0.captures(text)?)
    }

    /// `re.match`
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Captures<'t>>> {
        Ok(self
            .search(text)?
            .filter(|found| found.get(0).is_some_and(|whole| whole.start() == 0)))
    }

    /// `re.finditer`, up to `limit` matches; 0 means all.
    pub fn find_all<'t>(&self, text: &'t str, limit: usize) -> Result<Vec<Captures<'t>>> {
        let (mut all, mut from) = (Vec::new(), 0);
        // Unlike the crate's own iterator, Python's allows an empty match right after another
        // match.
        while from <= text.len() && (limit == 0 || all.len() < limit) {
            let Some(found) = self.0.captures_from_pos(text, from)? else {
                break;
            };
            let whole = found.get(0).context("a match has no extent")?.range();
            let step = if whole.is_empty() {
                text[whole.end..].chars().next().map_or(1, char::len_utf8)
            } else {
                0
            };
            from = whole.end + step;
            all.push(found);
        }
        Ok(all)
    }

    /// `re.subn`: the new text and the number of replacements.
    pub fn replace(&self, text: &str, replacement: &str, limit: usize) -> Result<(String, usize)> {
        // A mistake in the replacement counts even where nothing matches.
        self.expand(None, replacement)?;
        let all = self.find_all(text, limit)?;
        let (mut replaced, mut done) = (String::with_capacity(text.len()), 0);
        for found in &all {
            let whole = found.get(0).context("a match has no extent")?;
            replaced.push_str(&text[done..whole.start()]);
            replaced.push_str(&self.expand(Some(found), replacement)?);
            done = whole.end();
        }
        Ok((replaced + &text[done..], all.len()))
    }

    /// `Match.expand`: fills in `\1`, `\g<name>` and escapes such as `\n`.
    pub fn expand(&self, found: Option<&Captures>, replacement: &str) -> Result<String> {
        let (mut text, mut chars) = (String::new(), replacement.chars().peekable());
        while let Some(c) = chars.next() {
            if c != '\\' {
                text.push(c);
                continue;
            }
            let group = match chars
                .next()
                .context("the replacement ends in a lone backslash")?
            {
                'g' if chars.next_if_eq(&'<').is_some() => {
                    chars.by_ref().take_while(|&c| c != '>').collect()
                }
                first @ '0'..='9' => match octal(first, &mut chars) {
                    Some(c) => {
                        text.push(c);
                        continue;
                    }
                    None => [first]
                        .into_iter()
                        .chain(chars.next_if(char::is_ascii_digit))
                        .collect::<String>(),
                },
                other => {
                    match "abfnrtv\\".find(other) {
                        Some(index) => text.push(char::from(b"\x07\x08\x0c\n\r\t\x0b\\"[index])),
                        None if other.is_ascii_alphabetic() => {
                            bail!("bad escape \\{other} in the replacement")
                        }
                        None => text.extend(['\\', other]),
                    }
                    continue;
                }
            };
            let index = group
                .parse()
                .ok()
                .or_else(|| self.0.capture_names().position(|name| name == Some(&group)));
            let index = index.filter(|&index| index < self.0.captures_len());
            let index = index
                .with_context(|| format!("invalid group reference {group} in the replacement"))?;
            let part = found.and_then(|found| found.get(index));
            text.push_str(part.map_or("", |part| part.as_str()));
        }
        Ok(text)
    }
}

/// After a backslash, a zero or three octal digits give a character; other digits name a group.
fn octal(first: char, rest: &mut Peekable<Chars>) -> Option<char> {
    let more: String = rest.clone().take(2).take_while(|c| c.is_digit(8)).collect();
    if first != '0' && more.len() < 2 {
        return None;
    }
    let code = u8::from_str_radix(&format!("{first}{more}"), 8).ok()?;
    rest.take(more.len()).for_each(drop);
    Some(code.into())
}

/// Rewrites what the two dialects spell differently.
fn translate(source: &str, multiline: bool) -> String {
    let inline_flags = source
        .split("(?")
        .skip(1)
        .flat_map(|rest| rest.chars().take_while(|c| "aimsux".contains(*c)));
    let multiline = multiline || inline_flags.into_iter().any(|flag| flag == 'm');
    let (mut out, mut chars, mut in_class) = (String::new(), source.chars().peekable(), false);
    let literal = |c: char| format!("\\x{{{:x}}}", c as u32);
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some('Z') => out.push_str("\\z"),
                Some('b') if in_class => out.push_str(&literal('\x08')),
                Some(digit @ '0'..='9') => {
                    out.push_str(
                        &octal(digit, &mut chars).map_or_else(|| format!("\\{digit}"), literal),
                    );
                }
                Some(letter) if letter.is_ascii_alphabetic() => out.extend(['\\', letter]),
                Some(other) => out.push_str(&literal(other)),
                None => out.push('\\'),
            },
            '[' | '&' | '~' | ' ' | '#' if in_class => out.push_str(&literal(c)),
            '-' if in_class && out.ends_with('-') => out.push_str(&literal(c)),
            '[' => {
                in_class = true;
                out.push('[');
                out.extend(chars.next_if_eq(&'^'));
                out.extend(chars.next_if_eq(&']').map(literal));
            }
            ']' if in_class => {
                in_class = false;
                out.push(']');
            }
            '$' if !in_class && !multiline => out.push_str("(?=\\n?\\z)"),
            '{' if !in_class => {
                let bounds: String = chars
                    .clone()
                    .take_while(|&c| c.is_ascii_digit() || c == ',')
                    .collect();
                match chars.clone().nth(bounds.len()) {
                    Some('}') if bounds.starts_with(',') => out.push_str("{0"),
                    Some('}') if !bounds.is_empty() => out.push('{'),
                    _ => out.push_str(&literal('{')),
                }
            }
            _ => out.push(c),
        }
    }
    out
}

/// `re.escape`
pub fn escape(text: &str) -> String {
    let special = |c: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars()
        .flat_map(|c| special(c).then_some('\\').into_iter().chain([c]))
        .collect()
}

pub fn is_glob(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Python's `fnmatch`: `*` also crosses slashes, and a `[` that never closes is itself.
pub fn fnmatch(text: &str, pattern: &str) -> bool {
    if !is_glob(pattern) {
        return text == pattern;
    }
    let (text, pattern): (Vec<char>, Vec<char>) =
        (text.chars().collect(), pattern.chars().collect());
    let (mut at, mut next, mut last_star) = (0, 0, None);
    while at < text.len() {
        if pattern.get(next) == Some(&'*') {
            next += 1;
            last_star = Some((at, next));
        } else if let Some(length) = accepts(&pattern[next..], text[at]) {
            (at, next) = (at + 1, next + length);
        } else if let Some((tried, after_star)) = last_star {
            (at, next) = (tried + 1, after_star);
            last_star = Some((at, next));
        } else {
            return false;
        }
    }
    pattern[next..].iter().all(|&c| c == '*')
}

/// The length of the pattern's first element, if that matches the character.
fn accepts(pattern: &[char], c: char) -> Option<usize> {
    let negated = pattern.starts_with(&['[', '!']);
    let start = 1 + usize::from(negated);
    let end = (*pattern.first()? == '[')
        .then(|| (start + 1..pattern.len()).find(|&index| pattern[index] == ']'));
    let Some(Some(end)) = end else {
        return (pattern[0] == '?' || pattern[0] == c).then_some(1);
    };
    let (mut members, mut found) = (&pattern[start..end], false);
    while let [low, rest @ ..] = members {
        let (high, rest) = if let ['-', high, rest @ ..] = rest {
            (high, rest)
        } else {
            (low, rest)
        };
        found |= (*low..=*high).contains(&c);
        members = rest;
    }
    (found != negated).then_some(end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::random;

    #[test]
    fn a_missing_group_is_an_error_even_where_nothing_matches() {
        let pattern = Pattern::new("(a)", 0).unwrap();
        assert!(pattern.replace("b", r"\2", 0).is_err());
        assert_eq!(pattern.replace("b", r"\1", 0).unwrap(), ("b".into(), 0));
    }

    #[test]
    fn replacing_gives_what_python_gives() {
        for (pattern, replacement, text, expected) in [
            (r"(?P<w>\w)-(\d)", r"\2\g<w>\n$1\.", "a-1", "1a\n$1\\."),
            (".*", "x", "a", "xx"),
            ("a$", "b", "a\na\n", "a\nb\n"),
            ("(?m)a$", "b", "a\na\n", "b\nb\n"),
            (r"[][&]|\<|x{|y{,2}z", "_", "]&[<x{yz", "______"),
            ("(a)|b", r"<\1>", "ab", "<a><>"),
            (r"o(?=b)\Z|\040", r"\0", "o b", "o\0b"),
        ] {
            assert_eq!(
                Pattern::new(pattern, 0)
                    .unwrap()
                    .replace(text, replacement, 0)
                    .unwrap()
                    .0,
                expected,
                "{pattern}"
            );
        }
    }

    #[test]
    fn a_group_that_the_pattern_lacks_is_an_error() {
        let error = Pattern::new("a", 0)
            .unwrap()
            .replace("a", r"\1", 0)
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "invalid group reference 1 in the replacement"
        );
    }

    #[test]
    fn escaped_text_matches_itself() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..300 {
            let text = random::text(&mut rng);
            let pattern = Pattern::new(&escape(&text), VERBOSE).unwrap();
            assert_eq!(&pattern.match_start(&text).unwrap().unwrap()[0], text);
        }
    }

    #[test]
    fn globs_follow_fnmatch() {
        let matches = |pattern| fnmatch("web/[1]", pattern);
        assert!(
            ["*", "w**]", "web?[[]1]", "[!a-v]*", "*[0-9]]", "[]w]eb*"]
                .into_iter()
                .all(matches)
        );
        assert!(
            !["web", "web/[1]", "[!w]*", "*1", ""]
                .into_iter()
                .any(matches)
        );
        assert!(fnmatch("a[b", "a[*"));
    }
}
