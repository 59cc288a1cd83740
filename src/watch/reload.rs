//! Picks up what changes on disk, and sees that each host has a sentinel.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::site::{self, Site};
use super::{Watch, review, sentinel};
use crate::bus::Address;
use crate::data::{locked, map};

const BETWEEN_LOOKS: Duration = Duration::from_millis(500);
/// Looking at a large tree takes no more than this share of the time.
const SHARE_OF_TIME: u32 = 50;
/// A checkout must have ended before it is read.
const SETTLING: Duration = Duration::from_millis(200);
const REMOTE_REFRESH: Duration = Duration::from_secs(60);
/// The cure may lie in a file that the last good config does not name.
const RETRY: Duration = Duration::from_secs(10);

pub fn follow(watch: &Arc<Watch>) {
    let mut tried = (watch.site().snapshot.survey().clone(), Instant::now());
    let (mut complaint, mut pause) = (None, BETWEEN_LOOKS);
    while !watch.is_stopping() {
        sentinel::post_all(watch);
        std::thread::sleep(pause);
        let (site, began) = (watch.site(), Instant::now());
        let look = || site::survey(&site.opts).unwrap_or_default();
        let seen = look();
        pause = BETWEEN_LOOKS.max(began.elapsed() * SHARE_OF_TIME);
        let is_changed = seen != tried.0;
        let is_wanted = watch.is_reload_wanted.swap(false, Ordering::Relaxed);
        let is_due = complaint.is_some() && tried.1.elapsed() > RETRY
            || site.has_remote_parts() && tried.1.elapsed() > REMOTE_REFRESH;
        let has_settled = || {
            std::thread::sleep(SETTLING);
            look() == seen
        };
        if !(is_wanted || is_due || is_changed && has_settled()) {
            continue;
        }
        tried = (seen, Instant::now());
        let now = adopt(watch, &site).err().map(|error| format!("{error:#}"));
        match &now {
            Some(error) if now != complaint => report_broken(watch, None, error),
            None if is_changed || is_wanted || complaint.is_some() => {
                log::info!("the config, the roster and the trees have been read again");
                watch.publish("brine/reload", map! {});
            }
            _ => {}
        }
        complaint = now;
    }
}

fn adopt(watch: &Arc<Watch>, earlier: &Site) -> Result<()> {
    let site = Arc::new(Site::load(&watch.sources, Some(earlier))?);
    site.ensure_hosts()?;
    ensure!(
        Address::of(&site.opts) == Address::of(&earlier.opts),
        "`cachedir` has changed; start the watch again"
    );
    let own = locked(&watch.own_site).clone();
    let fault = review::fault_for_controller(&site, &own)?;
    if fault.is_none() {
        *locked(&watch.own_site) = site.clone();
    }
    watch.timetable.set(None, &site.schedule);
    // Each host judges it for itself.
    *locked(&watch.site) = site;
    fault.map_or(Ok(()), |fault| Err(anyhow!(fault)))
}

/// `id` is the host for which it is broken, if not for all.
pub fn report_broken(watch: &Arc<Watch>, id: Option<&str>, error: &str) {
    let whose = id.map(|id| format!("{id}: ")).unwrap_or_default();
    log::error!("{whose}the last good one stays in use, since this change is broken: {error}");
    watch.publish("brine/reload/failed", map! {"id" => id, "error" => error});
}
