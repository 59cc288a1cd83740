//! The functions of `x509`.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    CERTIFICATE, KEY, KeyKind, REQUEST, Requesting, Signing, ask, pem, spare_key, with_keywords,
};
use crate::runtime::prelude::*;

arguments! {
    pub struct Delivery {
        /// Write it to this file, for its owner alone, rather than return it.
        path: Option<PathBuf>,
        /// Return bytes, where DER would come as Base64.
        raw: bool,
        /// The subject's parts, such as `CN`, and extensions, such as `subjectAltName`.
        keywords: Rest,
    }
    pub struct Deadline {
        /// The certificate, as a file or as text.
        certificate: Value,
        /// How far to look ahead.
        days: i32 = 0,
    }
}

exec! {
    /// Make a private key.
    "x509.create_private_key" => create_private_key(CreateKey { kind: KeyKind, to: Delivery }),
    /// Make a certificate signing request.
    #[positions(4, "path raw")]
    "x509.create_csr" => create_csr(CreateRequest { requesting: Requesting, to: Delivery }),
    /// Make a certificate.
    #[positions(0, "ca_server signing_policy encoding append_certs")]
    "x509.create_certificate" => create_certificate(CreateCertificate {
        signing: Signing,
        /// Replace a file at `path`.
        overwrite: bool = true,
        to: Delivery,
    }),
    /// What a certificate says.
    "x509.read_certificate" strict => read_certificate(ReadCertificate {
        /// A file, or text.
        certificate: Value,
    }),
    /// What a request says.
    "x509.read_csr" strict => read_csr(ReadRequest {
        /// A file, or text.
        csr: Value,
    }),
    /// The first entry of PEM text, in its usual layout.
    "x509.get_pem_entry" strict => get_pem_entry(GetEntry {
        /// A file, or text.
        text: String,
        /// Only one with this label, such as `CERTIFICATE`.
        pem_type: Option<String>,
    }),
    /// The public key of a private key, a certificate or a request.
    "x509.get_public_key" strict => get_public_key(GetPublicKey {
        /// A file, or text.
        key: Value,
        /// That of a private key.
        passphrase: Option<String>,
    }),
    /// Whether a certificate ends within some days.
    "x509.expires" strict => expires(Deadline),
    /// The same as a dict, with the certificate's `cn`.
    "x509.will_expire" strict => will_expire(Deadline),
    /// Whether a private key belongs to a public key, a certificate or a request.
    "x509.verify_private_key" strict => verify_private_key(Pair {
        /// A file, or text.
        private_key: Value,
        /// A file, or text.
        public_key: Value,
        /// That of the private key.
        passphrase: Option<String>,
    }),
}

impl Delivery {
    fn make(self, what: &str, asked: Map, function: &str, live: &Live) -> Result<Value> {
        let asked = with_keywords(asked, self.keywords.0, function, live)?;
        let made = ask(&format!("make {what}"), &asked, live)?;
        let (bytes, is_pem) = match made {
            Value::Bytes(der) => (der, false),
            pem => (pem.to_string().into_bytes(), true),
        };
        let Some(path) = self.path else {
            return Ok(match (self.raw, is_pem) {
                (true, _) => Value::Bytes(bytes),
                (false, true) => Value::text_or_bytes(bytes),
                (false, false) => BASE64_STANDARD.encode(bytes).into(),
            });
        };
        if what != KEY {
            spare_key(&path, live)?;
        }
        let is_private = what == KEY || (is_pem && !live.exists(&path));
        let mode = is_private.then_some(0o600);
        live.write_file_as(
            &path,
            bytes,
            Attributes {
                mode,
                ..Attributes::default()
            },
        )?;
        let written = match what {
            _ if is_pem => "PEM",
            KEY => return Ok(Value::Null),
            REQUEST => "CSR",
            _ => "Certificate",
        };
        Ok(format!("{written} written to {}", path.display()).into())
    }
}

fn create_private_key(CreateKey { kind, to }: CreateKey, live: &Live) -> Result<Value> {
    to.make(KEY, kind.asked(), "x509.create_private_key", live)
}

fn create_csr(CreateRequest { requesting, to }: CreateRequest, live: &Live) -> Result<Value> {
    to.make(REQUEST, requesting.asked(), "x509.create_csr", live)
}

fn create_certificate(asked: CreateCertificate, live: &Live) -> Result<Value> {
    if let Some(path) = asked
        .to
        .path
        .as_ref()
        .filter(|it| !asked.overwrite && live.is_file(it))
    {
        let path = path.display();
        return Ok(format!("The file at {path} exists and overwrite was set to false").into());
    }
    asked.to.make(
        CERTIFICATE,
        asked.signing.asked(),
        "x509.create_certificate",
        live,
    )
}

fn read_certificate(
    ReadCertificate { certificate }: ReadCertificate,
    host: &Host,
) -> Result<Value> {
    ask(
        "read certificate",
        &map! {"certificate" => certificate},
        host,
    )
}

fn read_csr(ReadRequest { csr }: ReadRequest, host: &Host) -> Result<Value> {
    ask("read request", &map! {"csr" => csr}, host)
}

fn get_pem_entry(GetEntry { text, pem_type }: GetEntry, host: &Host) -> Result<String> {
    Ok(pem::entries_of(&text, pem_type.as_deref(), host)?.swap_remove(0))
}

fn get_public_key(GetPublicKey { key, passphrase }: GetPublicKey, host: &Host) -> Result<Value> {
    ask(
        "public key",
        &map! {"key" => key, "passphrase" => passphrase},
        host,
    )
}

fn expires(Deadline { certificate, days }: Deadline, host: &Host) -> Result<Value> {
    ask(
        "expires",
        &map! {"certificate" => certificate, "days" => days},
        host,
    )
}

fn will_expire(deadline: Deadline, host: &Host) -> Result<Map> {
    let mut answer = map! {"check_days" => deadline.days};
    if let Some(path) = deadline.certificate.as_str().filter(|it| host.is_file(it)) {
        answer.insert("path", path);
    }
    let certificate = deadline.certificate.clone();
    let described = read_certificate(ReadCertificate { certificate }, host)?;
    if let Some(name) = described
        .get("subject")
        .and_then(|subject| subject.get("CN"))
    {
        answer.insert("cn", name);
    }
    answer.insert("will_expire", expires(deadline, host)?);
    Ok(answer)
}

fn verify_private_key(pair: Pair, host: &Host) -> Result<Value> {
    let asked = map! {
        "private_key" => pair.private_key,
        "public_key" => pair.public_key,
        "passphrase" => pair.passphrase,
    };
    ask("is pair", &asked, host)
}
