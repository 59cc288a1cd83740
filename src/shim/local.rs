//! The thin of `--local`: this same program, started again as a child.

use std::io::ErrorKind;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::Link;
use crate::data::hash::Algorithm;
use crate::ssh::{child, random_token};
use crate::wire::SERVE_LOCALLY;

const START_TIME: Duration = Duration::from_secs(60);

/// A thin keeps its scratch files and its cache beside itself, so it is started through a link in
/// `folder`.
pub async fn start(folder: &Path, opening: Vec<u8>) -> Result<Link> {
    let advice = || format!("cannot work in {}; set `cachedir`", folder.display());
    let (program, token) = (link_in(folder).with_context(advice)?, random_token());
    let mut thin = tokio::process::Command::new(program)
        .args([SERVE_LOCALLY, &token])
        // Ctrl-C is for the controller, which lets the running state end.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the thin")?;
    let output = thin.stdout.take().context("the thin has no output")?;
    let mut link = Link::new(child::serve(thin, output));
    link.is_own_child = true;
    link.send(opening).await;
    link.hear(&token, START_TIME).await?;
    Ok(link)
}

fn link_in(folder: &Path) -> Result<PathBuf> {
    let mut builder = std::fs::DirBuilder::new();
    std::fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    builder.recursive(true).mode(0o700).create(folder)?;
    let found = folder.symlink_metadata()?;
    ensure!(
        found.is_dir()
            && found.uid() == nix::unistd::geteuid().as_raw()
            && found.mode() & 0o077 == 0,
        "it is not this account's alone"
    );
    let program = std::env::current_exe()?;
    let name = Algorithm::Sha256.of_bytes(program.as_os_str().as_encoded_bytes());
    let link = folder.join(format!("thin-{}", &name[..16]));
    match symlink(program, &link) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error.into()),
        _ => Ok(link),
    }
}
