//! Keeps one host connected and its beacons running, and owns up to the times when it could not.

mod ears;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;

use self::ears::Ears;
use super::review::{self, Verdict};
use super::site::Site;
use super::{TICK, Watch, order, reload};
use crate::bus::{Event, Source};
use crate::data::{locked, map};
use crate::job::{self, Errand, OUTCOME_UNKNOWN, Session};
use crate::roster::{Fields, Target};
use crate::ssh::Unreachable;
use crate::wire::ToThin;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A host that refuses the login may be counting the attempts.
const LONGEST_PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(300);
/// A pillar may have failed for a reason that passes.
const SECOND_REVIEW: Duration = Duration::from_secs(60);

struct Sentinel {
    watch: Arc<Watch>,
    id: String,
    /// The latest that it has looked at.
    site: Arc<Site>,
    reviewed: Instant,
    /// Why that site, or its pillar, is not in use.
    complaint: Option<String>,
    /// Since when events may be missing, and why.
    gap: Option<(Timestamp, String)>,
    pause: Duration,
}

enum Parting {
    Unmatched,
    /// The roster has another way to it, or none.
    Moved,
    Stopping,
}

/// Gives a sentinel to each host that has none.
pub fn post_all(watch: &Arc<Watch>) {
    let site = watch.site();
    for id in &site.hosts {
        if !locked(&watch.attended).insert(id.clone()) {
            continue;
        }
        let sentinel = Sentinel {
            watch: watch.clone(),
            id: id.clone(),
            site: site.clone(),
            reviewed: Instant::now(),
            complaint: None,
            gap: None,
            pause: FIRST_PAUSE,
        };
        if !super::spawn(move || sentinel.stand()) {
            locked(&watch.attended).remove(id);
        }
    }
}

impl Drop for Sentinel {
    fn drop(&mut self) {
        if !self.watch.is_stopping() {
            self.forget();
            locked(&self.watch.attended).remove(&self.id);
        }
    }
}

impl Sentinel {
    fn stand(mut self) {
        while !self.watch.is_stopping() {
            self.site = self.watch.site();
            let Some(target) = self.target() else { return };
            let (target, began) = (Arc::new(target), Timestamp::now());
            match self.hold(&target) {
                Ok(Parting::Unmatched) => {
                    self.forget();
                    self.rest(Duration::MAX, |_| true);
                }
                Ok(Parting::Moved | Parting::Stopping) => {}
                Err(_) if self.watch.is_stopping() => {}
                Err(error) => {
                    let reason = self.lose(&error);
                    self.gap.get_or_insert((began, reason));
                    let longest = if error.is::<Unreachable>() {
                        LONGEST_PAUSE
                    } else {
                        LONGEST_PAUSE_AFTER_REFUSAL
                    };
                    // Hosts that were lost together do not all come back at once.
                    let pause = self.pause.min(longest).mul_f64(0.5 + fastrand::f64() / 2.0);
                    self.pause = longest.min(self.pause * 2);
                    self.rest(pause, |sentinel| !sentinel.is_still(&target));
                }
            }
        }
    }

    /// `None` if the host is no longer among those to watch.
    fn target(&self) -> Option<Target> {
        self.site
            .hosts
            .contains(&self.id)
            .then(|| self.site.roster.target(&self.id).ok())?
    }

    /// Whether a connection made now would be the same as one to `old`.
    fn is_still(&self, old: &Target) -> bool {
        self.target().is_some_and(|new| {
            (
                &new.destination,
                &new.launch,
                &new.grains,
                &new.minion_opts,
                new.heartbeat,
            ) == (
                &old.destination,
                &old.launch,
                &old.grains,
                &old.minion_opts,
                old.heartbeat,
            )
        })
    }

    fn takes_new_site(&mut self) -> bool {
        let site = self.watch.site();
        !Arc::ptr_eq(&std::mem::replace(&mut self.site, site), &self.site)
    }

    /// Waits, unless a new site comes for which `is_cause` holds.
    fn rest(&mut self, time: Duration, is_cause: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while began.elapsed() < time
            && !self.watch.is_stopping()
            && !(self.takes_new_site() && is_cause(self))
        {
            std::thread::sleep(TICK);
        }
    }

    fn forget(&mut self) {
        let (watch, id) = (&self.watch, self.id.as_str());
        watch.timetable.set(Some(id), &[]);
        locked(&watch.standings).remove(id);
        locked(&watch.dialer.lines).remove(id);
        watch.presence.set(watch, id, None);
        self.gap = None;
    }

    fn lose(&self, error: &anyhow::Error) -> String {
        let reason = format!("{error:#}").replace(&format!("{OUTCOME_UNKNOWN}: "), "");
        locked(&self.watch.dialer.lines).insert(self.id.clone(), Err(reason.clone()));
        if self
            .watch
            .presence
            .set(&self.watch, &self.id, Some(Err(reason.clone())))
        {
            log::error!("{}: absent, and will be dialled again: {reason}", self.id);
        }
        reason
    }

