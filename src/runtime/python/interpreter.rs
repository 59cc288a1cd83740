//! A `python3` that runs `bridge.py`: starting it, keeping it for the job, and giving it a task.

use std::ffi::OsStr;

use super::{answers, loan};
use crate::data::json;
use crate::runtime::Lack;
use crate::runtime::prelude::*;
use crate::sys::helpers::Dialogue;
use crate::sys::process::{find_program, search_path};
use crate::template::Unavailable;
use crate::wire::Level;

/// For `python -c`: runs the next argument, and imports nothing from the current folder, which
/// others may be able to write.
pub const RUN_SCRIPT: &str =
    "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop(1))";

#[derive(Clone, Copy, PartialEq)]
pub enum Python {
    Plain,
    /// With the operator's Salt.
    Borrowing,
}

pub struct Task<'a> {
    pub python: Python,
    pub verb: &'a str,
    pub name: &'a str,
    pub arguments: Arguments,
    /// What its `__opts__` and the states that it calls go by.
    pub is_test: bool,
}

struct Interpreter {
    dialogue: Dialogue,
    /// Salt's loaders copy their options, so such an interpreter serves only tasks with the same.
    borrows_with: Option<Map>,
    /// They hold the files that it was given.
    folders: Vec<Scratch>,
}

/// One is enough, unless states run in parallel or Python is called again from within a call of its
/// own.
#[derive(Default)]
struct Idle(Vec<Interpreter>);

impl Interpreter {
    fn start(salts_own: Option<&str>) -> Result<Interpreter> {
        ensure!(!cfg!(windows), "brine runs no Python on Windows");
        // As under salt-ssh, the controller's Python reads the operator's environment.
        let (program, flag) = match salts_own {
            Some(program) => (Some(program.into()), "-B"),
            None => (find_program("python3", &search_path()), "-I"),
        };
        let program: PathBuf = program.context("there is no python3 here; install it")?;
        let arguments = [flag, "-c", RUN_SCRIPT, include_str!("bridge.py")].map(OsStr::new);
        Ok(Interpreter {
            dialogue: Dialogue::start(program.as_ref(), &arguments)
                .with_context(|| format!("cannot start {}", program.display()))?,
            borrows_with: None,
            folders: Vec::new(),
        })
    }

    fn borrowing(task: &Task, opts: &Map, scope: &Scope) -> Result<Interpreter> {
        ensure!(!cfg!(windows), "brine borrows nothing from Salt on Windows");
        let mut terms = loan::terms(scope)?;
        let mut python = Interpreter::start(terms.get_str("python"))?;
        let scratch = Scratch::new()?;
        terms.insert("scratch", scratch.path().to_owned());
        python.folders.push(scratch);
        python.borrows_with = Some(opts.clone());
        let version = Value::from(terms.get("version"));
        let request = map! {"task" => "borrow", "terms" => terms, "opts" => opts.clone()};
        let said = python.converse(request, task, scope)?;
        match said.get("error") {
            Some(why) => bail!("Salt {version} does not run with the python3 here: {why}"),
            None => Ok(python),
        }
    }

    /// Answers its questions, up to its own answer.
    fn converse(&mut self, mut message: Map, task: &Task, scope: &Scope) -> Result<Value> {
        loop {
            let line = json::dump(&packed(message.into()), json::ONE_LINE) + "\n";
            let said = self.dialogue.exchange(&line).context("python3 has ended")?;
            ensure!(
                !said.is_empty(),
                "python3 ended without an answer; brine needs Python 3.6 or later"
            );
            let said = unpacked(json::load(&said)?);
            if said.get("ask").is_none() {
                return Ok(said);
            }
            message = answers::answer(&said, task, &mut self.folders, scope).map_or_else(
                |error| map! {"error" => format!("{error:#}")},
                |value| map! {"value" => value},
            );
        }
    }
}

/// The one key of a dict that stands for bytes, which JSON lacks.
const BYTES: &str = "__bytes__";

fn packed(value: Value) -> Value {
    match value {
        Value::Bytes(bytes) => map! {BYTES => hex::encode(bytes)}.into(),
        other => with_parts(other, packed),
    }
}

fn unpacked(value: Value) -> Value {
    let bytes = value
        .get(BYTES)
        .and_then(|it| hex::decode(it.as_str()?).ok());
    bytes.map_or_else(|| with_parts(value, unpacked), Value::text_or_bytes)
}

