//! The pillar of a job that has no use for it, except to keep it out of its record.

use std::sync::Arc;

use anyhow::{Result, bail};

use super::{Link, Master, Minion};
use crate::data::Map;
use crate::fileserver::Roots;
use crate::runtime::{Controller, INERT, Remote};
use crate::wire::{Call, Return};

/// What it takes to learn a host's pillar.
#[derive(Clone, Copy, PartialEq)]
pub enum PillarCost {
    /// There is none.
    Nothing,
    Rendering,
    /// Other programs or servers, which a job that reads no pillar must not wait for.
    External,
}

struct OnlyGrains(Map);

impl Link for OnlyGrains {
    fn grains(&self) -> Result<Map> {
        Ok(self.0.clone())
    }
}

impl Remote for OnlyGrains {
    fn call(&self, call: Call) -> Result<Return> {
        bail!("{} needs the host", call.function)
    }
}

impl Master {
    pub fn pillar_cost(&self) -> PillarCost {
        let has_top_file = |roots: Roots| {
            let folders = roots
                .environments()
                .into_iter()
                .chain(["base".into()])
                .flat_map(|name| roots.folders(&name));
            Vec::from_iter(folders)
                .iter()
                .any(|folder| folder.join(self.top_file()).exists())
        };
        if self.opts.is_set("ext_pillar") {
            PillarCost::External
        } else if self.opts.is_set("pillar")
            || Roots::from_opts(&self.opts, "pillar_roots", "/srv/pillar").is_ok_and(has_top_file)
        {
            PillarCost::Rendering
        } else {
            PillarCost::Nothing
        }
    }

    /// `None` if it does not render without running a program or asking a host.
    pub fn inert_pillar(self: &Arc<Self>, id: &str, minion_opts: &Map, grains: Map) -> Option<Map> {
        let mut opts = minion_opts.clone();
        opts.insert(INERT, true);
        self.pillar_before_login(id, &opts, grains).ok()
    }

    pub fn pillar_before_login(
        self: &Arc<Self>,
        id: &str,
        minion_opts: &Map,
        grains: Map,
    ) -> Result<Map> {
        Minion::new(self, id, minion_opts, Arc::new(OnlyGrains(grains))).pillar()
    }
}
