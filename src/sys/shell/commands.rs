//! Commands. Each runs beside the shell, which stays free, and has a slot there: two pipes, and the
//! files into which they are emptied.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::Shell;
use super::channel::{Notices, find};
use super::script::Script;
use crate::data::locked;
use crate::sys::machine::{self, Ended, Launch};
use crate::wire::MAX_FRAME;

/// How long a command's children may go on writing after it has ended.
const GRACE: Duration = Duration::from_millis(200);

struct Running {
    number: u64,
    slot: u64,
    notices: Notices,
    pid: Option<i32>,
    status: Option<i32>,
    /// The programs that empty its pipes.
    readers: Vec<i32>,
    /// Their statuses, as they end.
    drained: Vec<i32>,
}

impl Running {
    /// Returns whether it has come to hold in time.
    fn wait_until(
        &mut self,
        limit: Option<Duration>,
        holds: impl Fn(&Running) -> bool,
    ) -> io::Result<bool> {
        let began = Instant::now();
        while !holds(self) {
            let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(began.elapsed()));
            let (what, number) = match self.notices.receiver.recv_timeout(left) {
                Ok(notice) => notice,
                Err(RecvTimeoutError::Timeout) => return Ok(false),
                Err(RecvTimeoutError::Disconnected) => return Err(io::ErrorKind::BrokenPipe.into()),
            };
            match what.as_str() {
                "started" => self.pid = Some(number),
                "ended" => self.status = Some(number),
                "reader" if self.readers.len() < 2 => self.readers.push(number),
                "drained" if self.drained.len() < 2 => self.drained.push(number),
                _ => return Err(super::errors::senseless("a command")),
            }
        }
        Ok(true)
    }
}

fn feed(bytes: &[u8]) -> Script {
    Script::new("feed() {").emit(bytes).code("; };")
}

impl Shell {
    /// `output` and `input` are words that `supervise` knows.
    fn start(&self, functions: Script, output: &str, input: &str) -> io::Result<Running> {
        let number = self.commands.fetch_add(1, Ordering::Relaxed);
        let (slot, notices) = (
            locked(&self.free_slots).pop().unwrap_or(number),
            self.channel.listen(number),
        );
        self.act(functions.code(format!("start {number} {slot} {output} {input}")))?;
        let mut running = Running {
            number,
            slot,
            notices,
            pid: None,
            status: None,
            readers: Vec::new(),
            drained: Vec::new(),
        };
        running.wait_until(None, |it| it.pid.is_some())?;
        Ok(running)
    }

    fn kill(&self, running: &Running) -> io::Result<()> {
        self.act(
            Script::new("end_tree")
                .code(running.pid.unwrap_or_default())
                .code("; true"),
        )
        .map(drop)
    }

    pub(super) fn run_to_end(&self, launch: Launch) -> Result<Ended> {
        let streams = launch.streams;
        let (output, pipes): (_, &[&str]) = match (streams.background, streams.merge_stderr) {
            (true, _) => ("unheard", &[]),
            (_, true) => ("merged", &["out"]),
            _ => ("apart", &["out", "err"]),
        };
        let functions = self
            .launcher(&launch)?
            .then(streams.stdin.as_deref().map(feed).unwrap_or_default());
        let mut running = self.start(
            functions,
            output,
            if streams.stdin.is_some() {
                "fed"
            } else {
                "none"
            },
        )?;
        let mut ended = Ended {
            pid: running.pid.unwrap_or_default() as u32,
            ..Ended::default()
        };
        if streams.background {
            locked(&self.free_slots).push(running.slot);
            return Ok(ended);
        }
        ended.timed_out = !running.wait_until(streams.timeout, |it| it.status.is_some())?;
        if ended.timed_out {
            self.kill(&running)?;
            running.wait_until(None, |it| it.status.is_some())?;
        }
        ended.retcode = running
            .status
            .filter(|_| !ended.timed_out)
            .unwrap_or(-libc::SIGKILL);
        let is_drained = running.wait_until(Some(GRACE), |it| it.drained.len() == pipes.len())?;
        if !is_drained {
            self.abandon(&mut running, pipes)?;
        }
        let hand_over = |script: Script, pipe| {
            script.code(format!(
                r#"&& hand_over {}.{pipe} && echo "$mark.""#,
                running.slot
            ))
        };
        let mut said = self.act(pipes.iter().fold(Script::new("true"), hand_over))?;
        let (end, sentinel) = (format!("{}.\n", self.mark), format!("{}\n", self.mark));
        for stream in [&mut ended.stdout, &mut ended.stderr]
            .into_iter()
            .take(pipes.len())
        {
            let length =
                find(&said, end.as_bytes()).ok_or_else(|| super::errors::senseless("a command"))?;
            let rest = said.split_off(length)[end.len()..].to_vec();
            *stream = std::mem::replace(&mut said, rest);
            if let Some(start) = find(stream, sentinel.as_bytes()) {
                stream.drain(start..start + sentinel.len());
            }
        }
        let is_whole = running.drained.iter().all(|status| *status == 0);
        ensure!(
            is_whole || ended.stdout.len().max(ended.stderr.len()) > MAX_FRAME,
            "it has run, but there is no room for its output in {}; set `thin_dir` to a roomier place",
            self.folder.display()
        );
        locked(&self.free_slots).extend((is_drained && is_whole).then_some(running.slot));
        Ok(ended)
    }

