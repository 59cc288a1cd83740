//! Chance. With a seed, each function gives what it gives under Salt.

use super::hashutil::Octets;
use super::user::hash_password;
use crate::data::dice::Dice;
use crate::data::hash::Algorithm;
use crate::runtime::prelude::*;
use crate::sys::READER;

const WHITESPACE: &str = " \t\n\r\x0b\x0c";

exec! {
    /// Random text from the system's generator, fit for a password.
    "random.get_str" strict => get_str(GetStr {
        /// How many characters.
        length: u16 = 20,
        /// The characters to draw from, in place of the kinds below.
        chars: Option<String>,
        /// Draw from `a` to `z`.
        lowercase: bool = true,
        /// Draw from `A` to `Z`.
        uppercase: bool = true,
        /// Draw from `0` to `9`.
        digits: bool = true,
        /// Draw from ASCII's punctuation.
        punctuation: bool = true,
        /// Draw from spaces, tabs and line breaks.
        whitespace: bool,
        /// Draw from all of those, whatever else is given.
        printable: bool,
    }),
    /// The digest of a text, in hex.
    "random.hash" strict => hash(Hash {
        /// The text.
        value: Octets,
        /// `md5`, `sha1`, `sha224`, `sha256`, `sha384` or `sha512`.
        algorithm: Algorithm = "sha512",
    }),
    /// A text in Base64.
    "random.str_encode" strict => encode(Encode {
        /// The text.
        value: Octets,
        /// `base64`, the only one that works in Salt too.
        encoder: String = "base64",
    }),
    /// A password's hash, for `/etc/shadow`.
    "random.shadow_hash" strict => shadow_hash(ShadowHash {
        /// The salt. Default: a random one.
        crypt_salt: Option<String>,
        /// The password. Default: a random one.
        password: Option<String>,
        /// `sha512` or `sha256`.
        algorithm: String = "sha512",
    }),
    /// A whole number between two others, or one of them.
    "random.rand_int" strict => rand_int(RandInt {
        /// The lowest.
        start: i64 = 1,
        /// The highest.
        end: i64 = 10,
        /// Text or a number that decides the result.
        seed: Option<Value>,
    }),
    /// A number from 0 that is always the same for one host.
    "random.seed" strict => seed(Seed {
        /// The number stays below this.
        range: u64 = 10,
        /// What decides it, in place of the host's ID.
        hash: Option<Value>,
    }),
    /// Some items of a list.
    "random.sample" strict => sample(Sample {
        /// The list.
        value: Value,
        /// How many.
        size: usize,
        /// Text that decides the result.
        seed: Option<String>,
    }),
    /// A list in another order.
    "random.shuffle" strict => shuffle(Shuffle {
        /// The list.
        value: Value,
        /// Text that decides the result.
        seed: Option<String>,
    }),
}

impl GetStr {
    /// Each character once, so that none is likelier than another.
    fn alphabet(&self) -> Vec<char> {
        let is_wanted = |c: &char| match c {
            'a'..='z' => self.lowercase,
            'A'..='Z' => self.uppercase,
            '0'..='9' => self.digits,
            '!'..='~' => self.punctuation,
            _ => self.whitespace,
        };
        let printable = ('!'..='~').chain(WHITESPACE.chars());
        let mut alphabet = Vec::new();
        match self.chars.as_deref().unwrap_or_default() {
            _ if self.printable => alphabet.extend(printable),
            "" => alphabet.extend(printable.filter(is_wanted)),
            given => given.chars().for_each(|c| {
                if !alphabet.contains(&c) {
                    alphabet.push(c);
                }
            }),
        }
        alphabet
    }
}

fn get_str(args: GetStr, _: &Scope) -> Result<String> {
    let alphabet = args.alphabet();
    ensure!(
        !alphabet.is_empty(),
        "there are no characters to draw from; give `chars`"
    );
    // With 128 bits for each, what is left over by the division is too small to matter.
    let draw = |_| {
        let number = u128::from_le_bytes(READER.noise()?);
        Ok(alphabet[(number % alphabet.len() as u128) as usize])
    };
    (0..args.length).map(draw).collect()
}

fn hash(Hash { value, algorithm }: Hash, _: &Scope) -> Result<String> {
    Ok(algorithm.of_bytes(&value.0))
}

fn encode(Encode { value, encoder }: Encode, _: &Scope) -> Result<String> {
    ensure!(encoder == "base64", "the only encoder is base64");
    Ok(value.base64())
}

fn shadow_hash(args: ShadowHash, host: &Host) -> Result<String> {
    let password = args.password.unwrap_or(hex::encode(host.noise()?));
    hash_password(host, &password, args.crypt_salt.as_deref(), &args.algorithm)
}

fn unseeded() -> Result<Dice> {
    Ok(Dice::from_bytes(&READER.noise()?))
}

fn rand_int(RandInt { start, end, seed }: RandInt, _: &Scope) -> Result<i64> {
    ensure!(start <= end, "`start` must not be above `end`");
    let mut dice = seed.as_ref().map_or_else(unseeded, Dice::seeded)?;
    let step = dice.below(u128::from(end.abs_diff(start)) + 1);
    Ok(start.wrapping_add_unsigned(step as u64))
}

fn seed(Seed { range, hash }: Seed, scope: &Scope) -> Result<u64> {
    ensure!(range > 0, "`range` must be above 0");
    let mut dice = Dice::seeded(&hash.unwrap_or(scope.id().into()))?;
    Ok(dice.below(range.into()) as u64)
}

fn draw(from: Value, size: Option<usize>, seed: Option<String>) -> Result<Vec<Value>> {
    let items: Vec<Value> = match from {
        Value::List(items) => items,
        Value::Str(text) => text.chars().map(|c| c.to_string().into()).collect(),
        other => bail!("`value` must be a list, not a {}", other.type_name()),
    };
    let size = size.unwrap_or(items.len());
    seed.as_deref()
        .map_or_else(unseeded, Dice::for_sample)?
        .sample(items, size)
}

fn sample(Sample { value, size, seed }: Sample, _: &Scope) -> Result<Vec<Value>> {
    draw(value, Some(size), seed)
}

fn shuffle(Shuffle { value, seed }: Shuffle, _: &Scope) -> Result<Vec<Value>> {
    draw(value, None, seed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(options: Map) -> Result<String> {
        let text = Live::for_tests().call("random.get_str", options.into())?;
        Ok(text.to_string())
    }

    #[test]
    fn a_text_is_new_each_time_and_of_all_the_wanted_characters_only() {
        assert_ne!(text(map! {}).unwrap(), text(map! {}).unwrap());
        let drawn = text(map! {"length" => 500, "chars" => "aaé]^"}).unwrap();
        assert_eq!(drawn.chars().count(), 500);
        let seen = std::collections::BTreeSet::from_iter(drawn.chars());
        assert_eq!(String::from_iter(seen), "]^aé");
    }

    #[test]
    fn no_characters_at_all_is_an_error() {
        let kinds = ["lowercase", "uppercase", "digits", "punctuation"];
        let error = text(kinds.into_iter().map(|kind| (kind, false)).collect());
        assert!(error.unwrap_err().to_string().contains("no characters"));
    }
}
