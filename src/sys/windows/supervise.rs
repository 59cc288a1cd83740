//! Starts a command, collects its output, and returns when it ends, whatever it leaves running.

use std::ffi::OsStr;
use std::io::{self, PipeReader, Read, Write};
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::ptr::{null, null_mut};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use windows_sys::Win32::Foundation::ERROR_ACCESS_DENIED;
use windows_sys::Win32::System::Diagnostics::ToolHelp::*;
use windows_sys::Win32::System::JobObjects::*;
use windows_sys::Win32::System::Pipes::PeekNamedPipe;
use windows_sys::Win32::System::Threading::*;

use super::{checked, files, has_code, os};
use crate::data::windows_words::{for_batch_file, for_program};
use crate::sys::machine::{Ended, Launch};
use crate::sys::paths::with_suffix;
use crate::sys::process::default_shell;

/// How long to wait between two looks at a quiet command.
const TICK: Duration = Duration::from_millis(10);
/// How long its children may go on writing after it has ended.
const GRACE: Duration = Duration::from_millis(200);
/// Output past this is dropped: it could not be returned.
const MAX_OUTPUT: usize = crate::wire::MAX_FRAME;
/// What can be started, in the order of the search.
const EXTENSIONS: [&str; 4] = ["com", "exe", "bat", "cmd"];

fn has_extension(path: &Path, among: &[&str]) -> bool {
    let extension = path.extension().unwrap_or_default();
    among.iter().any(|it| extension.eq_ignore_ascii_case(it))
}

/// The program that a path names, with or without its extension.
pub fn program_at(path: &Path) -> Option<PathBuf> {
    let path = files::placed(path).ok()?;
    let whole = has_extension(path, &EXTENSIONS).then(|| path.to_owned());
    let extended = EXTENSIONS.map(|it| with_suffix(path, &format!(".{it}")));
    whole.into_iter().chain(extended).find(|it| it.is_file())
}

/// A bare name is never looked for in the current folder.
fn locate(launch: &Launch) -> Option<PathBuf> {
    let name = Path::new(launch.program);
    if name.components().count() > 1 {
        let path: PathBuf = launch.cwd.join(name).components().collect();
        return program_at(&path);
    }
    let given = launch.environment.get(OsStr::new("PATH")).cloned();
    let folders = given.or_else(|| std::env::var_os("PATH"))?;
    let mut folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
    folders.find_map(|folder| program_at(&folder.join(name)))
}

fn command_for(launch: &Launch) -> Result<Command> {
    let program = locate(launch).context(
        "there is no such program; what cmd.exe itself offers, such as `dir`, needs \
         python_shell=True",
    )?;
    let is_batch = has_extension(&program, &["bat", "cmd"]);
    let words = launch.arguments.iter().map(|it| it.to_string_lossy());
    let words = words.map(|word| match word {
        _ if launch.streams.is_verbatim => Ok(word.into_owned()),
        _ if is_batch => for_batch_file(&word),
        _ => Ok(for_program(&word)),
    });
    let tail = words.collect::<Result<Vec<_>>>()?.join(" ");
    let (program, tail) = match is_batch {
        true => {
            let file = for_batch_file(&program.to_string_lossy())?;
            let tail = format!(r#"/d /v:off /s /c "{file} {tail}""#);
            (default_shell().into(), tail)
        }
        false => (program, tail),
    };
    let mut command = Command::new(program);
    command.env_clear().envs(&launch.environment);
    command.current_dir(launch.cwd).raw_arg(tail);
    Ok(command)
}

/// sshd puts a session in a job that kills all in it at the end, but lets a command leave.
fn spawn(mut command: Command, flags: u32) -> io::Result<Child> {
    let flags = flags | CREATE_NO_WINDOW;
    match (command.creation_flags(flags | CREATE_BREAKAWAY_FROM_JOB)).spawn() {
        // Another server's job may not.
        Err(error) if has_code(&error, ERROR_ACCESS_DENIED) => {
            command.creation_flags(flags).spawn()
        }
        spawned => spawned,
    }
}

/// A command and all that it starts.
struct Family(OwnedHandle);

impl Family {
    /// Lets a suspended command run, once nothing that it starts can escape.
    fn of(child: &Child) -> Result<Family> {
        let mut thread = THREADENTRY32 {
            dwSize: size_of::<THREADENTRY32>() as u32,
            ..Default::default()
        };
        // SAFETY: each new handle gets one owner, and the entry tells its own size.
        unsafe {
            let job = HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null()));
            let job = OwnedHandle::try_from(job)?;
            checked(AssignProcessToJobObject(
                job.as_raw_handle(),
                child.as_raw_handle(),
            ))?;
            let all = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
            let all = OwnedHandle::try_from(HandleOrInvalid::from_raw_handle(all))?;
            checked(Thread32First(all.as_raw_handle(), &mut thread))?;
            while thread.th32OwnerProcessID != child.id() {
                checked(Thread32Next(all.as_raw_handle(), &mut thread))?;
            }
            let first = OpenThread(THREAD_SUSPEND_RESUME, 0, thread.th32ThreadID);
            let first = OwnedHandle::try_from(HandleOrNull::from_raw_handle(first))?;
            checked((ResumeThread(first.as_raw_handle()) != u32::MAX).into())?;
            Ok(Family(job))
        }
    }

    fn kill(&self) -> io::Result<()> {
        // SAFETY: the handle is open.
        checked(unsafe { TerminateJobObject(self.0.as_raw_handle(), 1) })
    }
}

