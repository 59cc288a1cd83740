//! The channel to a shim: first lines among whatever login scripts print, then frames.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::sync::mpsc::Sender;

use crate::ssh::{Output, Remote};
use crate::wire;

/// How much of what is not meant for the controller is kept, to explain a failure.
const NOISE_KEPT: usize = 4096;
/// The longest that a line for the controller can be.
const LONGEST_LINE: usize = 512;

pub struct Link {
    remote: Remote,
    stdout: Vec<u8>,
    /// How much of `stdout` has been handed out as frames.
    taken: usize,
    stderr: Vec<u8>,
    /// Of the command, once it has ended.
    status: Option<u32>,
    /// Whether a line for the controller has come.
    has_spoken: bool,
    /// The thin is a process of the controller, which should end before the controller does.
    pub is_own_child: bool,
}

pub enum Heard {
    /// What followed the token on a line.
    Line(String),
    PasswordPrompt,
}

impl Link {
    pub fn new(remote: Remote) -> Self {
        Self {
            remote,
            stdout: Vec::new(),
            taken: 0,
            stderr: Vec::new(),
            status: None,
            has_spoken: false,
            is_own_child: false,
        }
    }

    pub fn input(&self) -> Sender<Vec<u8>> {
        self.remote.input.clone()
    }

    pub fn has_ended(&self) -> bool {
        self.remote.output.is_closed()
    }

    /// If the command has ended, the next read says why.
    pub async fn send(&self, bytes: impl Into<Vec<u8>>) {
        self.remote.input.send(bytes.into()).await.ok();
    }

    fn drop_taken(&mut self) {
        self.stdout.drain(..std::mem::take(&mut self.taken));
    }

    /// Safe to cancel.
    async fn read_more(&mut self) -> Result<()> {
        self.drop_taken();
        match self.remote.next().await {
            Output::Stdout(bytes) => self.stdout.extend(bytes),
            Output::Stderr(bytes) => {
                keep_tail(&mut self.stderr);
                self.stderr.extend(bytes);
            }
            Output::End(Ok(status)) => {
                self.status = Some(status);
                bail!(
                    "the session ended with status {status}{}",
                    quoted(&self.stderr)
                )
            }
            Output::End(Err(reason)) => bail!("{reason}{}", quoted(&self.stderr)),
        }
        Ok(())
    }

    /// Waits for the next line that starts with `token`, or for sudo's prompt.
    pub async fn hear(&mut self, token: &str, limit: Duration) -> Result<Heard> {
        let prompt = super::sudo::prompt(token);
        self.hear_or_be_asked(token, &prompt, limit).await
    }

    pub async fn hear_or_be_asked(
        &mut self,
        token: &str,
        prompt: &str,
        limit: Duration,
    ) -> Result<Heard> {
        self.drop_taken();
        let start = format!("{token} ");
        let listen = async {
            loop {
                for stream in [&mut self.stdout, &mut self.stderr] {
                    if let Some(at) = find(stream, prompt) {
                        stream.drain(..at + prompt.len());
                        self.has_spoken = true;
                        return Ok(Heard::PasswordPrompt);
                    }
                }
                if let Some(from) = find(&self.stdout, &start).map(|at| at + start.len())
                    && let Some(length) =
                        find(&self.stdout[from..], "\n").filter(|length| *length < LONGEST_LINE)
                {
                    let line = String::from_utf8_lossy(&self.stdout[from..from + length])
                        .trim()
                        .to_owned();
                    self.stdout.drain(..=from + length);
                    self.has_spoken = true;
                    return Ok(Heard::Line(line));
                }
                keep_tail(&mut self.stdout);
                self.read_more().await?;
            }
        };
        let silent = |_| {
            anyhow!(
                "the host did not answer within {limit:?}; a login script may be waiting for input"
            )
        };
        let heard = tokio::time::timeout(limit, listen)
            .await
            .map_err(silent)
            .flatten();
        // On a terminal, errors come on standard output.
        heard.map_err(|error| {
            if self.stderr.is_empty() {
                anyhow!("{error}{}", quoted(&self.stdout))
            } else {
                error
            }
        })
    }

    /// The body of the next frame. Safe to cancel.
    pub async fn frame(&mut self) -> Result<&[u8]> {
        loop {
            if let Some((header, rest)) = self.stdout[self.taken..].split_first_chunk()
                && let length = wire::body_length(*header)?
                && length <= rest.len()
            {
                self.taken += header.len() + length;
                return Ok(&self.stdout[self.taken - length..self.taken]);
            }
            self.read_more().await?;
        }
    }

    /// Whatever has come, frames or parts of them. Safe to cancel.
    pub async fn bytes(&mut self) -> Result<Vec<u8>> {
        self.drop_taken();
        while self.stdout.is_empty() {
            self.read_more().await?;
        }
        Ok(std::mem::take(&mut self.stdout))
    }

    /// Whether the shim came to what `windows::GUARD` makes of it there: nothing at all, or an error.
    /// That is known in any language by its category or its line endings.
    pub fn ended_as_on_windows(&self) -> bool {
        let said = [&self.stdout[..], &self.stderr].concat();
        let is_ignored = self.status == Some(0) || said.trim_ascii().is_empty();
        let is_refused = find(&said, "ParserError")
            .or(find(&self.stderr, "\r\n"))
            .is_some();
        self.status.is_some() && !self.has_spoken && (is_ignored || is_refused)
    }

    pub fn complaints(&self) -> String {
        quoted(&self.stderr)
    }
}

fn find(bytes: &[u8], text: &str) -> Option<usize> {
    bytes
        .windows(text.len())
        .position(|window| window == text.as_bytes())
}

fn keep_tail(bytes: &mut Vec<u8>) {
    bytes.drain(..bytes.len().saturating_sub(NOISE_KEPT));
}

fn quoted(said: &[u8]) -> String {
    match String::from_utf8_lossy(said).trim() {
        "" => String::new(),
        said => format!(": {said}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn is_taken_for_windows(stdout: &str, stderr: &str, end: Result<u32, String>) -> bool {
        let (remote, _input, output) = Remote::new();
        let pieces = [
            Output::Stdout(stdout.into()),
            Output::Stderr(stderr.into()),
            Output::End(end),
        ];
        for piece in pieces {
            output.send(piece).await.unwrap();
        }
        let mut link = Link::new(remote);
        while link.hear("token", Duration::from_secs(5)).await.is_ok() {}
        link.ended_as_on_windows()
    }

    #[tokio::test]
    async fn only_the_failures_of_windows_shells_lead_to_a_second_session() {
        assert!(is_taken_for_windows("", "", Ok(0)).await);
        assert!(is_taken_for_windows("", "ParserError: reserved", Ok(1)).await);
        assert!(is_taken_for_windows("", "Pfad nicht gefunden.\r\n", Ok(1)).await);
        assert!(!is_taken_for_windows("", "sudo: a password is required\n", Ok(1)).await);
        assert!(!is_taken_for_windows("token homeless\n", "", Ok(1)).await);
        assert!(!is_taken_for_windows("", "", Err("lost".into())).await);
    }
}
