//! A value's data as Salt gives it, and as the registry holds it.

use crate::runtime::prelude::*;
use crate::sys::hives::Stored;

const BINARY: u32 = 3;
const DWORD: u32 = 4;
const TEXTS: u32 = 7;
const QWORD: u32 = 11;

const KINDS: [(&str, u32); 6] = [
    ("REG_SZ", Stored::TEXT),
    ("REG_EXPAND_SZ", Stored::EXPANDING_TEXT),
    ("REG_BINARY", BINARY),
    ("REG_DWORD", DWORD),
    ("REG_MULTI_SZ", TEXTS),
    ("REG_QWORD", QWORD),
];

pub fn kind_name(stored: &Stored) -> Option<&'static str> {
    let known = KINDS.iter().find(|(_, kind)| *kind == stored.kind);
    known.map(|(name, _)| *name)
}

fn text(data: &Value) -> Result<String> {
    let text = Option::<String>::from_value(data.clone()).context("`vdata`")?;
    let text = text.unwrap_or_default();
    ensure!(!text.contains('\0'), "`vdata` would be cut off at its NUL");
    Ok(text)
}

/// A negative number stands for its two's complement.
fn number(data: &Value, bits: u32) -> Result<Vec<u8>> {
    let number = match data {
        Value::Bool(flag) => Some(i128::from(*flag)),
        other => other.to_string().trim().parse().ok(),
    };
    let number = number.filter(|it| (-(1 << (bits - 1))..1 << bits).contains(it));
    let number =
        number.with_context(|| format!("`vdata` must be a whole number of {bits} bits"))?;
    Ok(number.to_le_bytes()[..bits as usize / 8].to_vec())
}

pub fn encode(data: &Value, vtype: &str) -> Result<Stored> {
    let known = KINDS.iter().find(|(name, _)| *name == vtype);
    let names = || KINDS.map(|(name, _)| name).join(", ");
    let kind = known
        .with_context(|| format!("`vtype` must be one of {}", names()))?
        .1;
    let bytes = match (kind, data) {
        (DWORD, _) => number(data, 32)?,
        (QWORD, _) => number(data, 64)?,
        (BINARY, Value::Bytes(bytes)) => bytes.clone(),
        (BINARY, Value::Str(text)) => text.clone().into_bytes(),
        (BINARY, _) => bail!("`vdata` must be text or !!binary for REG_BINARY"),
        (TEXTS, _) => {
            let texts = data.items().iter().map(text).collect::<Result<Vec<_>>>()?;
            let has_gap = texts.iter().any(String::is_empty);
            ensure!(
                !has_gap,
                "an empty text would end the list; leave it out of `vdata`"
            );
            let ended = String::from_iter(texts.iter().flat_map(|text| [text, "\0"]));
            return Ok(Stored::of_text(kind, &ended));
        }
        _ => return Ok(Stored::of_text(kind, &text(data)?)),
    };
    Ok(Stored { kind, bytes })
}

pub fn decode(stored: &Stored) -> Value {
    let bytes = stored.bytes.as_slice();
    match (stored.kind, bytes.try_into(), bytes.try_into()) {
        (DWORD, Ok(four), _) => u32::from_le_bytes(four).into(),
        (QWORD, _, Ok(eight)) => u64::from_le_bytes(eight).into(),
        (TEXTS, ..) => {
            let characters = stored.characters();
            let texts = characters.trim_end_matches('\0');
            texts.split('\0').filter(|_| !texts.is_empty()).collect()
        }
        _ => (stored.text()).map_or_else(|| Value::Bytes(bytes.to_vec()), Value::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_reads_back_as_it_was_written() {
        for (vtype, data) in [
            ("REG_SZ", Value::from("é 日 😀")),
            ("REG_SZ", "".into()),
            ("REG_EXPAND_SZ", "%PATH%".into()),
            ("REG_BINARY", Value::Bytes(vec![0, 255, 1, 2])),
            ("REG_DWORD", u32::MAX.into()),
            ("REG_QWORD", u64::MAX.into()),
            ("REG_MULTI_SZ", vec!["a", "b c"].into()),
            ("REG_MULTI_SZ", Value::List(Vec::new())),
        ] {
            let stored = encode(&data, vtype).unwrap();
            assert_eq!((kind_name(&stored), decode(&stored)), (Some(vtype), data));
        }
        assert_eq!(
            encode(&(-2).into(), "REG_DWORD").unwrap().bytes,
            [254, 255, 255, 255]
        );
        assert_eq!(
            encode(&vec!["a"].into(), "REG_MULTI_SZ").unwrap().bytes,
            b"a\0\0\0\0\0"
        );
    }

    #[test]
    fn data_that_would_be_cut_is_refused() {
        for (vtype, data) in [
            ("REG_DWORD", Value::from(1_i64 << 32)),
            ("REG_DWORD", 1.5.into()),
            ("REG_DWORD", Value::Null),
            ("REG_SZ", "a\0b".into()),
            ("REG_MULTI_SZ", vec!["a", "", "b"].into()),
            ("REG_WORD", 1.into()),
        ] {
            assert!(encode(&data, vtype).is_err(), "{vtype} {data}");
        }
    }
}
