//! Certificates: what the arguments ask for, and how one differs from that.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use x509_cert::certificate::Rfc5280;
use x509_cert::der::asn1::Any;
use x509_cert::der::{DateTime, Decode, Encode, Tag, TagNumber};
use x509_cert::ext::Extension;
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Validity;
use x509_cert::{Certificate, SubjectPublicKeyInfo, TbsCertificate, Version};

use super::extensions::{Parties, compare};
use super::input::{self, given, number, text};
use super::key::{self, Key};
use super::{names, reading, request};
use crate::data::{Map, Value, map};

const LABEL: &str = "CERTIFICATE";

/// The first certificate, and the DER of it and of those that follow.
pub fn read(bytes: &[u8]) -> Result<(Certificate, Vec<Vec<u8>>)> {
    let chain = input::blocks(bytes, LABEL)?;
    let first = chain
        .first()
        .and_then(|der| Certificate::from_der(der).ok());
    Ok((
        first.context("Could not load PEM-encoded certificate.")?,
        chain,
    ))
}

pub fn extensions_of(body: &TbsCertificate) -> &[Extension] {
    body.extensions().map_or(&[], Vec::as_slice)
}

/// Since 1970.
fn in_days(days: i64) -> Result<Duration> {
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    Ok(Duration::from_secs(
        now.saturating_add_signed(days * 86_400),
    ))
}

fn ends_within(body: &TbsCertificate, days: i64) -> Result<bool> {
    Ok(body.validity().not_after.to_unix_duration() <= in_days(days)?)
}

pub fn expires(asked: &Map) -> Result<bool> {
    let (certificate, _) = read(&input::bytes(asked, "certificate")?)?;
    ends_within(
        certificate.tbs_certificate(),
        number(asked, "days")?.unwrap_or(0),
    )
}

fn validity(asked: &Map) -> Result<Validity<Rfc5280>> {
    let moment = |name, days| match text(asked, name) {
        Some(text) => (format!("{}Z", text.replace(' ', "T")).parse::<DateTime>())
            .with_context(|| format!("`{name}` must be such as 2030-01-31 12:00:00")),
        None => Ok(DateTime::from_unix_duration(in_days(days)?)?),
    };
    let start = moment("not_before", 0)?;
    let end = moment("not_after", number(asked, "days_valid")?.unwrap_or(365))?;
    ensure!(start <= end, "the certificate would end before it starts");
    Ok(Validity::new(start.into(), end.into()))
}

fn stated_serial(asked: &Map) -> Result<Option<SerialNumber>> {
    let bytes = match given(asked, "serial_number") {
        None => return Ok(None),
        Some(Value::Int(number @ 1..)) => number.to_be_bytes().to_vec(),
        Some(Value::Huge(number @ 1..)) => number.to_be_bytes().to_vec(),
        Some(Value::Str(digits)) if let Ok(bytes) = hex::decode(digits.replace(':', "")) => bytes,
        Some(other) => bail!("Could not parse serial number {other}"),
    };
    Ok(Some(SerialNumber::new(&bytes)?))
}

fn appended(asked: &Map) -> Result<Vec<Vec<u8>>> {
    let sources = given(asked, "append_certs").map_or(&[][..], Value::items);
    ensure!(
        sources.is_empty() || input::encoding(asked)? == "pem",
        "Cannot encode a certificate chain in DER"
    );
    let first = |source| {
        Ok(read(&input::load(source, "append_certs")?)?
            .1
            .swap_remove(0))
    };
    sources.iter().map(first).collect()
}

struct Wanted {
    signer: Key,
    issuer: Name,
    subject: Name,
    public_key: SubjectPublicKeyInfo,
    extensions: Vec<Extension>,
}

