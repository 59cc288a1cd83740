//! Checksums, by the names that Salt gives their algorithms.

use std::io::Read;

use sha2::digest::DynDigest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Md5,
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

/// With each one's name, and the length of its digest in hex.
const ALGORITHMS: [(Algorithm, &str, usize); 6] = [
    (Algorithm::Md5, "md5", 32),
    (Algorithm::Sha1, "sha1", 40),
    (Algorithm::Sha224, "sha224", 56),
    (Algorithm::Sha256, "sha256", 64),
    (Algorithm::Sha384, "sha384", 96),
    (Algorithm::Sha512, "sha512", 128),
];

impl Algorithm {
    pub fn named(name: &str) -> Option<Algorithm> {
        ALGORITHMS
            .iter()
            .find(|known| known.1.eq_ignore_ascii_case(name))
            .map(|known| known.0)
    }

    /// The algorithm whose digests look like this.
    pub fn of_digest(digest: &str) -> Option<Algorithm> {
        let is_hex = digest.bytes().all(|byte| byte.is_ascii_hexdigit());
        ALGORITHMS
            .iter()
            .find(|known| is_hex && known.2 == digest.len())
            .map(|known| known.0)
    }

    pub fn name(self) -> &'static str {
        ALGORITHMS[self as usize].1
    }

    fn hasher(self) -> Box<dyn DynDigest> {
        match self {
            Algorithm::Md5 => Box::new(md5::Md5::default()),
            Algorithm::Sha1 => Box::new(sha1::Sha1::default()),
            Algorithm::Sha224 => Box::new(sha2::Sha224::default()),
            Algorithm::Sha256 => Box::new(sha2::Sha256::default()),
            Algorithm::Sha384 => Box::new(sha2::Sha384::default()),
            Algorithm::Sha512 => Box::new(sha2::Sha512::default()),
        }
    }

    pub fn of_bytes(self, bytes: &[u8]) -> String {
        let mut hasher = self.hasher();
        hasher.update(bytes);
        hex::encode(hasher.finalize())
    }

    /// RFC 2104, over the one hasher that the thin has already: the `hmac` crate would add a copy
    /// of itself for each algorithm.
    pub fn hmac(self, key: &[u8], message: &[u8]) -> Vec<u8> {
        let digest = |parts: &[&[u8]]| {
            let mut hasher = self.hasher();
            parts.iter().for_each(|part| hasher.update(part));
            hasher.finalize().into_vec()
        };
        let is_wide = matches!(self, Algorithm::Sha384 | Algorithm::Sha512);
        let block = if is_wide { 128 } else { 64 };
        let mut key = if key.len() > block {
            digest(&[key])
        } else {
            key.to_vec()
        };
        key.resize(block, 0);
        let padded = |pad: u8| Vec::from_iter(key.iter().map(|byte| byte ^ pad));
        digest(&[&padded(0x5c), &digest(&[&padded(0x36), message])])
    }

    pub fn of_reader(self, input: &mut dyn Read) -> std::io::Result<String> {
        let (mut hasher, mut buffer) = (self.hasher(), [0; 1 << 15]);
        while let count @ 1.. = input.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
        }
        Ok(hex::encode(hasher.finalize()))
    }
}

/// Takes as long wherever the two differ.
pub fn same_digest(right: &str, claimed: &str) -> bool {
    let pairs = right.bytes().zip(claimed.bytes());
    right.len() == claimed.len() && pairs.fold(0, |seen, (a, b)| seen | (a ^ b)) == 0
}

/// A digest that some content should have.
#[derive(Clone, Debug, PartialEq)]
pub struct Checksum {
    pub algorithm: Algorithm,
    pub digest: String,
}

impl Checksum {
    /// Reads `DIGEST` or `ALGORITHM=DIGEST`.
    pub fn parse(text: &str) -> Option<Checksum> {
        let (name, digest) = text
            .split_once(['=', ':'])
            .map_or((None, text), |(name, digest)| (Some(name.trim()), digest));
        let algorithm = Algorithm::of_digest(digest.trim())?;
        let agrees = name.is_none_or(|name| Algorithm::named(name) == Some(algorithm));
        agrees.then(|| Checksum {
            algorithm,
            digest: digest.trim().to_lowercase(),
        })
    }

    /// Picks from a file of checksums: the line for the first of these names that has one, else the
    /// first line.
    pub fn pick(list: &str, names: &[&str]) -> Option<Checksum> {
        let digest_in = |line: &str| {
            line.split(|c: char| !c.is_ascii_alphanumeric())
                .find_map(Checksum::parse)
        };
        let lines = || {
            list.lines()
                .map(str::trim)
                .filter_map(|line| Some((line, digest_in(line)?)))
        };
        let is_about = |line: &str, name: &str| {
            let ends = line
                .strip_suffix(name)
                .is_some_and(|rest| rest.ends_with([' ', '\t', '/', '\\', '*']));
            ends || line.split_whitespace().next() == Some(name)
                || line.contains(&format!("({name})"))
        };
        let named = names
            .iter()
            .find_map(|name| lines().find(|(line, _)| is_about(line, name)));
        named
            .or_else(|| lines().next())
            .map(|(_, checksum)| checksum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_is_picked_by_name_from_any_usual_list() {
        let [a, b] = ["a", "b"].map(|text| Algorithm::Sha256.of_bytes(text.as_bytes()));
        for list in [
            format!("\u{feff}{a}  my-tool.tgz\r\n\r\n{b} *tool.tgz\r\n"),
            format!("SHA256 (x) = {a}\nSHA256 (tool.tgz) = {b}"),
        ] {
            assert_eq!(
                Checksum::pick(&list, &["absent", "tool.tgz"])
                    .unwrap()
                    .digest,
                b
            );
            assert_eq!(Checksum::pick(&list, &["absent"]).unwrap().digest, a);
        }
    }

    #[test]
    fn a_digest_of_the_wrong_length_for_its_algorithm_is_refused() {
        assert_eq!(
            Checksum::parse(&format!("md5={}", "A".repeat(32)))
                .unwrap()
                .digest,
            "a".repeat(32)
        );
        assert_eq!(Checksum::parse(&format!("sha256={}", "a".repeat(32))), None);
    }
}
