//! Package versions, and conditions on them such as `>=1.2,<2`.

mod order;
#[cfg(test)]
mod tests;

use std::cmp::Ordering;

use anyhow::{Result, bail};

use crate::data::pattern::fnmatch;
use order::take;

/// How a family of package managers writes and orders versions.
#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    Debian,
    Rpm,
    Pacman,
    Apk,
    FreeBsd,
    Pkgsrc,
}

impl Scheme {
    #[cfg(any(test, fuzzing))]
    pub const ALL: [Scheme; 6] = [
        Self::Debian,
        Self::Rpm,
        Self::Pacman,
        Self::Apk,
        Self::FreeBsd,
        Self::Pkgsrc,
    ];

    pub fn compare(self, a: &str, b: &str) -> Ordering {
        match self {
            Scheme::Debian => order::debian(a, b),
            Scheme::Rpm => order::rpm(a, b),
            Scheme::Pacman => order::pacman(a, b),
            Scheme::Apk => order::apk(a, b),
            Scheme::FreeBsd => order::freebsd(a, b),
            Scheme::Pkgsrc => order::pkgsrc(a, b),
        }
    }

    pub fn without_epoch(self, version: &str) -> &str {
        match self {
            Scheme::FreeBsd => version.rsplit_once(',').map_or(version, |(rest, _)| rest),
            _ => version.split_once(':').map_or(version, |(_, rest)| rest),
        }
    }

    /// Commas stand between conditions, but on FreeBSD also before an epoch.
    pub fn conditions(self, text: &str) -> Vec<&str> {
        let is_epoch = |at: &usize| {
            self == Scheme::FreeBsd && text[at + 1..].starts_with(|it: char| it.is_ascii_digit())
        };
        let commas = text.match_indices(',').map(|(at, _)| at);
        let mut start = 0;
        (commas.filter(|at| !is_epoch(at)).chain([text.len()]))
            .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim())
            .filter(|condition| !condition.is_empty())
            .collect()
    }

    /// Unless `ignore_epoch` says, the epoch counts only where the condition names one or asks for
    /// an order.
    pub fn satisfies(
        self,
        version: &str,
        conditions: &str,
        ignore_epoch: Option<bool>,
    ) -> Result<bool> {
        for condition in self.conditions(conditions) {
            let mut wanted = condition;
            let operator = take(&mut wanted, |letter| "<>=!".contains(letter));
            let wanted = wanted.trim();
            let strip = ignore_epoch
                .unwrap_or(!operator.contains(['<', '>']) && self.without_epoch(wanted) == wanted);
            let (have, wanted) = if strip {
                (self.without_epoch(version), self.without_epoch(wanted))
            } else {
                (version, wanted)
            };
            // A version given without a revision stands for any revision.
            let order = match have.split_once("-r") {
                Some((bare, _)) if self == Scheme::Apk && !wanted.contains("-r") => {
                    self.compare(bare, wanted)
                }
                _ => self.compare(have, wanted),
            };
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
