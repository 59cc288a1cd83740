//! The names of subjects and issuers, and the alternative names of extensions.

use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use x509_cert::attr::AttributeTypeAndValue;
use x509_cert::der::asn1::{Any, BmpString, Ia5String, ObjectIdentifier, OctetString};
use x509_cert::der::{Tag, Tagged};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::name::{Name, RdnSequence};

use crate::data::{Map, Value};

/// In the order of a name: Salt's keywords for each attribute, and its identifier.
const ATTRIBUTES: [(&str, &str); 12] = [
    ("C", "2.5.4.6"),
    ("ST stateOrProvinceName", "2.5.4.8"),
    ("L localityName", "2.5.4.7"),
    ("STREET", "2.5.4.9"),
    ("O organizationName", "2.5.4.10"),
    ("OU organizationUnitName", "2.5.4.11"),
    ("CN commonName", "2.5.4.3"),
    ("MAIL Email emailAddress", "1.2.840.113549.1.9.1"),
    ("SN surname", "2.5.4.4"),
    ("GN givenName", "2.5.4.42"),
    ("UID", "0.9.2342.19200300.100.1.1"),
    ("SERIALNUMBER serialNumber", "2.5.4.5"),
];
const DOMAIN_COMPONENT: &str = "0.9.2342.19200300.100.1.25";

pub fn attribute_named(keyword: &str) -> Option<&'static str> {
    let row = ATTRIBUTES
        .iter()
        .find(|(names, _)| names.split(' ').any(|name| name == keyword));
    row.map(|(_, oid)| *oid)
}

fn short(names: &str) -> &str {
    names.split(' ').next().unwrap_or(names)
}

fn from_attributes(given: &Map) -> Result<RdnSequence> {
    let mut parts = RdnSequence::default();
    for (names, oid) in ATTRIBUTES {
        let Some(value) = names
            .split(' ')
            .find_map(|name| super::input::text(given, name))
        else {
            continue;
        };
        let tag = match short(names) {
            "C" | "SERIALNUMBER" => Tag::PrintableString,
            "MAIL" => Tag::Ia5String,
            _ => Tag::Utf8String,
        };
        ensure!(
            names != "C" || value.len() == 2,
            "`C` must be a country's two letters, in quotes"
        );
        ensure!(
            tag == Tag::Utf8String || value.is_ascii(),
            "`{}` must be ASCII",
            short(names)
        );
        let (oid, value) = (
            ObjectIdentifier::new(oid)?,
            Any::new(tag, value.as_bytes())?,
        );
        parts.push(vec![AttributeTypeAndValue { oid, value }].try_into()?);
    }
    Ok(parts)
}

/// From text as in RFC 4514, a list of its parts in the certificate's order, or a dict.
pub fn parse(given: &Value) -> Result<Name> {
    let wrong = || format!("{given} is not a name such as CN=web,O=Example");
    Ok(Name::hazmat_from_rdn_sequence(match given {
        Value::Map(attributes) => {
            for name in attributes.keys() {
                ensure!(
                    attribute_named(&name.to_string()).is_some(),
                    "a name has no part {name}"
                );
            }
            from_attributes(attributes)?
        }
        Value::List(parts) => {
            let parts = parts
                .iter()
                .map(|part| part.to_string().parse().with_context(wrong));
            parts.collect::<Result<Vec<_>>>()?.into()
        }
        text => text.to_string().parse().with_context(wrong)?,
    }))
}

/// From `subject`, or else from keywords such as `CN`.
pub fn subject(asked: &Map) -> Result<Name> {
    match asked.get("subject").filter(|it| it.is_truthy()) {
        Some(subject) => parse(subject),
        None => Ok(Name::hazmat_from_rdn_sequence(from_attributes(asked)?)),
    }
}

fn value_of(attribute: &AttributeTypeAndValue) -> String {
    match attribute.value.decode_as::<BmpString>() {
        Ok(wide) if attribute.value.tag() == Tag::BmpString => wide.to_string(),
        _ => String::from_utf8_lossy(attribute.value.value()).into_owned(),
    }
}

/// As in RFC 4514. Names are compared so, since the type of a string does not matter.
pub fn spelt(name: &Name) -> String {
    let attribute = |attribute: &AttributeTypeAndValue| {
        let (oid, value) = (attribute.oid.to_string(), value_of(attribute));
        let row = ATTRIBUTES.iter().find(|(_, known)| *known == oid);
        let mut text = match row.map(|(names, _)| short(names)) {
            Some(name @ ("C" | "ST" | "L" | "STREET" | "O" | "OU" | "CN" | "UID")) => name.into(),
            _ if oid == DOMAIN_COMPONENT => "DC".into(),
            _ => oid,
        } + "=";
        for (place, letter) in value.char_indices() {
            let is_at_edge = place == 0 || (letter == ' ' && place + 1 == value.len());
            if "\\\"+,;<>".contains(letter) || (is_at_edge && "# ".contains(letter)) {
                text.push('\\');
            }
            text.push(letter);
        }
        text
    };
    let parts = name
        .iter_rdn()
        .map(|part| part.iter().map(attribute).collect::<Vec<_>>().join("+"));
    let mut parts: Vec<_> = parts.collect();
    parts.reverse();
    parts.join(",")
}

