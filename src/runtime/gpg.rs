//! Salt's `gpg` renderer: each PGP message in a value gives way to its plain text.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result, ensure};

use crate::data::{Map, Value, locked};
use crate::runtime::{INERT, Lack, Scope};
use crate::sys::helpers::Filter;

const BEGIN: &str = "-----BEGIN PGP MESSAGE-----";
const END: &str = "-----END PGP MESSAGE-----";

/// Many hosts share a secret, and gpg is slow to start.
static DECRYPTED: LazyLock<Mutex<HashMap<String, Vec<u8>>>> = LazyLock::new(Mutex::default);

pub fn key_folder(opts: &Map) -> PathBuf {
    let default = || Path::new(opts.get_str("config_dir").unwrap_or("/etc/salt")).join("gpgkeys");
    opts.get_str("gpg_keydir")
        .map_or_else(default, PathBuf::from)
}

pub fn decrypt(value: Value, scope: &Scope) -> Result<Value> {
    let opts = scope.opts();
    Ok(match value {
        Value::List(items) => items
            .into_iter()
            .map(|item| decrypt(item, scope))
            .collect::<Result<_>>()?,
        Value::Map(map) => Value::Map(
            map.into_iter()
                .map(|(key, item)| Ok((key, decrypt(item, scope)?)))
                .collect::<Result<_>>()?,
        ),
        Value::Str(text) if text.contains(BEGIN) => {
            ensure!(!opts.is_set(INERT), "this value needs gpg");
            let (mut plain, mut rest) = (Vec::new(), text.as_str());
            while let Some(start) = rest.find(BEGIN) {
                let end = start
                    + rest[start..]
                        .find(END)
                        .context("a PGP message has no END line")?
                    + END.len();
                plain.extend(rest[..start].bytes());
                let message = rest[start..end].replace("\\n", "\n");
                plain.extend(plain_text(&message, &key_folder(opts)).or_else(|error| {
                    let made_up = scope.make_up(Lack::Key("gpg")).ok_or(error);
                    made_up.map(|value| value.to_string().into_bytes())
                })?);
                rest = &rest[end..];
            }
            plain.extend(rest.bytes());
            while plain.pop_if(|last| *last == b'\n').is_some() {}
            Value::text_or_bytes(plain)
        }
        other => other,
    })
}

fn plain_text(message: &str, keys: &Path) -> Result<Vec<u8>> {
    let mut known = locked(&DECRYPTED);
    if let Some(plain) = known.get(message) {
        return Ok(plain.clone());
    }
    let [home, silent, quiet, decrypt] =
        ["--homedir", "--no-tty", "--quiet", "--decrypt"].map(OsStr::new);
    let gpg = Filter::start(
        "gpg".as_ref(),
        &[home, keys.as_os_str(), silent, quiet, decrypt],
    );
    let mut plain = Vec::new();
    gpg.context("cannot start gpg; install it")?
        .run(message.as_bytes(), &mut plain)
        .with_context(|| {
            format!(
                "cannot decrypt with the keys in {} (gpg_keydir)",
                keys.display()
            )
        })?;
    crate::secrets::mark(&Value::text_or_bytes(plain.clone()));
    known.insert(message.into(), plain.clone());
    Ok(plain)
}
