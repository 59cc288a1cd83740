//! Functions in Python: a tree's own, and those borrowed from the operator's Salt. Python starts
//! only when one is needed.

mod answers;
mod interpreter;
mod loan;
pub mod plugins;

use self::interpreter::{Python, Task};
pub use self::interpreter::{RUN_SCRIPT, forget_modules};
pub use self::loan::{BUNDLE_ENV, LOAN};
use super::engine::keywords;
use super::prelude::*;
use super::registry::{self, Exec, ExecBody, Function, StateEntry};
use crate::function::Binder;
use crate::template::Unavailable;
use crate::wire::Chunk;

/// The option that lists the tree's modules: by kind, then by each name that they may have, their
/// URLs.
pub const SOURCES: &str = "__python__";
/// Among those: what each module needs of Salt, by its URL. Only where there is a Salt.
pub const NEEDS: &str = "needs";

const fn entry<Body>(body: Body) -> Function<Body> {
    Function {
        names: &["a custom function"],
        doc: "",
        strict: false,
        fields: &[],
        positions: None,
        needs: None,
        screen: None,
        body,
    }
}

const fn exec(run: fn(&Exec, &mut Binder, &Live) -> Result<Value>) -> Exec {
    entry(ExecBody {
        needs_host: true,
        changes_host: true,
        run,
        vet: |_, _| Ok(()),
    })
}

/// In the order of `Python`.
static FUNCTIONS: [Exec; 2] = [
    exec(|_, binder, live| run_function(Python::Plain, binder, live)),
    exec(|_, binder, live| run_function(Python::Borrowing, binder, live)),
];
static STATES: [StateEntry; 2] = [
    StateEntry(entry(|_, binder, host| {
        plan_state(Python::Plain, binder, host)
    })),
    StateEntry(entry(|_, binder, host| {
        plan_state(Python::Borrowing, binder, host)
    })),
];

fn is_reserved(keyword: &str) -> bool {
    keywords::is_global_or_of_guards(keyword) || keyword.starts_with("__")
}

/// Whether some module of the tree may have a function, going by its text alone.
pub fn may_have(opts: &Map, kind: &str, name: &str) -> bool {
    opts.get(SOURCES)
        .and_then(|sources| sources_of(sources.as_map()?, kind, name))
        .is_some()
}

/// The URLs of the modules that may have a function.
pub fn sources_of<'a>(sources: &'a Map, kind: &str, name: &str) -> Option<&'a Value> {
    sources
        .get(kind)?
        .get(name.split('.').next().unwrap_or(name))
}

pub fn is_built_in(kind: &str, name: &str) -> bool {
    match kind {
        "function" => registry::find_exec(name).is_some(),
        "state" => registry::find_state(name).is_some(),
        _ => false,
    }
}

fn needs_salt(scope: &Scope, url: &Value) -> bool {
    let need = || scope.opts().get(SOURCES)?.get(NEEDS)?.get(url.as_str()?);
    need().is_some()
}

/// The Python in which some of the tree's modules load.
fn python_for(scope: &Scope, urls: &[Value]) -> Result<Python> {
    let mut python = Python::Plain;
    for url in urls.iter().filter(|url| needs_salt(scope, url)) {
        let borrowed = loan::borrow(scope, "module", &url.to_string());
        borrowed.map_err(|why| anyhow!("{url} needs Salt: {}", why.unwrap_or_default()))?;
        python = Python::Borrowing;
    }
    Ok(python)
}

/// Where a function is: in the tree, else built in (`None`), else in Salt. `searched` has tried the
/// tree's modules that it can load.
fn locate(
    scope: &Scope,
    kind: &str,
    name: &str,
    searched: Option<Python>,
) -> Result<Option<Python>> {
    #[cfg(windows)]
    super::windows::permit(kind, name)?;
    let mut reason = None;
    let own = scope.opts().get(SOURCES).and_then(Value::as_map);
    if let Some(urls) = own.and_then(|own| sources_of(own, kind, name)) {
        if !scope.calls_stay_here() {
            return Ok(Some(Python::Plain));
        }
        let python = python_for(scope, urls.items())?;
        if searched != Some(python) {
            match Task::new(python, &format!("has {kind}"), name, scope).perform(scope)? {
                Value::Bool(true) => return Ok(Some(python)),
                why => reason = why.is_truthy().then(|| why.to_string()),
            }
        }
    }
    if is_built_in(kind, name) {
        return Ok(None);
    }
    // The tree's module may stand in for Salt's of that name, so Salt's must not take its place.
    if let Some(reason) = reason {
        bail!(Unavailable(format!("'{name}' is not available: {reason}")));
    }
    match loan::borrow(scope, kind, name) {
        Ok(()) if !scope.calls_stay_here() => Ok(Some(Python::Borrowing)),
        Ok(()) => {
            let verb = format!("lends {kind}");
            match Task::new(Python::Borrowing, &verb, name, scope).perform(scope)? {
                Value::Bool(true) => Ok(Some(Python::Borrowing)),
                why => bail!(Unavailable(why.to_string())),
            }
        }
        Err(advice) => bail!(Unavailable(not_available(kind, name, advice))),
    }
}

