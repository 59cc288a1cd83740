//! The high state as chunks: one for each state and name.

use indexmap::IndexSet;

use super::complaint::Complaint;
use super::high::High;
use super::requisites::RESOLVED;
use crate::data::{Map, Value, json, map};
use crate::function::FromValue;
use crate::runtime::engine::graph;
use crate::runtime::registry;
use crate::wire::{Chunk, Origin};

pub fn chunks(high: High, errors: &mut Vec<Complaint>) -> Vec<Chunk> {
    let mut chunks = Vec::new();
    for (id, declaration) in high.declarations {
        for (module, state) in declaration.states {
            let (mut function, mut names, mut args) = (None, IndexSet::new(), Map::new());
            for item in state.items {
                match item {
                    Value::Str(name) => function = Some(name),
                    Value::Map(mut more) => {
                        names.extend(
                            more.remove("names")
                                .unwrap_or_default()
                                .items()
                                .iter()
                                .cloned(),
                        );
                        args.extend(more);
                    }
                    _ => {}
                }
            }
            let Some(fun) = function else {
                log::warn!(
                    "{}: an _in requisite names '{module}: {id}', which is no state; it is \
                     ignored, as in Salt",
                    state.place
                );
                continue;
            };
            // Salt drops an argument called `state`, and a name that is not text.
            args.remove("state");
            let chunk = Chunk {
                name: args
                    .remove("name")
                    .filter(|name| name.as_str().is_some())
                    .unwrap_or(id.as_str().into()),
                id: id.clone(),
                state: module,
                fun,
                sls: Some(declaration.sls.clone()),
                included_from: declaration.included_from.clone(),
                saltenv: declaration.saltenv.clone(),
                name_order: 0,
                args,
                origin: Origin {
                    file: state.place.file.to_string(),
                    line: state.place.line as u32,
                },
            };
            if names.is_empty() {
                chunks.push(chunk);
                continue;
            }
            for (name_order, entry) in (1..).zip(names) {
                match named(&chunk, entry) {
                    Some(chunk) => chunks.push(Chunk {
                        name_order,
                        ..chunk
                    }),
                    None => errors.push(Complaint::at(
                        &state.place,
                        "each of `names` must be a name, or a name with a list of arguments",
                    )),
                }
            }
        }
    }
    chunks
}

fn named(chunk: &Chunk, entry: Value) -> Option<Chunk> {
    let mut chunk = chunk.clone();
    chunk.name = match entry {
        Value::Map(own) => {
            let (name, arguments) = own.into_iter().next()?;
            chunk.args.extend(Map::from_value(arguments).ok()?);
            chunk.args.remove("name").unwrap_or(name)
        }
        name => name,
    };
    Some(chunk)
}

/// The host has no use for what has been resolved.
pub fn for_host(mut chunk: Chunk) -> Chunk {
    chunk
        .args
        .retain(|name, _| !name.as_str().is_some_and(|name| RESOLVED.contains(&name)));
    Chunk {
        args: with_text_keys(&chunk.args),
        ..chunk
    }
}

/// salt-ssh sends states and pillar as JSON, so a template on the host sees the key `80` as `'80'`.
pub fn with_text_keys(map: &Map) -> Map {
    fn has_other_keys(value: &Value) -> bool {
        match value {
            Value::Map(map) => map
                .iter()
                .any(|it| it.0.as_str().is_none() || has_other_keys(it.1)),
            Value::List(items) => items.iter().any(has_other_keys),
            _ => false,
        }
    }
    fn convert(value: &Value) -> Value {
        match value {
            _ if !has_other_keys(value) => value.clone(),
            Value::Map(map) => with_text_keys(map).into(),
            Value::List(items) => items.iter().map(convert).collect(),
            other => other.clone(),
        }
    }
    let text = |key: &Value| {
        key.as_str()
            .map_or_else(|| json::dump(key, json::ONE_LINE), str::to_owned)
    };
    map.iter()
        .map(|(key, value)| (text(key), convert(value)))
        .collect()
}

/// The engine's order, or its errors with Salt's sentence apart from the place that follows it.
pub fn sort(chunks: &[Chunk]) -> Result<graph::Graph, Vec<Complaint>> {
    let complaint = |explained: String| {
        let sentence = explained
            .rfind("] (")
            .filter(|_| explained.starts_with("Referenced"))
            .map(|end| &explained[..=end]);
        Complaint {
            sentence: sentence.unwrap_or(&explained).into(),
            explained,
        }
    };
    graph::sort(chunks).map_err(|errors| errors.into_iter().map(complaint).collect())
}

/// As salt-ssh sends them: sorted, each with its final `order`. The host sorts them again, and may
/// come to another order, since a state borrows its place from those that need it as they are met.
pub fn presorted(chunks: Vec<Chunk>, graph: &graph::Graph) -> Vec<Chunk> {
    let mut waiting: Vec<_> = chunks.into_iter().map(Some).collect();
    let take = |&step: &usize| {
        let index = graph.steps[step].chunk;
        let mut chunk = waiting[index].take()?;
        if std::mem::take(&mut chunk.name_order) != 0 {
            chunk.args.insert("order", &graph.orders[index]);
        }
        Some(chunk)
    };
    graph.sequence.iter().filter_map(take).collect()
}

/// As `state.show_lowstate` has them: in running order, each with its final `order`, and the target
/// of a `prereq` once more for its dry run.
pub fn shown(chunks: &[Chunk]) -> Result<Value, Vec<Complaint>> {
    let graph = sort(chunks)?;
    let show = |&index: &usize| {
        let step = &graph.steps[index];
        let chunk = &chunks[step.chunk];
        let mut shown = map! {
            "state" => &chunk.state,
            "name" => &chunk.name,
            "__sls__" => chunk.sls.clone(),
            "__env__" => &chunk.saltenv,
        };
        if !chunk.included_from.is_empty() {
            shown.insert("__sls_included_from__", chunk.included_from.clone());
        }
        shown.insert("__id__", &chunk.id);
        shown.extend(chunk.args.clone());
        shown.extend(map! {"order" => &graph.orders[step.chunk], "fun" => &chunk.fun});
        let marks = [
            (
                "__prereq__",
                step.role == graph::Role::Trial || step.trial.is_some(),
            ),
            ("__prerequiring__", chunk.args.is_set("prereq")),
        ];
        shown.extend(
            marks
                .into_iter()
                .filter(|(_, holds)| *holds)
                .map(|(mark, _)| (mark.into(), true.into())),
        );
        if registry::find_state(&format!("{}.mod_watch", chunk.state)).is_none() {
            for (watch, require) in [("watch", "require"), ("watch_any", "require_any")] {
                if let Some(watched) = shown.remove(watch) {
                    let required = shown.entry(require.into()).or_default();
                    *required = [required.items(), watched.items()].concat().into();
                }
            }
        }
        shown
    };
    Ok(graph.sequence.iter().map(show).collect())
}
