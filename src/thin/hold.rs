//! The thin on a held connection. It forks for each job and reads no frame itself, so no job sees
//! anything of another.

use anyhow::Result;

use super::session::{self, Ending};
use crate::sys::ExitCode;
use crate::sys::unix::os;

/// Each fork is made when the last job ends, so that the next finds it waiting.
///
/// # Safety
///
/// The process must have no other thread.
#[expect(unsafe_code)]
pub unsafe fn serve_jobs(token: &str) -> Result<ExitCode> {
    loop {
        // SAFETY: there was one thread at the start, and only the children start others.
        match unsafe { os::fork_and_wait() }? {
            Some(true) => {}
            Some(false) => return Ok(ExitCode::FAILURE),
            None if session::serve(token, true)? == Ending::Bye => return Ok(ExitCode::SUCCESS),
            None => return Ok(ExitCode::FAILURE),
        }
    }
}
