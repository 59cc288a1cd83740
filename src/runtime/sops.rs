//! The `sops` renderer: a YAML file that sops encrypted gives way to its plain text.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::host::Live;
use super::{INERT, Lack, Scope};
use crate::data::{Map, Value, locked, yaml};
use crate::function::FromValue;
use crate::secrets;
use crate::sys::process::Command;

const ARGUMENTS: &str = "--decrypt --input-type yaml --output-type yaml /dev/stdin";
const SECONDS: u64 = 60;

/// Many hosts share a file, and sops may ask a server for its key.
static DECRYPTED: LazyLock<Mutex<HashMap<String, String>>> = LazyLock::new(Mutex::default);

pub fn decrypt(text: &str, scope: &Scope) -> Result<String> {
    ensure!(!scope.opts().is_set(INERT), "this file needs sops");
    let mut known = locked(&DECRYPTED);
    if let Some(plain) = known.get(text) {
        return Ok(plain.clone());
    }
    match plain_text(text, scope) {
        Ok(plain) => Ok(known.entry(text.into()).or_insert(plain).clone()),
        Err(error) => made_up(text, scope).ok_or(error),
    }
}

/// For `--check`: the file's keys, with a stand-in for each encrypted value.
fn made_up(text: &str, scope: &Scope) -> Option<String> {
    fn fill(value: &mut Value, word: &Value) {
        match value {
            Value::Map(map) => map.values_mut().for_each(|item| fill(item, word)),
            Value::List(items) => items.iter_mut().for_each(|item| fill(item, word)),
            Value::Str(text) if text.starts_with("ENC[") => *value = word.clone(),
            _ => {}
        }
    }
    let mut sealed = yaml::load(text).ok()?;
    sealed.as_map_mut()?.remove("sops")?;
    fill(&mut sealed, &scope.make_up(Lack::Key("sops"))?);
    Some(format!(
        "#!sops|yaml\n{}",
        yaml::dump(&sealed, yaml::Flow::Never)
    ))
}

fn plain_text(text: &str, scope: &Scope) -> Result<String> {
    let opts = scope.masters_opts().unwrap_or(scope.opts());
    let option = |name| opts.get(name).cloned().unwrap_or_default();
    let arguments = match option("sops_args") {
        Value::List(words) => Some(words.iter().map(Value::to_string).collect()),
        line => shlex::split(line.as_str().unwrap_or(ARGUMENTS)),
    };
    let seconds = Option::from_value(option("sops_timeout")).context("sops_timeout")?;
    let sops = Command::new("sops")
        .args(arguments.context("sops_args has an unclosed quote")?)
        .envs(&Map::from_value(option("sops_env")).context("sops_env")?)
        .stdin(text)
        .timeout(Duration::from_secs(seconds.unwrap_or(SECONDS)));
    let mut output = Live::new(scope.clone())
        .run(&sops)
        .context("install sops")?;
    // Or else it would stand in for a complaint.
    let plain = std::mem::take(&mut output.stdout);
    output.checked()?;
    // A file that brine cannot parse is marked line by line.
    match (yaml::load(&plain), yaml::load(text)) {
        (Ok(plain), Ok(sealed)) => mark(&plain, Some(&sealed)),
        _ => secrets::mark(&plain.as_str().into()),
    }
    Ok(plain)
}

/// Marks all but what the file had in the clear.
fn mark(plain: &Value, sealed: Option<&Value>) {
    match plain {
        Value::Map(map) => map.iter().for_each(|(key, item)| {
            mark(item, sealed.and_then(|it| (**it.as_map()?).get(key)));
        }),
        // An encrypted comment takes a place in the list, so places do not pair up.
        Value::List(items) => {
            let sealed = sealed.map_or(&[][..], Value::items);
            let is_aligned = sealed.len() == items.len();
            for (place, item) in items.iter().enumerate() {
                mark(item, sealed.get(place).filter(|_| is_aligned));
            }
        }
        scalar if sealed != Some(scalar) => secrets::mark(scalar),
        _ => {}
    }
}
