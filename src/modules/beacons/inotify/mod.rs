//! `inotify`: changes to files, as the kernel tells them.

mod rule;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use self::rule::Rule;
use super::{Seen, Sensor, settings};
use crate::runtime::prelude::*;
use crate::sys::READER;
use crate::sys::lock::Lock;
use crate::sys::unix::notices::{Mark, Mask, Notice, Notices};

/// The kernel makes one notice of like ones that wait, such as the emptying and the filling of a file.
const LINGER: Duration = Duration::from_millis(10);
/// Further notices wait for the next look.
const MOST_NOTICES: usize = 16384;
const OVERFLOW: &str =
    "the kernel's queue for inotify overflowed; see fs.inotify.max_queued_events";

arguments! {
    pub struct Settings {
        files: Map,
        coalesce: bool,
    }
}

struct Inotify {
    rules: Vec<Rule>,
    coalesces: bool,
    rests_during_states: bool,
    armed: Option<Armed>,
}

struct Armed {
    notices: Notices,
    /// The paths that a mark stands for, each with the number of its rule.
    places: HashMap<Mark, Vec<(usize, PathBuf)>>,
    /// By rule.
    tops: Vec<Option<Mark>>,
    state_runs: Option<StateRuns>,
}

/// The lock of state runs is watched too. Its notices stand in one queue with the others, so a change
/// is known to lie inside a run or outside, however late it is read.
struct StateRuns {
    lock: PathBuf,
    folder: Option<Mark>,
    is_running: bool,
}

pub fn sensor(given: Map, rests_during_states: bool) -> Result<Box<dyn Sensor>> {
    let Settings { files, coalesce } = settings("inotify", given)?;
    ensure!(!files.is_empty(), "name some `files`");
    let rules = files.into_iter().map(|(path, own)| Rule::read(path, own));
    Ok(Box::new(Inotify {
        rules: rules.collect::<Result<_>>()?,
        coalesces: coalesce,
        rests_during_states,
        armed: None,
    }))
}

impl StateRuns {
    fn watch(notices: &Notices) -> Result<StateRuns> {
        let lock = Lock::place()?;
        let folder = notices.add(
            lock.parent().unwrap_or(&lock),
            Mask::IN_MODIFY | Mask::IN_DELETE,
        )?;
        Ok(StateRuns {
            is_running: Lock::is_held_at(&lock),
            lock,
            folder,
        })
    }

    /// Returns whether the notice is about the lock.
    fn follow(&mut self, notice: &Notice) -> bool {
        let is_own =
            Some(notice.wd) == self.folder && notice.name.as_deref() == self.lock.file_name();
        if is_own && notice.mask.intersects(Mask::IN_MODIFY | Mask::IN_DELETE) {
            self.is_running = notice.mask.contains(Mask::IN_MODIFY);
        }
        is_own
    }
}

impl Armed {
    fn add(&mut self, number: usize, rule: &Rule, path: &Path) -> Result<Option<Mark>> {
        let arrivals = if rule.adds_new_folders {
            Mask::IN_CREATE | Mask::IN_MOVED_TO
        } else {
            Mask::empty()
        };
        let mark = self.notices.add(path, rule.mask | arrivals)?;
        if let Some(mark) = mark {
            let places = self.places.entry(mark).or_default();
            // A folder that was moved keeps its mark.
            places.retain(|(own, _)| *own != number);
            places.push((number, path.into()));
        }
        Ok(mark)
    }

    /// Marks the folders below one, and shows `found` all that is in them.
    fn descend(
        &mut self,
        number: usize,
        rule: &Rule,
        top: &Path,
        found: &mut dyn FnMut(&Path, bool),
    ) -> Result<()> {
        let mut folders = vec![top.to_owned()];
        while let Some(folder) = folders.pop() {
            // It may be gone again.
            for path in READER.children(folder).unwrap_or_default() {
                if rule.excludes(&path) {
                    continue;
                }
                let is_folder = READER.is_folder(&path) && !READER.is_link(&path);
                found(&path, is_folder);
                if is_folder {
                    self.add(number, rule, &path)?;
                    folders.push(path);
                }
            }
        }
        Ok(())
    }

    /// Marks what each rule's path now leads to. Returns whether a mark was given up.
    fn renew(&mut self, rules: &[Rule]) -> Result<bool> {
        let (mut has_given_up, mut trouble) = (false, Ok(()));
        for (number, rule) in rules.iter().enumerate() {
            let renewed = self.add(number, rule, &rule.path).and_then(|mark| {
                let old = std::mem::replace(&mut self.tops[number], mark);
                if let Some(old) = old.filter(|_| old != mark) {
                    self.notices.remove(old);
                    has_given_up = true;
                }
                match old != mark && rule.recurses {
                    true => self.descend(number, rule, &rule.path, &mut |_, _| {}),
                    false => Ok(()),
                }
            });
            trouble = trouble.and(renewed);
        }
        trouble.map(|()| has_given_up)
    }

