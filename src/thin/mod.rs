//! What runs on a host. The controller links it too, for the functions that templates call.

pub mod engine;
mod exec;
pub mod grains;
mod hold;
mod host;
mod link;
mod outbox;
mod plan;
mod positions;
pub mod python;
pub mod registry;
pub mod restrictions;
mod salt_call;
mod scope;
mod served;
mod session;
mod states;
pub mod sys;

use std::io::Write;
use std::process::ExitCode;

pub use exec::mine::FROM_PILLAR;
pub use salt_call::standalone_scope;
pub use scope::{Controller, INERT, Remote, Scope, Setup, locked};
pub use states::handoff;

/// In the bytes of every thin, so that a controller can tell one of its own release.
pub const RELEASE_MARK: &str = concat!("brine-thin ", env!("CARGO_PKG_VERSION"), "\n");

/// All that a file of states or execution functions needs.
pub mod prelude {
    pub use std::path::{Path, PathBuf};

    pub use anyhow::{Context, Result, anyhow, bail, ensure};

    pub use super::host::{Host, Live};
    pub use super::plan::{Outcome, Plan};
    pub(crate) use super::registry::{exec, state};
    pub use super::scope::Scope;
    pub use super::sys::files::{Attributes, Entry};
    pub use super::sys::process::{Command, Output};
    pub(crate) use crate::data::map;
    pub use crate::data::{Map, Value};
    pub(crate) use crate::function::arguments;
    pub use crate::function::{AbsPath, Arguments, FromValue, Mode, Needless, NoArguments, Rest, Unsupported, Varargs};
}

/// `brine-thin serve TOKEN` speaks to a controller for one job, and `hold TOKEN` for one after another.
/// `brine-thin call …`, or a link named `salt-call`, runs one function.
pub fn main() -> ExitCode {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let done = match words.as_slice() {
        [program, rest @ ..] if program.rsplit('/').next() == Some("salt-call") => salt_call::run(rest),
        [_, verb, rest @ ..] if verb == "call" => salt_call::run(rest),
        [_, verb, token] if verb == "serve" => {
            session::prepare().and_then(|()| session::serve(token, false)).map(|_| ExitCode::SUCCESS)
        }
        [_, verb, token] if verb == "hold" => session::prepare().and_then(|()| hold::serve_jobs(token)),
        [program, verb] if verb == "checksum" => session::print_checksum(program),
        [_, flag] if flag == "--version" => std::io::stdout()
            .write_all(std::hint::black_box(RELEASE_MARK).as_bytes())
            .map(|()| ExitCode::SUCCESS)
            .map_err(Into::into),
        _ => Err(anyhow::anyhow!("brine starts this program on hosts; to try a function: brine-thin call FUNCTION")),
    };
    done.unwrap_or_else(|error| {
        eprintln!("brine-thin: {error:#}");
        ExitCode::FAILURE
    })
}
