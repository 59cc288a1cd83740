//! Logging and questions, both on standard error.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, bail};
use log::LevelFilter;
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};

use crate::output::{escape, progress};
use crate::roster::Fields;
use crate::secrets;
use crate::ssh::{Ask, Echo};

static LOGGER: OnceLock<Logger> = OnceLock::new();
/// The terminal's modes from before the question that is open.
static BEFORE_QUESTION: Mutex<Option<Termios>> = Mutex::new(None);

struct Logger {
    console: LevelFilter,
    shows_secrets: bool,
    file: Option<(File, LevelFilter)>,
}

impl log::Log for Logger {
    /// The libraries' own messages may hold what was sent, secrets included.
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("brine")
    }

    fn log(&self, record: &log::Record) {
        if !self.enabled(record.metadata()) {
            return;
        }
        let label = if record.level() == log::Level::Warn {
            "WARNING"
        } else {
            record.level().as_str()
        };
        let plain = record.args().to_string();
        let masked = secrets::job_mask().text(&plain);
        let line = |text: &str| format!("[{label:<8}] {}\n", escape(text));
        let timed = |text: &str| format!("{:.3} {}", jiff::Timestamp::now(), line(text));
        // A log that cannot be written must not stop a job.
        if record.level() <= self.console {
            let text = if self.shows_secrets { &plain } else { &masked };
            let line = if self.console >= LevelFilter::Debug {
                timed(text)
            } else {
                line(text)
            };
            progress::aside(|| io::stderr().write_all(line.as_bytes())).ok();
        }
        if let Some((file, _)) = self
            .file
            .as_ref()
            .filter(|(_, level)| record.level() <= *level)
        {
            (&*file).write_all(timed(&masked).as_bytes()).ok();
        }
    }

    fn flush(&self) {}
}

pub fn start_logging(opts: Fields) -> Result<()> {
    let level = |key, usual| {
        Ok(match opts.text(key)?.as_deref().unwrap_or(usual) {
            "quiet" => LevelFilter::Off,
            "critical" | "error" => LevelFilter::Error,
            "warning" | "warn" => LevelFilter::Warn,
            "info" | "profile" => LevelFilter::Info,
            "debug" => LevelFilter::Debug,
            "trace" | "garbage" | "all" => LevelFilter::Trace,
            other => {
                bail!("the log level is quiet, error, warning, info, debug or trace, not {other}")
            }
        })
    };
    let is_quiet = opts.is_on("quiet")?;
    let console = level("log_level", if is_quiet { "error" } else { "warning" })?;
    let in_file = level("log_level_logfile", "warning")?;
    let open = |path: String| {
        File::options()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(&path)
            .context(path)
    };
    let (file, unusable) = match opts.text("ssh_log_file")?.map(open).transpose() {
        Ok(file) => (file, None),
        Err(error) => (None, Some(error)),
    };
    let shows_secrets = opts.is_on("show_secrets")?;
    log::set_max_level(console.max(in_file));
    log::set_logger(LOGGER.get_or_init(|| Logger {
        console,
        shows_secrets,
        file: file.map(|file| (file, in_file)),
    }))
    .ok();
    if let Some(error) = unusable {
        log::warn!("cannot log to {error:#}");
    }
    Ok(())
}

/// A way to ask the operator, if there is a terminal to ask on.
pub fn asker() -> Option<Ask> {
    (io::stdin().is_terminal() && io::stderr().is_terminal()).then_some(ask)
}

/// Gives the terminal its echo back. Returns whether a question was open.
pub fn abandon_question() -> bool {
    BEFORE_QUESTION
        .lock()
        .unwrap()
        .take()
        .map(|modes| tcsetattr(io::stdin(), SetArg::TCSANOW, &modes))
        .is_some()
}

fn ask(question: &str, echo: Echo) -> io::Result<String> {
    *BEFORE_QUESTION.lock().unwrap() = tcgetattr(io::stdin()).ok();
    let answer = progress::aside(|| {
        let terminal = console::Term::stderr();
        terminal.write_str(&escape(question))?;
        if echo == Echo::Hidden {
            return terminal.read_secure_line();
        }
        io::stdin()
            .lines()
            .next()
            .unwrap_or_else(|| Ok(String::new()))
    });
    *BEFORE_QUESTION.lock().unwrap() = None;
    answer
}
