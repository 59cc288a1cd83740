//! The forms in which the servers' plugins store a password.

use sha1::Sha1;
use sha2::{Digest, Sha256};

use crate::modules::user::spell_sha256_crypt;

pub const NATIVE: &str = "mysql_native_password";
pub const CACHING_SHA2: &str = "caching_sha2_password";
const SHA256: &str = "sha256_password";
/// Those that keep a password themselves.
pub const PLUGINS: [&str; 5] = [NATIVE, CACHING_SHA2, SHA256, "ed25519", "parsec"];

const SALT_LENGTH: usize = 20;

pub fn native(password: &str) -> String {
    let digest = Sha1::digest(Sha1::digest(password));
    format!("*{}", hex::encode_upper(digest))
}

pub fn plugin_of(hash: &str) -> Option<&'static str> {
    let starts = [("*", NATIVE), ("$A$", CACHING_SHA2), ("$5$", SHA256)];
    Some(starts.iter().find(|(start, _)| hash.starts_with(start))?.1)
}

/// Whether a salted hash of MySQL's is that of the password. `None` for any other kind.
pub fn verify(stored: &[u8], password: &str) -> Option<bool> {
    let (rounds, rest) = match stored.strip_prefix(b"$A$") {
        Some(rest) => {
            let thousands = str::from_utf8(rest.get(..3)?).ok()?;
            (
                u32::from_str_radix(thousands, 16).ok()? * 1000,
                rest.get(4..)?,
            )
        }
        None => (5000, stored.strip_prefix(b"$5$")?),
    };
    let digest = sha256_crypt(password.as_bytes(), rest.get(..SALT_LENGTH)?, rounds);
    Some(rest.ends_with(spell_sha256_crypt(&digest).as_bytes()))
}

/// SHA-crypt. The libraries cut a salt at the standard's 16 bytes, and MySQL does not.
fn sha256_crypt(password: &[u8], salt: &[u8], rounds: u32) -> Vec<u8> {
    let hash = |parts: &[&[u8]]| Sha256::digest(parts.concat()).to_vec();
    let stretch = |digest: &[u8], like: &[u8]| -> Vec<u8> {
        digest.iter().copied().cycle().take(like.len()).collect()
    };
    let other = hash(&[password, salt, password]);
    let mut first = [password, salt, &stretch(&other, password)].concat();
    for bit in 0..usize::BITS - password.len().leading_zeros() {
        first.extend(if password.len() >> bit & 1 == 1 {
            &other
        } else {
            password
        });
    }
    let mut digest = hash(&[&first]);
    let salt = stretch(&hash(&[&salt.repeat(16 + usize::from(digest[0]))]), salt);
    let password = stretch(&hash(&[&password.repeat(password.len())]), password);
    for round in 0..rounds {
        let [start, end] = if round % 2 == 1 {
            [&password, &digest]
        } else {
            [&digest, &password]
        };
        let unless = |period: u32, part| if round % period == 0 { &[][..] } else { part };
        digest = hash(&[start, unless(3, &salt[..]), unless(7, &password[..]), end]);
    }
    digest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_a_short_salt_it_is_the_standards_hash() {
        let mut random = fastrand::Rng::with_seed(2);
        for length in [0, 1, 6, 32, 33, 70] {
            let password: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let params = sha_crypt::Params::new(1000).unwrap();
            assert_eq!(
                sha256_crypt(&password, b"salt", 1000),
                sha_crypt::sha256_crypt(&password, b"salt", params)
            );
        }
    }
}
