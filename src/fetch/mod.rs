//! Work that needs a large library, and that most hosts never ask for. On a host it is done by the
//! program `brine-fetch`; the controller does it itself. `runtime::fetcher` is the way in.
//!
//! That program holds only this folder, `data`, `sys::far` and `sys::names`, so nothing else can be imported.

pub mod http;
mod query;
mod toml;
mod tunnel;
pub mod unpack;
pub mod x509;

use std::io::Write;

use anyhow::{Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The question is MessagePack. So is the answer, unless it is a stream of bytes.
pub fn serve(verb: &str, question: &[u8], into: &mut dyn Write) -> Result<()> {
    match verb {
        "download" => http::download(read(question)?, into),
        "json_query" => write(query::search(read(question)?)?, into),
        "load_toml" => write(toml::load(read(question)?)?, into),
        "unescape_html" => write(htmlize::unescape(read::<(String,)>(question)?.0), into),
        "request" => write(http::request(read(question)?), into),
        "unbzip2" => unpack::bzip2(read(question)?, into),
        "unxz" => unpack::xz(read(question)?, into),
        "unzip" => unpack::zip(read(question)?, into),
        "x509" => write(x509::answer(read(question)?)?, into),
        _ => bail!("brine-fetch cannot {verb}"),
    }
}

fn read<T: DeserializeOwned>(question: &[u8]) -> Result<T> {
    Ok(rmp_serde::from_slice(question)?)
}

fn write(answer: impl Serialize, into: &mut dyn Write) -> Result<()> {
    Ok(into.write_all(&rmp_serde::to_vec(&answer)?)?)
}
