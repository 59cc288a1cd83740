//! The grains of a pretended host.

use anyhow::{Context, Result, bail};

use crate::data::{Map, Value, map, yaml};
use crate::runtime::grains::SALT_VERSION;

pub const DEFAULT: &str = "debian-12";
const PROFILES: &str = include_str!("profiles.yaml");

/// Takes the name of a profile, or the path of a saved `grains.items`, which may still be under its
/// host's ID.
pub fn load(choice: &str) -> Result<Map> {
    let profiles = yaml::load(PROFILES)?;
    let (profiles, common) = (
        profiles.get("profiles").and_then(Value::as_map),
        profiles.get("common"),
    );
    if let Some(own) = profiles.and_then(|profiles| profiles.get(choice)) {
        let version = SALT_VERSION.map(|part| part.to_string()).join(".");
        let salt = map! {"saltversion" => version, "saltversioninfo" => SALT_VERSION.to_vec()};
        return Ok(common
            .into_iter()
            .chain([own])
            .filter_map(Value::as_map)
            .cloned()
            .chain([salt])
            .flatten()
            .collect());
    }
    let names: Vec<String> = profiles
        .into_iter()
        .flat_map(|profiles| profiles.keys().map(Value::to_string))
        .collect();
    let text = std::fs::read_to_string(choice);
    let text = text.with_context(|| {
        format!(
            "--grains-from takes a file or one of {}; cannot read {choice}",
            names.join(", ")
        )
    })?;
    match yaml::load(&text).with_context(|| choice.to_owned())? {
        Value::Map(hosts) if hosts.len() == 1 && hosts[0].get("os").is_some() => {
            Ok(hosts[0].as_map().cloned().unwrap_or_default())
        }
        Value::Map(grains) if grains.contains_key("os") => Ok(grains),
        _ => bail!(
            "{choice} does not hold one host's grains; save them with: brine HOST grains.items \
             --out=json"
        ),
    }
}

/// The grains that follow from a host's ID.
pub fn named(id: &str) -> Map {
    let (host, domain) = id.split_once('.').unwrap_or((id, ""));
    map! {"host" => host, "nodename" => host, "localhost" => host, "fqdn" => id, "domain" => domain}
}
