//! Python that is neither a function nor a state: grains, pillar, renderers and the like.

use super::interpreter::{Python, Task};
use super::{SOURCES, loan, locate, needs_salt, python_for};
use crate::runtime::prelude::*;
use crate::template::Unavailable;

/// What `_grains` adds to the built-in grains.
pub fn grains(scope: &Scope, known: &Map) -> Result<Map> {
    let modules = scope
        .opts()
        .get(SOURCES)
        .and_then(|all| all.get("grain")?.as_map());
    let urls = modules
        .into_iter()
        .flat_map(|it| it.values())
        .flat_map(Value::items);
    let (borrowing, plain): (Vec<_>, _) = urls.cloned().partition(|url| needs_salt(scope, url));
    let mut found = Map::new();
    for urls in [plain, borrowing]
        .into_iter()
        .filter(|urls| !urls.is_empty())
    {
        let task = Task::new(python_for(scope, &urls)?, "grains", "_grains", scope);
        let arguments = Arguments {
            positional: urls,
            keywords: known.iter().chain(found.iter()).collect(),
        };
        found.extend(Map::from_value(task.with(arguments).perform(scope)?)?);
    }
    Ok(found)
}

/// One stage of a file's renderers: `py`, or one that brine lacks, with its arguments.
pub fn render(
    scope: &Scope,
    renderer: &str,
    file: &str,
    content: Value,
    variables: Map,
) -> Result<Value> {
    let task = match (renderer, content.as_str()) {
        ("py", Some(source)) if loan::is_needed_by(scope, file, source) => {
            Task::new(Python::Borrowing, "render", file, scope)
        }
        ("py", _) => Task::new(Python::Plain, "render", file, scope),
        _ => borrowed(scope, "renderer", renderer)?,
    };
    let arguments = Arguments {
        positional: vec![content],
        keywords: variables,
    };
    task.with(arguments).perform(scope)
}

/// An `ext_pillar`, with its settings. As in Salt, it may also change the pillar so far.
pub fn pillar(scope: &Scope, name: &str, settings: &Value, so_far: &mut Map) -> Result<Map> {
    let function = format!("{name}.ext_pillar");
    let python = locate(scope, "pillar", &function, None)?.unwrap_or(Python::Plain);
    let task = Task::new(python, "pillar", &function, scope);
    let returned = task
        .with(vec![scope.id().into(), settings.clone()])
        .perform(scope)?;
    let [changed, data] = returned.items() else {
        bail!("python3 gave no pillar")
    };
    if let Some(changed) = changed.as_map() {
        so_far.clone_from(changed);
    }
    match data {
        Value::Map(data) => Ok(data.clone()),
        other if other.is_truthy() => bail!("it returned a {}, not a dict", other.type_name()),
        _ => Ok(Map::new()),
    }
}

/// Calls a function of one of Salt's other loaders: `template`, `returner`, `top` or `sdb`.
pub fn call(scope: &Scope, kind: &str, name: &str, arguments: Arguments) -> Result<Value> {
    borrowed(scope, kind, name)?.with(arguments).perform(scope)
}

fn borrowed<'a>(scope: &Scope, kind: &'a str, name: &'a str) -> Result<Task<'a>> {
    loan::borrow(scope, kind, name).map_err(|advice| {
        let advice = advice.unwrap_or("it needs Salt".into());
        Unavailable(format!("brine has no {kind} '{name}'; {advice}"))
    })?;
    Ok(Task::new(Python::Borrowing, kind, name, scope))
}
