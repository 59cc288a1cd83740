//! Digests, signatures and Base64.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::data::hash::{Algorithm, same_digest};
use crate::runtime::prelude::*;

/// The bytes that make one line of MIME's Base64.
const LINE: usize = 57;

/// Text, as UTF-8, or bytes.
pub struct Octets(pub Vec<u8>);

impl FromValue for Octets {
    fn from_value(value: Value) -> Result<Octets> {
        Ok(Octets(match value {
            Value::Bytes(bytes) => bytes,
            other => String::from_value(other)?.into_bytes(),
        }))
    }
}

impl Octets {
    pub fn base64(&self) -> String {
        STANDARD.encode(&self.0)
    }

    fn base64_lines(&self) -> String {
        let line = |bytes| STANDARD.encode(bytes) + "\n";
        self.0.chunks(LINE).map(line).collect()
    }

    /// As Python does, it passes over what is not of the alphabet.
    fn decoded(mut self) -> Result<Vec<u8>> {
        self.0
            .retain(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(byte));
        STANDARD
            .decode(self.0)
            .ok()
            .context("`instr` is not Base64, or lacks its padding")
    }
}

exec! {
    /// The digest of a text, in hex.
    "hashutil.digest" strict => digest(Digest {
        /// The text.
        instr: Octets,
        /// `md5`, `sha256`, `sha512`, or another of their kin.
        checksum: Algorithm = "md5",
    }),
    /// The digest of a file, in hex.
    "hashutil.digest_file" strict => digest_file(DigestFile {
        /// The file.
        infile: PathBuf,
        /// `md5`, `sha256`, `sha512`, or another of their kin.
        checksum: Algorithm = "md5",
    }),
    /// The MD5 digest of a text, in hex.
    "hashutil.md5_digest" strict => md5(Text {
        /// The text.
        instr: Octets,
    }),
    /// The SHA-256 digest of a text, in hex.
    "hashutil.sha256_digest" strict => sha256(Text),
    /// The SHA-512 digest of a text, in hex.
    "hashutil.sha512_digest" strict => sha512(Text),
    /// A text in Base64, on one line.
    "hashutil.base64_b64encode" strict => encode(Text),
    /// A text in Base64, in lines of 76 characters.
    "hashutil.base64_encodestring" strict => encode_lines(Text),
    /// What a text in Base64 stands for.
    "hashutil.base64_b64decode" | "hashutil.base64_decodestring" strict => decode(Text),
    /// A file in Base64, in lines of 76 characters.
    "hashutil.base64_encodefile" strict => encode_file(EncodeFile {
        /// The file.
        fname: PathBuf,
    }),
    /// Write what a text in Base64 stands for.
    "hashutil.base64_decodefile" strict => decode_file(DecodeFile {
        /// The text.
        instr: Octets,
        /// The file.
        outfile: PathBuf,
    }),
    /// The HMAC-SHA256 of a text, in hex.
    "hashutil.hmac_compute" strict => hmac(Message {
        /// The text.
        string: Octets,
        /// The key.
        shared_secret: Octets,
    }),
    /// Whether a signature in Base64 is the HMAC-SHA256 of a text.
    "hashutil.hmac_signature" strict => verify(Signed {
        message: Message,
        /// The signature.
        challenge_hmac: String,
    }),
    /// Whether a signature such as `sha1=HEX` is the HMAC of a text.
    "hashutil.github_signature" strict => verify_github(Signed),
}

fn digest(Digest { instr, checksum }: Digest, _: &Scope) -> Result<String> {
    Ok(checksum.of_bytes(&instr.0))
}

fn digest_file(DigestFile { infile, checksum }: DigestFile, host: &Host) -> Result<String> {
    ensure!(
        host.is_file(&infile),
        "File path '{}' not found.",
        infile.display()
    );
    host.digest(checksum, &infile)
}

fn md5(Text { instr }: Text, _: &Scope) -> Result<String> {
    Ok(Algorithm::Md5.of_bytes(&instr.0))
}

fn sha256(Text { instr }: Text, _: &Scope) -> Result<String> {
    Ok(Algorithm::Sha256.of_bytes(&instr.0))
}

fn sha512(Text { instr }: Text, _: &Scope) -> Result<String> {
    Ok(Algorithm::Sha512.of_bytes(&instr.0))
}

fn encode(Text { instr }: Text, _: &Scope) -> Result<String> {
    Ok(instr.base64())
}

fn encode_lines(Text { instr }: Text, _: &Scope) -> Result<String> {
    Ok(instr.base64_lines())
}

fn decode(Text { instr }: Text, _: &Scope) -> Result<Value> {
    instr.decoded().map(Value::text_or_bytes)
}

fn encode_file(EncodeFile { fname }: EncodeFile, host: &Host) -> Result<String> {
    let content = host.read(&fname)?;
    let content = content.with_context(|| format!("there is no {}", fname.display()))?;
    Ok(Octets(content).base64_lines())
}

fn decode_file(DecodeFile { instr, outfile }: DecodeFile, live: &Live) -> Result<bool> {
    live.write_file(outfile, instr.decoded()?).map(|()| true)
}

impl Message {
    fn signature(&self, algorithm: Algorithm) -> Vec<u8> {
        algorithm.hmac(&self.shared_secret.0, &self.string.0)
    }
}

fn hmac(message: Message, _: &Scope) -> Result<String> {
    Ok(hex::encode(message.signature(Algorithm::Sha256)))
}

fn verify(args: Signed, _: &Scope) -> Result<bool> {
    let right = STANDARD.encode(args.message.signature(Algorithm::Sha256));
    Ok(same_digest(&right, &args.challenge_hmac))
}

fn verify_github(args: Signed, _: &Scope) -> Result<bool> {
    let parts = args.challenge_hmac.split_once('=');
    let (algorithm, claimed) = parts
        .and_then(|(name, claimed)| Some((Algorithm::named(name)?, claimed)))
        .context("`challenge_hmac` must be like sha256=HEX")?;
    let right = hex::encode(args.message.signature(algorithm));
    Ok(same_digest(&right, claimed))
}
