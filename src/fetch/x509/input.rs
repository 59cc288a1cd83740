//! Arguments, and the encodings that keys and certificates come in. No error shows an argument's
//! value, which may be a key.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use x509_cert::der::asn1::Any;
use x509_cert::der::{Encode, Tag};

use crate::data::{Map, Value};
use crate::sys::far;

pub fn given<'a>(asked: &'a Map, name: &str) -> Option<&'a Value> {
    asked.get(name).filter(|value| !value.is_null())
}

pub fn text(asked: &Map, name: &str) -> Option<String> {
    given(asked, name).map(Value::to_string)
}

pub fn number(asked: &Map, name: &str) -> Result<Option<i64>> {
    let number = text(asked, name).map(|text| text.parse::<i32>().map(i64::from));
    number
        .transpose()
        .with_context(|| format!("`{name}` must be a whole number"))
}

/// What an argument names or holds: a file, PEM, hexadecimal digits or Base64.
pub fn load(source: &Value, name: &str) -> Result<Vec<u8>> {
    let text = match source {
        Value::Bytes(bytes) => return Ok(bytes.clone()),
        text => text.to_string(),
    };
    if far::is_file(Path::new(&text)) {
        let mut content = Vec::new();
        let read = far::open(Path::new(&text)).and_then(|mut file| file.read_to_end(&mut content));
        return read
            .map(|_| content)
            .with_context(|| format!("cannot read {text}"));
    }
    if text.contains("-----BEGIN") {
        return Ok(text.into());
    }
    let packed: String = text.trim_start_matches("b64:").split_whitespace().collect();
    let decoded = hex::decode(&packed)
        .ok()
        .or(BASE64_STANDARD.decode(&packed).ok());
    // Much that is meant as a path is Base64 too. DER starts with a sequence.
    let is_meant = |bytes: &Vec<u8>| bytes.starts_with(b"0") || bytes.starts_with(b"-----");
    decoded.filter(is_meant).with_context(|| {
        format!("`{name}` is neither an existing file nor text in PEM, hexadecimal or Base64")
    })
}

pub fn bytes(asked: &Map, name: &str) -> Result<Vec<u8>> {
    load(
        given(asked, name).with_context(|| format!("`{name}` is required"))?,
        name,
    )
}

pub fn is_pem(bytes: &[u8]) -> bool {
    String::from_utf8_lossy(bytes).contains("-----BEGIN")
}

pub fn encoding_of(bytes: &[u8]) -> &'static str {
    if is_pem(bytes) { "pem" } else { "der" }
}

/// The DER of each PEM block whose label ends so; or all the bytes, if they are no PEM.
pub fn blocks(bytes: &[u8], label_end: &str) -> Result<Vec<Vec<u8>>> {
    if !is_pem(bytes) {
        return Ok(vec![bytes.to_vec()]);
    }
    let mut found = Vec::new();
    for block in String::from_utf8_lossy(bytes).split("-----BEGIN ").skip(1) {
        let mut parts = block.split("-----");
        if parts.next().is_some_and(|label| label.ends_with(label_end)) {
            let body = parts.next().unwrap_or_default();
            ensure!(
                !body.contains("Proc-Type"),
                "brine does not read keys in OpenSSL's old encrypted form; convert it with \
                 `openssl pkcs8 -topk8`"
            );
            let der = BASE64_STANDARD.decode(body.split_whitespace().collect::<String>());
            found.push(der.ok().context("the PEM text is damaged")?);
        }
    }
    Ok(found)
}

pub fn encoding(asked: &Map) -> Result<&'static str> {
    match text(asked, "encoding").as_deref() {
        None | Some("pem") => Ok("pem"),
        Some("der") => Ok("der"),
        Some(other) => bail!("brine does not write the encoding {other}; use pem or der"),
    }
}

pub fn pem(label: &str, der: &[u8]) -> String {
    let mut text = format!("-----BEGIN {label}-----\n");
    for line in der.chunks(48) {
        text += &(BASE64_STANDARD.encode(line) + "\n");
    }
    text + &format!("-----END {label}-----\n")
}

/// Text for PEM, and bytes for DER.
pub fn encoded(label: &str, der: Vec<u8>, asked: &Map) -> Result<Value> {
    Ok(match encoding(asked)? {
        "pem" => pem(label, &der).into(),
        _ => Value::Bytes(der),
    })
}

pub fn sequence(parts: &[Vec<u8>]) -> Result<Vec<u8>> {
    Ok(Any::new(Tag::Sequence, parts.concat())?.to_der()?)
}

pub fn pretty_hex(bytes: &[u8]) -> String {
    let pairs: Vec<_> = bytes.iter().map(|byte| format!("{byte:02X}")).collect();
    pairs.join(":")
}
