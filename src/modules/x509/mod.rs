//! Private keys, signing requests and certificates. `fetch::x509` makes and reads them; here are
//! the arguments and the files.

mod functions;
mod pem;
mod states;

use crate::fetch::x509::describes_certificate;
use crate::runtime::prelude::*;

const KEY: &str = "private key";
const REQUEST: &str = "certificate signing request";
const CERTIFICATE: &str = "certificate";

/// Declares arguments that `fetch::x509` reads, with a method that gives them as one dict.
macro_rules! passed_on {
    ($(pub struct $name:ident {
        $($(#[doc = $doc:literal])* $field:ident,)*
        $(@refused $($refused:ident)+)?
    })*) => {$(
        arguments! {
            pub struct $name {
                $($(#[doc = $doc])* $field: Option<Value>,)*
                $($($refused: Unsupported,)+)?
            }
        }

        impl $name {
            fn asked(self) -> Map {
                map! {$(stringify!($field) => self.$field),*}
            }
        }
    )*};
}

passed_on! {
    pub struct KeyKind {
        /// `rsa`, `ec` or `ed25519`. A new key is RSA by default.
        algo,
        /// For RSA 2048, 3072 or 4096, and for EC 256, 384 or 521. A new key has the first.
        keysize,
        /// Encrypt the key with this.
        passphrase,
        /// `pem` or `der`.
        encoding,
        @refused _pkcs12_encryption_compat
    }
    pub struct Requesting {
        /// The key, as a file or as text.
        private_key,
        /// Its passphrase.
        private_key_passphrase,
        /// `sha224`, `sha256`, `sha384` or `sha512`; by default the second.
        digest,
        /// `pem` or `der`.
        encoding,
        /// The subject as a whole, in place of keywords such as `CN`.
        subject,
    }
    pub struct Signing {
        /// The key that signs, as a file or as text.
        signing_private_key,
        /// Its passphrase.
        signing_private_key_passphrase,
        /// Its certificate. Without one, the new certificate is self-signed.
        signing_cert,
        /// The key to certify.
        private_key,
        /// Its passphrase.
        private_key_passphrase,
        /// Its public half, in place of it.
        public_key,
        /// A request, for its key and extensions.
        csr,
        /// The subject as a whole, in place of keywords such as `CN`.
        subject,
        /// A number, or hexadecimal digits; by default a random one.
        serial_number,
        /// Such as `2030-01-31 12:00:00`, in UTC; by default now.
        not_before,
        /// The same for its end.
        not_after,
        /// Without `not_after`, for how many days it is valid; by default 365.
        days_valid,
        /// `sha224`, `sha256`, `sha384` or `sha512`; by default the second.
        digest,
        /// `pem` or `der`.
        encoding,
        /// Certificates to follow it in the file.
        append_certs,
        @refused _ca_server _signing_policy _pkcs12_passphrase _pkcs12_encryption_compat
            _pkcs12_friendlyname _copypath _prepend_cn
    }
}

fn ask(topic: &str, asked: &Map, host: &Host) -> Result<Value> {
    host.fetcher()?.compute("x509", &(topic, asked))
}

/// Adds the subject's parts, the extensions and Salt's older names to what is asked.
fn with_keywords(mut asked: Map, keywords: Map, function: &str, host: &Host) -> Result<Map> {
    for (keyword, value) in keywords {
        let keyword = keyword.to_string();
        let name = match keyword.as_str() {
            "bits" if asked.contains_key("keysize") => "keysize",
            "algorithm" if asked.contains_key("digest") => "digest",
            name if asked.contains_key("subject") && describes_certificate(name) => name,
            name if asked.contains_key("subject")
                || ["cipher", "verbose", "text"].contains(&name) =>
            {
                host.pass_over(function, &map! {name => value})?;
                continue;
            }
            name => bail!("Unrecognized keyword arguments: ['{name}']"),
        };
        asked.insert(name, value);
    }
    let encoding = asked.get("encoding").filter(|it| !it.is_null());
    if let Some(other) = encoding.filter(|it| *it != "pem" && *it != "der") {
        bail!("brine does not write the encoding {other}; use pem or der");
    }
    Ok(asked)
}

/// A certificate or a request must not take the place of a key, as in a file that holds both.
fn spare_key(path: &Path, host: &Host) -> Result<()> {
    ensure!(
        !host.is_file(path) || !ask("holds key", &map! {"name" => path}, host)?.is_truthy(),
        "{} holds a private key, which would be lost; name another file",
        path.display()
    );
    Ok(())
}
