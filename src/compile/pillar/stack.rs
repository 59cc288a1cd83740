//! PillarStack: a config file lists YAML files, and each sees what those before it gave.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use crate::data::{Map, Value, map, yaml};
use crate::fileserver::{Root, Tree};
use crate::runtime::Scope;
use crate::template::{self, pipeline};

/// The key that names how a dict, or the list that it begins, is merged.
const STRATEGY: &str = "__";

pub fn read(settings: &Value, scope: &Scope) -> Result<Map> {
    let mut opts = Map::clone(scope.opts());
    opts.insert("allow_undefined", true);
    let (scope, mut stack) = (scope.with_opts(opts), Value::from(Map::new()));
    for config in configs(settings, &scope)? {
        let (config, folder) = (
            Path::new(&config),
            Path::new(&config).parent().unwrap_or(Path::new("")),
        );
        let text = std::fs::read_to_string(config)
            .with_context(|| format!("cannot read {}", config.display()))?;
        let files = Arc::new(Tree::new(vec![Root::from(folder.to_owned())])).files();
        let variables = |stack: &Value| {
            map! {
                "minion_id" => scope.id(),
                "pillarenv" => scope.opts().get("pillarenv"),
                "stack" => stack,
            }
        };
        let listed = template::render_from(
            &files,
            &scope,
            &config.to_string_lossy(),
            &text,
            variables(&stack),
        )?
        .text;
        let patterns: Vec<String> = match yaml::load(&listed) {
            Ok(Value::List(items)) => items.iter().map(Value::to_string).collect(),
            _ => listed
                .lines()
                .map(|line| line.trim().to_owned())
                .filter(|line| !line.is_empty())
                .collect(),
        };
        let escaped = glob::Pattern::escape(&folder.to_string_lossy());
        for path in patterns
            .iter()
            .flat_map(|pattern| glob::glob(&Path::new(&escaped).join(pattern).to_string_lossy()))
            .flatten()
        {
            let (path, mut variables) = (path?, variables(&stack));
            variables.insert("ymlpath", &path);
            let layer = pipeline::read(
                &files,
                &scope,
                &path.to_string_lossy(),
                &std::fs::read(&path)?,
                variables,
                pipeline::DEFAULT,
            )?
            .value;
            if layer.as_map().is_some() {
                stack = merge(stack, layer).with_context(|| path.display().to_string())?;
            }
        }
    }
    Ok(stack.as_map().cloned().unwrap_or_default())
}

/// Paths, or tables that choose paths by a value: `grains:role: {web: PATH}`.
fn configs(settings: &Value, scope: &Scope) -> Result<Vec<String>> {
    let Value::Map(tables) = settings else {
        return Ok(settings.items().iter().map(Value::to_string).collect());
    };
    let pillarenv = scope.opts().get_str("pillarenv").unwrap_or("base");
    let mut configs = Vec::new();
    for (key, table) in tables {
        let value = match key.to_string().split_once(':') {
            Some(("pillar", path)) => scope.pillar()?.traverse(path, ":").cloned(),
            Some(("opts", path)) => scope.opts().traverse(path, ":").cloned(),
            Some(("grains", path)) => scope.grain_at(path, ":")?,
            _ => bail!("'{key}' must begin with pillar:, grains: or opts:"),
        };
        let own = value
            .as_ref()
            .and_then(|value| (**table.as_map()?).get(value));
        let chosen = own.or(table
            .get("__env__")
            .filter(|_| value == Some(pillarenv.into())));
        configs.extend(
            chosen
                .into_iter()
                .flat_map(Value::items)
                .map(|path| path.to_string().replace("__env__", pillarenv)),
        );
    }
    Ok(configs)
}

fn take_strategy(value: &mut Value) -> Option<Value> {
    match value {
        Value::Map(map) => map.remove(STRATEGY),
        Value::List(items) if items.first()?.get(STRATEGY).is_some() => {
            items.remove(0).get(STRATEGY).cloned()
        }
        _ => None,
    }
}

fn without_strategies(mut value: Value) -> Value {
    take_strategy(&mut value);
    match value {
        Value::Map(map) => Value::Map(
            map.into_iter()
                .map(|(key, item)| (key, without_strategies(item)))
                .collect(),
        ),
        other => other,
    }
}

fn merge(old: Value, mut new: Value) -> Result<Value> {
    let strategy = take_strategy(&mut new).map_or("merge-last".into(), |name| name.to_string());
    Ok(match (strategy.as_str(), old, new) {
        ("remove", Value::List(old), Value::List(new)) => {
            old.into_iter().filter(|item| !new.contains(item)).collect()
        }
        ("merge-last", Value::List(first), Value::List(last))
        | ("merge-first", Value::List(last), Value::List(first)) => [first, last].concat().into(),
        ("remove", Value::Map(old), Value::Map(new)) => Value::Map(
            old.into_iter()
                .filter(|(key, _)| !(*new).contains_key(key))
                .collect(),
        ),
        ("merge-last" | "merge-first", Value::Map(mut old), Value::Map(new)) => {
            for (key, value) in new {
                let merged = match (*old).get_mut(&key).map(std::mem::take) {
                    Some(present) if strategy == "merge-first" => {
                        merge(without_strategies(value), present)?
                    }
                    Some(present) => merge(present, value)?,
                    None => without_strategies(value),
                };
                old.insert(key, merged);
            }
            old.into()
        }
        ("overwrite" | "remove" | "merge-last" | "merge-first", _, new) => without_strategies(new),
        _ => bail!("the strategy must be overwrite, merge-first, merge-last or remove"),
    })
}
