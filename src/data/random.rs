//! Awkward values for property tests.

use fastrand::Rng;

use super::Value;

const PIECES: &[&str] = &[
    "a", "b", "é", "😀", "0", "17", ".", " ", "  ", "\n", "\r\n", "\t", ":", ": ", "- ", "-", "? ",
    "#", "'", "\"", "\\", "[", "]", "{", "}", ",", "&a", "*a", "!", "!!", "!<", "%", "%C3",
    "%YAML ", "%TAG ", "|", "|2", ">", "+", "<<", "---", "...", "no", "~", "_", "e", "\\u", "\\x",
];

pub fn text(rng: &mut Rng) -> String {
    (0..rng.usize(..10))
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

pub fn value(rng: &mut Rng, depth: usize) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => rng.i64(..).into(),
        3 => (f64::from(rng.i16(..)) / 8.0).into(),
        4 | 5 => text(rng).into(),
        6 => (0..rng.usize(..4)).map(|_| value(rng, depth - 1)).collect(),
        _ => Value::Map(
            (0..rng.usize(..4))
                .map(|_| (PIECES[rng.usize(..12)], value(rng, depth - 1)))
                .collect(),
        ),
    }
}
