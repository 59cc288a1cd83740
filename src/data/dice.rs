//! Python's `random.Random`, draw for draw: a seed must pick the minute or the server that it
//! picked under Salt.

use anyhow::{Result, bail, ensure};
use rand_mt::Mt;
use sha2::{Digest, Sha512};

use super::Value;
use super::hash::Algorithm;

pub struct Dice(Mt);

impl Dice {
    /// From a number's bytes, the highest first.
    pub fn from_bytes(bytes: &[u8]) -> Dice {
        let word = |part: &[u8]| part.iter().fold(0, |word, &it| word << 8 | u32::from(it));
        let mut key: Vec<u32> = bytes.rchunks(4).map(word).collect();
        while key.len() > 1 && key.pop_if(|word| *word == 0).is_some() {}
        Dice(Mt::new_with_key(key))
    }

    pub fn seeded(seed: &Value) -> Result<Dice> {
        let of_text = |text: &[u8]| [text, &Sha512::digest(text)].concat();
        Ok(Dice::from_bytes(&match seed {
            Value::Str(text) => of_text(text.as_bytes()),
            Value::Bytes(bytes) => of_text(bytes),
            Value::Bool(flag) => vec![u8::from(*flag)],
            Value::Int(number) => number.unsigned_abs().to_be_bytes().into(),
            Value::Huge(number) => number.unsigned_abs().to_be_bytes().into(),
            other => bail!(
                "a seed is text or a whole number, not a {}",
                other.type_name()
            ),
        }))
    }

    /// Salt hashes the seed of a sample first.
    pub fn for_sample(seed: &str) -> Result<Dice> {
        Dice::seeded(&Algorithm::Sha512.of_bytes(seed.as_bytes()).into())
    }

    /// From 0 to just below `limit`, which is not 0.
    pub fn below(&mut self, limit: u128) -> u128 {
        let bits = u128::BITS - limit.leading_zeros();
        loop {
            let part =
                |at: u32| u128::from(self.0.next_u32() >> (at + 32).saturating_sub(bits)) << at;
            let drawn = (0..bits).step_by(32).map(part).sum();
            if drawn < limit {
                return drawn;
            }
        }
    }

    /// Python has one way for a large share of the items, and another for a small one.
    pub fn sample<T: Clone>(&mut self, mut items: Vec<T>, size: usize) -> Result<Vec<T>> {
        ensure!(size <= items.len(), "the sample is larger than the list");
        let mut table = usize::from(size > 5);
        while table > 0 && table < size * 3 {
            table *= 4;
        }
        let mut place = |count: usize| self.below(count as u128) as usize;
        if items.len() <= 21 + table {
            let draw = |_| items.swap_remove(place(items.len()));
            return Ok((0..size).map(draw).collect());
        }
        let mut taken = vec![false; items.len()];
        let places = std::iter::repeat_with(|| place(items.len()))
            .filter(|&at| !std::mem::replace(&mut taken[at], true));
        Ok(places.take(size).map(|at| items[at].clone()).collect())
    }
}
