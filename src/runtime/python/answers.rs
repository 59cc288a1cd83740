//! What Python may ask while it works. A file comes only if the host may have it.

use super::interpreter::{Python, Task};
use super::loan;
use crate::function::{Binder, Field};
use crate::runtime::prelude::*;
use crate::runtime::registry;
use crate::wire::FileRef;

/// Files are copied into new `folders`, which last as long as the interpreter.
pub fn answer(
    question: &Value,
    task: &Task,
    folders: &mut Vec<Scratch>,
    scope: &Scope,
) -> Result<Value> {
    let part = |key| question.get(key).cloned().unwrap_or_default();
    let name = part("name").to_string();
    let arguments = Arguments {
        positional: part("args").items().to_vec(),
        keywords: Map::from_value(part("kwargs"))?,
    };
    let file = || FileRef::from_url(&name, scope.saltenv()).context("not a salt:// URL");
    let mut copy = |fill: &mut dyn FnMut(&mut dyn std::io::Write) -> Result<()>| {
        let folder = Scratch::new()?;
        let path = folder.fill("copy", fill)?;
        folders.push(folder);
        anyhow::Ok(Value::from(path))
    };
    Ok(match part("ask").to_string().as_str() {
        "grains" => Map::clone(&*scope.grains()?).into(),
        "pillar" => Map::clone(&*scope.pillar()?).into(),
        "source" => {
            let content = scope.served_bytes(&file()?)?;
            let content = content.with_context(|| format!("there is no {name}"))?;
            str::from_utf8(&content)?
                .trim_start_matches('\u{feff}')
                .into()
        }
        "bundle" => copy(&mut |into| loan::fetch_bundle(scope, into))?,
        "file" => match scope.served_info(&file()?)? {
            Some(info) => {
                let path = copy(&mut |into| scope.copy_served(&file()?, into))?;
                vec![path, info.mode.into()].into()
            }
            None => Value::Null,
        },
        "listing" => {
            let listing = scope.served_listing(&file()?)?;
            let files = listing.files.into_iter().map(|(path, _)| path).collect();
            let links = Map::from_iter(listing.links).into();
            Value::List(vec![files, listing.folders.into(), links])
        }
        "has function" => place_of("function", &name, task, scope)?,
        "has state" => place_of("state", &name, task, scope)?,
        "function" => scope.call(&name, arguments)?,
        _ => run_state(&name, arguments, scope, task.is_test)?.into(),
    })
}

/// True if brine takes the call, and `salt` if the asker's own Salt may have it. The asker has
/// looked among those of the tree's modules that it can load.
fn place_of(kind: &str, name: &str, task: &Task, scope: &Scope) -> Result<Value> {
    if super::is_built_in(kind, name) || !scope.calls_stay_here() {
        return Ok(true.into());
    }
    Ok(match task.python {
        Python::Borrowing => loan::borrow(scope, kind, name).ok().map(|()| "salt").into(),
        Python::Plain => super::locate(scope, kind, name, Some(Python::Plain))
            .is_ok()
            .into(),
    })
}

/// `__states__[name](…)`
fn run_state(name: &str, arguments: Arguments, scope: &Scope, is_test: bool) -> Result<Map> {
    let entry = registry::find_state(name).map_or_else(|| super::find_state(scope, name), Ok)?;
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
