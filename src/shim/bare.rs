//! For a host with only a shell: this same program, started again, stands in for its thin.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};

use super::Link;
use crate::ssh::{Connection, child, random_token};
use crate::wire::SERVE_THROUGH_SHELL;

const START_TIME: Duration = Duration::from_secs(60);

pub async fn start(shell: Link, connection: &Connection, opening: Vec<u8>) -> Result<Link> {
    let mut builder = tempfile::Builder::new();
    let folder = builder
        .prefix("brine-")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir()?;
    let (socket, token) = (folder.path().join("host"), random_token());
    let listener = UnixListener::bind(&socket)
        .with_context(|| format!("cannot listen at {}", socket.display()))?;
    // On Linux this is the running program, even once it has been upgraded.
    let program = if cfg!(target_os = "linux") {
        "/proc/self/exe".into()
    } else {
        std::env::current_exe()?
    };
    let mut stand_in = tokio::process::Command::new(program)
        .arg0("brine")
        .args([SERVE_THROUGH_SHELL, &token])
        .arg(&socket)
        .env_clear()
        // Ctrl-C is for the controller, which lets the running state end.
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .context("cannot start the process that stands in for the thin")?;
    let output = stand_in.stdout.take().context("it has no output")?;
    let mut link = Link::new(child::serve(stand_in, output));
    let connection = connection.clone();
    tokio::spawn(async move {
        let _folder = folder;
        let (first, _) = tokio::time::timeout(START_TIME, listener.accept()).await??;
        let tunnels = async {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(tunnel(stream, connection.clone()));
            }
        };
        tokio::select! {
            relayed = relay(first, shell) => relayed,
            () = tunnels => Ok(()),
        }
    });
    link.is_own_child = true;
    link.send(opening).await;
    link.hear(&token, START_TIME)
        .await
        .context("cannot work through the host's shell")?;
    Ok(link)
}

async fn relay(stream: UnixStream, mut shell: Link) -> Result<()> {
    let ((mut requests, mut answers), input) = (stream.into_split(), shell.input());
    let outward = async {
        let mut piece = vec![0; 64 << 10];
        while let size @ 1.. = requests.read(&mut piece).await? {
            input.send(piece[..size].to_vec()).await?;
        }
        anyhow::Ok(())
    };
    let inward = async {
        loop {
            answers.write_all(&shell.bytes().await?).await?;
        }
    };
    tokio::select! {
        ended = outward => ended,
        ended = inward => ended,
    }
}

/// It asks with a line `PORT HOST`. The answer is a line too, which is empty unless it is a refusal.
async fn tunnel(stream: UnixStream, connection: Connection) -> Result<()> {
    let (mut stream, mut line) = (BufReader::new(stream), String::new());
    stream.read_line(&mut line).await?;
    let (port, host) = line.trim_end().split_once(' ').context("no port")?;
    match connection.reach(host, port.parse()?).await {
        Ok(mut far) => {
            stream.write_all(b"\n").await?;
            tokio::io::copy_bidirectional(&mut stream, &mut far).await?;
        }
        Err(error) => {
            let cause = error.root_cause().to_string().replace('\n', " ");
            let refusal = format!(
                "the host's sshd could not connect, or does not allow forwarding: {cause}\n"
            );
            stream.write_all(refusal.as_bytes()).await?;
        }
    }
    Ok(())
}