fn with_parts(mut value: Value, convert: fn(Value) -> Value) -> Value {
    let replace = |part: &mut Value| *part = convert(std::mem::take(part));
    match &mut value {
        Value::List(items) => items.iter_mut().for_each(replace),
        Value::Map(map) => map.values_mut().for_each(replace),
        _ => {}
    }
    value
}

/// Ends the interpreters. The next task loads its module anew, as it must once a library that it
/// imports has been installed.
pub fn forget_modules(scope: &Scope) {
    scope.memo(|Idle(idle)| idle.clear());
}

impl<'a> Task<'a> {
    pub fn new(python: Python, verb: &'a str, name: &'a str, scope: &Scope) -> Task<'a> {
        Task {
            python,
            verb,
            name,
            arguments: Arguments::default(),
            is_test: scope.opts().is_set("test"),
        }
    }

    pub fn with(self, arguments: impl Into<Arguments>) -> Task<'a> {
        Task {
            arguments: arguments.into(),
            ..self
        }
    }

    pub fn perform(mut self, scope: &Scope) -> Result<Value> {
        ensure!(
            !scope.opts().is_set(crate::runtime::INERT) && !scope.is_for_device(),
            "{} needs Python",
            self.name
        );
        let mut opts = Map::clone(scope.opts());
        let sources = opts
            .remove(super::SOURCES)
            .filter(|_| scope.calls_stay_here())
            .unwrap_or(Map::new().into());
        opts.insert("test", self.is_test);
        let mut python = self.interpreter(&opts, scope)?;
        let Arguments {
            positional,
            keywords,
        } = std::mem::take(&mut self.arguments);
        let is_reserved = |key: &&Value| key.as_str().is_some_and(super::is_reserved);
        let request = map! {
            "task" => self.verb,
            "name" => self.name,
            "opts" => opts,
            "sources" => sources,
            "saltenv" => scope.saltenv(),
            "umask" => scope.invocation.umask,
            "from_operator" => scope.invocation.from_operator,
            "reserved" => Value::from_iter(keywords.keys().filter(is_reserved)),
            "args" => positional,
            "kwargs" => keywords,
        };
        let said = python.converse(request, &self, scope)?;
        scope.memo(|Idle(idle)| idle.push(python));
        // Salt shows the master's log, and hides a host's, which may hold a command's secrets.
        let is_masters = scope.opts().get_str("__role") == Some("master");
        let level = if is_masters {
            Level::Error
        } else {
            Level::Debug
        };
        for complaint in said.get("complaints").map_or(&[][..], Value::items) {
            scope.log(level, format!("{}: {complaint}", self.name));
        }
        if let Some(retcode) = said.get("retcode").and_then(Value::as_int)
            && self.verb == "function"
        {
            scope.set_retcode(retcode.try_into().unwrap_or(1));
        }
        let error = Value::from(said.get("error"));
        match (said.get("value"), said.get("lack")) {
            (Some(value), _) => Ok(value.clone()),
            (_, Some(Value::Str(lack))) => scope.make_up(Lack::Function(lack)).ok_or_else(|| {
                let advice = loan::borrow(scope, "function", lack).err().flatten();
                let reason = super::not_available("function", lack, advice);
                anyhow!(Unavailable(format!(
                    "'{}' needs what is missing: {reason}",
                    self.name
                )))
            }),
            (_, Some(Value::Bool(true))) => {
                bail!(Unavailable(format!(
                    "'{}' is not available: {error}",
                    self.name
                )))
            }
            _ => bail!("{error}"),
        }
    }

    fn interpreter(&self, opts: &Map, scope: &Scope) -> Result<Interpreter> {
        let wanted = Some(opts).filter(|_| self.python == Python::Borrowing);
        let idle = scope.memo(|Idle(idle)| {
            let fits = |it: &Interpreter| it.borrows_with.as_ref() == wanted;
            idle.iter().rposition(fits).map(|at| idle.remove(at))
        });
        let started = match (idle, self.python) {
            (Some(python), _) => return Ok(python),
            (None, Python::Plain) => Interpreter::start(loan::python(scope).as_deref()),
            (None, Python::Borrowing) => Interpreter::borrowing(self, opts, scope),
        };
        started.with_context(|| format!("{} needs Python", self.name))
    }
}
