//! `KnownHostsCommand`: a program that prints lines of known_hosts, as SSSD's does for FreeIPA.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use russh::keys::{HashAlg, PublicKey, PublicKeyBase64};

use super::config::Settings;
use super::known_hosts::name_of;

/// What the program prints about the host, if there is one. `key` is the one that the host has shown.
pub fn output(settings: &Settings, key: Option<&PublicKey>) -> Result<String> {
    let line = settings.line("knownhostscommand");
    let Some(line) = line.filter(|line| !line.rest.eq_ignore_ascii_case("none")) else {
        return Ok(String::new());
    };
    let of_key = |part: fn(&PublicKey) -> String| key.map_or("NONE".to_owned(), part);
    let tokens = [
        ('H', &*name_of(settings)),
        ('I', if key.is_some() { "HOSTNAME" } else { "ORDER" }),
        ('t', &of_key(|key| key.algorithm().to_string())),
        (
            'f',
            &of_key(|key| key.fingerprint(HashAlg::Sha256).to_string()),
        ),
        ('K', &of_key(PublicKey::public_key_base64)),
    ];
    let run = || {
        let words = line.command_words()?;
        let (program, arguments) = words.split_first().context("it is empty")?;
        let mut command = Command::new(program);
        for argument in arguments {
            command.arg(settings.expand_fully(argument, &tokens)?);
        }
        let ran = command
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()?;
        ensure!(ran.status.success(), "{}", ran.status);
        Ok(String::from_utf8_lossy(&ran.stdout).into_owned())
    };
    tokio::task::block_in_place(run)
        .with_context(|| format!("{}: the KnownHostsCommand failed", line.origin))
}
