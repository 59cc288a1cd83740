//! OpenSSH's known_hosts files: plain and hashed names, `@cert-authority` and `@revoked`.

use std::collections::HashMap;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use russh::keys::{
    Algorithm, Certificate, HashAlg, PublicKey, PublicKeyOrCertificate, parse_public_key_base64,
};

use super::config::{Settings, matches_list};
use super::known_hosts_command;

const USER_FILES: [&str; 2] = ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"];
const GLOBAL_FILES: [&str; 2] = ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"];

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Key,
    Authority,
    Revoked,
}

struct Entry {
    kind: Kind,
    key: PublicKey,
    origin: String,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Trusted,
    Unknown,
    /// Holds the file and line of the key that was expected.
    Changed(String),
    Revoked(String),
}

/// The text of each file, read again only when it has changed.
#[derive(Default)]
pub struct Files(Mutex<HashMap<PathBuf, (Version, Arc<str>)>>);
type Version = (u64, u64, i64, i64);

/// All that the files say about one host.
pub struct Known {
    /// The host as known_hosts writes it.
    pub name: String,
    principal: String,
    entries: Vec<Entry>,
    /// Entries for the same host without its port, which OpenSSH also accepts.
    portless: Vec<Entry>,
}

impl Files {
    pub fn judge(
        &self,
        settings: &Settings,
        presented: &PublicKeyOrCertificate,
    ) -> Result<Verdict> {
        let printed = known_hosts_command::output(settings, Some(&presented.public_key()))?;
        Ok(self.about(settings, &printed).judge(presented))
    }

    /// `printed` is what the `KnownHostsCommand` has said.
    pub fn about(&self, settings: &Settings, printed: &str) -> Known {
        let (name, principal) = (name_of(settings), principal_of(settings));
        let has_port = name != principal;
        let mut paths = settings.paths("userknownhostsfile", &USER_FILES);
        paths.extend(settings.paths("globalknownhostsfile", &GLOBAL_FILES));
        let find = |name: &str| -> Vec<Entry> {
            paths
                .iter()
                .flat_map(|path| entries_for(name, path, &self.text(path).unwrap_or_default()))
                .chain(entries_for(name, "KnownHostsCommand".as_ref(), printed))
                .collect()
        };
        Known {
            entries: find(&name),
            portless: if has_port {
                find(&principal)
            } else {
                Vec::new()
            },
            name,
            principal,
        }
    }

