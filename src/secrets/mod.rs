//! The job's secrets. A value is marked where it enters, and masked where text leaves: screen, log
//! and record.

#[cfg(feature = "controller")]
mod mask;
mod names;
#[cfg(feature = "controller")]
mod passing;
#[cfg(feature = "controller")]
mod spellings;

use std::sync::{Mutex, PoisonError};

#[cfg(feature = "controller")]
pub use mask::{MASK, Mask, job_mask};
pub use names::names_a_secret;
#[cfg(feature = "controller")]
pub use passing::Passing;

use crate::data::{Map, Value};

/// Marked since the mask was last used. The jobs of a watch share one.
static MARKED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Marks every text and number in a value. On a host this does nothing: all text leaves through the
/// controller.
pub fn mark(value: &Value) {
    if cfg!(feature = "controller") {
        MARKED
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(texts_in(value));
    }
}

/// Marks what stands under keys that name a secret, at any depth, and private keys wherever they
/// stand.
pub fn mark_named(map: &Map) {
    named_in(map).into_iter().for_each(mark);
}

/// The same for the master config. In two parts of its `vault`, `token` and `secret` only head
/// settings, such as the name of a role.
#[cfg(feature = "controller")]
pub fn mark_config(opts: &Map) {
    let mut opts = opts.clone();
    if let Some(vault) = opts.get_mut("vault").and_then(Value::as_map_mut) {
        vault.retain(|part, _| part != "issue" && part != "metadata");
    }
    mark_named(&opts);
}

pub fn named_in(map: &Map) -> Vec<&Value> {
    map.iter()
        .flat_map(|(key, value)| named_by(key, value))
        .collect()
}

/// The whole value if its key names a secret, and else the secrets in it.
pub fn named_by<'a>(key: &Value, value: &'a Value) -> Vec<&'a Value> {
    // `x509` takes a key or its file. Base64 may start with a slash too, but has no dot.
    let is_file =
        |text: &str| text.starts_with('/') && text.contains('.') && !text.contains([' ', '\n']);
    let names_key_file = key.as_str().is_some_and(|key| key.ends_with("private_key"))
        && value.as_str().is_some_and(is_file);
    if key.as_str().is_some_and(names_a_secret) && !names_key_file {
        vec![value]
    } else {
        named_below(value)
    }
}

pub fn named_below(value: &Value) -> Vec<&Value> {
    match value {
        Value::Map(map) => named_in(map),
        Value::List(items) => items.iter().flat_map(named_below).collect(),
        Value::Str(text)
            if text.contains("PRIVATE KEY-----") || text.contains("PRIVATE KEY BLOCK-----") =>
        {
            vec![value]
        }
        _ => Vec::new(),
    }
}

pub fn texts_in(value: &Value) -> Vec<String> {
    match value {
        Value::Map(map) => map.values().flat_map(texts_in).collect(),
        Value::List(items) => items.iter().flat_map(texts_in).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
        Value::Bytes(bytes) => vec![String::from_utf8_lossy(bytes).into_owned()],
        scalar => vec![scalar.to_string()],
    }
}