impl Wanted {
    fn new(asked: &Map) -> Result<Wanted> {
        let signer = Key::named(
            asked,
            "signing_private_key",
            "signing_private_key_passphrase",
        )?;
        let file = |name| {
            given(asked, name)
                .map(|source| input::load(source, name))
                .transpose()
        };
        let authority = file("signing_cert")?
            .map(|bytes| read(&bytes))
            .transpose()?;
        let authority = authority.as_ref().map(|(first, _)| first.tbs_certificate());
        let request = file("csr")?
            .map(|bytes| request::read(&bytes))
            .transpose()?;
        let named_key = if given(asked, "private_key").is_some() {
            Some(Key::named(asked, "private_key", "private_key_passphrase")?.public()?)
        } else if let Some(bytes) = file("public_key")? {
            Some(reading::public_key_in(&bytes, None)?)
        } else {
            request
                .as_ref()
                .map(|request| request.info.public_key.clone())
        };
        let public_key = match authority {
            Some(authority) => {
                ensure!(
                    *authority.subject_public_key_info() == signer.public()?,
                    "Signing private key does not match the certificate's public key"
                );
                named_key.context(
                    "This certificate is not self-signed (signing_cert is set) and thus needs \
                     public_key, private_key or csr to derive public key to sign",
                )?
            }
            None => {
                let own = signer.public()?;
                ensure!(
                    named_key.is_none_or(|key| key == own),
                    "a certificate for another key than `signing_private_key` needs `signing_cert`"
                );
                own
            }
        };
        let requested = request
            .map(|it| request::extensions_of(&it.info))
            .transpose()?;
        let parties = Parties {
            subject: &public_key,
            issuer: authority,
            is_request: false,
        };
        let subject = names::subject(asked)?;
        Ok(Wanted {
            extensions: parties.extensions(asked, &requested.unwrap_or_default())?,
            issuer: authority.map_or(&subject, TbsCertificate::subject).clone(),
            signer,
            subject,
            public_key,
        })
    }

    fn issue(&self, asked: &Map) -> Result<Vec<u8>> {
        let explicit = |number, der: Vec<u8>| {
            Any::new(
                Tag::ContextSpecific {
                    constructed: true,
                    number: TagNumber(number),
                },
                der,
            )?
            .to_der()
        };
        // 20 bytes is the most, and the first bit is a sign.
        let mut noise = key::random::<20>()?;
        noise[0] = noise[0] >> 1 | 0x40;
        let mut parts = vec![
            explicit(0, Version::V3.to_der()?)?,
            stated_serial(asked)?
                .unwrap_or(SerialNumber::new(&noise)?)
                .to_der()?,
            self.signer.algorithm(asked)?,
            self.issuer.to_der()?,
            validity(asked)?.to_der()?,
            self.subject.to_der()?,
            self.public_key.to_der()?,
        ];
        if !self.extensions.is_empty() {
            parts.push(explicit(3, self.extensions.to_der()?)?);
        }
        self.signer.sign(input::sequence(&parts)?, asked)
    }
}

pub fn review(asked: &Map) -> Result<Map> {
    let bytes = input::bytes(asked, "name")?;
    let Ok((current, chain)) = read(&bytes) else {
        return Ok(map! {"replaced" => asked.get("name")});
    };
    let (wanted, body, mut changes) = (Wanted::new(asked)?, current.tbs_certificate(), Map::new());
    if input::encoding(asked)? != input::encoding_of(&bytes) {
        changes.insert("encoding", input::encoding(asked)?);
    }
    if ends_within(body, number(asked, "days_remaining")?.unwrap_or(90))? {
        changes.insert("expiration", true);
    }
    if chain[1..] != appended(asked)? {
        changes.insert("additional_certs", true);
    }
    if key::has_other_digest(current.signature_algorithm(), asked)? {
        changes.insert("digest", text(asked, "digest").unwrap_or("sha256".into()));
    }
    if stated_serial(asked)?.is_some_and(|serial| serial != *body.serial_number()) {
        changes.insert("serial_number", asked.get("serial_number"));
    }
    if *body.subject_public_key_info() != wanted.public_key {
        changes.insert("private_key", true);
    }
    if given(asked, "signing_cert").is_some()
        && !key::has_signed(&wanted.signer.public()?, &chain[0])?
    {
        changes.insert("signing_private_key", true);
    }
    for (change, old, new) in [
        ("subject_name", body.subject(), &wanted.subject),
        ("issuer_name", body.issuer(), &wanted.issuer),
    ] {
        if names::spelt(old) != names::spelt(new) {
            changes.insert(change, names::spelt(new));
        }
    }
    compare(extensions_of(body), &wanted.extensions, &mut changes);
    Ok(changes)
}

pub fn make(asked: &Map) -> Result<Value> {
    let mut chain = appended(asked)?;
    let der = match asked.is_set("keep") {
        true => read(&input::bytes(asked, "name")?)?.1.swap_remove(0),
        false => Wanted::new(asked)?.issue(asked)?,
    };
    if chain.is_empty() {
        return input::encoded(LABEL, der, asked);
    }
    chain.insert(0, der);
    Ok(chain
        .iter()
        .map(|der| input::pem(LABEL, der))
        .collect::<Vec<_>>()
        .join("\n")
        .into())
}
