//! A program on this machine as a remote command: the system's `ssh`, or the thin of `--local`.

use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Child;
use tokio::sync::mpsc::Sender;

use super::{Output, Remote};

/// The status with which `ssh` reports its own failures.
const SSH_FAILED: u32 = 255;

/// Its standard input and error must be pipes.
pub fn serve(mut child: Child, stdout: impl AsyncRead + Unpin + Send + 'static) -> Remote {
    let (remote, mut to_send, received) = Remote::new();
    let (mut stdin, stderr) = (
        child.stdin.take().expect("piped"),
        child.stderr.take().expect("piped"),
    );
    tokio::spawn(async move {
        while let Some(bytes) = to_send.recv().await
            && stdin.write_all(&bytes).await.is_ok()
        {}
    });
    tokio::spawn(async move {
        let run = async {
            // A ControlMaster that stays behind keeps standard error open.
            let errors = tokio::spawn(copy(stderr, Output::Stderr, received.clone()));
            copy(stdout, Output::Stdout, received.clone()).await;
            let status = child
                .wait()
                .await
                .ok()
                .and_then(|status| status.code())
                .map(i32::unsigned_abs);
            tokio::time::timeout(Duration::from_millis(200), errors)
                .await
                .ok();
            let end = status
                .filter(|status| *status != SSH_FAILED)
                .ok_or("the connection was lost".to_owned());
            received.send(Output::End(end)).await.ok();
        };
        tokio::select! {
            () = run => {}
            () = received.closed() => {}
        }
    });
    remote
}

async fn copy(
    mut pipe: impl AsyncRead + Unpin,
    wrap: fn(Vec<u8>) -> Output,
    received: Sender<Output>,
) {
    let mut buffer = vec![0; 64 << 10];
    while let Ok(count @ 1..) = pipe.read(&mut buffer).await
        && received.send(wrap(buffer[..count].to_vec())).await.is_ok()
    {}
}
