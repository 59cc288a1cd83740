//! Certificate signing requests.

use anyhow::{Context, Result};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::request::{CertReq, CertReqInfo, ExtensionReq, Version};

use super::extensions::{Parties, compare};
use super::key::{Key, has_other_digest};
use super::{input, names};
use crate::data::{Map, Value, map};

const LABEL: &str = "CERTIFICATE REQUEST";

pub fn read(bytes: &[u8]) -> Result<CertReq> {
    let blocks = input::blocks(bytes, LABEL)?;
    let request = blocks.first().and_then(|der| CertReq::from_der(der).ok());
    request.context("Could not load PEM-encoded certificate signing request.")
}

pub fn extensions_of(info: &CertReqInfo) -> Result<Vec<Extension>> {
    let attribute = info
        .attributes
        .iter()
        .find(|it| it.oid == ExtensionReq::OID);
    let value = attribute.and_then(|attribute| attribute.values.iter().next());
    Ok(value
        .map(|value| value.decode_as())
        .transpose()?
        .unwrap_or_default())
}

fn wanted(asked: &Map) -> Result<(CertReqInfo, Key)> {
    let key = Key::named(asked, "private_key", "private_key_passphrase")?;
    let mut info = CertReqInfo {
        version: Version::V1,
        subject: names::subject(asked)?,
        public_key: key.public()?,
        attributes: Default::default(),
    };
    let parties = Parties {
        subject: &info.public_key,
        issuer: None,
        is_request: true,
    };
    let extensions = parties.extensions(asked, &[])?;
    if !extensions.is_empty() {
        info.attributes
            .insert(ExtensionReq(extensions).try_into()?)?;
    }
    Ok((info, key))
}

pub fn review(asked: &Map) -> Result<Map> {
    let bytes = input::bytes(asked, "name")?;
    let Ok(current) = read(&bytes) else {
        return Ok(map! {"replaced" => asked.get("name")});
    };
    let (wanted, mut changes) = (wanted(asked)?.0, Map::new());
    if has_other_digest(&current.algorithm, asked)? {
        changes.insert(
            "digest",
            input::text(asked, "digest").unwrap_or("sha256".into()),
        );
    }
    if input::encoding(asked)? != input::encoding_of(&bytes) {
        changes.insert("encoding", input::encoding(asked)?);
    }
    if current.info.public_key != wanted.public_key {
        changes.insert("private_key", true);
    }
    if names::spelt(&current.info.subject) != names::spelt(&wanted.subject) {
        changes.insert("subject_name", names::spelt(&wanted.subject));
    }
    compare(
        &extensions_of(&current.info)?,
        &extensions_of(&wanted)?,
        &mut changes,
    );
    Ok(changes)
}

pub fn make(asked: &Map) -> Result<Value> {
    let der = if asked.is_set("keep") {
        read(&input::bytes(asked, "name")?)?.to_der()?
    } else {
        let (info, key) = wanted(asked)?;
        key.sign(info.to_der()?, asked)?
    };
    input::encoded(LABEL, der, asked)
}
