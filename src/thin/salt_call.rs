//! Stands in for a missing `salt-call`, so that a command like `salt-call service.restart nginx`
//! works in a run.

use std::io::Write;

use anyhow::{Context, Result, bail};

use crate::data::nested::nested;
use crate::data::terminal::Palette;
use crate::data::{Arguments, Value, json, map, yaml};
use crate::runtime::standalone_scope;
use crate::sys::ExitCode;

/// Flags that change nothing here, and take no value or one.
const IDLE_FLAGS: [&str; 4] = [
    "--local",
    "--no-color",
    "--retcode-passthrough",
    "--skip-grains",
];
const IDLE_OPTIONS: [&str; 3] = ["-l", "--log-level", "--log-file-level"];

pub fn run(words: &[String]) -> Result<ExitCode> {
    let (mut format, mut plain) = ("nested", Vec::new());
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (flag, joined) = word
            .split_once('=')
            .map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
        let mut value = || {
            joined
                .or_else(|| words.next().map(String::as_str))
                .with_context(|| format!("{flag} needs a value"))
        };
        match flag {
            "--out" | "--output" => format = value()?,
            _ if IDLE_OPTIONS.contains(&flag) => _ = value()?,
            _ if IDLE_FLAGS.contains(&flag) => {}
            _ if flag.starts_with("--") || (flag.starts_with('-') && plain.is_empty()) => {
                bail!("the stand-in for salt-call lacks {flag}")
            }
            _ => plain.push(word.clone()),
        }
    }
    let (function, arguments) = plain.split_first().context("name a function")?;
    // Before the call, so that a mistake here changes nothing.
    let layout = layout(format)?;
    let returned =
        standalone_scope().call_for_operator(function, Arguments::from_words(arguments, &[]));
    let text = layout(returned.value.map_err(anyhow::Error::msg)?);
    if !text.is_empty() {
        writeln!(std::io::stdout(), "{}", text.trim_end())?;
    }
    Ok(ExitCode::from(u8::from(returned.retcode != 0)))
}

fn layout(format: &str) -> Result<fn(Value) -> String> {
    Ok(match format {
        "nested" => |value| format!("local:\n{}", nested(&value, 4, Palette { is_on: false })),
        "json" => |value| {
            json::dump(
                &map! {"local" => value}.into(),
                json::Style {
                    indent: Some(4),
                    ..json::ONE_LINE
                },
            )
        },
        "yaml" => |value| yaml::dump(&map! {"local" => value}.into(), yaml::Flow::Never),
        "txt" => |value| {
            value
                .to_string()
                .lines()
                .map(|line| format!("local: {line}\n"))
                .collect()
        },
        "newline_values_only" => |value| {
            value
                .items()
                .iter()
                .map(|item| format!("{item}\n"))
                .collect()
        },
        "quiet" => |_| String::new(),
        other => bail!("the stand-in for salt-call lacks --out={other}"),
    })
}
