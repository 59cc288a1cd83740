//! The programs that work for brine itself, through pipes: `brine-fetch`, `gpg` and Python.

use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::machine::{self, machine};

/// For what can be done only on the machine that this process runs on.
pub fn ensure_here() -> io::Result<()> {
    match super::far::far().is_some() {
        true => Err(io::Error::other("this needs a thin on the host")),
        false => Ok(()),
    }
}

fn piped(program: &OsStr, arguments: &[&OsStr]) -> Command {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    command
}

/// A program that turns its input into its output.
pub struct Filter(Child);

impl Filter {
    pub fn start(program: &OsStr, arguments: &[&OsStr]) -> io::Result<Filter> {
        ensure_here()?;
        piped(program, arguments)
            .stderr(Stdio::piped())
            .spawn()
            .map(Filter)
    }

    /// If the program fails, the error is what it said.
    pub fn run(mut self, input: &[u8], into: &mut dyn Write) -> io::Result<()> {
        let pipes = self.0.stdin.take().zip(self.0.stdout.take());
        let (mut feed, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let copied = std::thread::scope(|threads| {
            // If the program stops reading, its exit status says why.
            threads.spawn(move || feed.write_all(input));
            // Dropped before the wait, so that a full disk ends the program.
            io::copy(&mut { output }, into)
        });
        let ended = self.0.wait_with_output()?;
        copied?;
        let complaint = || io::Error::other(String::from_utf8_lossy(&ended.stderr).trim());
        ended.status.success().then_some(()).ok_or_else(complaint)
    }

    /// For a program that reads all of its input before it writes.
    pub fn answer_to(mut self, input: &[u8]) -> Answer {
        if let Some(mut feed) = self.0.stdin.take() {
            // If the program stops reading, its exit status says why.
            let _ = feed.write_all(input);
        }
        Answer(self.0)
    }
}

/// What a program writes. If it fails, there is an error in place of the end. It is killed when
/// this is dropped.
pub struct Answer(Child);

impl Read for Answer {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let output = self.0.stdout.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        let size = output.read(into)?;
        if size > 0 || into.is_empty() {
            return Ok(size);
        }
        let said = self.0.stderr.take().map(io::read_to_string).transpose()?;
        match (self.0.wait()?, said.unwrap_or_default().trim()) {
            (status, _) if status.success() => Ok(0),
            (status, "") => Err(io::Error::other(status.to_string())),
            (_, said) => Err(io::Error::other(said)),
        }
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// A program that answers each line with a line. It is killed when this is dropped.
pub struct Dialogue(Box<dyn machine::Dialogue>);

impl Dialogue {
    pub fn start(program: &OsStr, arguments: &[&OsStr]) -> io::Result<Dialogue> {
        machine().converse(program, arguments).map(Dialogue)
    }

    /// The answer is empty if the program has ended.
    pub fn exchange(&mut self, line: &str) -> io::Result<String> {
        self.0.exchange(line)
    }
}

pub(super) struct OwnChild {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl OwnChild {
    pub fn start(program: &OsStr, arguments: &[&OsStr]) -> io::Result<OwnChild> {
        let mut child = piped(program, arguments).stderr(Stdio::null()).spawn()?;
        let answers = BufReader::new(child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(OwnChild { child, answers })
    }
}

impl machine::Dialogue for OwnChild {
    fn exchange(&mut self, line: &str) -> io::Result<String> {
        self.child
            .stdin
            .as_ref()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write_all(line.as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer).map(|_| answer)
    }
}

impl Drop for OwnChild {
    fn drop(&mut self) {
        // The end of its input would not do: a thread that it left running keeps it alive.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
