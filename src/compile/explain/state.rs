//! How a state came into a run, what it says, and which states it hangs on.

use anyhow::{Result, anyhow};

use super::as_error;
use super::graph::{Relation, relations};
use crate::compile::declaration::Declaration;
use crate::compile::extend::Index;
use crate::compile::functions::Job;
use crate::compile::high::High;
use crate::compile::{Minion, low, secret_arguments};
use crate::data::pattern::fnmatch;
use crate::data::{Arguments, Map, Value, map, yaml};
use crate::function::nearest;
use crate::wire::Chunk;

pub fn explain(minion: &Minion, asked: &str, arguments: Arguments) -> Result<Map> {
    let mut job = Job::of_apply(minion, arguments).map_err(|errors| as_error(errors.0))?;
    let is_named = job.names_sls();
    let entries = if is_named {
        Vec::new()
    } else {
        job.top()?.entries
    };
    let high = job.applied().map_err(|errors| as_error(errors.0))?;
    let ids = ids_for(asked, &high, is_named)?;

    let (index, mut answers) = (Index::default(), Map::new());
    for id in &ids {
        let declaration = &high.declarations[id];
        let root = declaration.included_from.last().unwrap_or(&declaration.sls);
        let entries = entries
            .iter()
            .filter(|it| fnmatch(root, &it.sls) || fnmatch(&declaration.sls, &it.sls));
        let mut way = Vec::from_iter(entries.map(ToString::to_string));
        if way.is_empty() {
            let source = if is_named {
                "the command line"
            } else {
                "master_tops"
            };
            way.push(format!("{source} names {root}"));
        }
        let included = declaration
            .included_from
            .iter()
            .rev()
            .skip(1)
            .chain([&declaration.sls]);
        let steps = declaration.included_at.iter().zip(included);
        way.extend(steps.map(|(place, sls)| format!("{place} includes {sls}")));

        let extends = |(name, extension): &&(String, Declaration)| {
            let module = extension.states.keys().next();
            module.is_some_and(|module| index.targets(&high, module, name, false) == [id.clone()])
        };
        let extensions = high.extensions.iter().filter(extends);
        let extensions = extensions.map(|(name, it)| map! {it.place.to_string() => text(name, it)});
        let answer = map! {
            "declared at" => declaration.place.to_string(),
            "brought in by" => way,
            "rendered" => text(id, declaration),
            "extended at" => Value::from_iter(extensions),
        };
        answers.insert(format!("state:{id}"), answer);
    }

    let chunks = job.chunks(high).map_err(|errors| as_error(errors.0))?;
    chunks.iter().for_each(secret_arguments::mark);
    let relations = relations(&chunks, &low::sort(&chunks).map_err(as_error)?);
    for id in &ids {
        let is_own = |at: usize| chunks[at].id == *id;
        let (mut needs, mut needed_by) = (indexmap::IndexSet::new(), indexmap::IndexSet::new());
        for &Relation { from, keyword, to } in &relations {
            needs.extend(is_own(from).then(|| format!("{keyword}: {}", title(&chunks[to]))));
            needed_by.extend(is_own(to).then(|| format!("{keyword}: {}", title(&chunks[from]))));
        }
        let is_excluded = !chunks.iter().any(|chunk| chunk.id == *id);
        let answer = answers.child(format!("state:{id}"));
        answer.extend(map! {
            "excluded" => is_excluded.then_some("an `exclude` leaves it out of the run"),
            "requisites" => Value::from_iter(needs),
            "a requisite of" => Value::from_iter(needed_by),
        });
        answer.retain(|_, value| value.is_truthy());
    }
    Ok(answers)
}

/// The ID itself, or else those of the states with that name.
fn ids_for(asked: &str, high: &High, is_named: bool) -> Result<Vec<String>> {
    if high.declarations.contains_key(asked) {
        return Ok(vec![asked.into()]);
    }
    let has_name = |item: &Value| {
        let names = item.get("name").or(item.get("names"));
        names.is_some_and(|names| names.items().iter().any(|name| name == asked))
    };
    let named = high.declarations.iter().filter(|(_, declaration)| {
        let mut states = declaration.states.values();
        states.any(|state| state.items.iter().any(has_name))
    });
    let ids = Vec::from_iter(named.map(|(id, _)| id.clone()));
    if !ids.is_empty() {
        return Ok(ids);
    }
    let advice = match nearest(asked, high.declarations.keys().map(String::as_str)) {
        Some(near) => format!("; did you mean '{near}'?"),
        None if is_named => String::new(),
        None => "; for an SLS that the top file does not give it, name that SLS last".into(),
    };
    Err(anyhow!(
        "none of its states has the ID or name '{asked}'{advice}"
    ))
}

/// Its lines as the template gave them, or for a renderer that gives no YAML, its data.
fn text(id: &str, declaration: &Declaration) -> String {
    let Some((whole, line)) = &declaration.rendered else {
        let states = declaration.states.iter();
        let states = Map::from_iter(states.map(|(module, state)| (module, state.items.clone())));
        return yaml::dump(&map! {id => states}.into(), yaml::Flow::Never);
    };
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let lines = whole.lines().skip(line.saturating_sub(1));
    let mut lines = lines.filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default();
    let margin = indent(first);
    let is_inside = |line: &&str| indent(line) > margin || line.trim_start().starts_with('#');
    let mut own = Vec::from_iter([first].into_iter().chain(lines.take_while(is_inside)));
    while own
        .pop_if(|line| indent(line) <= margin && line.trim_start().starts_with('#'))
        .is_some()
    {}
    Vec::from_iter(own.iter().map(|line| &line[margin.min(indent(line))..])).join("\n")
}

fn title(chunk: &Chunk) -> String {
    format!("{} {} ({})", chunk.function(), chunk.id, chunk.origin)
}
