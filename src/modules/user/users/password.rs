//! Password hashes and ageing.

use sha_crypt::{Params, sha256_crypt, sha512_crypt};

use super::{Accounts, Edit};
use crate::runtime::prelude::*;

#[derive(Clone, PartialEq)]
pub struct Shadow {
    pub hash: String,
    /// In days, and -1 where unset.
    pub ages: [i64; 6],
    /// The BSDs' login class.
    pub class: Option<String>,
}

impl Shadow {
    /// What `shadow.info` calls each of the ages.
    pub const AGES: [&str; 6] = ["lstchg", "min", "max", "warn", "inact", "expire"];

    pub fn describe(&self, name: &str) -> Map {
        let mut info = map! {"name" => name, "passwd" => &self.hash};
        info.extend(Shadow::AGES.into_iter().zip(self.ages).collect::<Map>());
        info
    }

    /// Whether there is only a lock, as on an account whose password was never set.
    pub fn is_bare_lock(&self) -> bool {
        self.is_locked()
            && self
                .hash
                .trim_start_matches("*LOCKED*")
                .trim_start_matches('!')
                .is_empty()
    }

    pub fn is_locked(&self) -> bool {
        self.hash.starts_with('!') || self.hash.starts_with("*LOCKED*")
    }
}

impl Accounts<'_> {
    pub fn shadow(&self, name: &str) -> Result<Option<Shadow>> {
        let bsd = self.host.is_file(self.file("master.passwd"));
        let lines = self.file_lines(if bsd { "master.passwd" } else { "shadow" })?;
        let mut rows = lines.iter().map(|line| line.split(':').collect::<Vec<_>>());
        Ok(rows
            .find(|fields| fields.len() > 1 && fields[0] == name)
            .map(|fields| {
                let number = |column: usize| {
                    fields
                        .get(column)
                        .and_then(|field| field.parse().ok())
                        .unwrap_or(-1)
                };
                let expiry = Some(number(6) / 86_400)
                    .filter(|days| *days > 0)
                    .unwrap_or(-1);
                let ages = if bsd {
                    [-1, -1, -1, -1, -1, expiry]
                } else {
                    [2, 3, 4, 5, 6, 7].map(number)
                };
                Shadow {
                    hash: fields[1].to_owned(),
                    ages,
                    class: fields.get(4).filter(|_| bsd).map(|it| it.to_string()),
                }
            }))
    }

    /// Locking keeps the hash and the day of its last change.
    pub fn set_locked(&self, live: &Live, name: &str, locked: bool) -> Result<()> {
        let shadow = self
            .shadow(name)?
            .with_context(|| format!("User '{name}' does not exist"))?;
        if shadow.is_locked() == locked {
            return Ok(());
        }
        let mark = if shadow.class.is_some() {
            "*LOCKED*"
        } else {
            "!"
        };
        let hash = if locked {
            format!("{mark}{}", shadow.hash)
        } else {
            shadow.hash.trim_start_matches(mark).to_owned()
        };
        ensure!(
            !hash.is_empty(),
            "unlocking {name} would leave it without a password; set one first"
        );
        self.edit(live, name, Edit::Password(hash))?;
        if shadow.class.is_some() {
            Ok(())
        } else {
            self.edit(live, name, Edit::Age(0, shadow.ages[0]))
        }
    }
}

const DIGITS: &[u8; 64] = b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// crypt's own base 64: each group takes a byte from each third of the digest, in an order that
/// turns as it goes.
fn spell(digest: &[u8], turn: usize) -> String {
    let third = digest.len() / 3;
    let groups = (0..third).map(|row| {
        (0..3)
            .map(|at| digest[row + (at + row * turn) % 3 * third])
            .collect::<Vec<_>>()
    });
    let mut text = String::new();
    for group in groups.chain([digest[third * 3..].iter().rev().copied().collect()]) {
        let bits = group
            .iter()
            .fold(0, |bits, byte| bits << 8 | usize::from(*byte));
        text.extend((0..=group.len()).map(|place| char::from(DIGITS[(bits >> (6 * place)) & 63])));
    }
    text
}

pub fn spell_sha256_crypt(digest: &[u8]) -> String {
    spell(digest, 2)
}

/// A SHA-crypt hash. The algorithm is `sha256` or `sha512`.
pub fn hash_password(
    host: &Host,
    password: &str,
    salt: Option<&str>,
    algorithm: &str,
) -> Result<String> {
    let (rounds, salt) = match salt.and_then(|salt| salt.strip_prefix("rounds=")?.split_once('$')) {
        Some((rounds, salt)) => (Some(rounds), Some(salt)),
        None => (None, salt),
    };
    let params = rounds.map_or(Some(Params::RECOMMENDED), |rounds| {
        Params::new(rounds.parse().ok()?).ok()
    });
    let params = params.context("a salt's rounds must be from 1000 to 999999999")?;
    let rounds = rounds.map_or(String::new(), |rounds| format!("rounds={rounds}$"));
    let salt: String = match salt {
        Some(salt) => salt.chars().take(16).collect(),
        None => host
            .noise()?
            .iter()
            .map(|byte| char::from(DIGITS[usize::from(byte % 64)]))
            .collect(),
    };
    let password = password.as_bytes();
    Ok(match algorithm {
        "sha256" => format!(
            "$5${rounds}{salt}${}",
            spell_sha256_crypt(&sha256_crypt(password, salt.as_bytes(), params))
        ),
        "sha512" => format!(
            "$6${rounds}{salt}${}",
            spell(&sha512_crypt(password, salt.as_bytes(), params), 1)
        ),
        _ => bail!("Algorithm '{algorithm}' is not supported; use sha512 or sha256"),
    })
}

/// Hashes a password with the salt of an existing hash, so that the two are equal if the passwords
/// are.
pub fn hash_like(host: &Host, password: &str, existing: &str) -> Result<String> {
    match existing.split('$').collect::<Vec<_>>()[..] {
        [_, "5", salt, _] => hash_password(host, password, Some(salt), "sha256"),
        [_, "6", salt, _] => hash_password(host, password, Some(salt), "sha512"),
        _ => hash_password(host, password, None, "sha512"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_hashes_as_crypt_hashes_it() {
        let live = Live::for_tests();
        let known = "$5$saltsalt$0IyaXrmV7.sGNS6tirgqHLqX/G.FBvgkYA.lpPdS5sA";
        assert_eq!(hash_like(&live, "secret", known).unwrap(), known);
        let fresh = hash_like(&live, "secret", "!").unwrap();
        assert_eq!(hash_like(&live, "secret", &fresh).unwrap(), fresh);
        assert_ne!(hash_like(&live, "secret", "!").unwrap(), fresh);
    }
}