/// In their order, under OpenSSL's short names.
pub fn components(name: &Name) -> Vec<(String, String)> {
    let component = |attribute: &AttributeTypeAndValue| {
        let oid = attribute.oid.to_string();
        let row = ATTRIBUTES.iter().find(|(_, known)| *known == oid);
        let label = match row.map(|(names, _)| short(names)) {
            Some("STREET") => "street",
            Some("MAIL") => "emailAddress",
            Some("SERIALNUMBER") => "serialNumber",
            Some(label) => label,
            None if oid == DOMAIN_COMPONENT => "DC",
            None => &oid,
        };
        (label.to_owned(), value_of(attribute))
    };
    name.iter().map(component).collect()
}

pub fn attributes(name: &Name) -> Map {
    let found = |(names, oid): &(&'static str, &str)| {
        let attribute = name
            .iter()
            .find(|attribute| attribute.oid.to_string() == *oid)?;
        Some((short(names), value_of(attribute)))
    };
    ATTRIBUTES.iter().filter_map(found).collect()
}

fn octets(address: IpAddr) -> Vec<u8> {
    match address {
        IpAddr::V4(address) => address.octets().into(),
        IpAddr::V6(address) => address.octets().into(),
    }
}

fn general(kind: &str, value: &Value) -> Result<GeneralName> {
    let text = value.to_string().trim().to_owned();
    let ascii = || {
        let is_word = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        ensure!(
            is_word,
            "{text:?} must be one word in ASCII; write other domains with xn--"
        );
        Ok(Ia5String::new(&text)?)
    };
    Ok(match kind.trim().to_lowercase().as_str() {
        "dns" => GeneralName::DnsName(ascii()?),
        "email" => GeneralName::Rfc822Name(ascii()?),
        "uri" => GeneralName::UniformResourceIdentifier(ascii()?),
        "rid" => GeneralName::RegisteredId(ObjectIdentifier::new(&text)?),
        "dirname" => GeneralName::DirectoryName(parse(value)?),
        "ip" => GeneralName::IpAddress(OctetString::new(
            match (text.parse(), text.parse::<IpNet>()) {
                (Ok(address), _) => octets(address),
                (_, Ok(net)) => [octets(net.network()), octets(net.netmask())].concat(),
                _ => bail!(
                    "Provided value {text} does not seem to be an IP address or network range."
                ),
            },
        )?),
        other => bail!("GeneralName type {other} is invalid"),
    })
}

/// Each is `KIND:VALUE`, or a dict of such pairs.
pub fn parse_general(items: &[Value]) -> Result<Vec<GeneralName>> {
    let mut names = Vec::new();
    for item in items {
        if let Value::Map(pairs) = item {
            for (kind, value) in pairs {
                names.push(general(&kind.to_string(), value)?);
            }
        } else {
            let item = item.to_string();
            let (kind, value) = (item.split_once(':'))
                .with_context(|| format!("{item} must start with its kind, such as DNS:"))?;
            names.push(general(kind, &value.into())?);
        }
    }
    Ok(names)
}

/// Python's `exploded`.
fn spelt_address(bytes: &[u8]) -> String {
    let (address, mask) =
        bytes.split_at(bytes.len() / if matches!(bytes.len(), 8 | 32) { 2 } else { 1 });
    let address = match address.len() {
        4 => address
            .iter()
            .map(u8::to_string)
            .collect::<Vec<_>>()
            .join("."),
        _ => address
            .chunks(2)
            .map(hex::encode)
            .collect::<Vec<_>>()
            .join(":"),
    };
    match mask {
        [] => address,
        _ => format!(
            "{address}/{}",
            mask.iter().map(|byte| byte.count_ones()).sum::<u32>()
        ),
    }
}

pub fn spelt_general(name: &GeneralName) -> String {
    match name {
        GeneralName::DnsName(name) => format!("DNS:{name}"),
        GeneralName::DirectoryName(name) => format!("dirName:{}", spelt(name)),
        GeneralName::IpAddress(bytes) => format!("IP:{}", spelt_address(bytes.as_bytes())),
        GeneralName::Rfc822Name(name) => format!("mail:{name}"),
        GeneralName::RegisteredId(oid) => format!("RID:{oid}"),
        GeneralName::UniformResourceIdentifier(name) => format!("URI:{name}"),
        GeneralName::OtherName(other) => format!("otherName:{}", other.type_id),
        GeneralName::EdiPartyName(_) => "ediPartyName".into(),
    }
}
