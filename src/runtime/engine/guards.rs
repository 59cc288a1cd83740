//! `onlyif`, `unless`, `creates` and `check_cmd`. As in Salt, they run in a dry run too.

use super::{keywords, slots};
use crate::function::Binder;
use crate::runtime::prelude::*;
use crate::runtime::restrictions;
use crate::runtime::user_command::Options;
use crate::wire::{Chunk, Level};

/// The comment for a state that its guards hold back. Fails if one of them gives no answer.
pub fn veto(chunk: &Chunk, live: &Live) -> Result<Option<String>> {
    let mut findings: Vec<(bool, String)> = Vec::new();
    for (keyword, vetoes_when) in [("onlyif", false), ("unless", true)] {
        let Some(conditions) = chunk
            .args
            .get(keyword)
            .map(Value::items)
            .filter(|it| !it.is_empty())
        else {
            continue;
        };
        let mut all_hold = true;
        for condition in conditions {
            all_hold = holds(keyword, condition, chunk, live)
                .with_context(|| could_not_run(keyword, chunk))?;
            if !all_hold {
                break;
            }
        }
        findings.push((
            all_hold == vetoes_when,
            format!("{keyword} condition is {all_hold}"),
        ));
    }
    let exists = |path: &Value| {
        let is_there =
            is_there(&path.to_string(), live).with_context(|| could_not_run("creates", chunk))?;
        let answer = if is_there { "exists" } else { "is missing" };
        explain("creates", path, answer, chunk, live);
        anyhow::Ok(is_there)
    };
    match chunk.args.get("creates") {
        None => {}
        Some(path @ Value::Str(_)) if exists(path)? => {
            findings.push((true, format!("{path} exists")))
        }
        Some(Value::List(paths))
            if !paths
                .iter()
                .map(exists)
                .collect::<Result<Vec<_>>>()?
                .contains(&false) =>
        {
            findings.push((true, "All files in creates exist".into()));
        }
        Some(_) => findings.push((false, "Creates files not found".into())),
    }
    let (vetoes, comments): (Vec<bool>, Vec<String>) = findings.into_iter().unzip();
    Ok(vetoes.contains(&true).then(|| comments.join("\n")))
}

fn could_not_run(keyword: &str, chunk: &Chunk) -> String {
    format!("{}: {keyword} could not run", chunk.origin)
}

/// A folder that may not be entered could hold it.
fn is_there(path: &str, host: &Host) -> Result<bool> {
    Ok(host
        .metadata(path)
        .with_context(|| format!("cannot look for {path}"))?
        .is_some())
}

/// For `-l debug`. What the command printed is left out, since it is the host's and not masked.
fn explain(keyword: &str, condition: &Value, answer: &str, chunk: &Chunk, live: &Live) {
    let is_hidden =
        chunk.args.is_set("no_log") || chunk.args.get_str("output_loglevel") == Some("quiet");
    let condition = match is_hidden {
        true => "(hidden)".into(),
        false => condition.to_string(),
    };
    let line = format!("{}: {keyword} `{condition}`: {answer}", chunk.id);
    live.log(Level::Debug, line);
}

fn holds(keyword: &str, condition: &Value, chunk: &Chunk, live: &Live) -> Result<bool> {
    let (holds, answer) = match condition {
        Value::Str(line) => {
            let status = status_of(line, command_options(chunk), live)?;
            (status == 0, format!("exit status {status}"))
        }
        Value::Map(call) => function_holds(call.clone(), live).map(|it| (it, it.to_string()))?,
        // YAML makes these of the commands `true` and `false`, and Jinja of a condition.
        Value::Bool(answer) => (*answer, answer.to_string()),
        other => bail!(
            "it takes commands, or dicts with `fun`, not a {}",
            other.type_name()
        ),
    };
    explain(keyword, condition, &answer, chunk, live);
    Ok(holds)
}

/// Whether the folder, the user or the shell that the guards run with is not really there.
pub fn lacks_surroundings(chunk: &Chunk, host: &Host) -> bool {
    let options = command_options(chunk);
    let named = |name: &&str| !name.is_empty();
    let user = options
        .get_str("runas")
        .or(host.invocation.runas.as_deref());
    options
        .get_str("cwd")
        .is_some_and(|folder| Path::new(folder).is_absolute() && !crate::sys::READER.exists(folder))
        || user
            .filter(named)
            .is_some_and(|name| host.user(name).is_none())
        || options
            .get_str("shell")
            .filter(named)
            .is_some_and(|shell| host.which(shell).is_none())
}

fn command_options(chunk: &Chunk) -> Map {
    let excluded = chunk
        .args
        .get("cmd_opts_exclude")
        .map_or(&[][..], Value::items);
    let shared = keywords::OF_GUARDS
        .into_iter()
        .filter(|&key| key != "root" && !excluded.contains(&key.into()));
    let mut options: Map = shared
        .filter_map(|key| Some((key, chunk.args.get(key)?)))
        .collect();
    if excluded.contains(&"runas".into()) {
        options.insert("runas", "");
    }
    options
}

/// Any exit status is an answer, even the shell's 127. A command that was killed has given none.
fn status_of(line: &str, options: Map, live: &Live) -> Result<i32> {
    restrictions::permit_function(live.opts(), "cmd.retcode")?;
    let options: Options = Binder::new("cmd.retcode", options.into(), |_| false).bind()?;
    let output = options
        .run(options.command(&line.into(), true, live)?, line, live)?
        .output;
    ensure!(!output.timed_out, "it ran out of time");
    ensure!(output.retcode >= 0, "signal {} ended it", -output.retcode);
    Ok(output.retcode)
}

fn function_holds(mut call: Map, live: &Live) -> Result<bool> {
    let function = call
        .remove("fun")
        .context("a dict needs `fun`, the function to call")?
        .to_string();
    let wanted = call.remove("get_return");
    slots::fill(&mut call, live)?;
    let positional = call
        .remove("args")
        .map_or_else(Vec::new, |args| args.items().to_vec());
    let returned = live.call_for_return(
        &function,
        Arguments {
            positional,
            keywords: call,
        },
    )?;
    let value = returned.value.map_err(anyhow::Error::msg)?;
    let value = match wanted {
        Some(path) => path
            .to_string()
            .split(':')
            .try_fold(&value, Value::step)
            .cloned()
            .unwrap_or_default(),
        None => value,
    };
    Ok(returned.retcode == 0 && value.is_truthy())
}

pub fn all_succeed(commands: &Value, chunk: &Chunk, live: &Live) -> Result<bool> {
    for line in commands.items() {
        let status =
            status_of(&line.to_string(), Map::new(), live).context("check_cmd could not run")?;
        explain(
            "check_cmd",
            line,
            &format!("exit status {status}"),
            chunk,
            live,
        );
        if status != 0 {
            return Ok(false);
        }
    }
    Ok(true)
}
