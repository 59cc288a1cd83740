//! A frame is a big-endian `u32` length and that many bytes of MessagePack.

use std::io::{ErrorKind, Read};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// No frame is larger, so a host cannot make the controller hold more.
pub const MAX_FRAME: usize = 64 << 20;
/// Deeper values could overflow the stack of whoever prints or drops them.
const MAX_DEPTH: usize = 200;

/// A whole frame, length included.
pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    rmp_serde::encode::write(&mut frame, message)?;
    let length = frame.len() - 4;
    ensure!(
        length <= MAX_FRAME,
        "a message of {length} bytes is over the limit of {} MiB",
        MAX_FRAME >> 20
    );
    frame[..4].copy_from_slice(&(length as u32).to_be_bytes());
    Ok(frame)
}

/// The length of the body that follows these first four bytes.
pub fn body_length(header: [u8; 4]) -> Result<usize> {
    let length = u32::from_be_bytes(header) as usize;
    ensure!(
        length <= MAX_FRAME,
        "a frame of {length} bytes is over the limit of {} MiB",
        MAX_FRAME >> 20
    );
    Ok(length)
}

pub fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    let mut input = rmp_serde::Deserializer::from_read_ref(body);
    input.set_max_depth(MAX_DEPTH);
    T::deserialize(&mut input).context("a frame is malformed")
}

/// As `decode`, for a frame from a host, which is not trusted.
#[cfg(feature = "controller")]
pub fn decode_bounded<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    use serde::de::DeserializeSeed;

    use super::census::{Census, MAX_VALUES};

    if body.len() > MAX_VALUES {
        let mut input = rmp_serde::Deserializer::from_read_ref(body);
        input.set_max_depth(MAX_DEPTH);
        let counted = Census(&mut 0).deserialize(&mut input);
        counted.context("a frame is refused")?;
    }
    decode(body)
}

/// The next message, or `None` where the stream ends between frames.
pub fn read<T: DeserializeOwned>(input: &mut impl Read) -> Result<Option<T>> {
    let mut header = [0; 4];
    match input.read_exact(&mut header) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        other => other?,
    }
    let mut body = vec![0; body_length(header)?];
    input
        .read_exact(&mut body)
        .context("a frame was cut short")?;
    decode(&body).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Value;

    fn random_value(random: &mut fastrand::Rng, depth: u32) -> Value {
        let count = random.usize(0..5);
        match random.u8(0..if depth == 0 { 6 } else { 8 }) {
            0 => Value::Null,
            1 => random.bool().into(),
            2 => random.i64(..).into(),
            3 => random.f64().into(),
            4 => (0..count)
                .map(|_| random.char(..))
                .collect::<String>()
                .into(),
            5 => Value::Bytes((0..count).map(|_| random.u8(..)).collect()),
            6 => (0..count)
                .map(|_| random_value(random, depth - 1))
                .collect(),
            _ => Value::Map(
                (0..count)
                    .map(|_| (random_value(random, 0), random_value(random, depth - 1)))
                    .collect(),
            ),
        }
    }

    #[test]
    fn any_values_survive_a_stream_of_frames() {
        let mut random = fastrand::Rng::with_seed(1);
        let values: Vec<_> = (0..500).map(|_| random_value(&mut random, 4)).collect();
        let stream: Vec<u8> = values
            .iter()
            .flat_map(|value| encode(value).unwrap())
            .collect();
        let mut input = stream.as_slice();
        assert_eq!(
            std::iter::from_fn(|| read::<Value>(&mut input).unwrap()).collect::<Vec<_>>(),
            values
        );
    }

    #[test]
    fn a_frame_cut_anywhere_is_an_error() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let frame = encode(&random_value(&mut random, 3)).unwrap();
            let cut = random.usize(4..frame.len());
            assert!(read::<Value>(&mut &frame[..cut]).is_err());
            assert!(decode::<Value>(&frame[4..cut]).is_err());
            assert!(decode::<Value>(&frame[4..]).is_ok());
        }
    }

    #[test]
    #[cfg(feature = "controller")]
    fn a_frame_of_too_many_values_is_refused_but_a_large_one_is_not() {
        let nulls = [
            &[0xdd][..],
            &3_000_000_u32.to_be_bytes(),
            &vec![0xc0; 3_000_000],
        ]
        .concat();
        let refusal = format!("{:#}", decode_bounded::<Value>(&nulls).unwrap_err());
        assert_eq!(
            refusal,
            "a frame is refused: it holds more than 2000000 values"
        );
        let mut random = fastrand::Rng::with_seed(3);
        let mut items: Vec<_> = (0..100).map(|_| random_value(&mut random, 4)).collect();
        items.extend([
            Value::integer(1 << 100).unwrap(),
            "x".repeat(3_000_000).into(),
        ]);
        let frame = encode(&items).unwrap();
        assert_eq!(decode_bounded::<Vec<Value>>(&frame[4..]).unwrap(), items);
    }

    #[test]
    fn oversized_and_overdeep_frames_are_refused() {
        assert!(
            read::<Value>(&mut &[0xff; 4][..])
                .unwrap_err()
                .to_string()
                .contains("over the limit")
        );
        let nested = [vec![0x91; 100_000], vec![0xc0]].concat();
        assert!(format!("{:#}", decode::<Value>(&nested).unwrap_err()).contains("depth"));
    }
}
