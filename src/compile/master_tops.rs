//! `master_tops`, borrowed from Salt. One that fails stops the highstate, whose states would else be
//! left out.

use anyhow::{Context, Result};

use super::Master;
use super::high::Matches;
use crate::data::{Arguments, Map, Value};
use crate::function::FromValue;
use crate::roster::Fields;
use crate::runtime::Scope;
use crate::runtime::python::plugins;

pub fn add(master: &Master, scope: &Scope, matches: &mut Matches) -> Result<()> {
    for name in Fields(&master.opts).map("master_tops")?.keys() {
        let opts = master.with_masters_python(master.pillar_opts(Map::clone(scope.opts())));
        let scope = scope.with_opts(opts).with_calls_here();
        let found = plugins::call(&scope, "top", &format!("{name}.top"), Arguments::default());
        let found = found.and_then(Map::from_value);
        for (saltenv, names) in found.with_context(|| format!("master_tops: {name}"))? {
            let listed = matches.entry(saltenv.to_string()).or_default();
            let mut parts = [
                listed.clone(),
                names.items().iter().map(Value::to_string).collect(),
            ];
            if master.opts.is_set("master_tops_first") {
                parts.reverse();
            }
            *listed = Vec::from_iter(indexmap::IndexSet::<String>::from_iter(parts.concat()));
        }
    }
    Ok(())
}
