//! `pkg`: packages that come, go, or can be upgraded.

use super::{Seen, Sensor, call, settings};
use crate::runtime::prelude::*;

arguments! {
    pub struct Settings {
        pkgs: Vec<String>,
        refresh: bool,
    }
}

struct Packages {
    settings: Settings,
    statuses: Map,
}

pub fn sensor(given: Map) -> Result<Box<dyn Sensor>> {
    let settings: Settings = settings("pkg", given)?;
    ensure!(!settings.pkgs.is_empty(), "name some `pkgs`");
    Ok(Box::new(Packages {
        settings,
        statuses: Map::new(),
    }))
}

impl Sensor for Packages {
    fn look(&mut self, scope: &Scope, seen: &mut Seen) -> Result<()> {
        let mut refresh = self.settings.refresh;
        for name in &self.settings.pkgs {
            let installed = call(scope, "pkg.version", name, Map::new())?;
            let (status, version) = if installed.is_truthy() {
                let keywords = map! {"refresh" => std::mem::take(&mut refresh)};
                match call(scope, "pkg.latest_version", name, keywords)? {
                    newer if newer.is_truthy() => ("upgrade", newer),
                    _ => ("installed", installed),
                }
            } else {
                ("not-installed", Value::Null)
            };
            let before = self.statuses.insert(name, status);
            if before.is_some_and(|before| before != *status) {
                seen.events
                    .push(map! {"pkg" => name, "version" => version, "status" => status});
            }
        }
        Ok(())
    }
}