    fn text(&self, path: &Path) -> std::io::Result<Arc<str>> {
        let file = path.metadata()?;
        let version = (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        let mut texts = self.0.lock().unwrap();
        if texts.get(path).is_none_or(|(read, _)| *read != version) {
            texts.insert(
                path.to_owned(),
                (
                    version,
                    String::from_utf8_lossy(&std::fs::read(path)?).into(),
                ),
            );
        }
        Ok(texts[path].1.clone())
    }

    /// Appends `key` to the user's first file.
    pub fn remember(&self, settings: &Settings, name: &str, key: &PublicKey) -> Result<()> {
        let Some(path) = settings
            .paths("userknownhostsfile", &USER_FILES)
            .into_iter()
            .next()
        else {
            return Ok(());
        };
        let name = if settings.is_on("hashknownhosts", false) {
            let mut salt = [0; 20];
            getrandom::fill(&mut salt)?;
            format!("|1|{}|{}", BASE64_STANDARD.encode(salt), hash(&salt, name))
        } else {
            name.to_owned()
        };
        let lacks_newline = self
            .text(&path)
            .is_ok_and(|text| !text.is_empty() && !text.ends_with('\n'));
        let line = format!(
            "{}{name} {}\n",
            if lacks_newline { "\n" } else { "" },
            key.to_openssh()?
        );
        let append = || {
            std::fs::DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(path.parent().unwrap_or(&path))?;
            std::fs::File::options()
                .append(true)
                .create(true)
                .open(&path)?
                .write_all(line.as_bytes())
        };
        append().with_context(|| format!("cannot add the host key to {}", path.display()))
    }
}

fn principal_of(settings: &Settings) -> String {
    let alias = settings.text("hostkeyalias");
    alias.unwrap_or(&settings.hostname).to_lowercase()
}

/// The host as known_hosts writes it.
pub fn name_of(settings: &Settings) -> String {
    match settings.text("hostkeyalias").is_none() && settings.port != 22 {
        true => format!("[{}]:{}", principal_of(settings), settings.port),
        false => principal_of(settings),
    }
}

fn hash(salt: &[u8], name: &str) -> String {
    let hmac = Hmac::<sha1::Sha1>::new_from_slice(salt).expect("HMAC takes keys of any length");
    BASE64_STANDARD.encode(hmac.chain_update(name).finalize().into_bytes())
}

/// Lines that cannot be read are passed over, as OpenSSH does.
fn entries_for(name: &str, path: &Path, text: &str) -> Vec<Entry> {
    let entry = |(index, line): (usize, &str)| {
        let mut words = line.split_whitespace();
        let (kind, names) = match words.next()? {
            "@cert-authority" => (Kind::Authority, words.next()?),
            "@revoked" => (Kind::Revoked, words.next()?),
            first if first.starts_with(['#', '@']) => return None,
            names => (Kind::Key, names),
        };
        let is_named = match names
            .strip_prefix("|1|")
            .and_then(|hashed| hashed.split_once('|'))
        {
            Some((salt, hashed)) => hash(&BASE64_STANDARD.decode(salt).ok()?, name) == hashed,
            None if names.contains(['*', '?', '!']) => matches_list(names.split(','), name),
            None => names
                .split(',')
                .any(|listed| listed.eq_ignore_ascii_case(name)),
        };
        let key = parse_public_key_base64(words.nth(1).filter(|_| is_named)?).ok()?;
        Some(Entry {
            kind,
            key,
            origin: format!("{}:{}", path.display(), index + 1),
        })
    };
    text.trim_start_matches('\u{feff}')
        .lines()
        .enumerate()
        .filter_map(entry)
        .collect()
}

impl Known {
    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Entry> {
        self.entries
            .iter()
            .chain(&self.portless)
            .filter(move |entry| entry.kind == kind)
    }

    fn expected(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.kind == Kind::Key)
    }

    pub fn key_types(&self) -> Vec<Algorithm> {
        let has_own = self.expected().next().is_some();
        let keys: Vec<_> = if has_own {
            self.expected().collect()
        } else {
            self.of_kind(Kind::Key).collect()
        };
        keys.iter().map(|entry| entry.key.algorithm()).collect()
    }

    pub fn trusts_an_authority(&self) -> bool {
        self.of_kind(Kind::Authority).next().is_some()
    }

    pub fn judge(&self, presented: &PublicKeyOrCertificate) -> Verdict {
        let key = presented.public_key();
        let is_presented = |entry: &Entry| entry.key.key_data() == key.key_data();
        let is_signer = |entry: &Entry| {
            presented
                .certificate()
                .is_some_and(|c| c.signature_key() == entry.key.key_data())
        };
        if let Some(entry) = self
            .of_kind(Kind::Revoked)
            .find(|entry| is_presented(entry) || is_signer(entry))
        {
            return Verdict::Revoked(entry.origin.clone());
        }
        if presented
            .certificate()
            .is_some_and(|certificate| self.accepts(certificate))
            || self.expected().any(is_presented)
        {
            return Verdict::Trusted;
        }
        match self.expected().next() {
            Some(entry) => Verdict::Changed(entry.origin.clone()),
            None if self.of_kind(Kind::Key).any(is_presented) => Verdict::Trusted,
            None => Verdict::Unknown,
        }
    }

    fn accepts(&self, certificate: &Certificate) -> bool {
        let authorities: Vec<_> = self
            .of_kind(Kind::Authority)
            .map(|ca| ca.key.fingerprint(HashAlg::Sha256))
            .collect();
        let principals = certificate.valid_principals();
        certificate.cert_type().is_host()
            && certificate.critical_options().is_empty()
            && (principals.is_empty()
                || matches_list(principals.iter().map(String::as_str), &self.principal))
            && certificate.validate(&authorities).is_ok()
    }
}