    fn hear(&mut self, notice: &Notice, rules: &[Rule], events: &mut Vec<Map>) -> Result<()> {
        if self
            .state_runs
            .as_mut()
            .is_some_and(|runs| runs.follow(notice))
        {
            return Ok(());
        }
        let is_muted = self.state_runs.as_ref().is_some_and(|runs| runs.is_running);
        let places = match notice.mask.contains(Mask::IN_IGNORED) {
            true => self.places.remove(&notice.wd),
            false => self.places.get(&notice.wd).cloned(),
        };
        for (number, place) in places.into_iter().flatten() {
            let rule = &rules[number];
            let path = notice
                .name
                .as_ref()
                .map_or(place.clone(), |name| place.join(name));
            if rule.excludes(&path) {
                continue;
            }
            let mut report = |place: &Path, path: &Path, change: Mask| {
                if !is_muted && rule.mask.intersects(change) {
                    events.push(
                        map! {"tag" => place, "path" => path, "change" => rule::name_of(change)},
                    );
                }
            };
            report(&place, &path, notice.mask);
            let has_come = notice.mask.intersects(Mask::IN_CREATE | Mask::IN_MOVED_TO);
            if has_come && notice.mask.contains(Mask::IN_ISDIR) && rule.adds_new_folders {
                self.add(number, rule, &path)?;
                // What was made in it before it had a mark.
                self.descend(number, rule, &path, &mut |found, is_folder| {
                    let kind = if is_folder {
                        Mask::IN_ISDIR
                    } else {
                        Mask::empty()
                    };
                    if notice.mask.contains(Mask::IN_CREATE) {
                        report(
                            found.parent().unwrap_or(found),
                            found,
                            Mask::IN_CREATE | kind,
                        );
                    }
                })?;
            }
        }
        Ok(())
    }

    fn hear_all(&mut self, rules: &[Rule], seen: &mut Seen) -> Result<()> {
        let (mut count, mut trouble) = (0, Ok(()));
        while count < MOST_NOTICES
            && let notices @ [_, ..] = &self.notices.take()?[..]
        {
            count += notices.len();
            for notice in notices {
                if notice.mask.contains(Mask::IN_Q_OVERFLOW) {
                    seen.gap = Some(OVERFLOW);
                    self.state_runs
                        .iter_mut()
                        .for_each(|runs| runs.is_running = Lock::is_held_at(&runs.lock));
                }
                trouble = trouble.and(self.hear(notice, rules, &mut seen.events));
            }
        }
        trouble
    }

    /// A run that is killed leaves its lock's file, and so no notice of its end.
    fn forget_killed_run(&mut self) {
        if let Some(runs) = self.state_runs.as_mut().filter(|runs| runs.is_running) {
            runs.is_running =
                Lock::is_held_at(&runs.lock) || self.notices.arrive_within(Duration::ZERO);
        }
    }
}

impl Sensor for Inotify {
    fn arm(&mut self, _: &Scope) -> Result<()> {
        let notices = Notices::new()?;
        let state_runs = self.rests_during_states.then(|| StateRuns::watch(&notices));
        let armed = self.armed.insert(Armed {
            state_runs: state_runs.transpose()?,
            notices,
            places: HashMap::new(),
            tops: vec![None; self.rules.len()],
        });
        armed.renew(&self.rules).map(drop)
    }

    fn wait(&self, time: Duration) -> bool {
        if self
            .armed
            .as_ref()
            .is_some_and(|armed| armed.notices.arrive_within(time))
        {
            std::thread::sleep(LINGER);
        }
        self.armed.is_some()
    }

    fn look(&mut self, scope: &Scope, seen: &mut Seen) -> Result<()> {
        let Some(armed) = &mut self.armed else {
            return self.arm(scope);
        };
        let mut heard = armed.hear_all(&self.rules, seen);
        // Before the events leave, so that nothing is missed of a file that has replaced another.
        let renewed = armed.renew(&self.rules);
        if matches!(renewed, Ok(true)) {
            heard = heard.and(armed.hear_all(&self.rules, seen));
        }
        armed.forget_killed_run();
        if self.coalesces {
            let mut known = HashSet::new();
            seen.events
                .retain(|event| known.insert(Vec::from_iter(event.values().cloned())));
        }
        heard.and(renewed.map(drop))
    }

    fn knows_of_state_runs(&self) -> bool {
        true
    }
}
