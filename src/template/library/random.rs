//! Filters whose result is left to chance.

use anyhow::{Context, Result};
use base64::Engine;

use super::machine::machine;
use crate::data::dice::Dice;
use crate::data::hash::Algorithm;
use crate::template::python::{Method, Py, Python, check_size, list};

pub const FILTERS: &[(&str, Method)] = &[
    ("random_str", |value, _| {
        let length = check_size(usize::try_from(value.expect_int()?)?)?;
        Ok(base64::engine::general_purpose::STANDARD.encode(noise(length)?)[..length].into())
    }),
    ("random_hash rand_str", |value, args| {
        let algorithm = Algorithm::named(args.bind(["hash_type"])?[0].text_or("md5")?)
            .context("no such hash type")?;
        let number = noise(16)?
            .iter()
            .fold(0, |number, &byte| number << 8 | u128::from(byte));
        Ok(algorithm
            .of_bytes(
                (number % (u128::try_from(value.expect_int()?)? + 1))
                    .to_string()
                    .as_bytes(),
            )
            .into())
    }),
    ("gen_mac", |value, _| {
        Ok(noise(3)?
            .iter()
            .fold(value.text()?, |address, byte| {
                format!("{address}:{byte:02X}")
            })
            .into())
    }),
    ("random_shuffle", |value, args| {
        sample(value, value.length()?, args.bind(["seed"])?[0].some())
    }),
    ("random_sample", |value, args| {
        let [size, seed] = args.bind(["size", "seed"])?;
        sample(
            value,
            usize::try_from(size.required()?.expect_int()?)?,
            seed.some(),
        )
    }),
];

fn noise(length: usize) -> Result<Vec<u8>> {
    machine()?.random_bytes(length)
}

fn sample(value: &Py, size: usize, seed: Option<&Py>) -> Result<Py> {
    let mut dice = match seed {
        Some(seed) => Dice::for_sample(&seed.text()?)?,
        None => Dice::from_bytes(&noise(16)?),
    };
    Ok(list(dice.sample(value.elements()?, size)?))
}
