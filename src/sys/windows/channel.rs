//! The thin's standard input and output, over which it speaks to the controller.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::Duration;

use anyhow::Result;
use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

/// Few, so that SSH's window holds a large file back while the disk is behind.
const PIECES_IN_HAND: usize = 4;

/// A pipe cannot be waited on, so a thread reads it.
pub struct Input {
    pieces: Receiver<Vec<u8>>,
    unread: RefCell<VecDeque<u8>>,
}

/// Keeps the channel from commands, which would inherit it and hold the session open.
pub fn take() -> Result<(Input, impl Write + Send)> {
    let mut input = File::from(io::stdin().as_handle().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_handle().try_clone_to_owned()?);
    for handle in [
        io::stdin().as_raw_handle(),
        io::stdout().as_raw_handle(),
        io::stderr().as_raw_handle(),
    ] {
        // SAFETY: it only clears a flag, and fails for what is not a handle.
        unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) };
    }
    let (sender, pieces) = sync_channel(PIECES_IN_HAND);
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = input.read(&mut buffer)
            && sender.send(buffer[..size].to_vec()).is_ok()
        {}
    });
    let unread = RefCell::default();
    Ok((Input { pieces, unread }, output))
}

impl Input {
    /// Whether there is something to read, or the end, within this time. `None` waits for ever.
    pub fn arrives_within(&self, patience: Option<Duration>) -> Result<bool> {
        let mut unread = self.unread.borrow_mut();
        if unread.is_empty() {
            match self.pieces.recv_timeout(patience.unwrap_or(Duration::MAX)) {
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                piece => *unread = piece.unwrap_or_default().into(),
            }
        }
        Ok(true)
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.arrives_within(None).map_err(io::Error::other)?;
        self.unread.get_mut().read(into)
    }
}
