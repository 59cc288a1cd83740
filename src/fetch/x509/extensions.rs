//! Extensions, from the forms that Salt takes them in: OpenSSL's text, lists and dicts.

use anyhow::{Context, Result, bail, ensure};
use sha1::{Digest, Sha1};
use x509_cert::der::Encode;
use x509_cert::der::asn1::{ObjectIdentifier, OctetString};
use x509_cert::der::flagset::FlagSet;
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::constraints::name::GeneralSubtree;
use x509_cert::ext::pkix::crl::dp::DistributionPoint;
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, KeyUsage, KeyUsages,
    NameConstraints, SubjectKeyIdentifier,
};
use x509_cert::{SubjectPublicKeyInfo, TbsCertificate};

use super::input;
use super::names::parse_general;
use crate::data::{Map, Value, map};

/// In Salt's order: the keyword of each, an older one, and its identifier.
pub const KNOWN: [[&str; 3]; 17] = [
    ["basicConstraints", "X509v3 Basic Constraints", "2.5.29.19"],
    ["keyUsage", "X509v3 Key Usage", "2.5.29.15"],
    ["extendedKeyUsage", "X509v3 Extended Key Usage", "2.5.29.37"],
    [
        "subjectKeyIdentifier",
        "X509v3 Subject Key Identifier",
        "2.5.29.14",
    ],
    [
        "authorityKeyIdentifier",
        "X509v3 Authority Key Identifier",
        "2.5.29.35",
    ],
    [
        "issuerAltName",
        "X509v3 Issuer Alternative Name",
        "2.5.29.18",
    ],
    [
        "authorityInfoAccess",
        "Authority Information Access",
        "1.3.6.1.5.5.7.1.1",
    ],
    [
        "subjectAltName",
        "X509v3 Subject Alternative Name",
        "2.5.29.17",
    ],
    [
        "crlDistributionPoints",
        "X509v3 CRL Distribution Points",
        "2.5.29.31",
    ],
    [
        "certificatePolicies",
        "X509v3 Certificate Policies",
        "2.5.29.32",
    ],
    [
        "policyConstraints",
        "X509v3 Policy Constraints",
        "2.5.29.36",
    ],
    ["inhibitAnyPolicy", "X509v3 Inhibit Any Policy", "2.5.29.54"],
    ["nameConstraints", "X509v3 Name Constraints", "2.5.29.30"],
    ["noCheck", "OCSP No Check", "1.3.6.1.5.5.7.48.1.5"],
    ["tlsfeature", "TLS Feature", "1.3.6.1.5.5.7.1.24"],
    ["nsComment", "Netscape Comment", ""],
    ["nsCertType", "Netscape Certificate Type", ""],
];
/// A request has no say in these.
const THE_ISSUERS: [&str; 4] = [
    "authorityKeyIdentifier",
    "issuerAltName",
    "authorityInfoAccess",
    "crlDistributionPoints",
];
/// In the order of their bits.
pub const KEY_USAGES: [&str; 9] = [
    "digitalSignature",
    "nonRepudiation",
    "keyEncipherment",
    "dataEncipherment",
    "keyAgreement",
    "keyCertSign",
    "cRLSign",
    "encipherOnly",
    "decipherOnly",
];
/// Extended usages, and ways of access to an authority.
const PURPOSES: [(&str, &str); 12] = [
    ("serverAuth", "1.3.6.1.5.5.7.3.1"),
    ("clientAuth", "1.3.6.1.5.5.7.3.2"),
    ("codeSigning", "1.3.6.1.5.5.7.3.3"),
    ("emailProtection", "1.3.6.1.5.5.7.3.4"),
    ("timeStamping", "1.3.6.1.5.5.7.3.8"),
    ("OCSPSigning", "1.3.6.1.5.5.7.3.9"),
    ("ipsecIKE", "1.3.6.1.5.5.7.3.17"),
    ("msSmartcardLogin", "1.3.6.1.4.1.311.20.2.2"),
    ("pkInitKDC", "1.3.6.1.5.2.3.5"),
    ("OCSP", "1.3.6.1.5.5.7.48.1"),
    ("caIssuers", "1.3.6.1.5.5.7.48.2"),
    ("caRepository", "1.3.6.1.5.5.7.48.5"),
];

pub fn is_named(keyword: &str) -> bool {
    KNOWN.iter().any(|row| row[..2].contains(&keyword))
}

fn purpose(name: &str) -> Result<ObjectIdentifier> {
    let known = PURPOSES.iter().find(|(known, _)| *known == name);
    let oid = ObjectIdentifier::new(known.map_or(name, |(_, oid)| oid));
    oid.ok().with_context(|| format!("Invalid oid: {name}"))
}

