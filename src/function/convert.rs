//! The types that an argument can have. They are as lenient as Salt's functions are.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::data::hash::Algorithm;
use crate::data::{Map, Value};

/// Errors finish the sentence "FUNCTION: `ARGUMENT` …". They do not show the value, which may be a
/// secret.
pub trait FromValue: Sized {
    /// Whether the argument can be left out, which then reads as `None`.
    const OPTIONAL: bool = false;
    /// Whether an explicit `None` is converted, rather than replaced by the default.
    const TAKES_NULL: bool = Self::OPTIONAL;
    /// The documentation of an argument of this type that has none of its own.
    const NOTE: &'static str = "";

    fn from_value(value: Value) -> Result<Self>;
}

impl FromValue for Algorithm {
    fn from_value(value: Value) -> Result<Algorithm> {
        Algorithm::named(&value.to_string())
            .context("must be md5, sha1, sha224, sha256, sha384 or sha512")
    }
}

impl FromValue for Value {
    const TAKES_NULL: bool = true;

    fn from_value(value: Value) -> Result<Value> {
        Ok(value)
    }
}

impl<T: FromValue> FromValue for Option<T> {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Option<T>> {
        if value.is_null() {
            Ok(None)
        } else {
            T::from_value(value).map(Some)
        }
    }
}

/// One item stands for a list of one.
impl<T: FromValue> FromValue for Vec<T> {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Vec<T>> {
        match value {
            Value::Null => Ok(Vec::new()),
            Value::List(items) => items.into_iter().map(T::from_value).collect(),
            single => Ok(vec![T::from_value(single)?]),
        }
    }
}

/// A list of dicts is taken as one dict, as in `env: [{A: 1}, {B: 2}]`.
impl FromValue for Map {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Map> {
        match value {
            Value::Map(map) => Ok(map),
            Value::List(items) => Ok(items
                .into_iter()
                .map(Map::from_value)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect()),
            other if !other.is_truthy() => Ok(Map::new()),
            other => bail!("must be a dict, not a {}", other.type_name()),
        }
    }
}

impl FromValue for bool {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<bool> {
        value.as_flag()
    }
}

impl FromValue for String {
    fn from_value(value: Value) -> Result<String> {
        match value {
            Value::Str(text) => Ok(text),
            Value::Bytes(bytes) => String::from_utf8(bytes).context("must be UTF-8 text"),
            Value::Null | Value::List(_) | Value::Map(_) => {
                bail!("must be text, not a {}", value.type_name())
            }
            scalar => Ok(scalar.to_string()),
        }
    }
}

impl FromValue for PathBuf {
    fn from_value(value: Value) -> Result<PathBuf> {
        String::from_value(value).map(PathBuf::from)
    }
}

impl FromValue for f64 {
    fn from_value(value: Value) -> Result<f64> {
        value
            .as_float()
            .or_else(|| value.as_str()?.trim().parse().ok())
            .context("must be a number")
    }
}

macro_rules! whole_numbers {
    ($($kind:ty),*) => {$(
        impl FromValue for $kind {
            fn from_value(value: Value) -> Result<$kind> {
                let number: i64 = match value {
                    Value::Int(number) => number,
                    Value::Bool(flag) => flag.into(),
                    Value::Float(number) if number.fract() == 0.0 => number as i64,
                    other => other.as_str()
                        .and_then(|text| text.trim().parse().ok())
                        .context("must be a whole number")?,
                };
                <$kind>::try_from(number).ok().context("is out of range")
            }
        }
    )*};
}
whole_numbers!(i32, i64, u16, u32, u64, usize);

/// A list, or text with commas between its items.
#[derive(Clone, Default)]
pub struct CommaList(pub Vec<String>);

impl FromValue for CommaList {
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<CommaList> {
        let mut items: Vec<String> = match value {
            Value::Str(text) => text.split(',').map(|item| item.trim().to_owned()).collect(),
            other => Vec::from_value(other)?,
        };
        items.retain(|item| !item.is_empty());
        Ok(CommaList(items))
    }
}

/// An absolute path.
#[derive(Clone, Debug, PartialEq)]
pub struct AbsPath(PathBuf);

impl FromValue for AbsPath {
    fn from_value(value: Value) -> Result<AbsPath> {
        let path = PathBuf::from_value(value)?;
        ensure!(
            path.is_absolute(),
            "must be an absolute path, not {}",
            path.display()
        );
        Ok(AbsPath(path))
    }
}

impl Deref for AbsPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl AsRef<Path> for AbsPath {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl fmt::Display for AbsPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.display().fmt(out)
    }
}

/// Permission bits or a umask. The digits are octal whether they come as text or as a number.
/// Prints as `0644`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl FromValue for Mode {
    fn from_value(value: Value) -> Result<Mode> {
        let text = String::from_value(value)?;
        let bits = u32::from_str_radix(text.trim_matches(['"', '\'']).trim_start_matches("0o"), 8);
        bits.ok()
            .filter(|bits| *bits <= 0o7777)
            .map(Mode)
            .with_context(|| format!("must be octal like 0644, not {text}"))
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:04o}", self.0)
    }
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Value {
        mode.to_string().into()
    }
}

/// An argument that cannot matter here, such as a log level. Any value is accepted. Its
/// documentation says why.
#[derive(Clone, Copy)]
pub struct Needless;

impl FromValue for Needless {
    const OPTIONAL: bool = true;

    fn from_value(_: Value) -> Result<Needless> {
        Ok(Needless)
    }
}

/// An argument that Salt honours and brine does not. Setting it is an error.
#[derive(Clone, Copy)]
pub struct Unsupported;

impl FromValue for Unsupported {
    const NOTE: &'static str = "Not supported: setting it is an error.";
    const OPTIONAL: bool = true;

    fn from_value(value: Value) -> Result<Unsupported> {
        ensure!(
            !value.is_truthy(),
            "is not supported by brine; remove it, or hand this host over to a Salt minion"
        );
        Ok(Unsupported)
    }
}
