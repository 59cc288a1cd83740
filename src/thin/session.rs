//! Serves one controller: reads its frames, and gives each request a thread so that answers can
//! arrive meanwhile.

use std::io::{BufReader, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::link::{Link, Piece};
use crate::data::{Map, Value};
use crate::modules::beacons::Running;
use crate::runtime::engine::{self, Observer};
use crate::runtime::scope::{Scope, Setup};
use crate::sys::native::{self, channel};
use crate::sys::os;
use crate::sys::{ExitCode, READER};
use crate::wire::{self, Call, Chunk, FromThin, Job, Return, StateRun, ToThin};

/// How long the last frames may take to leave once the controller has gone quiet or away.
const FAREWELL: Duration = Duration::from_secs(5);

struct Session {
    link: Arc<Link>,
    is_held: bool,
    scope: Option<Scope>,
    stopped: Arc<AtomicBool>,
    patience: Option<Duration>,
    workers: Vec<JoinHandle<()>>,
    /// Only under `brine --watch`.
    beacons: Option<Arc<Running>>,
}

#[derive(PartialEq)]
pub enum Ending {
    Bye,
    EndOfInput,
}

/// Sets the process up for `serve`.
pub fn prepare() -> Result<()> {
    native::os::outlive_hangups()?;
    #[cfg(unix)]
    native::os::share_one_heap();
    #[cfg(unix)]
    let program = std::path::absolute(std::env::args_os().next().unwrap_or_default())?;
    #[cfg(windows)]
    let program = std::env::current_exe()?;
    os::FOLDER.get_or_init(|| program.parent().unwrap_or(&program).into());
    os::THIN.get_or_init(|| program);
    Ok(())
}

/// Prints the line `TOKEN ready`; all after it, in both directions, is frames.
pub fn serve(token: &str, is_held: bool) -> Result<Ending> {
    serve_on(channel::take()?, token, is_held)
}

pub fn serve_on(
    (input, mut output): (channel::Input, impl Write + Send + 'static),
    token: &str,
    is_held: bool,
) -> Result<Ending> {
    output.write_all(format!("{token} ready\n").as_bytes())?;
    let link = Arc::new(Link::new());
    let (writing, written) = mpsc::channel::<()>();
    let sending = link.clone();
    thread::spawn(move || {
        let _writing = writing;
        sending.outbox.write_into(output);
    });
    let mut session = Session {
        link,
        is_held,
        scope: None,
        stopped: Arc::default(),
        patience: None,
        workers: Vec::new(),
        beacons: None,
    };
    let ended = session.read_all(input);
    session.wind_down();
    let _ = written.recv_timeout(FAREWELL);
    ended
}

/// The shim compares this with the thin's name, so that a damaged copy is replaced instead of run.
pub fn print_checksum(program: &str) -> Result<ExitCode> {
    writeln!(std::io::stdout(), "{}", checksum(program.as_ref())?)?;
    Ok(ExitCode::SUCCESS)
}

pub fn checksum(program: &std::path::Path) -> Result<String> {
    let mut summed = flate2::CrcWriter::new(std::io::sink());
    std::io::copy(
        &mut BufReader::with_capacity(1 << 16, READER.open_existing(program)?),
        &mut summed,
    )?;
    Ok(format!("{:08x}", summed.crc().sum()))
}

impl Session {
    fn read_all(&mut self, mut input: channel::Input) -> Result<Ending> {
        loop {
            let has_arrived = input.arrives_within(self.patience)?;
            self.workers.retain(|worker| !worker.is_finished());
            if !has_arrived {
                let is_idle = self.workers.is_empty() && self.beacons.is_none();
                ensure!(is_idle, "the controller has gone silent");
                continue;
            }
            match wire::read(&mut input)? {
                None => return Ok(Ending::EndOfInput),
                Some(ToThin::Bye) => return Ok(Ending::Bye),
                Some(message) => self.handle(message)?,
            }
        }
    }

    fn handle(&mut self, message: ToThin) -> Result<()> {
        let has_waited = self.is_held && self.scope.is_none();
        ensure!(
            !has_waited || os::thin_is_in_place(),
            "the thin was removed from the host while its connection was held"
        );
        match message {
            ToThin::Begin(job) => self.begin(job),
            ToThin::Greet(number) => self.work(number, |scope| {
                let grains = scope.grains().map(|grains| Map::clone(&grains).into());
                Return {
                    value: grains.map_err(|error| format!("{error:#}")),
                    retcode: 0,
                }
            })?,
            ToThin::Call(
                number,
                Call {
                    function,
                    arguments,
                    saltenv,
                },
            ) => self.work(number, move |scope| {
                let scope = saltenv
                    .as_deref()
                    .map_or_else(|| scope.clone(), |saltenv| scope.with_saltenv(saltenv));
                scope.call_for_operator(&function, arguments)
            })?,
            ToThin::Run(number, run) => {
                let reporter = Reporter {
                    link: self.link.clone(),
                    run: number,
                    stopped: self.stopped.clone(),
                };
                self.work(number, move |scope| reporter.report(*run, scope))?;
            }
            ToThin::Beacons(number, wanted) => {
                let running = self.beacons.get_or_insert_default().clone();
                self.work(number, move |scope| Return {
                    value: (running.replace(wanted, scope).map(Value::from))
                        .map_err(|error| format!("{error:#}")),
                    retcode: 0,
                })?;
            }
            ToThin::Bytes(ask, bytes) => self.link.deliver(ask, Piece::Bytes(bytes)),
            ToThin::Answer(ask, answer) => self.link.deliver(ask, Piece::Answer(answer)),
            ToThin::Cancel | ToThin::Bye => self.stopped.store(true, Ordering::Relaxed),
            ToThin::Heartbeat => self.link.send(&FromThin::Heartbeat)?,
        }
        Ok(())
    }

    fn begin(
        &mut self,
        Job {
            id,
            opts,
            grains,
            umask,
            patience,
        }: Job,
    ) {
        // A run that the last job abandoned must not go on to its next state.
        std::mem::take(&mut self.stopped).store(true, Ordering::Relaxed);
        self.patience = (patience > 0).then(|| Duration::from_secs(patience.into()));
        let scope = Scope::new(Setup {
            id,
            opts,
            grains,
            umask,
            controller: self.link.clone(),
            remote: None,
        });
        self.scope = Some(scope);
    }

    fn work(
        &mut self,
        number: u32,
        task: impl FnOnce(&Scope) -> Return + Send + 'static,
    ) -> Result<()> {
        let scope = self
            .scope
            .clone()
            .context("a request came before any job")?;
        let link = self.link.clone();
        self.workers.push(crate::template::spawn_renderer(move || {
            if let Err(error) = link.send(&FromThin::Returned(number, task(&scope))) {
                let refusal = Return {
                    value: Err(format!("the result cannot be returned: {error}")),
                    retcode: 1,
                };
                let _ = link.send(&FromThin::Returned(number, refusal));
            }
        })?);
        Ok(())
    }

    /// Lets running work end, which frees its lock and removes its temporary files.
    fn wind_down(self) {
        self.stopped.store(true, Ordering::Relaxed);
        self.link.lose();
        for worker in self.workers {
            let _ = worker.join();
        }
        self.link.outbox.close();
    }
}

struct Reporter {
    link: Arc<Link>,
    run: u32,
    stopped: Arc<AtomicBool>,
}

impl Reporter {
    fn report(&self, run: StateRun, scope: &Scope) -> Return {
        match engine::run(run, scope, self) {
            Ok(succeeded) => Return {
                value: Ok(Value::Null),
                retcode: if succeeded { 0 } else { 2 },
            },
            Err(errors) => Return {
                value: Ok(errors.into()),
                retcode: 1,
            },
        }
    }
}

impl Observer for Reporter {
    fn started(&self, chunk: &Chunk, total: usize) {
        let (id, function) = (chunk.id.clone(), chunk.function());
        let _ = self.link.send(&FromThin::StateStarted {
            run: self.run,
            id,
            function,
            total: total as u32,
        });
    }

    fn ended(&self, tag: String, result: Map) {
        let mut message = FromThin::StateEnded {
            run: self.run,
            tag,
            result,
        };
        if let (Err(error), FromThin::StateEnded { result, .. }) =
            (self.link.send(&message), &mut message)
        {
            result.insert(
                "changes",
                crate::data::map! {"omitted" => error.to_string()},
            );
            result.insert(
                "comment",
                "The state ran, but its report is too large to return",
            );
            let _ = self.link.send(&message);
        }
    }

    fn is_stopped(&self) -> bool {
        self.stopped.load(Ordering::Relaxed)
    }
}
