//! Sends a thin to the shim that asked for one.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Thin;
use super::link::{Heard, Link};

/// Each is answered before the next goes. sshd copies all that waits for a command again with each
/// packet that it adds, so a whole thin at once costs it more than the unpacking. And `head` may
/// read past what it is asked for.
const PIECE: usize = 512 << 10;
/// For one piece, or for checking and starting the thin.
pub const STEP_TIME: Duration = Duration::from_secs(120);

pub async fn send(link: &mut Link, token: &str, thin: Thin, can_unpack: bool) -> Result<()> {
    let program = if can_unpack {
        thin.gzipped()?
    } else {
        Cow::Owned(thin.unpacked()?)
    };
    log::debug!(
        "uploading the thin for {}, {} bytes",
        thin.target,
        program.len()
    );
    let sizes: Vec<String> = program
        .chunks(PIECE)
        .map(|piece| piece.len().to_string())
        .collect();
    // The newlines end whatever was sent ahead, even if a shell takes some for the rest of a broken
    // character.
    link.send(format!(
        "\n\n\n\n\n\n{token} {} {}\n",
        thin.id,
        sizes.join(" ")
    ))
    .await;
    for piece in program.chunks(PIECE) {
        let step = async {
            link.send(piece).await;
            link.hear(token, Duration::MAX).await
        };
        let answer = tokio::time::timeout(STEP_TIME, step)
            .await
            .context("the host stopped taking the thin")??;
        ensure!(
            matches!(answer, Heard::Line(line) if line == "took"),
            "the shim did not take the thin"
        );
    }
    Ok(())
}
