//! The thin on a held connection. It forks for each job and reads no frame itself, so no job sees anything of another.

use std::process::ExitCode;

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::sys::wait::{WaitStatus, waitpid};

use super::session::{self, Ending};
use crate::sys::unix::os;

/// Each fork is made when the last job ends, so that the next finds it waiting.
pub fn serve_jobs(token: &str) -> Result<ExitCode> {
    loop {
        let Some(job) = os::fork_only_thread()? else {
            return Ok(if session::serve(token, true)? == Ending::Bye { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        };
        let status = loop {
            match waitpid(job, None) {
                Err(Errno::EINTR) => {}
                ended => break ended?,
            }
        };
        match status {
            WaitStatus::Exited(_, 0) => {}
            WaitStatus::Signaled(_, signal, _) => bail!("{signal} ended the job"),
            _ => return Ok(ExitCode::FAILURE),
        }
    }
}
