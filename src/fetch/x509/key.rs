//! Private keys and signatures.

use std::fmt;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ed25519_dalek::Signer;
use p256::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use pkcs8::{
    DecodePrivateKey, DecodePublicKey, EncodePrivateKey, EncodePublicKey,
    EncryptedPrivateKeyInfoRef, PrivateKeyInfoRef, pkcs5,
};
use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::{Generate, Pkcs1v15Sign};
use sha2::Digest;
use x509_cert::der::asn1::{Any, BitString, ObjectIdentifier, Uint};
use x509_cert::der::{Decode, Encode};
use x509_cert::{AlgorithmIdentifier, SubjectPublicKeyInfo};

use super::input;
use crate::data::Map;

const ED25519: &str = "1.3.101.112";
const PBKDF2_ROUNDS: u32 = 100_000;
/// Each digest, with the identifiers of its signatures by RSA and by ECDSA.
const DIGESTS: [[&str; 3]; 5] = [
    ["sha1", "1.2.840.113549.1.1.5", "1.2.840.10045.4.1"],
    ["sha224", "1.2.840.113549.1.1.14", "1.2.840.10045.4.3.1"],
    ["sha256", "1.2.840.113549.1.1.11", "1.2.840.10045.4.3.2"],
    ["sha384", "1.2.840.113549.1.1.12", "1.2.840.10045.4.3.3"],
    ["sha512", "1.2.840.113549.1.1.13", "1.2.840.10045.4.3.4"],
];

pub enum Key {
    Rsa(rsa::PrivateKey),
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    P521(p521::SecretKey),
    Ed25519(ed25519_dalek::SigningKey),
}

/// Why a key is not to be had, where a state may know what to do. Any other error means that there
/// may well be a key, which brine cannot read.
#[derive(Debug, PartialEq)]
pub enum Unread {
    NoKey,
    WrongPassphrase,
    NoPassphrase,
    NeedlessPassphrase,
}

impl fmt::Display for Unread {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Unread::NoKey => "Could not load PEM-encoded private key",
            Unread::WrongPassphrase => "Bad decrypt - is the password correct?",
            Unread::NoPassphrase => "Private key is encrypted. Please provide a password.",
            Unread::NeedlessPassphrase => "Private key is unencrypted. Please remove the password.",
        })
    }
}

impl std::error::Error for Unread {}

/// Whether there is a private key here, readable or not. In DER, a key or a PKCS#12 container
/// starts with its version, and an encrypted key has two parts; a certificate or request has three.
pub fn is_in(bytes: &[u8]) -> bool {
    if input::is_pem(bytes) {
        return String::from_utf8_lossy(bytes).contains("PRIVATE KEY-----");
    }
    let is_signed = |parts: Vec<Any>| parts.len() == 3 && parts[0].decode_as::<Uint>().is_err();
    let starts_as_der = matches!(bytes, [0x30, _, ..]) && str::from_utf8(bytes).is_err();
    starts_as_der && !Vec::<Any>::from_der(bytes).is_ok_and(is_signed)
}

pub fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random numbers: {error}"))?;
    Ok(bytes)
}

fn hashed(digest: &str, message: &[u8]) -> (Vec<u8>, Pkcs1v15Sign) {
    macro_rules! by {
        ($hash:ty) => {
            (
                <$hash>::digest(message).to_vec(),
                Pkcs1v15Sign::new::<$hash>(),
            )
        };
    }
    match digest {
        "sha1" => by!(sha1::Sha1),
        "sha224" => by!(sha2::Sha224),
        "sha256" => by!(sha2::Sha256),
        "sha384" => by!(sha2::Sha384),
        _ => by!(sha2::Sha512),
    }
}

/// The row of `DIGESTS` that is asked for.
fn digest(asked: &Map) -> Result<[&'static str; 3]> {
    let name = input::text(asked, "digest")
        .unwrap_or("sha256".into())
        .to_lowercase();
    let row = DIGESTS[1..].iter().find(|row| row[0] == name);
    row.copied().with_context(|| {
        format!("brine does not sign with the digest {name}; use sha224, sha256, sha384 or sha512")
    })
}

fn digest_of(algorithm: &AlgorithmIdentifier) -> Option<&'static str> {
    let oid = algorithm.oid.to_string();
    DIGESTS
        .iter()
        .find(|row| row.contains(&oid.as_str()))
        .map(|row| row[0])
}

pub fn has_other_digest(algorithm: &AlgorithmIdentifier, asked: &Map) -> Result<bool> {
    let wanted = digest(asked)?[0];
    Ok(digest_of(algorithm).is_some_and(|used| used != wanted))
}

pub fn signature_name(algorithm: &AlgorithmIdentifier) -> String {
    let oid = algorithm.oid.to_string();
    match digest_of(algorithm) {
        Some(digest) if oid.contains("113549") => format!("{digest}WithRSAEncryption"),
        Some(digest) => format!("ecdsa-with-{}", digest.to_uppercase()),
        None if oid == ED25519 => "ed25519".into(),
        None => oid,
    }
}

