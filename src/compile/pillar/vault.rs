//! The `vault` ext_pillar.

use anyhow::{Context, Result, bail};

use super::Merging;
use crate::data::merge::Strategy;
use crate::data::{Map, Value, map};
use crate::runtime::Scope;
use crate::runtime::vault::{Vault, Withheld, facts, patterns};
use crate::wire::Level;

/// In the order in which a list gives them.
const SETTINGS: [&str; 4] = ["path", "nesting_key", "merge_strategy", "merge_lists"];

/// As in Salt, a path that is missing or denied adds nothing: one pattern serves every host.
pub fn read(settings: &Value, scope: &Scope) -> Result<Map> {
    let mut settings = match settings {
        Value::Map(named) => named.clone(),
        listed => SETTINGS.into_iter().zip(listed.items()).collect(),
    };
    let line = settings.remove("conf").or(settings.remove("path"));
    let line = line.map(|line| line.to_string()).unwrap_or_default();
    let pattern = line
        .split_whitespace()
        .find_map(|word| word.strip_prefix("path="))
        .or(line.split_whitespace().next())
        .context("it needs a path")?;
    let nesting_key = settings.remove("nesting_key").filter(Value::is_truthy);
    let mut merging = Merging::of(scope.opts())?;
    if let Some(strategy) = settings.remove("merge_strategy").filter(Value::is_truthy) {
        merging.strategy = Strategy::named(&strategy.to_string())?;
    }
    if let Some(flag) = settings.remove("merge_lists").filter(|it| !it.is_null()) {
        merging.merge_lists = flag.as_flag().context("merge_lists")?;
    }
    if let Some((unknown, _)) = settings.first() {
        bail!("it has no setting `{unknown}`");
    }

    let (vault, mut pillar) = (Vault::of_scope(scope)?, Map::new());
    for path in patterns::expand(pattern, &facts(scope)?)? {
        match vault
            .read(&path, false, None)
            .map_err(anyhow::Error::downcast)
        {
            Ok(Value::Map(secret)) => merging.merge(&mut pillar, secret),
            Ok(other) => bail!("{path} is a {}, not a dict", other.type_name()),
            Err(Ok(missing @ Withheld::Missing(_))) => scope.log(Level::Info, missing.to_string()),
            Err(Ok(denied)) => scope.log(Level::Warning, denied.to_string()),
            Err(Err(error)) => return Err(error),
        }
    }
    Ok(match nesting_key {
        Some(key) => map! {key => pillar},
        None => pillar,
    })
}
