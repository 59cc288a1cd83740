//! Checking what was fetched against its checksum and its signatures.

use super::prelude::*;
use super::source::{Content, Source};
use crate::data::hash::Checksum;

arguments! {
    #[derive(Clone)]
    pub struct Verification {
        /// The source's checksum, bare or as `sha256=…`, or a file of checksums to look it up in.
        source_hash: Option<String>,
        /// The name to look up in a file of checksums.
        source_hash_name: Option<String>,
        /// Take a source from the web without a checksum.
        skip_verify: bool,
        /// As `skip_verify`: the source is fetched and compared on each run.
        use_etag: bool,
        /// Check the server's certificate.
        verify_ssl: bool = true,
        /// True if the source is signed within, or else its detached signatures.
        signature: Value = (),
        /// As `signature`, for the file of checksums.
        source_hash_sig: Value = (),
        /// Fingerprints, one of which must have signed.
        signed_by_any: Vec<String>,
        /// Fingerprints that must all have signed.
        signed_by_all: Vec<String>,
        /// The only keyring to trust.
        keyring: Option<String>,
        /// GnuPG's home folder.
        gnupghome: Option<String>,
        /// Only `gpg`.
        sig_backend: String = "gpg",
    }
}

impl Verification {
    /// The source of a `source` argument. If a list gives it a checksum, that replaces
    /// `source_hash`.
    pub fn choose(&mut self, given: &Value, host: &Host) -> Result<Source> {
        let (source, hash) = host.choose_source(given, self.verify_ssl)?;
        self.source_hash = hash
            .or(self.source_hash.take())
            .filter(|hash| !hash.is_empty());
        Ok(source)
    }

    /// The checksum to hold the source to. What the controller serves needs none; what is on the
    /// web does.
    pub fn checksum(
        &self,
        source: &Source,
        target: &Path,
        host: &Host,
    ) -> Result<Option<Checksum>> {
        let given = match (source, &self.source_hash) {
            _ if self.skip_verify => return Ok(None),
            (Source::Web(_), None) if !self.use_etag => {
                bail!(
                    "Unable to verify upstream hash of source file {source}, please set \
                     source_hash or set skip_verify to True"
                )
            }
            (_, None) => return Ok(None),
            (_, Some(given)) => given,
        };
        let checksum = if Path::new(given).is_absolute() || given.contains("://") {
            let list = host.fetch(&Source::parse(given, host.saltenv())?, self.verify_ssl)?;
            self.check_signatures(&list, &self.source_hash_sig, host)?;
            let (target, source) = (
                target.file_name().unwrap_or_default().to_string_lossy(),
                source.file_name(),
            );
            let names: Vec<&str> = self
                .source_hash_name
                .as_deref()
                .into_iter()
                .chain([&*target, &*source])
                .collect();
            Checksum::pick(&String::from_utf8_lossy(&list.bytes(host)?), &names)
        } else {
            Checksum::parse(given)
        };
        let given = super::http::redact(given);
        checksum.map(Some).with_context(|| {
            format!(
                "Source hash {given} format is invalid. Give a digest, TYPE=DIGEST, or a file \
                 of checksums"
            )
        })
    }

    pub fn check(
        &self,
        content: &Content,
        checksum: Option<&Checksum>,
        label: &dyn std::fmt::Display,
        host: &Host,
    ) -> Result<()> {
        checksum.map_or(Ok(()), |checksum| checksum.verify(content, label, host))?;
        self.check_signatures(content, &self.signature, host)
            .context("Failed checking new file's signature")
    }

    fn check_signatures(&self, content: &Content, signatures: &Value, host: &Host) -> Result<()> {
        if !signatures.is_truthy() {
            return Ok(());
        }
        ensure!(
            self.sig_backend == "gpg",
            "brine checks signatures with gpg, not {}",
            self.sig_backend
        );
        let (signed, _kept) = content.clone().on_disk("signed", host)?;
        let mut signers = Vec::new();
        for signature in signatures.items() {
            let detached = signature
                .as_str()
                .map(|source| host.fetch_to_disk(source))
                .transpose()?;
            let gpg = Command::new("gpg")
                .args(["--batch", "--status-fd=1"])
                .option("--homedir", self.gnupghome.as_ref());
            let gpg = gpg
                .arg_if(self.keyring.is_some(), "--no-default-keyring")
                .option("--keyring", self.keyring.as_ref());
            let said = host.probe(
                &gpg.arg("--verify")
                    .args(detached.as_ref().map(|(path, _)| path))
                    .arg(&signed)
                    .only_reads(),
            )?;
            signers.extend(good_signers(&said.stdout));
        }
        let has_signed =
            |fingerprint: &String| signers.contains(&fingerprint.replace(' ', "").to_uppercase());
        let enough = !signers.is_empty()
            && (self.signed_by_any.is_empty() || self.signed_by_any.iter().any(has_signed))
            && self.signed_by_all.iter().all(has_signed);
        ensure!(enough, "The file's signature could not be verified");
        Ok(())
    }
}

/// The fingerprints, of subkey and primary key, behind each signature that is good and by a key
/// still in force.
fn good_signers(status: &str) -> Vec<String> {
    let good = status
        .split("[GNUPG:] NEWSIG")
        .filter(|signature| signature.contains("[GNUPG:] GOODSIG "));
    let valid = good
        .flat_map(str::lines)
        .filter_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG "));
    valid
        .flat_map(|line| {
            line.split(' ')
                .next()
                .into_iter()
                .chain(line.split(' ').next_back())
        })
        .map(String::from)
        .collect()
}
