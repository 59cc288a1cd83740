//! Private keys, signing requests and certificates, as Salt's `x509` makes and reads them. A
//! question holds the arguments of the state or function, under Salt's names.

mod certificate;
mod extensions;
mod input;
mod key;
mod managed_key;
mod names;
mod reading;
mod request;
mod warning;

use anyhow::{Result, bail};

use crate::data::{Map, Value};

/// Whether a keyword is a part of the subject, or an extension.
pub fn describes_certificate(keyword: &str) -> bool {
    names::attribute_named(keyword).is_some() || extensions::is_named(keyword)
}

/// A `review` is the changes that the file at `name` needs. A `make` is the new content, which
/// keeps what is in that file if `keep` is set.
pub fn answer((topic, asked): (String, Map)) -> Result<Value> {
    Ok(match topic.as_str() {
        "review private key" => managed_key::review(&asked)?.into(),
        "make private key" => managed_key::make(&asked)?,
        "review certificate signing request" => request::review(&asked)?.into(),
        "make certificate signing request" => request::make(&asked)?,
        "review certificate" => certificate::review(&asked)?.into(),
        "make certificate" => certificate::make(&asked)?,
        "holds key" => key::is_in(&input::bytes(&asked, "name")?).into(),
        "read certificate" => reading::certificate(&asked)?.into(),
        "read request" => reading::request(&asked)?.into(),
        "expires" => certificate::expires(&asked)?.into(),
        "warn of certificate" => warning::if_due(&asked)?.into(),
        "public key" => reading::public_key(&asked)?,
        "is pair" => reading::is_pair(&asked)?.into(),
        _ => bail!("brine-fetch knows nothing of {topic}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;

    fn ask(topic: &str, asked: Map) -> Result<Value> {
        answer((topic.into(), asked))
    }

    #[test]
    fn damaged_input_is_an_error_that_does_not_show_it() {
        let der = || map! {"encoding" => "der"};
        let key = ask(
            "make private key",
            map! {"algo" => "ed25519", "encoding" => "der"},
        )
        .unwrap();
        let mut asked = der();
        asked.extend(map! {
            "signing_private_key" => &key,
            "CN" => "a",
            "subjectAltName" => "DNS:a, IP:::1",
            "keyUsage" => "critical, keyCertSign",
        });
        let certificate = ask("make certificate", asked).unwrap();
        let mut random = fastrand::Rng::with_seed(4);
        let mut refused = 0;
        for _ in 0..300 {
            for (whole, topic, name) in [
                (&key, "public key", "key"),
                (&certificate, "read certificate", "certificate"),
            ] {
                let Value::Bytes(mut bytes) = whole.clone() else {
                    panic!("{whole}")
                };
                let place = random.usize(..bytes.len());
                bytes[place] = random.u8(..);
                let text = hex::encode(bytes);
                if let Err(error) = ask(topic, map! {name => &text}) {
                    assert!(!format!("{error:#}").contains(&text[40..60]));
                    refused += 1;
                }
            }
        }
        assert!(refused > 50, "{refused}");
    }
}
