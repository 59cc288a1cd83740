//! Private key files.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use russh::keys::ssh_key::LineEnding;
use russh::keys::{Algorithm, PrivateKey, PublicKey, decode_secret_key, load_public_key};

use super::{Client, Echo};
use crate::sys::paths::with_suffix;

#[derive(Clone)]
pub enum Loaded {
    Key(Arc<PrivateKey>),
    NeedsPassphrase,
    Unusable(String),
}

/// Keys by their text and passphrase: unlocking one is slow on purpose, so each is unlocked once.
#[derive(Default)]
pub struct Cache {
    decoded: tokio::sync::Mutex<HashMap<(String, Option<String>), Loaded>>,
    typed: tokio::sync::Mutex<HashMap<PathBuf, Loaded>>,
}

impl Cache {
    pub async fn load(&self, path: &Path, passphrase: Option<&str>) -> Loaded {
        let text = match std::fs::read_to_string(path) {
            Ok(text) => text.trim_start_matches('\u{feff}').replace("\r\n", "\n"),
            Err(error) => return Loaded::Unusable(error.to_string()),
        };
        let mut decoded = self.decoded.lock().await;
        let entry = decoded.entry((text, passphrase.map(str::to_owned)));
        entry
            .or_insert_with_key(|(text, passphrase)| decode(text, passphrase.as_deref()))
            .clone()
    }

    /// Asks for the key's passphrase, once for all hosts.
    pub async fn unlock(&self, client: &Client, path: &Path) -> Loaded {
        let mut typed = self.typed.lock().await;
        if !typed.contains_key(path) {
            let _terminal = client.terminal.lock().await;
            let mut loaded = Loaded::NeedsPassphrase;
            for _ in 0..3 {
                let answer = client
                    .ask(format!("Passphrase for {}: ", path.display()), Echo::Hidden)
                    .await;
                let Some(passphrase) = answer.filter(|answer| !answer.is_empty()) else {
                    break;
                };
                loaded = self.load(path, Some(&passphrase)).await;
                if matches!(loaded, Loaded::Key(_)) {
                    break;
                }
            }
            typed.insert(path.to_owned(), loaded);
        }
        typed[path].clone()
    }
}

fn decode(text: &str, passphrase: Option<&str>) -> Loaded {
    let error = match decode_secret_key(text, None) {
        Ok(key) => return Loaded::Key(Arc::new(key)),
        Err(error) => error,
    };
    if !matches!(error, russh::keys::Error::KeyIsEncrypted) && !text.contains("ENCRYPTED") {
        return Loaded::Unusable(format!("not a private key that brine can read: {error}"));
    }
    match passphrase.map(|passphrase| decode_secret_key(text, Some(passphrase))) {
        None => Loaded::NeedsPassphrase,
        Some(Ok(key)) => Loaded::Key(Arc::new(key)),
        Some(Err(_)) => Loaded::Unusable("the passphrase is wrong".into()),
    }
}

/// The public half of a key, where that can be had without a passphrase. `path` may itself be a
/// public key.
pub fn public_half(path: &Path) -> Option<PublicKey> {
    let from_private = || {
        Some(
            PrivateKey::read_openssh_file(path)
                .ok()?
                .public_key()
                .clone(),
        )
    };
    from_private().or_else(|| {
        load_public_key(with_suffix(path, ".pub"))
            .or_else(|_| load_public_key(path))
            .ok()
    })
}

/// The authorized_keys line for the private key at `path`. If there is no such key, one is made.
pub fn public_key_line(path: &Path) -> Result<String> {
    if !path.exists() {
        generate(path).with_context(|| {
            format!(
                "cannot make the key {}; name one with --priv",
                path.display()
            )
        })?;
    }
    let public = match (
        public_half(path),
        decode(&std::fs::read_to_string(path)?, None),
    ) {
        (Some(public), _) => public,
        (None, Loaded::Key(key)) => key.public_key().clone(),
        _ => bail!("cannot read the public key {}.pub", path.display()),
    };
    Ok(public.to_openssh()?)
}

fn generate(path: &Path) -> Result<()> {
    let mut key = PrivateKey::random(&mut russh::keys::key::safe_rng(), Algorithm::Ed25519)?;
    key.set_comment("brine");
    std::fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path.parent().unwrap_or(path))?;
    let mut file = std::fs::File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(key.to_openssh(LineEnding::LF)?.as_bytes())?;
    Ok(std::fs::write(
        with_suffix(path, ".pub"),
        key.public_key().to_openssh()? + "\n",
    )?)
}
