//! The host's program: its `main`, its link to the controller, and its hold.

#[cfg(unix)]
mod hold;
mod link;
mod outbox;
mod salt_call;
mod session;
#[cfg(windows)]
mod windows;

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
    let done = match words().as_slice() {
        [program, rest @ ..] if is_stand_in(program) => salt_call::run(rest),
        [_, verb, rest @ ..] if verb == "call" => salt_call::run(rest),
        [_, verb, token] if verb == "serve" => session::prepare()
            .and_then(|()| session::serve(token, false))
            .map(|_| ExitCode::SUCCESS),
        #[cfg(windows)]
        [_, verb, id, token] if verb == "start" => windows::start(id, token),
        #[cfg(windows)]
        [_, verb, id] if verb == "settle" => windows::settle(id),
        // SAFETY: `prepare` starts no thread.
        #[cfg(unix)]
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
    done.unwrap_or_else(complain)
}

/// Under `--local`, and for a host with only a shell, the controller's program is the thin too.
/// `None` if it was not started as that.
#[cfg(feature = "controller")]
pub fn within_controller() -> Option<ExitCode> {
    let done = match words().as_slice() {
        [program, rest @ ..] if is_stand_in(program) => salt_call::run(rest),
        [_, verb, token] if verb == crate::wire::SERVE_LOCALLY => {
            crate::sys::native::os::abort_on_panic();
            let served = session::prepare().and_then(|()| session::serve(token, false));
            served.map(|_| ExitCode::SUCCESS)
        }
        [_, verb, token, socket] if verb == crate::wire::SERVE_THROUGH_SHELL => {
            crate::sys::native::os::abort_on_panic();
            let channel = crate::sys::native::channel::take();
            let serve = || session::serve_on(channel?, token, false);
            let served = crate::sys::shell::stand_in::within(socket.as_ref(), serve);
            served.map(|_| ExitCode::SUCCESS)
        }
        _ => return None,
    };
    Some(done.unwrap_or_else(complain))
}

fn words() -> Vec<String> {
    std::env::args_os()
        .map(|word| word.to_string_lossy().into_owned())
        .collect()
}

fn is_stand_in(program: &str) -> bool {
    program.rsplit('/').next() == Some("salt-call")
}

fn complain(error: anyhow::Error) -> ExitCode {
    eprintln!("brine-thin: {error:#}");
    ExitCode::FAILURE
}
