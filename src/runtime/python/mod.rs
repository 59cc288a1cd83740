//! A tree's own Python: `_modules`, `_states`, `_grains` and `#!py` files. Python starts only when
//! one is needed.

mod interpreter;

pub use self::interpreter::forget_modules;
use self::interpreter::perform;
use super::engine::keywords;
use super::prelude::*;
use super::registry::{self, Exec, ExecBody, Function, StateEntry};
use crate::function::Binder;

/// The option that lists the tree's modules: by kind, then by each name that they may have, their
/// URLs.
pub const SOURCES: &str = "__python__";
/// Each kind, with its folder.
pub const KINDS: [(&str, &str); 3] = [
    ("function", "_modules"),
    ("state", "_states"),
    ("grain", "_grains"),
];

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

static FUNCTION: Exec = entry(ExecBody {
    needs_host: true,
    changes_host: true,
    run: run_function,
    vet: |_, _| Ok(()),
});
static STATE: StateEntry = StateEntry(entry(plan_state));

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

/// The tree's own entry if it has the function, or else brine's. It fails with the reason if a
/// module would not load.
fn find<T>(
    scope: &Scope,
    kind: &str,
    name: &str,
    own: &'static T,
    built_in: Option<&'static T>,
) -> Result<Option<&'static T>> {
    if !may_have(scope.opts(), kind, name) {
        return Ok(built_in);
    } else if !scope.calls_stay_here() {
        return Ok(Some(own));
    }
    match perform(
        scope,
        &format!("has {kind}"),
        name,
        Arguments::default(),
        scope.opts().is_set("test"),
    )? {
        Value::Bool(true) => Ok(Some(own)),
        reason if reason.is_truthy() && built_in.is_none() => {
            bail!("'{name}' is not available: {reason}")
        }
        _ => Ok(built_in),
    }
}

pub fn find_exec(scope: &Scope, name: &str) -> Result<Option<&'static Exec>> {
    find(
        scope,
        "function",
        name,
        &FUNCTION,
        registry::find_exec(name),
    )
}

pub fn find_state(scope: &Scope, name: &str) -> Result<Option<&'static StateEntry>> {
    find(scope, "state", name, &STATE, registry::find_state(name))
}

fn run_function(_: &Exec, binder: &mut Binder, live: &Live) -> Result<Value> {
    let (name, arguments) = binder.take_call();
    perform(
        live,
        "function",
        &name,
        arguments,
        live.opts().is_set("test"),
    )
}

/// Python reads `__opts__['test']` itself, so brine cannot keep its dry run from writing.
fn plan_state(_: &StateEntry, binder: &mut Binder, host: &Host) -> Result<Plan> {
    let (name, mut arguments) = binder.take_call();
    if let Some(chunk) = host.chunk() {
        arguments.keywords.extend(map! {
            "__id__" => &chunk.id,
            "__sls__" => chunk.sls.as_ref(),
            "__env__" => &chunk.saltenv,
        });
    }
    let run = move |host: &Host, is_test| {
        outcome(
            &name,
            perform(host, "state", &name, arguments.clone(), is_test)?,
        )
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

/// What `_grains` adds to the built-in grains.
pub fn grains(scope: &Scope, known: &Map) -> Result<Map> {
    if scope
        .opts()
        .get(SOURCES)
        .and_then(|sources| sources.get("grain"))
        .is_none()
    {
        return Ok(Map::new());
    }
    Map::from_value(perform(scope, "grains", "", known.clone().into(), false)?)
}

/// What the `run()` of a `#!py` file returns.
pub fn render(scope: &Scope, file: &str, source: &str, variables: Map) -> Result<Value> {
    let arguments = Arguments {
        positional: vec![source.into()],
        keywords: variables,
    };
    perform(
        scope,
        "render",
        file,
        arguments,
        scope.opts().is_set("test"),
    )
}
