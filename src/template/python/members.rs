//! A set of any values, by Python's `==`, so that filters on whole lists take linear time.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;

use super::convert::Walk;
use super::operators::position;
use super::{Kind, Py, Python};

#[derive(Default)]
pub struct Members(HashMap<u64, Vec<Py>>);

impl Members {
    pub fn of(items: Vec<Py>) -> Result<Members> {
        let mut members = Members::default();
        for item in items {
            members.insert(item)?;
        }
        Ok(members)
    }

    /// Whether it is new.
    pub fn insert(&mut self, item: Py) -> Result<bool> {
        let alike = self
            .0
            .entry(hash(&item, &mut Walk::default(), 0)?)
            .or_default();
        let is_new = position(alike, &item)?.is_none();
        alike.extend(is_new.then_some(item));
        Ok(is_new)
    }

    pub fn contains(&self, item: &Py) -> Result<bool> {
        let alike = self.0.get(&hash(item, &mut Walk::default(), 0)?);
        Ok(position(alike.map_or(&[], Vec::as_slice), item)?.is_some())
    }
}

/// The same for equal values: `1`, `1.0` and `True`, or dicts in another order.
fn hash(value: &Py, walk: &mut Walk, depth: usize) -> Result<u64> {
    walk.visit(value, depth)?;
    let mut hasher = DefaultHasher::new();
    match value.known()?.view() {
        Kind::Text(text) => text.hash(&mut hasher),
        Kind::Bytes(bytes) => bytes.hash(&mut hasher),
        Kind::Bool(_) | Kind::Int(_) | Kind::Float(_) => {
            (value.expect_number()? + 0.0).to_bits().hash(&mut hasher)
        }
        Kind::List(_) | Kind::Tuple(_) => {
            for item in value.elements()? {
                hash(&item, walk, depth + 1)?.hash(&mut hasher);
            }
        }
        Kind::Dict(dict) => {
            let mut sum = 0_u64;
            for (key, item) in dict.pairs() {
                let [key, item] = [hash(&key, walk, depth + 1)?, hash(&item, walk, depth + 1)?];
                sum = sum.wrapping_add((key | 1).wrapping_mul(item));
            }
            sum.hash(&mut hasher);
        }
        Kind::None | Kind::Undefined(_) | Kind::Other => {}
    }
    Ok(hasher.finish())
}
