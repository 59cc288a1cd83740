//! Sends a thin to the shim that asked for one.

use std::borrow::Cow;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::Semaphore;

use super::Thin;
use super::link::{Heard, Link};

/// Each is answered before the next goes. sshd copies all that waits for a command again with each
/// packet that it adds, so a whole thin at once costs it more than the unpacking. And `head` may
/// read past what it is asked for.
pub const PIECE: usize = 512 << 10;
/// For one piece, or for checking and starting the thin.
pub const STEP_TIME: Duration = Duration::from_secs(120);
/// Until a host has taken a piece, it lies in this program's buffers, so hosts take turns.
static TURNS: Semaphore = Semaphore::const_new(16);
/// A host that is slower goes on without holding up the others.
const LONGEST_TURN: Duration = Duration::from_millis(500);

async fn in_turn<T>(step: impl Future<Output = T>) -> T {
    let mut step = std::pin::pin!(step);
    let turn = TURNS.acquire().await;
    let prompt = tokio::time::timeout(LONGEST_TURN, &mut step).await;
    drop(turn);
    match prompt {
        Ok(done) => done,
        Err(_) => step.await,
    }
}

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
        let answer = in_turn(async { tokio::time::timeout(STEP_TIME, step).await })
            .await
            .context("the host stopped taking the thin")??;
        ensure!(
            matches!(answer, Heard::Line(line) if line == "took"),
            "the shim did not take the thin"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn stalled_hosts_hold_up_no_other() {
        for _ in 0..20 {
            tokio::spawn(in_turn(std::future::pending::<()>()));
        }
        while TURNS.available_permits() > 0 {
            tokio::task::yield_now().await;
        }
        let sent = tokio::time::timeout(STEP_TIME, in_turn(async { "sent" })).await;
        assert_eq!(sent, Ok("sent"));
    }
}
