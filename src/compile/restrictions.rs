//! What a host's settings forbid of a whole state run, before any of it is compiled.

use anyhow::{Result, bail, ensure};

use super::Minion;
use crate::runtime::engine::limits::{DISABLED, SALTENV_IS_LOCKED, sls_refusal};
use crate::runtime::{Scope, restrictions};
use crate::wire::Level;

impl Minion {
    /// The environment that a call is kept to, if any. salt-ssh applies a minion's `saltenv` to the
    /// top file alone.
    pub(super) fn saltenv(
        &self,
        asked: Option<String>,
        names_sls: bool,
        scope: &Scope,
    ) -> Result<Option<String>> {
        let own = self
            .opts
            .get("saltenv")
            .filter(|name| name.is_truthy())
            .map(ToString::to_string);
        if self.opts.is_set("lock_saltenv") {
            let locked = own.unwrap_or("base".into());
            ensure!(
                asked.is_none_or(|asked| asked == locked),
                "{SALTENV_IS_LOCKED} from {locked}"
            );
            return Ok(Some(locked));
        }
        match own {
            Some(own) if asked.is_none() && names_sls && own != "base" => {
                let advice = format!("pass saltenv={own}, or set lock_saltenv");
                scope.log(
                    Level::Warning,
                    format!("as under salt-ssh, a named SLS comes from base; {advice}"),
                );
                Ok(Some("base".into()))
            }
            own => Ok(asked.or(own)),
        }
    }
}

/// A function that only looks at states is not held back.
fn disabled(function: &str, scope: &Scope) -> Result<Vec<String>> {
    if function.starts_with("state.show_") || function.ends_with("_exists") {
        return Ok(Vec::new());
    }
    Ok(restrictions::list(scope.grain(DISABLED)?.as_ref()))
}

pub fn permit_highstate(function: &str, scope: &Scope) -> Result<()> {
    ensure!(
        !disabled(function, scope)?
            .iter()
            .any(|entry| entry == "highstate"),
        "Salt highstate run is disabled. To re-enable, take highstate out of the grain {DISABLED}"
    );
    Ok(())
}

pub fn permit_named(function: &str, named: &[String], scope: &Scope) -> Result<()> {
    let disabled = disabled(function, scope)?;
    match named.iter().find_map(|sls| sls_refusal(&disabled, sls)) {
        Some(refusal) => bail!(refusal),
        None => Ok(()),
    }
}
