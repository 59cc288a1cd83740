//! The name of a thin. The build script shares this file.

use sha2::{Digest, Sha256};

/// The start of the program's SHA-256, a dash, and the CRC-32 that it checks itself against on a
/// host.
pub fn of(program: &[u8]) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(program);
    format!(
        "{}-{:08x}",
        hex::encode(&Sha256::digest(program)[..12]),
        checksum.sum()
    )
}
