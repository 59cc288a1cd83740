//! Does the thin's heavy work: `brine-fetch VERB`, with the question on standard input since it may
//! hold a secret. It does not link the library, whose every function registers itself and so would
//! come along.

#[allow(
    dead_code,
    unused_imports,
    unused_macros,
    reason = "the thin uses the rest"
)]
#[cfg_attr(test, allow(clippy::disallowed_methods, clippy::disallowed_types))]
#[path = "../data/mod.rs"]
mod data;
#[allow(dead_code, reason = "the thin reads the answers")]
#[expect(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "it reads the files that it is told to"
)]
#[path = "../fetch/mod.rs"]
mod fetch;
#[path = "../sys"]
mod sys {
    #[expect(dead_code, reason = "the controller uses the rest")]
    pub mod far;
    #[expect(dead_code, reason = "the thin uses the rest")]
    #[expect(clippy::disallowed_types, reason = "it is a part of `sys`")]
    pub mod names;
}

use std::io::{BufWriter, Read, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

fn serve() -> Result<()> {
    let [_, verb] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("brine starts this program on hosts")
    };
    let mut question = Vec::new();
    std::io::stdin().read_to_end(&mut question)?;
    let mut output = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    fetch::serve(verb, &question, &mut output)?;
    Ok(output.flush()?)
}

fn main() -> ExitCode {
    serve()
        .inspect_err(|error| eprintln!("{error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
