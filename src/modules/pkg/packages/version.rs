//! The order of package versions, and conditions on them such as `>=1.2,<2`.

use std::cmp::Ordering;

use anyhow::{Result, bail};

use crate::data::pattern::fnmatch;

/// How a family of package managers orders the pieces of `EPOCH:VERSION-RELEASE`.
#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Debian,
    /// Also close enough for pacman, apk and the BSDs.
    Rpm,
}

pub fn without_epoch(version: &str) -> &str {
    version.split_once(':').map_or(version, |(_, rest)| rest)
}

fn pieces(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("0", version));
    let (upstream, release) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, release]
}

fn take<'a>(text: &mut &'a str, belongs: fn(char) -> bool) -> &'a str {
    let (run, rest) = text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()));
    *text = rest;
    run
}

/// The digits at the start, in a form that sorts as the number does, however long it is.
fn take_number<'a>(text: &mut &'a str) -> (usize, &'a str) {
    let digits = take(text, |letter| letter.is_ascii_digit()).trim_start_matches('0');
    (digits.len(), digits)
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

/// The variants are in the order in which rpm sorts them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Token<'a> {
    Tilde,
    End,
    Caret,
    Letters(&'a str),
    Number((usize, &'a str)),
}

fn rpm_tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        match first {
            '0'..='9' => tokens.push(Token::Number(take_number(&mut text))),
            'a'..='z' | 'A'..='Z' => tokens.push(Token::Letters(take(&mut text, |it| {
                it.is_ascii_alphabetic()
            }))),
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

impl Scheme {
    pub fn compare(self, a: &str, b: &str) -> Ordering {
        let order = |(a, b): (&str, &str)| match self {
            Scheme::Debian => debian_order(a, b),
            // A version given without a release stands for any release.
            Scheme::Rpm if a.is_empty() || b.is_empty() => Ordering::Equal,
            Scheme::Rpm => rpm_tokens(a).cmp(&rpm_tokens(b)),
        };
        pieces(a)
            .into_iter()
            .zip(pieces(b))
            .map(order)
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    }

    /// Unless `ignore_epoch` says, the epoch counts only where the condition names one or asks for
    /// an order.
    pub fn satisfies(
        self,
        version: &str,
        conditions: &str,
        ignore_epoch: Option<bool>,
    ) -> Result<bool> {
        for condition in conditions
            .split(',')
            .map(str::trim)
            .filter(|condition| !condition.is_empty())
        {
            let mut wanted = condition;
            let operator = take(&mut wanted, |letter| "<>=!".contains(letter));
            let wanted = wanted.trim();
            let strip =
                ignore_epoch.unwrap_or(!operator.contains(['<', '>']) && !wanted.contains(':'));
            let (have, wanted) = if strip {
                (without_epoch(version), without_epoch(wanted))
            } else {
                (version, wanted)
            };
            let order = self.compare(have, wanted);
            let holds = match operator {
                "" | "=" | "==" if wanted.contains('*') => {
                    fnmatch(have, wanted) || fnmatch(version, wanted)
                }
                "" | "=" | "==" => order.is_eq(),
                "!=" => order.is_ne(),
                "<" => order.is_lt(),
                "<=" => order.is_le(),
                ">" => order.is_gt(),
                ">=" => order.is_ge(),
                _ => bail!(
                    "Invalid version condition '{condition}': use one of ==, !=, <, <=, > and >="
                ),
            };
            if !holds {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(scheme: Scheme, versions: &[&str]) {
        for (i, a) in versions.iter().enumerate() {
            for (j, b) in versions.iter().enumerate() {
                assert_eq!(scheme.compare(a, b), i.cmp(&j), "{a} against {b}");
            }
        }
    }

    #[test]
    fn each_family_has_its_order() {
        assert_ascending(
            Scheme::Debian,
            &[
                "1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b1", "1.9", "1.10", "1:0.1",
            ],
        );
        assert_ascending(
            Scheme::Rpm,
            &[
                "1.0~rc1-1",
                "1.0-1",
                "1.0-2",
                "1.0^git-1",
                "1.0a-1",
                "1.0.1-1",
                "1:0.1-1",
            ],
        );
    }

    #[test]
    fn random_versions_sort_as_dpkg_sorts_them() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut version = || {
            (0..4).fold("1".to_owned(), |text, _| {
                text + random.choice(["0", "1", "a", ".", "~", "+"]).unwrap()
            })
        };
        for _ in 0..60 {
            let (a, b) = (version(), version());
            let relation = ["lt", "eq", "gt"][(Scheme::Debian.compare(&a, &b) as i8 + 1) as usize];
            let Ok(dpkg) = std::process::Command::new("dpkg")
                .args(["--compare-versions", &a, relation, &b])
                .status()
            else {
                return eprintln!("not compared: this machine has no dpkg");
            };
            assert!(dpkg.success(), "{a} {relation} {b}");
        }
    }

    #[test]
    fn conditions_combine_and_the_epoch_counts_only_for_order() {
        let holds =
            |version, conditions| Scheme::Debian.satisfies(version, conditions, None).unwrap();
        assert!(holds("1.5", ">=1.2, <2") && !holds("2.0", ">=1.2,<2") && holds("1.5-2", "1.*"));
        assert!(holds("1:2.0", "2.0") && holds("1:2.0", ">3") && !holds("1:2.0", "2:2.0"));
        assert!(Scheme::Rpm.satisfies("2.0-3.el9", "2.0", None).unwrap());
        assert!(Scheme::Debian.satisfies("1", "=>1", None).is_err());
    }
}
