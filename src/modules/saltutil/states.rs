use crate::runtime::prelude::*;

state! {
    /// Does nothing: a tree's Python travels with each job. As in Salt, a dry run gives no result.
    "saltutil.sync_all"
        | "saltutil.sync_modules" | "saltutil.sync_states" | "saltutil.sync_grains"
        | "saltutil.sync_utils" | "saltutil.sync_renderers" | "saltutil.sync_returners"
        | "saltutil.sync_beacons" | "saltutil.sync_output" | "saltutil.sync_outputters"
        | "saltutil.sync_clouds" | "saltutil.sync_engines" | "saltutil.sync_executors"
        | "saltutil.sync_log_handlers" | "saltutil.sync_matchers" | "saltutil.sync_pillar"
        | "saltutil.sync_proxymodules" | "saltutil.sync_resources" | "saltutil.sync_sdb"
        | "saltutil.sync_serializers" | "saltutil.sync_thorium" | "saltutil.sync_tops"
        | "saltutil.sync_wrapper"
        => sync(Choice {
        /// It only names the state.
        _name: Needless,
        /// They choose what to copy to a minion's cache, and there is no such cache.
        _kwargs: Rest,
    }),
}

fn sync(_: Choice, host: &Host) -> Result<Plan> {
    let function = host.chunk().map_or("sync_all", |chunk| &chunk.fun);
    Ok(Plan::predict(
        Outcome::pending(format!("saltutil.{function} would have been run")),
        |_| Ok(Outcome::ok("No updates to sync")),
    ))
}
