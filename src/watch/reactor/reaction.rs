//! Reads the reactions of a rendered file, in Salt's older schema and its newer one.
//!
//! The holes of `template::confine` are filled last, so a host's text never becomes a keyword.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::super::order::{Client, Order};
use crate::data::{Arguments, Map, Value, yaml};
use crate::function::{FromValue, asks_for_dry_run, keyword};
use crate::roster::Expression;
use crate::template::confine::Holes;
use crate::template::pipeline::Document;

/// Salt's compiler reads these for itself, and `timeout` is for a caller that waits.
const WITHOUT_EFFECT: [&str; 3] = ["name", "order", "timeout"];
/// They would hold the job back, or send its returns elsewhere.
const UNSUPPORTED: [&str; 6] = [
    "ret",
    "ret_config",
    "ret_kwargs",
    "batch",
    "subset",
    "delimiter",
];

pub struct Reaction {
    /// `FILE:LINE`, which unlike an ID is the same for every event.
    pub place: String,
    pub order: Order,
}

/// Each `CLIENT.FUNCTION` of the file, with its place and its settings.
fn each(
    document: &Document,
    mut visit: impl FnMut(&str, &str, &str, Map) -> Result<()>,
) -> Result<()> {
    let start = document.place(1);
    let declarations = document
        .value
        .as_map()
        .with_context(|| format!("{start}: expected lines of `ID: reaction`"))?;
    for (index, body) in declarations.values().enumerate() {
        let line = document.outline.children.get(index).map_or(1, |it| it.line);
        let place = document.place(line).to_string();
        let calls = match body {
            Value::Map(calls) => calls.clone(),
            bare => Map::from_iter([(bare, ())]),
        };
        for (name, settings) in calls {
            let (name, mut settings) = (name.to_string(), settings.items().to_vec());
            // The function may stand among the settings, as a state's does.
            let apart = settings
                .extract_if(.., |it| it.as_str().is_some() && !name.contains('.'))
                .next();
            let read = || {
                let parts = name.split_once('.').or(apart
                    .as_ref()
                    .and_then(Value::as_str)
                    .map(|function| (&*name, function)));
                let (client, function) =
                    parts.context("a reaction is named like `local.state.apply`")?;
                let settings = Map::from_value(settings.into())
                    .map_err(|error| anyhow!("each setting {error}"))?;
                ensure!(
                    ["local", "cmd", "runner", "caller"].contains(&client),
                    "brine has no reactions of the kind `{client}`; it has local, runner and caller"
                );
                let needs_target = ["local", "cmd"].contains(&client);
                ensure!(
                    !needs_target || settings.contains_key("tgt"),
                    "name the hosts, with `- tgt:`"
                );
                visit(&place, client, function, settings)
            };
            read().with_context(|| place.clone())?;
        }
    }
    Ok(())
}

/// What can be judged without an event.
pub fn vet_all(document: &Document) -> Result<()> {
    each(document, |_, _, _, _| Ok(()))
}

pub fn read_all(document: &Document, holes: &Holes) -> Result<Vec<Reaction>> {
    let mut reactions = Vec::new();
    each(document, |place, client, function, mut settings| {
        let client = match client {
            "runner" => Client::Runner,
            "caller" => Client::Caller,
            _ => Client::Local(target(&mut settings, holes)?),
        };
        let mut arguments = arguments(&mut settings, &client, holes)?;
        settings.retain(|name, _| !WITHOUT_EFFECT.iter().any(|it| name == *it));
        if matches!(client, Client::Runner) {
            arguments
                .keywords
                .extend(filled(std::mem::take(&mut settings).into(), holes)?);
        }
        for name in settings.keys().map(Value::to_string) {
            ensure!(
                !UNSUPPORTED.contains(&&*name),
                "brine does not support `{name}` in a reaction; remove it"
            );
            ensure!(
                !asks_for_dry_run(&name),
                "`{name}` would be ignored, so nothing was done; put it under `args`"
            );
            log::warn!(
                "{place}: `{name}` is ignored, as in Salt; an argument of the function goes under `args`"
            );
        }
        let order = Order {
            client,
            function: holes.fill_text(function),
            arguments,
        };
        reactions.push(Reaction {
            place: place.into(),
            order,
        });
        Ok(())
    })?;
    Ok(reactions)
}

fn filled(keywords: Value, holes: &Holes) -> Result<Map> {
    Map::from_value(holes.fill(keywords)).map_err(|error| anyhow!("the keyword arguments {error}"))
}

fn target(settings: &mut Map, holes: &Holes) -> Result<Expression> {
    let mut take = |name| settings.remove(name).map(|value| holes.fill(value));
    let (given, kind) = (
        take("tgt").unwrap_or_default(),
        take("tgt_type").or(take("expr_form")),
    );
    let text = Vec::from_iter(given.items().iter().map(Value::to_string)).join(",");
    ensure!(!text.is_empty(), "`tgt` is empty");
    let usual = if given.as_list().is_some() {
        "list"
    } else {
        "glob"
    };
    Ok(Expression {
        kind: kind.map_or(usual.into(), |kind| kind.to_string()),
        text,
    })
}

fn arguments(settings: &mut Map, client: &Client, holes: &Holes) -> Result<Arguments> {
    let [args, arg, kwarg] =
        ["args", "arg", "kwarg"].map(|name| settings.remove(name).unwrap_or_default());
    if !args.is_null() {
        if !arg.is_null() || !kwarg.is_null() {
            bail!("`args` cannot go with `arg` or `kwarg`; move them into it");
        }
        let is_positional = args
            .as_list()
            .is_some_and(|items| items.iter().any(|it| it.as_map().is_none()));
        return Ok(match client {
            Client::Caller if is_positional => holes.fill(args).items().to_vec().into(),
            _ => filled(args, holes)?.into(),
        });
    }
    let mut arguments = Arguments::default();
    let listed = match arg {
        Value::List(items) => items,
        whole => {
            arguments.positional = holes.fill(whole).items().to_vec();
            Vec::new()
        }
    };
    for mut item in listed {
        // Only a minion reads `KEY=VALUE`.
        let named = item
            .as_str()
            .filter(|_| matches!(client, Client::Local(_)))
            .and_then(keyword);
        if let Some((name, text)) = named.filter(|(name, _)| holes.fill_text(name) == *name) {
            let value = match holes.fill_text(text) == text {
                true => yaml::argument(text),
                false => {
                    yaml::load_with(text, &mut |word| holes.read_plain(word)).unwrap_or(text.into())
                }
            };
            arguments.keywords.insert(name, holes.fill(value));
        } else if item
            .as_map_mut()
            .is_some_and(|it| it.remove("__kwarg__").is_some())
        {
            arguments.keywords.extend(filled(item, holes)?);
        } else {
            arguments.positional.push(holes.fill(item));
        }
    }
    arguments.keywords.extend(filled(kwarg, holes)?);
    Ok(arguments)
}
