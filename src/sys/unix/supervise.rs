//! Feeds a running command, collects its output, and returns when it ends, whatever it leaves
//! running.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::Result;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::sys::machine::{Ended, Launch};

/// How often to look whether a command has ended while something holds its output open.
const TICK_MILLISECONDS: u8 = 50;
/// How long its children may go on writing after that, as `tee` in a process substitution does.
const GRACE: Duration = Duration::from_millis(200);
/// Output past this is dropped: it could not be returned, and `yes` would fill the host's memory.
const MAX_OUTPUT: usize = crate::wire::MAX_FRAME;

struct Capture {
    pipe: Option<File>,
    bytes: Vec<u8>,
}

pub fn run(launch: Launch) -> Result<Ended> {
    let (mut command, streams) = (Command::new(launch.program), launch.streams);
    command
        .args(launch.arguments)
        .env_clear()
        .envs(launch.environment)
        .current_dir(launch.cwd);
    super::os::detach(&mut command, launch.identity, launch.umask);
    command.stdin(if streams.stdin.is_some() {
        Stdio::piped()
    } else {
        Stdio::null()
    });
    let mut captures = [(); 2].map(|()| Capture {
        pipe: None,
        bytes: Vec::new(),
    });
    if streams.background {
        command.stdout(Stdio::null()).stderr(Stdio::null());
    } else {
        let stdout = captures[0].open()?;
        command
            .stderr(if streams.merge_stderr {
                stdout.try_clone()?
            } else {
                captures[1].open()?
            })
            .stdout(stdout);
    }
    let mut child = command.spawn()?;
    // It holds the writing ends of the pipes.
    drop(command);
    if let (Some(mut pipe), Some(bytes)) = (child.stdin.take(), streams.stdin.clone()) {
        // A command is free not to read its input.
        std::thread::spawn(move || pipe.write_all(&bytes));
    }
    let pid = child.id();
    if streams.background {
        std::thread::spawn(move || child.wait());
        return Ok(Ended {
            pid,
            ..Ended::default()
        });
    }
    let (status, timed_out) = collect(&mut child, &mut captures, streams.timeout)?;
    let [stdout, stderr] = captures.map(Capture::finish);
    let retcode = status
        .code()
        .or(status.signal().map(|signal| -signal))
        .unwrap_or(1);
    Ok(Ended {
        pid,
        retcode,
        stdout,
        stderr,
        timed_out,
    })
}

fn collect(
    child: &mut Child,
    captures: &mut [Capture; 2],
    timeout: Option<Duration>,
) -> Result<(ExitStatus, bool)> {
    let started = Instant::now();
    let mut ended: Option<(ExitStatus, Instant)> = None;
    loop {
        let all_closed = captures.iter().all(|capture| capture.pipe.is_none());
        if all_closed && timeout.is_none() {
            return Ok((child.wait()?, false));
        }
        if ended.is_none() {
            ended = child.try_wait()?.map(|status| (status, Instant::now()));
        }
        match ended {
            Some((status, at)) if all_closed || at.elapsed() > GRACE => {
                // A stall on this side must not lose what the command wrote before it ended.
                read_ready(captures, 0)?;
                return Ok((status, false));
            }
            None if timeout.is_some_and(|limit| started.elapsed() > limit) => {
                let _ = killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL);
                return Ok((child.wait()?, true));
            }
            _ => read_ready(captures, if all_closed { 1 } else { TICK_MILLISECONDS })?,
        }
    }
}

fn read_ready(captures: &mut [Capture; 2], wait_milliseconds: u8) -> Result<()> {
    let pipes = captures.iter().filter_map(|capture| capture.pipe.as_ref());
    let mut polled: Vec<_> = pipes
        .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
        .collect();
    match poll(&mut polled, wait_milliseconds) {
        Err(nix::Error::EINTR) => return Ok(()),
        other => other?,
    };
    let ready: Vec<bool> = polled
        .iter()
        .map(|pipe| pipe.any() != Some(false))
        .collect();
    let open = captures.iter_mut().filter(|capture| capture.pipe.is_some());
    open.zip(ready)
        .filter(|(_, ready)| *ready)
        .try_for_each(|(capture, _)| capture.read_some())
}

impl Capture {
    fn open(&mut self) -> Result<OwnedFd> {
        let (reader, writer) = std::io::pipe()?;
        self.pipe = Some(OwnedFd::from(reader).into());
        Ok(writer.into())
    }

    fn read_some(&mut self) -> Result<()> {
        let Some(pipe) = &mut self.pipe else {
            return Ok(());
        };
        let mut buffer = [0; 1 << 16];
        match pipe.read(&mut buffer) {
            Ok(0) => self.pipe = None,
            Ok(count) if self.bytes.len() <= MAX_OUTPUT => self.bytes.extend(&buffer[..count]),
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error.into()),
            _ => {}
        }
        Ok(())
    }

    fn finish(self) -> Vec<u8> {
        if let Some(pipe) = self.pipe {
            // A daemon still holds the other end, and would die of SIGPIPE once the thin has gone.
            let mut drain = Command::new("cat");
            drain
                .stdin(pipe)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .current_dir("/");
            super::os::detach(&mut drain, None, None);
            std::thread::spawn(move || drain.status());
        }
        self.bytes
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::sys::bare;
    use crate::sys::process::{Command, Output};

    fn run(line: &str, adjust: impl FnOnce(Command) -> Command) -> Output {
        bare::live()
            .run(&adjust(Command::shell("/bin/sh", line)))
            .unwrap()
    }

    #[test]
    fn input_larger_than_a_pipe_comes_back_with_the_status() {
        let output = run("cat; echo oops >&2; exit 3", |command| {
            command.stdin(vec![b'x'; 1 << 20])
        });
        assert_eq!(
            (output.stdout.len(), &*output.stderr, output.retcode),
            (1 << 20, "oops\n", 3)
        );
    }

    #[test]
    fn a_command_past_its_time_is_killed() {
        let output = run("echo begun; exec sleep 600", |command| {
            command.timeout(Duration::from_millis(200))
        });
        assert!(output.timed_out);
        assert_eq!(output.retcode, -9);
    }

    #[test]
    fn a_daemon_that_holds_the_output_open_can_still_write_after_the_command_returns() {
        let folder = tempfile::tempdir().unwrap();
        let line = "mkfifo go done; (read word <go; echo late; echo alive >done) & echo started";
        assert_eq!(
            run(line, |command| command.cwd(folder.path())).stdout,
            "started\n"
        );
        let after = run("echo >go; cat done", |command| {
            command.cwd(folder.path()).timeout(Duration::from_secs(60))
        });
        assert_eq!(after.stdout, "alive\n");
    }
}