#[derive(Default)]
struct Capture {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Capture {
    fn open(&mut self) -> io::Result<io::PipeWriter> {
        let (reader, writer) = io::pipe()?;
        self.pipe = Some(reader);
        Ok(writer)
    }

    /// Takes what waits in the pipe, and says whether anything did.
    fn read_ready(&mut self) -> io::Result<bool> {
        let Some(pipe) = &self.pipe else {
            return Ok(false);
        };
        let (handle, mut waiting) = (pipe.as_raw_handle(), 0);
        // SAFETY: the handle is open, and only the count is written.
        if unsafe { PeekNamedPipe(handle, null_mut(), 0, null_mut(), &mut waiting, null_mut()) }
            == 0
        {
            self.pipe = None;
            return Ok(false);
        }
        pipe.take(waiting.into()).read_to_end(&mut self.bytes)?;
        self.bytes.truncate(MAX_OUTPUT + 1);
        Ok(waiting > 0)
    }
}

pub fn run(launch: Launch) -> Result<Ended> {
    let (mut command, streams) = (command_for(&launch)?, launch.streams);
    let mut captures: [Capture; 2] = Default::default();
    command.stdin(match streams.stdin {
        Some(_) => Stdio::piped(),
        None => Stdio::null(),
    });
    if streams.background {
        command.stdout(Stdio::null()).stderr(Stdio::null());
    } else {
        let stdout = captures[0].open()?;
        command.stderr(match streams.merge_stderr {
            true => stdout.try_clone()?,
            false => captures[1].open()?,
        });
        command.stdout(stdout);
    }
    let limit = streams.timeout.filter(|_| !streams.background);
    let mut child = spawn(command, limit.map_or(0, |_| CREATE_SUSPENDED))?;
    let deadline = limit.map(|limit| Family::of(&child).map(|family| (limit, family)));
    let deadline = deadline.transpose().inspect_err(|_| drop(child.kill()))?;
    if let (Some(mut pipe), Some(bytes)) = (child.stdin.take(), streams.stdin.clone()) {
        // A command is free not to read its input.
        std::thread::spawn(move || pipe.write_all(&bytes));
    }
    let pid = child.id();
    if streams.background {
        return Ok(Ended {
            pid,
            ..Ended::default()
        });
    }
    let timed_out = collect(&mut child, &mut captures, deadline)?;
    let [stdout, stderr] = captures.map(|capture| match streams.latin1 {
        true => capture.bytes,
        false => os::as_utf8(capture.bytes),
    });
    Ok(Ended {
        pid,
        retcode: child.wait()?.code().unwrap_or(1),
        stdout,
        stderr,
        timed_out,
    })
}

/// Returns whether the command ran out of time.
fn collect(
    child: &mut Child,
    captures: &mut [Capture; 2],
    deadline: Option<(Duration, Family)>,
) -> Result<bool> {
    let started = Instant::now();
    let (mut last_heard, mut ended) = (started, None::<Instant>);
    loop {
        // Judged before the reading, so that a stall on this side loses nothing.
        let is_over = ended.is_some_and(|at| at.elapsed() > GRACE);
        if captures[0].read_ready()? | captures[1].read_ready()? {
            last_heard = Instant::now();
        }
        if ended.is_none() {
            ended = child.try_wait()?.map(|_| Instant::now());
        }
        let all_closed = captures.iter().all(|capture| capture.pipe.is_none());
        match &deadline {
            _ if is_over || ended.is_some() && all_closed => return Ok(false),
            Some((limit, family)) if ended.is_none() && started.elapsed() > *limit => {
                family.kill()?;
                return Ok(true);
            }
            // A pipe holds little, so a sleep would hold back a command that has much to say.
            _ if last_heard.elapsed() < TICK => std::thread::yield_now(),
            _ => std::thread::sleep(TICK),
        }
    }
}
