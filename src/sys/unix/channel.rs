//! The thin's standard input and output, over which it speaks to the controller.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

pub struct Input(BufReader<File>);

/// Moves the channel off standard input and output, where commands would inherit it.
pub fn take() -> Result<(Input, impl Write + Send)> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let nothing = File::options()
        .read(true)
        .write(true)
        .open("/dev/null")
        .context("cannot open /dev/null")?;
    nix::unistd::dup2_stdin(&nothing)?;
    nix::unistd::dup2_stdout(&nothing)?;
    Ok((
        Input(BufReader::with_capacity(1 << 16, input.into())),
        File::from(output),
    ))
}

impl Input {
    /// Whether there is something to read, or the end, within this time. `None` waits for ever.
    pub fn arrives_within(&self, patience: Option<Duration>) -> Result<bool> {
        let timeout = patience.map_or(PollTimeout::NONE, |time| {
            time.try_into().unwrap_or(PollTimeout::MAX)
        });
        while self.0.buffer().is_empty() {
            match poll(
                &mut [PollFd::new(self.0.get_ref().as_fd(), PollFlags::POLLIN)],
                timeout,
            ) {
                Err(nix::Error::EINTR) => {}
                ready => return Ok(ready? > 0),
            }
        }
        Ok(true)
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.0.read(into)
    }
}
