//! The host's program: its `main`, its link to the controller, and its hold.

mod hold;
mod link;
mod outbox;
mod salt_call;
mod session;

use std::io::Write;

use crate::sys::ExitCode;
use crate::wire::RELEASE_MARK;

/// `brine-thin serve TOKEN` speaks to a controller for one job, and `hold TOKEN` for one after
/// another.
/// `brine-thin call …`, or a link named `salt-call`, runs one function.
///
/// # Safety
///
/// The process must have no other thread, since a held thin forks.
#[expect(unsafe_code)]
pub unsafe fn main() -> ExitCode {
    let words: Vec<String> = std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    let done = match words.as_slice() {
        [program, rest @ ..] if program.rsplit('/').next() == Some("salt-call") => {
            salt_call::run(rest)
        }
        [_, verb, rest @ ..] if verb == "call" => salt_call::run(rest),
        [_, verb, token] if verb == "serve" => session::prepare()
            .and_then(|()| session::serve(token, false))
            .map(|_| ExitCode::SUCCESS),
        // SAFETY: `prepare` starts no thread.
        [_, verb, token] if verb == "hold" => {
            session::prepare().and_then(|()| unsafe { hold::serve_jobs(token) })
        }
        [program, verb] if verb == "checksum" => session::print_checksum(program),
        [_, flag] if flag == "--version" => std::io::stdout()
            .write_all(std::hint::black_box(RELEASE_MARK).as_bytes())
            .map(|()| ExitCode::SUCCESS)
            .map_err(Into::into),
        _ => Err(anyhow::anyhow!(
            "brine starts this program on hosts; to try a function: brine-thin call FUNCTION"
        )),
    };
    done.unwrap_or_else(|error| {
        eprintln!("brine-thin: {error:#}");
        ExitCode::FAILURE
    })
}
