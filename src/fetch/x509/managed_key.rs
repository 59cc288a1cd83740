//! What `x509.private_key_managed` must do to a key.

use anyhow::{Result, bail};

use super::input::{self, number, text};
use super::key::{Key, Unread, kind_of};
use crate::data::{Map, Value, map};

/// Only an `algo` or a `keysize` that is written out can cost a key. Salt's defaults do too.
pub fn review(asked: &Map) -> Result<Map> {
    let (bytes, passphrase) = (input::bytes(asked, "name")?, text(asked, "passphrase"));
    let (algo, size) = (text(asked, "algo"), number(asked, "keysize")?);
    let mut changes = Map::new();
    let key = match Key::read(&bytes, passphrase.as_deref()).map_err(|error| error.downcast()) {
        Ok(key) => key,
        Err(Err(other)) => return Err(other),
        Err(Ok(Unread::NeedlessPassphrase)) => {
            changes.insert("passphrase", true);
            Key::read(&bytes, None)?
        }
        Err(Ok(unread)) if asked.is_set("overwrite") => {
            if unread != Unread::NoKey {
                changes.insert("passphrase", true);
            }
            changes.extend(map! {"created" => asked.get("name")});
            return Ok(changes);
        }
        Err(Ok(Unread::WrongPassphrase)) => bail!(
            "The provided passphrase cannot decrypt the private key. Pass overwrite: true to force \
             regeneration"
        ),
        Err(Ok(Unread::NoPassphrase)) => bail!(
            "The existing file is encrypted. Pass overwrite: true to force regeneration without \
             passphrase"
        ),
        Err(Ok(Unread::NoKey)) => bail!(
            "The existing file does not seem to be a private key formatted as DER, PEM or embedded \
             in PKCS12. Pass overwrite: true to force regeneration"
        ),
    };
    let (own_algo, own_size) = kind_of(&key.public()?);
    let has_other_size = size.is_some_and(|size| Some(size as usize) != own_size);
    // A size that does not fit is one for the default kind.
    let algo = algo.or(has_other_size.then(|| "rsa".into()));
    if algo.is_some() && algo.as_deref() != own_algo {
        changes.insert("algo", algo.clone());
    } else if has_other_size {
        changes.insert("keysize", size);
    }
    if let Some(algo) = algo.filter(|_| changes.is_set("algo") || has_other_size) {
        Key::check_kind(&algo, size)?;
    }
    if input::encoding(asked)? != input::encoding_of(&bytes) {
        changes.insert("encoding", input::encoding(asked)?);
    }
    Ok(changes)
}

pub fn make(asked: &Map) -> Result<Value> {
    let passphrase = text(asked, "passphrase");
    let key = if asked.is_set("keep") {
        let bytes = input::bytes(asked, "name")?;
        Key::read(&bytes, passphrase.as_deref()).or_else(|_| Key::read(&bytes, None))?
    } else {
        Key::generate(
            &text(asked, "algo").unwrap_or("rsa".into()),
            number(asked, "keysize")?,
        )?
    };
    let (label, der) = key.to_der(passphrase.as_deref())?;
    input::encoded(label, der, asked)
}
