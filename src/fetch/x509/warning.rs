//! A certificate as the beacon `cert_info` describes it.

use anyhow::Result;
use x509_cert::name::Name;
use x509_cert::time::Time;

use super::{certificate, input, key, names, reading};
use crate::data::{Map, Value, map};

const DAY: i64 = 86_400;

fn party(role: &str, name: &Name) -> Map {
    let parts = names::components(name);
    let spelt = parts
        .iter()
        .map(|(label, value)| format!("{label}=\"{value}\""));
    map! {role => Vec::from_iter(spelt).join(","), format!("{role}_dict") => Map::from_iter(parts)}
}

fn moment(label: &str, time: Time) -> Map {
    let spelt = reading::moment(time) + "Z";
    map! {format!("{label}_raw") => spelt.replace(['-', ' ', ':'], ""), label => spelt}
}

/// The common ones in OpenSSL's words, and the others as `x509.read_certificate` has them.
fn extension((name, parts): (&Value, &Value)) -> Map {
    let value = parts.get("value").map_or(&[][..], Value::items);
    let listed = || Vec::from_iter(value.iter().map(Value::to_string));
    let text = match name.as_str().unwrap_or_default() {
        "basicConstraints" => {
            let length = parts.get("pathlen").and_then(Value::as_int);
            let length = length.map(|length| format!(", pathlen:{length}"));
            let is_authority = parts.get("ca").is_some_and(Value::is_truthy);
            format!(
                "CA:{}{}",
                if is_authority { "TRUE" } else { "FALSE" },
                length.unwrap_or_default()
            )
        }
        "subjectAltName" | "issuerAltName" => {
            let respelt = |name: String| match name.split_once(':') {
                Some(("IP", address)) => format!("IP Address:{address}"),
                Some(("mail", address)) => format!("email:{address}"),
                _ => name,
            };
            Vec::from_iter(listed().into_iter().map(respelt)).join(", ")
        }
        "authorityKeyIdentifier" => parts.get("keyid").map(Value::to_string).unwrap_or_default(),
        _ if value.is_empty() => parts.to_string(),
        _ => listed().join(", "),
    };
    map! {"ext_name" => name, "ext_data" => text}
}

/// `None` if it is valid for more than `days`, unless those are less than none.
pub fn if_due(asked: &Map) -> Result<Option<Map>> {
    let (found, _) = certificate::read(&input::bytes(asked, "certificate")?)?;
    let body = found.tbs_certificate();
    let end = i64::try_from(body.validity().not_after.to_unix_duration().as_secs())?;
    let left = end - jiff::Timestamp::now().as_second();
    if (0..left.div_euclid(DAY)).contains(&input::number(asked, "days")?.unwrap_or_default()) {
        return Ok(None);
    }
    // Twenty bytes are more than any number of brine's holds.
    let serial = rsa::BoxedUint::from_be_slice_vartime(body.serial_number().as_bytes())
        .to_string_radix_vartime(10);
    let serial = serial
        .parse()
        .ok()
        .and_then(Value::integer)
        .unwrap_or(serial.into());
    let extensions = reading::extensions(certificate::extensions_of(body))?;
    let mut described = map! {"cert_path" => asked.get("certificate")};
    described.extend(party("issuer", body.issuer()));
    described.extend(moment("notAfter", body.validity().not_after));
    described.extend(moment("notBefore", body.validity().not_before));
    described.extend(party("subject", body.subject()));
    described.extend(map! {
        "serial_number" => serial,
        "signature_algorithm" => key::signature_name(found.signature_algorithm()),
        "version" => body.version() as i64,
        "extensions" => Value::from_iter(extensions.iter().map(extension)),
        "has_expired" => left < 0,
    });
    Ok(Some(described))
}
