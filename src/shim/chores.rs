//! What runs on a host before the thin, as the account that logs in.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Launch;
use super::script::{self, one_line};
use super::windows::GUARD;
use crate::ssh::{Connection, Finished};

/// Adds the line on standard input unless its key is there already.
const ADD_KEY: &str = r#"
    umask 077
    read -r kind key comment
    cd && mkdir -p .ssh && touch .ssh/authorized_keys || exit
    grep -v '^[[:space:]]*#' .ssh/authorized_keys | grep -qF -- "$key" && exit
    [ -z "$(tail -c 1 .ssh/authorized_keys)" ] || echo >>.ssh/authorized_keys
    printf '%s\n' "$kind $key $comment" >>.ssh/authorized_keys || exit
    restorecon -R .ssh 2>/dev/null || true
"#;

/// Succeeds if the shim has made its folder for the account `$2`.
const WAS_VISITED: &str = r#"
    for base in "$1" /var/tmp /tmp "$HOME" /dev/shm /run; do
      [ -d "$base/.brine-${2:-${USER:-$(id -u)}}" ] && exit
    done
    exit 1
"#;

pub struct PreFlight {
    pub script: PathBuf,
    pub arguments: Vec<String>,
    /// Also on a host that has a thin.
    pub always: bool,
}

impl PreFlight {
    pub async fn run(&self, connection: &Connection, launch: &Launch) -> Result<()> {
        let account = launch
            .sudo
            .as_ref()
            .map_or("", |sudo| sudo.user.as_deref().unwrap_or("root"));
        let probe = sh(
            &one_line(WAS_VISITED),
            &[launch.thin_dir.as_deref().unwrap_or_default(), account],
        )?;
        if !self.always {
            let probed = connection
                .exec(&probe, false)
                .await?
                .finish(Vec::new())
                .await?;
            if probed.status == 0 && probed.stdout.contains(HAS_SH) {
                return Ok(());
            }
        }
        let name = format!("the ssh_pre_flight script {}", self.script.display());
        let script = std::fs::read(&self.script).with_context(|| format!("cannot read {name}"))?;
        // Read whole from the channel, it needs no file and stays out of the list of processes.
        let command = sh(
            r#"eval "$(cat)""#,
            &self
                .arguments
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>(),
        )?;
        must_succeed(connection, &command, script, &name).await
    }
}

pub async fn run_pre_hook(connection: &Connection, command: &str) -> Result<()> {
    must_succeed(connection, command, Vec::new(), "the ssh_pre_hook command").await
}

pub async fn deploy_key(connection: &Connection, public_key: &str) -> Result<()> {
    let command = sh(&one_line(ADD_KEY), &[])?;
    must_succeed(
        connection,
        &command,
        format!("{public_key}\n").into(),
        "adding the key to authorized_keys",
    )
    .await
}

async fn must_succeed(
    connection: &Connection,
    command: &str,
    stdin: Vec<u8>,
    what: &str,
) -> Result<()> {
    let finished = connection.exec(command, false).await?.finish(stdin).await;
    let Finished {
        stdout,
        stderr,
        status,
    } = finished.with_context(|| what.to_owned())?;
    let rest = stdout.split_once(HAS_SH).map(|(_, rest)| rest.trim_start());
    ensure!(
        rest.is_some() || !command.starts_with(GUARD),
        "{what} needs sh, which Windows lacks and this login did not start\n{stdout}{stderr}"
    );
    let stdout = rest.unwrap_or(&stdout);
    ensure!(
        status == 0,
        "{}",
        format!("{what} failed with status {status}, so nothing else was run\n{stdout}{stderr}")
            .trim()
    );
    Ok(())
}

/// What a chore prints first. The shells of Windows run none of it, and cmd.exe calls that success.
const HAS_SH: &str = "brine found sh";

fn sh(text: &str, arguments: &[&str]) -> Result<String> {
    Ok(format!(
        "{GUARD}{}",
        script::sh(&format!("echo {HAS_SH};{text}"), arguments)?
    ))
}
