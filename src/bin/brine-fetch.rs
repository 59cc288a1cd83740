//! Downloads for the thin: `brine-fetch METHOD VERIFY`, with the URL on standard input since it may
//! hold a password. It does not link the library, whose every function registers itself and so
//! would come along.

#[path = "../sys/http_client.rs"]
mod http_client;
#[expect(dead_code, reason = "the thin uses the rest")]
#[expect(clippy::disallowed_types, reason = "it is a part of `sys`")]
#[path = "../sys/names.rs"]
mod names;

use std::io::{BufWriter, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};

fn fetch() -> Result<()> {
    let [_, method, verify_ssl] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("brine starts this program on hosts")
    };
    let mut output = BufWriter::with_capacity(1 << 16, std::io::stdout().lock());
    http_client::transfer(
        method,
        &std::io::read_to_string(std::io::stdin())?,
        verify_ssl.parse()?,
        &mut output,
    )?;
    Ok(output.flush()?)
}

fn main() -> ExitCode {
    fetch()
        .inspect_err(|error| eprintln!("{error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
