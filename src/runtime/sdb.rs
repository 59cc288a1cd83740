//! `sdb://PROFILE/NAME`: a value from the environment, from YAML files or from Vault.

use anyhow::{Context, Result, bail};

use super::{Lack, Scope, gpg};
use crate::data::merge::Strategy;
use crate::data::{Arguments, Map, Value, yaml};
use crate::secrets;
use crate::sys::READER;

pub const GET: &str = "sdb.get";

/// Where a profile that the host has itself is read, while an SLS file is rendered. Under salt-ssh
/// that depends on the function.
#[derive(PartialEq)]
pub enum Reader {
    Controller,
    Host,
}

/// The profile's name, and the rest.
pub fn parts(value: &Value) -> Option<(&str, &str)> {
    value.as_str()?.strip_prefix("sdb://")?.split_once('/')
}

fn driver(profile: &Value) -> Option<&str> {
    profile.get("driver")?.as_str()
}

/// Salt gives the URI back when it lacks the profile. That would end up as a password, so it is an
/// error here.
pub fn look_up(uri: Value, scope: &Scope, reader: Reader) -> Result<Value> {
    let Some((name, key)) = parts(&uri) else {
        return Ok(uri);
    };
    let (pillar, master) = (scope.pillar()?, scope.masters_opts());
    let find = |source: &Map| source.get(name).filter(|it| driver(it).is_some()).cloned();
    let own = find(scope.opts()).or_else(|| find(&pillar));
    let arguments = || Arguments::from(vec![uri.clone()]);
    let for_host = own.as_ref().filter(|it| driver(it) != Some("vault"));
    let value = match (for_host, master) {
        (Some(profile), _) if reader == Reader::Host || master.is_none() => {
            scope.on_host(GET, arguments(), |_| read(name, profile, key, scope))?
        }
        (_, None) => scope.ask_controller(GET, arguments())?,
        (_, Some(master)) => match own.or_else(|| find(master)) {
            Some(profile) if driver(&profile) == Some("vault") => {
                from_vault(key, master, Some(scope))
                    .or_else(|error| scope.make_up(Lack::Key("Vault")).ok_or(error))?
            }
            Some(profile) => read(name, &profile, key, scope)?,
            None => bail!(
                "there is no sdb profile '{name}'; add `{name}: {{driver: env}}` or the like to \
                 the master config"
            ),
        },
    };
    secrets::mark(&value);
    Ok(value)
}

/// Replaces each URI in a part of the master config or of the roster. Of one whose profile brine
/// cannot read, `unknown` decides.
#[cfg(feature = "controller")]
pub fn resolve(
    value: &mut Value,
    master: &Map,
    drivers: &[&str],
    unknown: &dyn Fn(&str) -> Result<()>,
) -> Result<()> {
    let inner = |item: &mut Value| resolve(item, master, drivers, unknown);
    match value {
        Value::Map(map) => return map.values_mut().try_for_each(inner),
        Value::List(items) => return items.iter_mut().try_for_each(inner),
        _ => {}
    }
    let Some((name, key)) = parts(value) else {
        return Ok(());
    };
    let profile = master.get(name).unwrap_or(&Value::Null);
    let found = match driver(profile).filter(|driver| drivers.contains(driver)) {
        Some("vault") => from_vault(key, master, None),
        Some(_) => read(
            name,
            profile,
            key,
            &super::standalone_scope().with_opts(master.clone()),
        ),
        None => return unknown(name),
    };
    *value = found.with_context(|| value.to_string())?;
    secrets::mark(value);
    Ok(())
}

/// Vault's own login may come from the other drivers, so they are first. `--check` needs no secret.
/// A URI that is left is an error where `config.get` finds it.
#[cfg(feature = "controller")]
pub fn resolve_config(mut opts: Map) -> Result<Map> {
    let rounds: &[&[&str]] = &[&["env", "yaml"], &["vault"]];
    for drivers in &rounds[..if opts.is_set("check") { 1 } else { 2 }] {
        let master = opts.clone();
        // A minion's options are for the host to look up.
        for (name, value) in opts.iter_mut().filter(|it| *it.0 != *"ssh_minion_opts") {
            resolve(value, &master, drivers, &|_| Ok(())).with_context(|| format!("`{name}`"))?;
        }
    }
    Ok(opts)
}

fn read(name: &str, profile: &Value, key: &str, scope: &Scope) -> Result<Value> {
    match driver(profile).unwrap_or_default() {
        "env" => Ok(crate::sys::os::variable(key).into()),
        "yaml" => from_files(profile, key, scope),
        other => bail!(
            "the sdb profile '{name}' has the driver {other}, but brine has only env, yaml and \
             vault; use an ext_pillar of kind cmd_json"
        ),
    }
}

fn from_files(profile: &Value, key: &str, scope: &Scope) -> Result<Value> {
    let how = |name| profile.get("merge")?.get(name);
    let strategy = Strategy::named(how("strategy").and_then(Value::as_str).unwrap_or("smart"))?;
    let merges_lists = how("merge_lists").is_some_and(Value::is_truthy);
    let mut data = Map::new();
    for file in profile.get("files").map_or(&[][..], Value::items) {
        let text = READER.read_text(file.to_string())?;
        let text = text.with_context(|| format!("there is no {file}"))?;
        match yaml::load(&text).with_context(|| file.to_string())? {
            Value::Map(more) => strategy.merge(&mut data, more, merges_lists),
            Value::Null => {}
            other => bail!("{file} holds a {}, not a dict", other.type_name()),
        }
    }
    let found = data.traverse(key, ":").into();
    match profile.get("gpg").is_some_and(Value::is_truthy) {
        true => gpg::decrypt(found, scope),
        false => Ok(found),
    }
}

/// `PATH/KEY` or `PATH?KEY`, and else the whole secret. `None`, as in Salt, if there is neither.
#[cfg(feature = "controller")]
fn from_vault(place: &str, master: &Map, scope: Option<&Scope>) -> Result<Value> {
    use super::vault::{Vault, Withheld};
    let vault = scope.map_or_else(|| Vault::of_master(master), Vault::of_scope)?;
    let parts = place.rsplit_once('?').or(place.rsplit_once('/'));
    let (path, key) = parts.context("it needs a path and a key, as in secret/app/password")?;
    let is_missing =
        |error: &anyhow::Error| matches!(error.downcast_ref(), Some(Withheld::Missing(_)));
    let first = match vault.read(path, false, None) {
        Ok(secret) => return Ok(secret.get(key).into()),
        Err(error) => error,
    };
    let whole =
        (first.is::<Withheld>() && !place.contains('?')).then(|| vault.read(place, false, None));
    match whole {
        Some(Err(error)) if !is_missing(&error) => Err(error),
        Some(Ok(secret)) => Ok(secret),
        _ if is_missing(&first) => Ok(Value::Null),
        _ => Err(first),
    }
}

#[cfg(not(feature = "controller"))]
fn from_vault(_: &str, _: &Map, _: Option<&Scope>) -> Result<Value> {
    bail!("only the controller reads Vault")
}
