//! A command that runs on a host, whichever transport carries it.

use anyhow::{Result, bail};
use tokio::sync::mpsc::{self, Receiver, Sender};

/// Pieces that may wait in each direction before the writer is held back.
const QUEUE: usize = 16;
/// The most that `Remote::finish` collects.
const OUTPUT_LIMIT: usize = 256 << 20;

#[derive(Debug)]
pub enum Output {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    /// The last piece: the exit status, or why there is none.
    End(Result<u32, String>),
}

/// Dropping `input` ends the command's standard input; dropping `output` hangs up.
pub struct Remote {
    pub input: Sender<Vec<u8>>,
    pub output: Receiver<Output>,
}

pub struct Finished {
    pub stdout: String,
    pub stderr: String,
    pub status: u32,
}

impl Remote {
    /// Also returns the ends that a transport serves.
    pub fn new() -> (Self, Receiver<Vec<u8>>, Sender<Output>) {
        let (input, to_send) = mpsc::channel(QUEUE);
        let (received, output) = mpsc::channel(QUEUE);
        (Self { input, output }, to_send, received)
    }

    pub async fn next(&mut self) -> Output {
        self.output
            .recv()
            .await
            .unwrap_or_else(|| Output::End(Err("the connection was lost".into())))
    }

    /// Gives the command all of its input and waits for its end.
    pub async fn finish(mut self, stdin: Vec<u8>) -> Result<Finished> {
        if !stdin.is_empty() {
            // A command that has ended already is reported below.
            self.input.send(stdin).await.ok();
        }
        self.input = mpsc::channel(1).0;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        while stdout.len() + stderr.len() <= OUTPUT_LIMIT {
            match self.next().await {
                Output::Stdout(bytes) => stdout.extend(bytes),
                Output::Stderr(bytes) => stderr.extend(bytes),
                Output::End(Err(reason)) => bail!("{reason} while the command ran"),
                Output::End(Ok(status)) => {
                    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                    return Ok(Finished {
                        stdout: text(&stdout),
                        stderr: text(&stderr),
                        status,
                    });
                }
            }
        }
        bail!(
            "the command printed more than {} MB; send its output to a file",
            OUTPUT_LIMIT >> 20
        )
    }
}