/// Salt's `key_type` and `key_size`.
pub fn kind_of(public: &SubjectPublicKeyInfo) -> (Option<&'static str>, Option<usize>) {
    let point = public.subject_public_key.raw_bytes();
    match public.algorithm.oid.to_string().as_str() {
        "1.2.840.113549.1.1.1" => {
            let numbers = Vec::<Uint>::from_der(point).unwrap_or_default();
            let modulus = numbers.first().map(Uint::as_bytes);
            let bits =
                |bytes: &[u8]| Some(bytes.len() * 8 - bytes.first()?.leading_zeros() as usize);
            (Some("rsa"), modulus.and_then(bits))
        }
        // Two coordinates after one byte. Those of P-521 do not fill their last.
        "1.2.840.10045.2.1" => (Some("ec"), Some((point.len() / 2 * 8).min(521))),
        ED25519 => (Some("ed25519"), None),
        "1.3.101.113" => (Some("ed448"), None),
        _ => (None, None),
    }
}

/// Whether a certificate or a request bears the signature of this key.
pub fn has_signed(public: &SubjectPublicKeyInfo, der: &[u8]) -> Result<bool> {
    let [body, algorithm, signature] = &Vec::<Any>::from_der(der)?[..] else {
        return Ok(false);
    };
    let (body, public) = (body.to_der()?, public.to_der()?);
    let signature = signature.decode_as::<BitString>()?;
    let signature = signature.raw_bytes();
    if let Ok(key) = ed25519_dalek::VerifyingKey::from_public_key_der(&public) {
        let signature = ed25519_dalek::Signature::from_slice(signature);
        return Ok(signature.is_ok_and(|it| key.verify_strict(&body, &it).is_ok()));
    }
    let Some(digest) = digest_of(&algorithm.decode_as()?) else {
        return Ok(false);
    };
    let (hash, padding) = hashed(digest, &body);
    macro_rules! try_curves {
        ($($curve:ident),*) => {$(
            if let Ok(key) = $curve::ecdsa::VerifyingKey::from_public_key_der(&public) {
                let signature = $curve::ecdsa::Signature::from_der(signature);
                return Ok(signature.is_ok_and(|it| key.verify_prehash(&hash, &it).is_ok()));
            }
        )*};
    }
    try_curves!(p256, p384, p521);
    let key = rsa::PublicKey::from_public_key_der(&public);
    Ok(key.is_ok_and(|key| key.verify(padding, &hash, signature).is_ok()))
}

impl Key {
    pub fn generate(algo: &str, size: Option<i64>) -> Result<Key> {
        Key::check_kind(algo, size)?;
        Ok(match (algo, size) {
            ("rsa", _) => Key::Rsa(rsa::PrivateKey::new(
                &mut getrandom::SysRng,
                size.unwrap_or(2048) as usize,
            )?),
            ("ec", Some(384)) => Key::P384(Generate::try_generate()?),
            ("ec", Some(521)) => Key::P521(Generate::try_generate()?),
            ("ec", _) => Key::P256(Generate::try_generate()?),
            _ => Key::Ed25519(ed25519_dalek::SigningKey::from_bytes(&random()?)),
        })
    }

    pub fn check_kind(algo: &str, size: Option<i64>) -> Result<()> {
        match (algo, size) {
            ("rsa", None | Some(2048 | 3072 | 4096))
            | ("ec", None | Some(256 | 384 | 521))
            | ("ed25519", None) => Ok(()),
            ("rsa", _) => bail!("RSA key size must be either 2048, 3072 or 4096 bits."),
            ("ec", _) => bail!("EC key size must be either 256, 384, 521 bits."),
            ("ed25519", _) => bail!("keysize is an invalid parameter for {algo}"),
            _ => bail!("brine does not make keys of the kind {algo}; use rsa, ec or ed25519"),
        }
    }

    /// The key in the argument `name`, with the passphrase in another.
    pub fn named(asked: &Map, name: &str, passphrase: &str) -> Result<Key> {
        Key::read(
            &input::bytes(asked, name)?,
            input::text(asked, passphrase).as_deref(),
        )
    }