/// With what to do, or else with the name that may be meant.
pub fn not_available(kind: &str, name: &str, advice: Option<String>) -> String {
    match (advice, kind) {
        (Some(advice), _) => format!("'{name}' is not available. {advice}"),
        (None, "state") => registry::not_available(name, registry::state_names()),
        (None, _) => registry::not_available(name, registry::exec_names()),
    }
}

pub fn find_exec(scope: &Scope, name: &str) -> Result<&'static Exec> {
    let python = locate(scope, "function", name, None)?;
    let entry = python.map(|python| &FUNCTIONS[python as usize]);
    entry
        .or_else(|| registry::find_exec(name))
        .context("it was just found")
}

pub fn find_state(scope: &Scope, name: &str) -> Result<&'static StateEntry> {
    let python = locate(scope, "state", name, None)?;
    let entry = python.map(|python| &STATES[python as usize]);
    entry
        .or_else(|| registry::find_state(name))
        .context("it was just found")
}

/// Whether a state has a `mod_watch`. None is borrowed for a built-in state.
pub fn reacts(scope: &Scope, chunk: &Chunk) -> bool {
    let watcher = format!("{}.mod_watch", chunk.state);
    if is_built_in("state", &chunk.function()) && !may_have(scope.opts(), "state", &watcher) {
        return is_built_in("state", &watcher);
    }
    find_state(scope, &watcher).is_ok()
}

/// Fails unless Salt runs here, for the sake of these functions.
pub fn prepare_to_borrow(scope: &Scope, names: &[String]) -> Result<()> {
    let names = names.join(", ");
    let ready = Task::new(Python::Borrowing, "has function", &names, scope).perform(scope);
    ready.map(drop).context("No state was run")
}

fn run_function(python: Python, binder: &mut Binder, live: &Live) -> Result<Value> {
    let (name, arguments) = binder.take_call();
    Task::new(python, "function", &name, live)
        .with(arguments)
        .perform(live)
}

/// Python reads `__opts__['test']` itself, so brine cannot keep its dry run from writing.
fn plan_state(python: Python, binder: &mut Binder, host: &Host) -> Result<Plan> {
    let (name, mut arguments) = binder.take_call();
    if let Some(chunk) = host.chunk() {
        arguments.keywords.extend(map! {
            "__id__" => &chunk.id,
            "__sls__" => chunk.sls.as_ref(),
            "__env__" => &chunk.saltenv,
        });
    }
    let run = move |host: &Host, is_test| {
        let task = Task::new(python, "state", &name, host).with(arguments.clone());
        outcome(&name, Task { is_test, ..task }.perform(host)?)
    };
    let predict = run.clone();
    Ok(Plan::UsersRehearsal(
        Box::new(move |live| predict(live, true)),
        Box::new(move |live| run(live, false)),
    ))
}

fn outcome(name: &str, returned: Value) -> Result<Outcome> {
    let malformed = || format!("{name} must return a dict with name, result, changes and comment");
    let mut extra = returned.as_map().cloned().with_context(malformed)?;
    let (Some(result @ (Value::Null | Value::Bool(_))), Some(Value::Map(changes)), Some(comment)) = (
        extra.remove("result"),
        extra.remove("changes"),
        extra.remove("comment"),
    ) else {
        bail!(malformed());
    };
    let comment = comment
        .items()
        .iter()
        .map(Value::to_string)
        .collect::<Vec<_>>()
        .join("\n");
    Ok(Outcome {
        result: result.as_bool(),
        comment,
        changes,
        extra,
    })
}