    /// Something holds a pipe open. A mark that is sent after the command's output shows when all of
    /// that has been read.
    fn abandon(&self, running: &mut Running, pipes: &[&str]) -> io::Result<()> {
        let file = |pipe| format!(r#""$work/{}.{pipe}""#, running.slot);
        let files = Vec::from_iter(pipes.iter().map(file));
        for file in &files {
            self.act(Script::new(&format!(
                r#"(echo "$mark" 1<>{file}.pipe 7>&- 9>&- 2>/dev/null &) >/dev/null"#
            )))?;
        }
        let count = files
            .iter()
            .map(|file| format!(r#"works grep -qF "$mark" {file} && echo;"#));
        let count = Script::new(&String::from_iter(count)).code("true");
        // A reader that has ended sees no mark.
        while self.act(count.clone())?.len() + running.drained.len() < pipes.len() {
            running.wait_until(Some(GRACE / 4), |_| false)?;
        }
        running.wait_until(None, |it| it.readers.len() == pipes.len())?;
        let kill = running
            .readers
            .iter()
            .fold(Script::new("works kill -9"), Script::code);
        self.act(kill.code("; true")).map(drop)
    }
}

/// It reads the slot's second pipe, and writes to its first.
pub struct Dialogue(Arc<Shell>, Running);

impl Dialogue {
    pub fn start(shell: &Arc<Shell>, launch: Launch) -> io::Result<Dialogue> {
        let launcher = shell.launcher(&launch).map_err(io::Error::other)?;
        let running = shell.start(launcher, "talking", "talking")?;
        // It sees no end of its input when the link is lost.
        shell.act(Script::new(&format!(
            r#"helpers="$helpers {} ""#,
            running.pid.unwrap_or_default()
        )))?;
        Ok(Dialogue(shell.clone(), running))
    }
}

impl machine::Dialogue for Dialogue {
    fn exchange(&mut self, line: &str) -> io::Result<String> {
        let Dialogue(shell, running) = self;
        running.drained.clear();
        shell
            .act(feed(line.as_bytes()).code(format!("ask {} {}", running.number, running.slot)))?;
        running.wait_until(None, |it| !it.drained.is_empty() || it.status.is_some())?;
        running.wait_until(Some(GRACE), |it| !it.drained.is_empty())?;
        let answer = shell.act(Script::new(&format!("hand_over {}.out", running.slot)))?;
        String::from_utf8(answer).map_err(io::Error::other)
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        let pid = self.1.pid.unwrap_or_default();
        let forget = format!(r#"helpers="${{helpers%% {pid} *}}${{helpers#* {pid} }}""#);
        if self
            .1
            .wait_until(Some(Duration::ZERO), |it| it.status.is_some())
            .is_ok_and(|has_ended| !has_ended)
        {
            self.0
                .act(Script::new(&format!("works kill -9 {pid}")))
                .ok();
        }
        self.0.act(Script::new(&forget)).ok();
    }
}