pub fn purpose_name(oid: &ObjectIdentifier) -> String {
    let oid = oid.to_string();
    PURPOSES
        .iter()
        .find(|(_, known)| *known == oid)
        .map_or(oid, |(name, _)| name.to_string())
}

pub fn key_identifier(key: &SubjectPublicKeyInfo) -> Vec<u8> {
    Sha1::digest(key.subject_public_key.raw_bytes()).to_vec()
}

/// Whether it is critical, and its other items. A dict gives one for each key.
fn items(given: &Value) -> (bool, Vec<Value>) {
    let mut items: Vec<Value> = match given {
        Value::Str(text) => {
            let text = text.trim().replacen("critical ", "critical,", 1);
            text.split(',')
                .map(str::trim)
                .filter(|it| !it.is_empty())
                .map(Value::from)
                .collect()
        }
        Value::Map(map) => (map.iter())
            .filter(|(key, value)| *key != "critical" || value.is_truthy())
            .map(|(key, value)| {
                if key == "critical" {
                    key.clone()
                } else {
                    map! {key => value}.into()
                }
            })
            .collect(),
        other => other.items().to_vec(),
    };
    let count = items.len();
    items.retain(|item| item != "critical");
    (items.len() < count, items)
}

/// An item that is `KEY`, `KEY` with a separator and a value, or a dict of one pair.
fn pair(item: &Value, separator: char) -> (String, Value) {
    if let Some((key, value)) = item.as_map().and_then(|map| map.first()) {
        return (key.to_string(), value.clone());
    }
    let text = item.to_string();
    let (key, value) = text.split_once(separator).unwrap_or((&text, ""));
    (key.trim().to_owned(), value.trim().into())
}

fn basic_constraints(items: &[Value]) -> Result<Vec<u8>> {
    let (mut ca, mut path_len_constraint) = (None, None);
    for (key, value) in items.iter().map(|item| pair(item, ':')) {
        match key.to_lowercase().as_str() {
            "ca" => ca = Some(value.as_flag()?),
            "pathlen" if value.is_null() => {}
            "pathlen" => path_len_constraint = Some(value.to_string().parse()?),
            _ => bail!("it takes CA and pathlen, not {key}"),
        }
    }
    let ca = ca.context("it needs CA:true or CA:false")?;
    ensure!(
        ca || path_len_constraint.is_none(),
        "only an authority has a pathlen"
    );
    Ok(BasicConstraints {
        ca,
        path_len_constraint,
    }
    .to_der()?)
}

fn key_usage(items: &[Value]) -> Result<Vec<u8>> {
    let mut bits = 0;
    for item in items {
        for word in item.to_string().split_whitespace() {
            let bit = KEY_USAGES.iter().position(|known| *known == word);
            bits |= 1 << bit.with_context(|| format!("{word} is not a usage of a key"))?;
        }
    }
    Ok(KeyUsage(FlagSet::<KeyUsages>::new_truncated(bits)).to_der()?)
}

fn name_constraints(items: &[Value]) -> Result<Vec<u8>> {
    let mut constraints = NameConstraints {
        permitted_subtrees: None,
        excluded_subtrees: None,
    };
    for (scope, names) in items.iter().map(|item| pair(item, ';')) {
        let subtrees = match scope.as_str() {
            "permitted" => &mut constraints.permitted_subtrees,
            "excluded" => &mut constraints.excluded_subtrees,
            _ => bail!("it takes permitted and excluded, not {scope}"),
        };
        for base in parse_general(names.items())? {
            subtrees.get_or_insert_default().push(GeneralSubtree {
                base,
                minimum: 0,
                maximum: None,
            });
        }
    }
    Ok(constraints.to_der()?)
}

fn authority_access(items: &[Value]) -> Result<Vec<u8>> {
    let mut ways = Vec::new();
    for (method, places) in items.iter().map(|item| pair(item, ';')) {
        for access_location in parse_general(places.items())? {
            ways.push(AccessDescription {
                access_method: purpose(&method)?,
                access_location,
            });
        }
    }
    Ok(ways.to_der()?)
}

fn distribution_point(item: &Value) -> Result<DistributionPoint> {
    let names = match item.as_map() {
        Some(point) => (point.get("fullname").filter(|_| point.len() == 1))
            .context("brine takes only the `fullname` of a point")?,
        None => item,
    };
    Ok(DistributionPoint {
        distribution_point: Some(DistributionPointName::FullName(parse_general(
            names.items(),
        )?)),
        reasons: None,
        crl_issuer: None,
    })
}

/// Whose certificate or request it is.
pub struct Parties<'a> {
    pub subject: &'a SubjectPublicKeyInfo,
    /// `None` if the subject signs.
    pub issuer: Option<&'a TbsCertificate>,
    pub is_request: bool,
}

