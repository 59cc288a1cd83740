//! How each family of package managers orders two versions.

use std::cmp::Ordering;

fn pieces(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, release) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, release]
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// Compares the pieces of `EPOCH:VERSION-RELEASE` in turn.
fn by_pieces(a: &str, b: &str, order: impl Fn(&str, &str) -> Ordering) -> Ordering {
    let pairs = pieces(a).into_iter().zip(pieces(b));
    first_difference(pairs.map(|(a, b)| order(a, b)))
}

/// A version given without a release stands for any release.
fn by_given_pieces(a: &str, b: &str, tokens: fn(&str) -> Vec<Token>) -> Ordering {
    by_pieces(a, b, |a, b| match a.is_empty() || b.is_empty() {
        true => Ordering::Equal,
        false => tokens(a).cmp(&tokens(b)),
    })
}

/// As if the shorter list went on with zeroes.
fn padded<T: Default>(a: &[T], b: &[T], order: fn(&T, &T) -> Ordering) -> Ordering {
    let zero = T::default();
    let pairs = (0..a.len().max(b.len())).map(|at| [a, b].map(|it| it.get(at).unwrap_or(&zero)));
    first_difference(pairs.map(|[a, b]| order(a, b)))
}

pub fn debian(a: &str, b: &str) -> Ordering {
    by_pieces(a, b, debian_order)
}

pub fn rpm(a: &str, b: &str) -> Ordering {
    by_given_pieces(a, b, rpm_tokens)
}

pub fn pacman(a: &str, b: &str) -> Ordering {
    by_given_pieces(a, b, pacman_tokens)
}

pub fn apk(a: &str, b: &str) -> Ordering {
    apk_tokens(a).cmp(&apk_tokens(b))
}

/// Of `VERSION_REVISION,EPOCH`.
pub fn freebsd(a: &str, b: &str) -> Ordering {
    let read = |full: &str| {
        let (rest, mut epoch) = full.rsplit_once(',').unwrap_or((full, ""));
        let (version, mut revision) = rest.rsplit_once('_').unwrap_or((rest, ""));
        let blocks: Vec<_> = version.split('+').map(freebsd_components).collect();
        (
            take_integer(&mut epoch).unwrap_or(0),
            blocks,
            take_integer(&mut revision).unwrap_or(0),
        )
    };
    let (a, b) = (read(a), read(b));
    (a.0.cmp(&b.0))
        .then(padded(&a.1, &b.1, |a, b| padded(a, b, Ord::cmp)))
        .then(a.2.cmp(&b.2))
}

pub fn pkgsrc(a: &str, b: &str) -> Ordering {
    let (a, b) = (pkgsrc_numbers(a), pkgsrc_numbers(b));
    padded(&a.0, &b.0, Ord::cmp).then(a.1.cmp(&b.1))
}

pub fn take<'a>(text: &mut &'a str, belongs: fn(char) -> bool) -> &'a str {
    let (run, rest) = text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()));
    *text = rest;
    run
}

/// The digits at the start, in a form that sorts as the number does, however long it is.
fn take_number<'a>(text: &mut &'a str) -> (usize, &'a str) {
    let digits = take(text, |letter| letter.is_ascii_digit()).trim_start_matches('0');
    (digits.len(), digits)
}

fn take_integer(text: &mut &str) -> Option<i64> {
    let digits = take(text, |letter| letter.is_ascii_digit());
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(i64::MAX))
}

fn take_letters<'a>(text: &mut &'a str) -> &'a str {
    take(text, |letter| letter.is_ascii_alphabetic())
}

fn debian_order(mut a: &str, mut b: &str) -> Ordering {
    let take_weights = |text: &mut &str| -> Vec<i32> {
        let weight = |byte: u8| match byte {
            b'~' => -1,
            _ if byte.is_ascii_alphabetic() => byte.into(),
            _ => i32::from(byte) + 256,
        };
        take(text, |letter| !letter.is_ascii_digit())
            .bytes()
            .map(weight)
            .chain([0])
            .collect()
    };
    let mut order = Ordering::Equal;
    while order.is_eq() && !(a.is_empty() && b.is_empty()) {
        order = take_weights(&mut a)
            .cmp(&take_weights(&mut b))
            .then(take_number(&mut a).cmp(&take_number(&mut b)));
    }
    order
}

/// The variants are in the order in which rpm and pacman sort them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Token<'a> {
    /// pacman's `rc` in `1.0rc1`.
    Attached(&'a str),
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    Number((usize, &'a str)),
    /// pacman's separators, by their length.
    Gap(usize),
}

fn rpm_tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        match first {
            '0'..='9' => tokens.push(Token::Number(take_number(&mut text))),
            'a'..='z' | 'A'..='Z' => tokens.push(Token::Letters(take_letters(&mut text))),
            _ => {
                tokens.extend(
                    (first == '~')
                        .then_some(Token::Tilde)
                        .or((first == '^').then_some(Token::Caret)),
                );
                text = &text[first.len_utf8()..];
            }
        }
    }
    tokens.push(Token::End);
    tokens
}

