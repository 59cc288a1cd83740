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
