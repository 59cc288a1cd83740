//! The back end that a state's `provider`, or the option `providers`, names in place of the host's
//! own.

use super::prelude::*;

/// A module that has several back ends submits one of these.
pub struct HasProviders {
    pub module: &'static str,
    /// Fails if `Host::provider` names one that it lacks.
    pub check: fn(&Host) -> Result<()>,
}

inventory::collect!(HasProviders);

impl Host {
    /// The modules that the running state's `provider` names a back end for.
    fn state_providers(&self) -> Result<Map> {
        let Some(chunk) = self.chunk() else {
            return Ok(Map::new());
        };
        match chunk.args.get("provider") {
            // There it is an argument for the function that is run.
            Some(Value::Str(_)) if chunk.state == "module" => Ok(Map::new()),
            Some(Value::Str(name)) if !name.is_empty() => Ok(map! {&chunk.state => name}),
            given => Map::from_value(given.cloned().unwrap_or_default()).context("`provider`"),
        }
    }

    pub fn provider(&self, module: &str) -> Result<Option<String>> {
        let for_the_host = || self.opts().get("providers")?.get(module).cloned();
        Ok(self
            .state_providers()?
            .remove(module)
            .or_else(for_the_host)
            .map(|name| name.to_string()))
    }

    /// Fails if the running state names a back end that brine does not have.
    pub fn check_providers(&self) -> Result<()> {
        for (module, name) in self.state_providers()? {
            let Some(known) =
                inventory::iter::<HasProviders>().find(|known| module == *known.module)
            else {
                bail!("brine has no `provider` for {module}, so not '{name}'; remove it");
            };
            (known.check)(self)?;
        }
        Ok(())
    }
}