impl Parties<'_> {
    fn authority_key(&self, items: &[Value]) -> Result<Vec<u8>> {
        let wishes: Map = items.iter().map(|item| pair(item, ':')).collect();
        let is_known = |key: &Value| key == "keyid" || key == "issuer";
        ensure!(wishes.keys().all(is_known), "it takes keyid and issuer");
        let mut identifier = AuthorityKeyIdentifier::default();
        if wishes.contains_key("keyid") {
            let stated = self
                .issuer
                .map(|it| it.get_extension::<SubjectKeyIdentifier>());
            let key = self
                .issuer
                .map_or(self.subject, |it| it.subject_public_key_info());
            identifier.key_identifier = Some(match stated.transpose()?.flatten() {
                Some((_, stated)) => stated.0,
                None => OctetString::new(key_identifier(key))?,
            });
        }
        let is_firm = wishes.get_str("issuer") == Some("always");
        if is_firm || (wishes.contains_key("issuer") && identifier.key_identifier.is_none()) {
            let issuer = self.issuer.context("its `issuer` needs a `signing_cert`")?;
            let name = GeneralName::DirectoryName(issuer.issuer().clone());
            identifier.authority_cert_issuer = Some(vec![name]);
            identifier.authority_cert_serial_number = Some(issuer.serial_number().clone());
        }
        Ok(identifier.to_der()?)
    }

    fn value(&self, name: &str, items: &[Value]) -> Result<Vec<u8>> {
        ensure!(!items.is_empty(), "it is empty");
        ensure!(
            !self.is_request || !THE_ISSUERS.contains(&name),
            "a request cannot have it"
        );
        Ok(match name {
            "basicConstraints" => basic_constraints(items)?,
            "keyUsage" => key_usage(items)?,
            "extendedKeyUsage" => {
                let usages = items.iter().map(|item| purpose(&item.to_string()));
                usages.collect::<Result<Vec<_>>>()?.to_der()?
            }
            "subjectKeyIdentifier" => OctetString::new(match items[0].to_string().as_str() {
                "hash" => key_identifier(self.subject),
                digits => hex::decode(digits.replace(':', ""))?,
            })?
            .to_der()?,
            "authorityKeyIdentifier" => self.authority_key(items)?,
            "subjectAltName" | "issuerAltName" => parse_general(items)?.to_der()?,
            "authorityInfoAccess" => authority_access(items)?,
            "crlDistributionPoints" => items
                .iter()
                .map(distribution_point)
                .collect::<Result<Vec<_>>>()?
                .to_der()?,
            "nameConstraints" => name_constraints(items)?,
            _ => bail!("brine does not write this extension"),
        })
    }

    /// Those that the arguments name, and then those of a request that they do not.
    pub fn extensions(&self, asked: &Map, requested: &[Extension]) -> Result<Vec<Extension>> {
        let (mut own, mut copied) = (Vec::new(), Vec::new());
        for [name, older, oid] in KNOWN {
            if let Some(given) = input::given(asked, name).or(input::given(asked, older)) {
                let (critical, items) = items(given);
                let value = self
                    .value(name, &items)
                    .with_context(|| format!("`{name}`"))?;
                own.push(Extension {
                    extn_id: ObjectIdentifier::new(oid)?,
                    critical: critical && name != "authorityInfoAccess",
                    extn_value: OctetString::new(value)?,
                });
            } else if !THE_ISSUERS.contains(&name) {
                copied.extend(
                    requested
                        .iter()
                        .find(|it| it.extn_id.to_string() == oid)
                        .cloned(),
                );
            }
        }
        Ok([own, copied].concat())
    }
}

/// Adds Salt's `extensions` to the changes, if they differ.
pub fn compare(current: &[Extension], wanted: &[Extension], changes: &mut Map) {
    let names = |these: &[Extension], pick: &dyn Fn(&Extension) -> bool| -> Value {
        let name = |extension: &Extension| {
            let oid = extension.extn_id.to_string();
            match KNOWN.iter().find(|row| row[2] == oid).map(|row| row[0]) {
                Some("crlDistributionPoints") => "cRLDistributionPoints".into(),
                name => name.map_or(oid, String::from),
            }
        };
        these.iter().filter(|it| pick(it)).map(name).collect()
    };
    let has =
        |these: &[Extension], one: &Extension| these.iter().any(|it| it.extn_id == one.extn_id);
    let differences = map! {
        "added" => names(wanted, &|it| !has(current, it)),
        "changed" => names(wanted, &|it| has(current, it) && !current.contains(it)),
        "removed" => names(current, &|it| !has(wanted, it)),
    };
    if differences.values().any(Value::is_truthy) {
        changes.insert("extensions", differences);
    }
}