    fn hold(&mut self, target: &Arc<Target>) -> Result<Parting> {
        if crate::job::is_device(target) {
            log::warn!(
                "{}: a device has no beacons or schedules, so it is not watched",
                self.id
            );
            return Ok(Parting::Unmatched);
        }
        let watch = self.watch.clone();
        let connection = watch.runtime.block_on(watch.dialer.connect(target))?;
        locked(&watch.dialer.lines).insert(self.id.clone(), Ok(connection.into()));
        let Some(mut introduction) = self.review()? else {
            return Ok(Parting::Unmatched);
        };
        // A tree's own Python would be kept for as long as the thin lives.
        introduction.opts.remove(crate::runtime::python::SOURCES);
        let ears = Arc::new(Ears {
            watch: watch.clone(),
            id: self.id.clone(),
        });
        let session = Session::open(
            &watch.runtime,
            watch.dialer.clone(),
            target.clone(),
            introduction,
            ears,
        )?;
        let parting = self.arm(&session).and_then(|()| {
            self.welcome();
            let began = Instant::now();
            let parting = self.keep(&session, target);
            if began.elapsed() > LONGEST_PAUSE {
                self.pause = FIRST_PAUSE;
            }
            let reason = match &parting {
                Err(error) => self.lose(error),
                Ok(_) => "its entry in the roster has changed".into(),
            };
            self.gap = Some((self.last_sure_moment(&session), reason));
            parting
        });
        session.close();
        parting
    }

    /// A beacon may not have looked for a while when the host was last heard.
    fn last_sure_moment(&self, session: &Session) -> Timestamp {
        let standing = self.watch.standing(&self.id);
        let intervals = standing
            .iter()
            .flat_map(|it| it.natures.values())
            .map(|it| it.interval);
        session
            .heard_until()
            .checked_sub(intervals.max().unwrap_or_default())
            .unwrap_or(Timestamp::UNIX_EPOCH)
    }

    fn keep(&mut self, session: &Session, target: &Target) -> Result<Parting> {
        loop {
            std::thread::sleep(TICK);
            session.renew_allowance();
            if self.watch.is_stopping() {
                return Ok(Parting::Stopping);
            } else if let Some(reason) = session.ending() {
                bail!(Unreachable(reason));
            }
            let is_new = self.takes_new_site();
            if is_new && !self.is_still(target) {
                return Ok(Parting::Moved);
            } else if is_new || self.complaint.is_some() && self.reviewed.elapsed() > SECOND_REVIEW
            {
                match self.review()? {
                    Some(_) => self.arm(session)?,
                    None => return Ok(Parting::Unmatched),
                }
            }
        }
    }

    /// Returns what its thin is to be told first, or `None` if the host does not match.
    fn review(&mut self) -> Result<Option<crate::wire::Job>> {
        let (watch, id) = (&self.watch, &self.id);
        let fleet = order::fleet(
            watch,
            &self.site,
            &self.site.master,
            Errand::default(),
            Vec::new(),
        )?;
        let earlier = watch.standing(id);
        let reviewed = fleet.host(id).and_then(|host| {
            Ok((
                review::review(watch, &self.site, &host, earlier.as_deref())?,
                host.introduction(),
            ))
        });
        fleet.close();
        self.reviewed = Instant::now();
        let (verdict, introduction) = reviewed?;
        match verdict {
            Verdict::Unmatched => return Ok(None),
            Verdict::Broken(fault) => {
                if self.complaint.replace(fault.clone()).as_ref() != Some(&fault) {
                    reload::report_broken(watch, Some(id), &fault);
                }
            }
            Verdict::Fit(standing) => {
                let is_known = |fault| {
                    earlier
                        .iter()
                        .any(|it| it.faults.values().any(|known| known == fault))
                };
                for fault in standing.faults.values().filter(|fault| !is_known(*fault)) {
                    log::error!("{id}: {fault}");
                    watch.publish(
                        format!("brine/error/{id}"),
                        map! {"id" => id, "error" => fault},
                    );
                }
                self.complaint = standing.faults.get_str(review::PILLAR).map(String::from);
                locked(&watch.standings).insert(id.clone(), standing.into());
            }
        }
        Ok(Some(introduction))
    }

    /// Puts the host's standing into effect.
    fn arm(&self, session: &Session) -> Result<()> {
        let Some(standing) = self.watch.standing(&self.id) else {
            return Ok(());
        };
        let armed = session.request(
            |number| ToThin::Beacons(number, standing.beacons.clone()),
            drop,
        )?;
        armed
            .value
            .map_err(|error| anyhow!("its beacons cannot start: {error}"))?;
        if self.watch.presence.has(&self.id) {
            self.watch.timetable.set(Some(&self.id), &standing.schedule);
        }
        Ok(())
    }

    fn welcome(&mut self) {
        let (watch, id) = (&self.watch, self.id.as_str());
        if let Some((since, reason)) = self.gap.take() {
            let [since, until] = [since, Timestamp::now()].map(|time| format!("{time:.6}"));
            watch.report_gap(id, &reason, map! {"since" => since, "until" => until});
        }
        watch.presence.set(watch, id, Some(Ok(())));
        log::info!("{id}: present");
        watch
            .standing(id)
            .inspect(|standing| watch.timetable.set(Some(id), &standing.schedule));
        let has_legacy_tag = !matches!(
            Fields(&self.site.opts).switch("enable_legacy_startup_events"),
            Ok(Some(false))
        );
        let text = format!(
            "Minion {id} started at {}",
            jiff::ZonedDateTime::now().strftime("%a %b %e %H:%M:%S %Y")
        );
        for tag in has_legacy_tag
            .then(|| "minion_start".into())
            .into_iter()
            .chain([format!("salt/minion/{id}/start")])
        {
            let data = job::from_minion(id, &tag, text.as_str().into());
            watch.take(Event::new(tag, data, Source::Answer(id.into())), &[]);
        }
    }
}