fn pacman_tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        tokens.push(match first {
            '0'..='9' => Token::Number(take_number(&mut text)),
            'a'..='z' | 'A'..='Z' => Token::Attached(take_letters(&mut text)),
            _ => Token::Gap(take(&mut text, |it| !it.is_ascii_alphanumeric()).len()),
        });
    }
    tokens.push(Token::End);
    tokens
}

/// The variants are in the order in which apk sorts them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ApkToken<'a> {
    BeforeRelease(usize),
    End,
    Revision((usize, &'a str)),
    Commit(&'a str),
    SuffixNumber((usize, &'a str)),
    AfterRelease(Option<usize>),
    Letters(&'a str),
    /// With a leading zero, and so sorted as text.
    Fraction(&'a str),
    Number((usize, &'a str)),
}

fn apk_tokens(mut text: &str) -> Vec<ApkToken<'_>> {
    use ApkToken::*;
    let is_digit = |letter: char| letter.is_ascii_digit();
    let mut tokens = vec![Number(take_number(&mut text))];
    while let Some(first) = text.chars().next() {
        if !first.is_ascii_alphanumeric() {
            text = &text[first.len_utf8()..];
        }
        tokens.push(match first {
            '.' if text.starts_with('0') => Fraction(take(&mut text, is_digit)),
            '0'..='9' => SuffixNumber(take_number(&mut text)),
            'a'..='z' | 'A'..='Z' => Letters(take_letters(&mut text)),
            '~' => Commit(take(&mut text, |letter| letter.is_ascii_hexdigit())),
            '-' => {
                take_letters(&mut text);
                Revision(take_number(&mut text))
            }
            '_' => {
                let suffix = take_letters(&mut text);
                let among = |names: &[&str]| names.iter().position(|name| *name == suffix);
                match among(&["alpha", "beta", "pre", "rc"]) {
                    Some(rank) => BeforeRelease(rank),
                    None => AfterRelease(among(&["cvs", "svn", "git", "hg", "p"])),
                }
            }
            _ => Number(take_number(&mut text)),
        });
    }
    tokens.push(End);
    tokens
}

/// Each is a number, a letter and that letter's number. What is left out counts as -1.
fn freebsd_components(block: &str) -> Vec<(i64, u8, i64)> {
    const STAGES: [&str; 6] = ["pl", "snap", "alpha", "beta", "pre", "rc"];
    let block = block.to_ascii_lowercase();
    let (mut text, mut components) = (block.as_str(), Vec::new());
    while !text.is_empty() {
        let number = take_integer(&mut text);
        let word = take_letters(&mut { text });
        // A stage begins a component of its own, so that 1rc2 comes before 1.
        if word.is_empty() || number.is_some() && STAGES.contains(&word) {
            components.push((number.unwrap_or(-1), 0, 0));
        } else {
            text = &text[word.len()..];
            let letter = if word == "pl" { 0 } else { word.as_bytes()[0] };
            let level = take_integer(&mut text);
            components.push((number.unwrap_or(-1), letter, level.unwrap_or(-1)));
        }
        take(&mut text, |letter| !letter.is_ascii_alphanumeric());
    }
    components
}

/// The version, and the revision that follows `nb`.
fn pkgsrc_numbers(version: &str) -> (Vec<i64>, i64) {
    const WORDS: [(&str, i64); 7] = [
        ("alpha", -3),
        ("beta", -2),
        ("pre", -1),
        ("rc", -1),
        ("pl", 0),
        ("_", 0),
        (".", 0),
    ];
    let version = version.to_ascii_lowercase();
    let (mut text, mut numbers, mut revision) = (version.as_str(), Vec::new(), 0);
    while let Some(first) = text.chars().next() {
        if let Some(number) = take_integer(&mut text) {
            numbers.push(number);
        } else if let Some((word, value)) = WORDS.iter().find(|(word, _)| text.starts_with(word)) {
            numbers.push(*value);
            text = &text[word.len()..];
        } else if let Some(rest) = text.strip_prefix("nb") {
            text = rest;
            revision = take_integer(&mut text).unwrap_or(0);
        } else {
            if first.is_ascii_lowercase() {
                numbers.extend([0, i64::from(first as u8 - b'a') + 1]);
            }
            text = &text[first.len_utf8()..];
        }
    }
    (numbers, revision)
}
