use super::Anything;
use crate::runtime::prelude::*;

/// What `sync_all` reports on.
const KINDS: &str = "tops clouds beacons modules states sdb grains renderers returners output \
    utils log_handlers executors proxymodules engines thorium serializers matchers resources \
    pillar wrapper";

exec! {
    /// Does nothing: a tree's Python travels with each job.
    "saltutil.sync_modules" | "saltutil.sync_states" | "saltutil.sync_grains"
        | "saltutil.sync_utils" | "saltutil.sync_renderers" | "saltutil.sync_returners"
        | "saltutil.sync_beacons" | "saltutil.sync_output" | "saltutil.sync_outputters"
        | "saltutil.sync_clouds" | "saltutil.sync_engines" | "saltutil.sync_executors"
        | "saltutil.sync_log_handlers" | "saltutil.sync_matchers" | "saltutil.sync_pillar"
        | "saltutil.sync_proxymodules" | "saltutil.sync_resources" | "saltutil.sync_sdb"
        | "saltutil.sync_serializers" | "saltutil.sync_thorium" | "saltutil.sync_tops"
        | "saltutil.sync_wrapper"
        => sync(Anything),
    /// Does nothing: a tree's Python travels with each job.
    "saltutil.sync_all" => sync_all(Anything),
    /// Does nothing: each job has its modules, grains and pillar anew.
    "saltutil.refresh_modules" | "saltutil.refresh_pillar" | "saltutil.pillar_refresh"
        | "saltutil.refresh_grains" | "saltutil.refresh_matchers"
        => refresh(Anything),
}

fn sync(_: Anything, _: &Scope) -> Result<Vec<Value>> {
    Ok(Vec::new())
}

fn sync_all(_: Anything, _: &Scope) -> Result<Map> {
    let nothing = |kind| (kind, Value::List(Vec::new()));
    Ok(KINDS.split(' ').map(nothing).collect())
}

fn refresh(_: Anything, _: &Scope) -> Result<bool> {
    Ok(true)
}
