//! A `python3` that runs `bridge.py`, and what it may ask while it works.

use std::ffi::OsStr;

use crate::data::json;
use crate::function::{Binder, Field};
use crate::runtime::prelude::*;
use crate::sys::unix::helpers::Dialogue;
use crate::sys::unix::process::{find_program, search_path};
use crate::wire::FileRef;

struct Interpreter(Dialogue);

/// One is enough, unless states run in parallel or Python is called again from within a call of its
/// own.
#[derive(Default)]
struct Idle(Vec<Interpreter>);

impl Interpreter {
    fn start() -> Result<Interpreter> {
        let program = find_program("python3", &search_path())
            .context("the tree's own Python needs python3 here; install it")?;
        // -I: nothing is imported from the current folder, which others may be able to write to.
        let arguments = ["-I", "-B", "-c", include_str!("bridge.py")].map(OsStr::new);
        Dialogue::start(program.as_ref(), &arguments)
            .map(Interpreter)
            .context("cannot start python3")
    }

    fn exchange(&mut self, message: Map) -> Result<Value> {
        let line = json::dump(&message.into(), json::ONE_LINE) + "\n";
        let answer = self.0.exchange(&line).context("python3 has ended")?;
        ensure!(
            !answer.is_empty(),
            "python3 ended without an answer; brine needs Python 3.6 or later"
        );
        Ok(json::load(&answer)?)
    }
}

/// Makes the next task load its module anew, as it must once a library that it imports has been
/// installed.
pub fn forget_modules(scope: &Scope) {
    scope.memo(|Idle(idle)| idle.clear());
}

/// Has the bridge do a task. `is_test` is what its `__opts__` and the states that it calls go by.
pub fn perform(
    scope: &Scope,
    task: &str,
    name: &str,
    arguments: Arguments,
    is_test: bool,
) -> Result<Value> {
    ensure!(
        !scope.opts().is_set(crate::runtime::INERT),
        "{name} needs Python"
    );
    let mut opts = Map::clone(scope.opts());
    let sources = opts
        .remove(super::SOURCES)
        .filter(|_| scope.calls_stay_here())
        .unwrap_or(Map::new().into());
    opts.insert("test", is_test);
    let reserved = arguments
        .keywords
        .keys()
        .filter(|key| key.as_str().is_some_and(super::is_reserved));
    let mut message = map! {
        "task" => task,
        "name" => name,
        "opts" => opts,
        "sources" => sources,
        "saltenv" => scope.saltenv(),
        "reserved" => Value::from_iter(reserved),
        "args" => arguments.positional,
        "kwargs" => arguments.keywords,
    };
    let mut python = scope
        .memo(|Idle(idle)| idle.pop())
        .map_or_else(Interpreter::start, Ok)?;
    let last = loop {
        let said = python.exchange(message)?;
        if said.get("ask").is_none() {
            break said;
        }
        message = answer(&said, scope, is_test).map_or_else(
            |error| map! {"error" => format!("{error:#}")},
            |value| map! {"value" => value},
        );
    };
    scope.memo(|Idle(idle)| idle.push(python));
    last.get("value")
        .cloned()
        .ok_or_else(|| anyhow!("{}", Value::from(last.get("error"))))
}

fn answer(question: &Value, scope: &Scope, is_test: bool) -> Result<Value> {
    let part = |key| question.get(key).cloned().unwrap_or_default();
    let name = part("name").to_string();
    let arguments = Arguments {
        positional: part("args").items().to_vec(),
        keywords: Map::from_value(part("kwargs"))?,
    };
    Ok(match part("ask").to_string().as_str() {
        "grains" => Map::clone(&*scope.grains()?).into(),
        "pillar" => Map::clone(&*scope.pillar()?).into(),
        "source" => {
            let file = FileRef::from_url(&name, scope.saltenv()).context("not a salt:// URL")?;
            let content = scope
                .served_bytes(&file)?
                .with_context(|| format!("there is no {name}"))?;
            str::from_utf8(&content)?
                .trim_start_matches('\u{feff}')
                .into()
        }
        "has function" => (crate::runtime::registry::find_exec(&name).is_some()
            || !scope.calls_stay_here())
        .into(),
        "has state" => crate::runtime::registry::find_state(&name).is_some().into(),
        "function" => scope.call(&name, arguments)?,
        _ => built_in_state(&name, arguments, scope, is_test)?.into(),
    })
}

/// `__states__[name](…)`
fn built_in_state(name: &str, arguments: Arguments, scope: &Scope, is_test: bool) -> Result<Map> {
    let entry = crate::runtime::registry::find_state(name)
        .with_context(|| format!("there is no state {name}"))?;
    let first = Field::flatten(entry.0.fields)
        .first()
        .map_or("name", |field| field.name());
    let subject = arguments
        .positional
        .first()
        .or(arguments.keywords.get(first))
        .cloned();
    let live = Live::new(scope.with_invocation(scope.invocation.nested()));
    let plan = (entry.0.body)(
        entry,
        &mut Binder::new(name, arguments, super::is_reserved),
        &live,
    );
    let done = plan.and_then(|plan| {
        if is_test {
            plan.rehearse(&live)
        } else {
            plan.carry_out(&live)
        }
    });
    let Outcome {
        result,
        comment,
        changes,
        extra,
    } = done.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")));
    let changes: Map = live.recorded().into_iter().chain(changes).collect();
    Ok(
        map! {"name" => subject, "result" => result, "comment" => comment, "changes" => changes}
            .into_iter()
            .chain(extra)
            .collect(),
    )
}
