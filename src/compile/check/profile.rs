//! The grains of a pretended host.

use anyhow::{Context, Result, bail};

use crate::data::{Map, Value, map, yaml};
use crate::roster::Target;
use crate::runtime::grains::SALT_VERSION;

pub const DEFAULT: &str = "debian-12";
const PROFILES: &str = include_str!("profiles.yaml");

pub struct Profile {
    grains: Map,
    /// They are a real host's, so those of the tree's `_grains` are among them.
    pub is_saved: bool,
}

/// Takes the name of a profile, or the path of a saved `grains.items`, which may still be under its
/// host's ID.
pub fn load(choice: &str) -> Result<Profile> {
    let profiles = yaml::load(PROFILES)?;
    let (profiles, common) = (
        profiles.get("profiles").and_then(Value::as_map),
        profiles.get("common"),
    );
    if let Some(own) = profiles.and_then(|profiles| profiles.get(choice)) {
        let version = SALT_VERSION.map(|part| part.to_string()).join(".");
        let salt = map! {"saltversion" => version, "saltversioninfo" => SALT_VERSION.to_vec()};
        let parts = common.into_iter().chain([own]).filter_map(Value::as_map);
        let mut grains: Map = parts.cloned().chain([salt]).flatten().collect();
        for (lsb, own) in [
            ("id", "osfullname"),
            ("release", "osrelease"),
            ("codename", "oscodename"),
        ] {
            let value = grains.get(own).cloned().unwrap_or_default();
            grains
                .entry(format!("lsb_distrib_{lsb}").into())
                .or_insert(value);
        }
        return Ok(Profile {
            grains,
            is_saved: false,
        });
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
    let grains = match yaml::load(&text).with_context(|| choice.to_owned())? {
        Value::Map(hosts) if hosts.len() == 1 && hosts[0].get("os").is_some() => {
            hosts[0].as_map().cloned().unwrap_or_default()
        }
        Value::Map(grains) if grains.contains_key("os") => grains,
        _ => bail!(
            "{choice} does not hold one host's grains; save them with: brine HOST grains.items \
             --out=json"
        ),
    };
    Ok(Profile {
        grains,
        is_saved: true,
    })
}

impl Profile {
    pub fn of_real_host(grains: Map) -> Profile {
        Profile {
            grains,
            is_saved: true,
        }
    }

    /// `own` are those of the tree's `_grains`.
    pub fn for_host(&self, target: &Target, own: Map) -> Map {
        let id = &target.id;
        let (host, domain) = id.split_once('.').unwrap_or((id, ""));
        let mut grains = map! {
            "host" => host, "nodename" => host, "localhost" => host, "fqdn" => id, "domain" => domain,
        };
        grains.extend(
            [self.grains.clone(), own, target.grains.clone()]
                .into_iter()
                .flatten(),
        );
        grains.insert("id", id);
        grains
    }
}
