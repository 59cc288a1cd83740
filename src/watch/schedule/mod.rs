//! The scheduler. It runs on the controller, so a job keeps its time through a lost connection and a
//! reload, and is never started twice for it.

mod entry;
mod timing;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use self::entry::Scheduled;
pub use self::entry::{Schedule, Side, read};
use self::timing::{Due, Now};
use super::Watch;
use crate::data::{locked, map};
use crate::job::Errand;

/// By host, or `None` for the master file's.
#[derive(Default)]
pub struct Timetable(Mutex<HashMap<Option<String>, Vec<Slot>>>);

struct Slot {
    job: Scheduled,
    due: Due,
    /// Each run holds a clone.
    runs: Arc<()>,
}

impl Timetable {
    pub fn set(&self, host: Option<&str>, schedule: &[Scheduled]) {
        let (mut all, host, now) = (locked(&self.0), host.map(String::from), Now::read());
        let earlier = all.remove(&host).unwrap_or_default();
        let earlier = HashMap::<_, _>::from_iter(earlier.iter().map(|slot| (&slot.job.key, slot)));
        let slot = |job: &Scheduled| {
            let earlier = earlier.get(&job.key);
            Slot {
                due: match earlier {
                    Some(slot) if slot.job.timing == job.timing => slot.due,
                    None if job.timing.runs_on_start => Due::After(now.instant),
                    _ => job.timing.next(None, &now),
                },
                runs: earlier.map(|slot| slot.runs.clone()).unwrap_or_default(),
                job: job.clone(),
            }
        };
        if !schedule.is_empty() {
            all.insert(host, schedule.iter().map(slot).collect());
        }
    }

    pub fn start_due(&self, watch: &Arc<Watch>) {
        let (now, mut due) = (Now::read(), Vec::new());
        for (host, slots) in locked(&self.0).iter_mut() {
            for slot in slots.iter_mut().filter(|slot| now.has_reached(slot.due)) {
                slot.due = slot.job.timing.next(Some(slot.due), &now);
                let has_room = Arc::strong_count(&slot.runs) <= slot.job.most_running;
                due.push((
                    host.clone(),
                    slot.job.clone(),
                    has_room.then(|| slot.runs.clone()),
                ));
            }
        }
        for (host, job, run) in due {
            let is_absent = host.as_ref().is_some_and(|id| !watch.presence.has(id));
            let host = host.unwrap_or_else(crate::job::runner::own_id);
            match run {
                _ if is_absent => skip(watch, &host, &job, "absent"),
                None => skip(watch, &host, &job, "maxrunning"),
                Some(run) => start(watch.clone(), host, job, run),
            }
        }
    }
}

fn skip(watch: &Arc<Watch>, id: &str, job: &Scheduled, reason: &str) {
    log::info!(
        "{id}: the schedule {} is skipped this time ({reason})",
        job.key
    );
    watch.publish(
        format!("brine/schedule/{id}/skipped"),
        map! {"id" => id, "schedule" => &job.key, "reason" => reason},
    );
}

fn start(watch: Arc<Watch>, id: String, job: Scheduled, run: Arc<()>) {
    super::spawn(move || {
        let _run = run;
        let errand = Errand {
            cause: format!("the schedule {}", job.key),
            schedule: job.label,
            is_silent: job.is_silent,
            ..Errand::default()
        };
        if let Err(error) = job.order.carry_out(&watch, errand, Vec::new()) {
            log::error!("{id}: the schedule {} failed: {error:#}", job.key);
        }
    });
}
