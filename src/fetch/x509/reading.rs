//! Certificates, requests and public keys as Salt describes them.

use anyhow::{Context, Result};
use sha1::{Digest, Sha1};
use x509_cert::SubjectPublicKeyInfo;
use x509_cert::der::asn1::{Any, Ia5String, ObjectIdentifier, OctetString};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::Extension;
use x509_cert::ext::pkix::certpolicy::{PolicyInformation, PolicyQualifierInfo};
use x509_cert::ext::pkix::constraints::name::GeneralSubtrees;
use x509_cert::ext::pkix::crl::dp::DistributionPoint;
use x509_cert::ext::pkix::name::{DistributionPointName, GeneralName};
use x509_cert::ext::pkix::{
    AccessDescription, AuthorityKeyIdentifier, BasicConstraints, KeyUsage, NameConstraints,
    PolicyConstraints,
};
use x509_cert::name::Name;
use x509_cert::serial_number::SerialNumber;
use x509_cert::time::Time;

use super::extensions::{KEY_USAGES, KNOWN, key_identifier, purpose_name};
use super::input::{self, pretty_hex};
use super::key::{self, Key};
use super::names::{self, spelt_general};
use super::{certificate, request};
use crate::data::{Map, Value, map};

/// In the order of their bits, from the second.
const REASONS: [&str; 8] = [
    "keyCompromise",
    "cACompromise",
    "affiliationChanged",
    "superseded",
    "cessationOfOperation",
    "certificateHold",
    "privilegeWithdrawn",
    "aACompromise",
];

fn serial(number: &SerialNumber) -> String {
    match number.as_bytes() {
        [0, rest @ ..] if !rest.is_empty() => pretty_hex(rest),
        bytes => pretty_hex(bytes),
    }
}

fn all_spelt(names: &[GeneralName]) -> Value {
    names.iter().map(spelt_general).collect()
}

fn distribution_point(point: DistributionPoint) -> Map {
    let (full, relative) = match point.distribution_point {
        Some(DistributionPointName::FullName(names)) => (names, None),
        Some(DistributionPointName::NameRelativeToCRLIssuer(it)) => {
            (Vec::new(), Some(it.to_string()))
        }
        None => (Vec::new(), None),
    };
    let bits = point.reasons.map_or(0, |reasons| reasons.bits());
    let mut reasons: Vec<_> = (0..8)
        .filter(|at| bits & 2 << at != 0)
        .map(|at| REASONS[at])
        .collect();
    reasons.sort_unstable();
    map! {
        "crlissuer" => all_spelt(&point.crl_issuer.unwrap_or_default()),
        "fullname" => all_spelt(&full),
        "reasons" => reasons,
        "relativename" => relative,
    }
}

/// Of a notice, only its text.
fn qualifier(info: PolicyQualifierInfo) -> Map {
    let given = info.qualifier.unwrap_or(Any::null());
    if let Ok(address) = given.decode_as::<Ia5String>() {
        return map! {"practice_statement" => address.to_string()};
    }
    let parts = given.decode_as::<Vec<Any>>().unwrap_or_default();
    let text = parts
        .last()
        .map(|text| String::from_utf8_lossy(text.value()).into_owned());
    map! {"organizataion" => (), "notice_numbers" => (), "explicit_text" => text}
}

fn extension(name: &str, der: &[u8]) -> Result<Map> {
    let value: Value = match name {
        "basicConstraints" => {
            let found = BasicConstraints::from_der(der)?;
            return Ok(
                map! {"ca" => found.ca, "pathlen" => found.path_len_constraint.map(u32::from)},
            );
        }
        "keyUsage" => {
            let bits = KeyUsage::from_der(der)?.0.bits();
            return Ok((0..9)
                .map(|at| (KEY_USAGES[at], bits & 1 << at != 0))
                .collect());
        }
        "authorityKeyIdentifier" => {
            let found = AuthorityKeyIdentifier::from_der(der)?;
            return Ok(map! {
                "keyid" => found.key_identifier.map(|it| pretty_hex(it.as_bytes())),
                "issuer" => found.authority_cert_issuer.map(|it| all_spelt(&it)),
                "issuer_sn" => found.authority_cert_serial_number.as_ref().map(serial),
            });
        }
        "nameConstraints" => {
            let found = NameConstraints::from_der(der)?;
            let bases = |trees: Option<GeneralSubtrees>| -> Value {
                trees
                    .iter()
                    .flatten()
                    .map(|tree| spelt_general(&tree.base))
                    .collect()
            };
            return Ok(map! {
                "excluded" => bases(found.excluded_subtrees),
                "permitted" => bases(found.permitted_subtrees),
            });
        }
        "policyConstraints" => {
            let found = PolicyConstraints::from_der(der)?;
            return Ok(map! {
                "inhibitPolicyMapping" => found.inhibit_policy_mapping,
                "requireExplicitPolicy" => found.require_explicit_policy,
            });
        }
        "extendedKeyUsage" => Vec::<ObjectIdentifier>::from_der(der)?
            .iter()
            .map(purpose_name)
            .collect(),
        "subjectKeyIdentifier" => pretty_hex(OctetString::from_der(der)?.as_bytes()).into(),
        "subjectAltName" | "issuerAltName" => all_spelt(&Vec::from_der(der)?),
        "authorityInfoAccess" => (Vec::<AccessDescription>::from_der(der)?.iter())
            .map(|way| {
                let place = spelt_general(&way.access_location);
                map! {purpose_name(&way.access_method) => place.split_once(':').map(|it| it.1)}
            })
            .collect(),
        "crlDistributionPoints" => Vec::from_der(der)?
            .into_iter()
            .map(distribution_point)
            .collect(),
        "certificatePolicies" => (Vec::<PolicyInformation>::from_der(der)?.into_iter())
            .map(|policy| {
                let qualifiers = policy
                    .policy_qualifiers
                    .into_iter()
                    .flatten()
                    .map(qualifier);
                map! {policy.policy_identifier.to_string() => qualifiers.collect::<Value>()}
            })
            .collect(),
        "inhibitAnyPolicy" => u32::from_der(der)?.into(),
        "tlsfeature" => (Vec::<u16>::from_der(der)?.iter())
            .map(|number| {
                if *number == 5 {
                    "status_request"
                } else {
                    "status_request_v2"
                }
            })
            .collect(),
        _ => true.into(),
    };
    Ok(map! {"value" => value})
}