    pub fn read(bytes: &[u8], passphrase: Option<&str>) -> Result<Key> {
        if !is_in(bytes) {
            bail!(Unread::NoKey);
        }
        let unknown = "brine cannot read this private key. It reads RSA, P-256, P-384, P-521 and \
            Ed25519 in PEM or DER, plain or encrypted with AES, and no PKCS#12";
        let der = input::blocks(bytes, "PRIVATE KEY")?
            .into_iter()
            .next()
            .context(unknown)?;
        let Ok(locked) = EncryptedPrivateKeyInfoRef::from_der(&der) else {
            let key = Key::from_der(&der).context(unknown)?;
            ensure!(passphrase.is_none(), Unread::NeedlessPassphrase);
            return Ok(key);
        };
        match locked.decrypt(passphrase.ok_or(Unread::NoPassphrase)?) {
            Ok(plain) => Key::from_der(plain.as_bytes()).context(unknown),
            Err(pkcs8::Error::EncryptedPrivateKey(pkcs5::Error::DecryptFailed))
            | Err(pkcs8::Error::Asn1(_)) => bail!(Unread::WrongPassphrase),
            Err(_) => bail!(unknown),
        }
    }

    fn from_der(der: &[u8]) -> Option<Key> {
        let rsa = rsa::PrivateKey::from_pkcs8_der(der).ok();
        let rsa = rsa.or_else(|| rsa::PrivateKey::from_pkcs1_der(der).ok());
        (rsa.map(Key::Rsa))
            .or_else(|| p256::SecretKey::from_der(der).ok().map(Key::P256))
            .or_else(|| p384::SecretKey::from_der(der).ok().map(Key::P384))
            .or_else(|| p521::SecretKey::from_der(der).ok().map(Key::P521))
            .or_else(|| DecodePrivateKey::from_pkcs8_der(der).ok().map(Key::Ed25519))
    }

    /// Its label in PEM, and PKCS#8.
    pub fn to_der(&self, passphrase: Option<&str>) -> Result<(&'static str, Vec<u8>)> {
        let plain = match self {
            Key::Rsa(key) => key.to_pkcs8_der(),
            Key::P256(key) => key.to_pkcs8_der(),
            Key::P384(key) => key.to_pkcs8_der(),
            Key::P521(key) => key.to_pkcs8_der(),
            // OpenSSL does not read the form that has the public key too.
            Key::Ed25519(key) => ed25519_dalek::pkcs8::KeypairBytes {
                secret_key: key.to_bytes(),
                public_key: None,
            }
            .to_pkcs8_der(),
        }?;
        let Some(passphrase) = passphrase else {
            return Ok(("PRIVATE KEY", plain.as_bytes().to_vec()));
        };
        ensure!(!passphrase.is_empty(), "`passphrase` cannot be empty");
        let salt = random::<16>()?;
        let cipher = pkcs5::pbes2::Parameters::generate_pbkdf2_sha256_aes256cbc(
            PBKDF2_ROUNDS,
            &salt,
            random()?,
        )?;
        let locked = PrivateKeyInfoRef::from_der(plain.as_bytes())?
            .encrypt_with_params(cipher, passphrase)?;
        Ok(("ENCRYPTED PRIVATE KEY", locked.as_bytes().to_vec()))
    }

    pub fn public(&self) -> Result<SubjectPublicKeyInfo> {
        let der = match self {
            Key::Rsa(key) => key.to_public_key().to_public_key_der(),
            Key::P256(key) => key.public_key().to_public_key_der(),
            Key::P384(key) => key.public_key().to_public_key_der(),
            Key::P521(key) => key.public_key().to_public_key_der(),
            Key::Ed25519(key) => key.verifying_key().to_public_key_der(),
        }?;
        Ok(SubjectPublicKeyInfo::from_der(der.as_bytes())?)
    }

    /// The identifier of its signatures, in DER.
    pub fn algorithm(&self, asked: &Map) -> Result<Vec<u8>> {
        let [_, by_rsa, by_ecdsa] = digest(asked)?;
        let (oid, parameters) = match self {
            Key::Rsa(_) => (by_rsa, Some(Any::null())),
            Key::Ed25519(_) => (ED25519, None),
            _ => (by_ecdsa, None),
        };
        let oid = ObjectIdentifier::new(oid)?;
        Ok(AlgorithmIdentifier { oid, parameters }.to_der()?)
    }

    /// The body of a certificate or a request, made whole with its signature.
    pub fn sign(&self, body: Vec<u8>, asked: &Map) -> Result<Vec<u8>> {
        let (hash, padding) = hashed(digest(asked)?[0], &body);
        macro_rules! on {
            ($curve:ident, $key:expr) => {{
                let signature: $curve::ecdsa::Signature =
                    $curve::ecdsa::SigningKey::from($key).sign_prehash(&hash)?;
                signature.to_der().as_bytes().to_vec()
            }};
        }
        let signature = match self {
            Key::Rsa(key) => key.sign(padding, &hash)?,
            Key::P256(key) => on!(p256, key),
            Key::P384(key) => on!(p384, key),
            Key::P521(key) => on!(p521, key),
            Key::Ed25519(key) => key.sign(&body).to_bytes().to_vec(),
        };
        let signature = BitString::from_bytes(&signature)?.to_der()?;
        input::sequence(&[body, self.algorithm(asked)?, signature])
    }
}