pub fn extensions(found: &[Extension]) -> Result<Map> {
    let mut described = Map::new();
    for [name, _, oid] in KNOWN {
        if let Some(found) = found.iter().find(|it| it.extn_id.to_string() == oid) {
            let parts = extension(name, found.extn_value.as_bytes()).context(name)?;
            described.child(name).insert("critical", found.critical);
            described.child(name).extend(parts);
        }
    }
    Ok(described)
}

fn party(role: &str, name: &Name) -> Result<Map> {
    let hash = Sha1::digest(name.to_der()?);
    Ok(map! {
        role => names::attributes(name),
        format!("{role}_hash") => pretty_hex(&[hash[3], hash[2], hash[1], hash[0]]),
        format!("{role}_str") => names::spelt(name),
    })
}

pub fn moment(time: Time) -> String {
    time.to_date_time()
        .to_string()
        .replace('T', " ")
        .replace('Z', "")
}

pub fn certificate(asked: &Map) -> Result<Map> {
    let (found, chain) = certificate::read(&input::bytes(asked, "certificate")?)?;
    let (body, der) = (found.tbs_certificate(), &chain[0]);
    let (key_type, key_size) = key::kind_of(body.subject_public_key_info());
    let mut described = map! {
        "version" => body.version() as i64 + 1,
        "key_size" => key_size,
        "key_type" => key_type,
        "serial_number" => serial(body.serial_number()),
        "fingerprints" => map! {
            "sha1" => pretty_hex(&Sha1::digest(der)),
            "sha256" => pretty_hex(&sha2::Sha256::digest(der)),
            "md5" => pretty_hex(&md5::Md5::digest(der)),
        },
    };
    described.extend(party("subject", body.subject())?);
    described.extend(party("issuer", body.issuer())?);
    described.extend(map! {
        "not_before" => moment(body.validity().not_before),
        "not_after" => moment(body.validity().not_after),
        "public_key" => input::pem("PUBLIC KEY", &body.subject_public_key_info().to_der()?),
        "extensions" => extensions(certificate::extensions_of(body))?,
        "signature_algorithm" => key::signature_name(found.signature_algorithm()),
    });
    Ok(described)
}

pub fn request(asked: &Map) -> Result<Map> {
    let info = request::read(&input::bytes(asked, "csr")?)?.info;
    let (key_type, key_size) = key::kind_of(&info.public_key);
    let mut described = map! {"key_size" => key_size, "key_type" => key_type};
    described.extend(party("subject", &info.subject)?);
    described.extend(map! {
        "public_key_hash" => pretty_hex(&key_identifier(&info.public_key)),
        "extensions" => extensions(&request::extensions_of(&info)?)?,
    });
    Ok(described)
}

/// From a public key, a certificate, a request or a private key.
pub fn public_key_in(bytes: &[u8], passphrase: Option<&str>) -> Result<SubjectPublicKeyInfo> {
    let blocks = input::blocks(bytes, "PUBLIC KEY")?;
    if let Some(Ok(key)) = blocks
        .first()
        .map(|der| SubjectPublicKeyInfo::from_der(der))
    {
        Ok(key)
    } else if let Ok((found, _)) = certificate::read(bytes) {
        Ok(found.tbs_certificate().subject_public_key_info().clone())
    } else if key::is_in(bytes) {
        Key::read(bytes, passphrase)?.public()
    } else {
        let found = request::read(bytes).ok();
        let key = found.map(|request| request.info.public_key);
        key.context("Could not load key as certificate, public key, private key or CSR")
    }
}

pub fn public_key(asked: &Map) -> Result<Value> {
    let passphrase = input::text(asked, "passphrase");
    let key = public_key_in(&input::bytes(asked, "key")?, passphrase.as_deref())?;
    Ok(input::pem("PUBLIC KEY", &key.to_der()?).into())
}

pub fn is_pair(asked: &Map) -> Result<bool> {
    let own = Key::named(asked, "private_key", "passphrase")?.public()?;
    Ok(own == public_key_in(&input::bytes(asked, "public_key")?, None)?)
}
