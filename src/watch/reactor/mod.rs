//! The reactor. Each host's events wait in a lane of their own, so that no host holds up another's.

mod echo;
mod reaction;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};

use self::echo::{Arrival, Echoes};
use self::reaction::Reaction;
use self::rules::File;
pub use self::rules::Rules;
use super::order::Client;
use super::site::Site;
use super::{Watch, flood};
use crate::bus::Event;
use crate::data::{Value, locked, map};
use crate::job::Errand;
use crate::secrets::Passing;
use crate::template::confine;

/// Salt's name for who starts a runner here. As in Salt, nothing reacts to such a runner's own events.
const USER: &str = "Reactor";

#[derive(Default)]
pub struct Reactor {
    /// By host, or `None` for the controller's own events.
    lanes: Mutex<HashMap<Option<String>, Lane>>,
    echoes: Echoes,
}

#[derive(Default)]
struct Lane {
    waiting: VecDeque<Heard>,
    weight: usize,
    workers: usize,
    /// Since the last report.
    dropped: usize,
}

struct Heard {
    event: Event,
    weight: usize,
    files: Vec<Arc<File>>,
    causes: Vec<String>,
    arrival: Option<Arrival>,
}

impl Reactor {
    pub fn hear(
        &self,
        watch: &Arc<Watch>,
        site: Arc<Site>,
        event: Event,
        size: usize,
        causes: &[String],
    ) {
        let files = site.rules.files_for(&event.tag);
        let is_own = event.tag.starts_with("salt/run/") && event.data.get_str("user") == Some(USER);
        if files.is_empty() || is_own {
            return;
        }
        let host = event.source.host().map(String::from);
        let arrival = host.as_ref().and_then(|id| {
            let beacon = event
                .tag
                .strip_prefix(&format!("salt/beacon/{id}/"))?
                .split('/')
                .next()?;
            self.echoes
                .arrive(&event, watch.standing(id)?.natures.get(beacon)?)
        });
        let heard = Heard {
            event,
            weight: flood::weight(size),
            files,
            causes: causes.into(),
            arrival,
        };
        let mut lanes = locked(&self.lanes);
        let lane = lanes.entry(host.clone()).or_default();
        if lane.weight >= site.rules.most_waiting.max(1) {
            lane.dropped += 1;
            if lane.dropped == 1 {
                let error = "too many events wait for their reactions, so further ones get none; see `reactor_worker_hwm`";
                complain(watch, &heard.event, error.into());
            }
            return;
        }
        lane.weight += heard.weight;
        lane.waiting.push_back(heard);
        if lane.workers < site.rules.most_workers {
            let watch = watch.clone();
            lane.workers +=
                usize::from(super::spawn(move || watch.reactor.work_off(&watch, &host)));
        }
    }

    fn next_in(&self, watch: &Watch, host: &Option<String>) -> Option<Heard> {
        let mut lanes = locked(&self.lanes);
        let lane = lanes.get_mut(host)?;
        let heard = lane.waiting.pop_front().filter(|_| !watch.is_stopping());
        match &heard {
            Some(heard) => lane.weight -= heard.weight,
            None if lane.workers > 1 => lane.workers -= 1,
            None => {
                let dropped = lanes.remove(host)?.dropped;
                if dropped > 0 {
                    log::error!(
                        "{}: {dropped} events got no reaction",
                        host.as_deref().unwrap_or("the controller")
                    );
                }
            }
        }
        heard
    }

    fn work_off(&self, watch: &Arc<Watch>, host: &Option<String>) {
        while let Some(heard) = self.next_in(watch, host) {
            catch_unwind(AssertUnwindSafe(|| self.answer(watch, &heard))).ok();
        }
    }

    fn answer(&self, watch: &Arc<Watch>, heard: &Heard) {
        let (event, master) = (&heard.event, locked(&watch.own_site).master.clone());
        let _passing = Passing::new(&event.data.clone().into());
        let mut reactions = Vec::new();
        for file in &heard.files {
            match file.reactions(&master, &event.tag, &event.data) {
                Ok(more) => reactions.extend(more),
                Err(error) => complain(watch, event, format!("{error:#}")),
            }
        }
        let sees_them = |arrival: &&Arrival| {
            !(arrival.is_blind_to_states && reactions.iter().all(|it| it.order.takes_lock()))
        };
        let arrival = heard.arrival.as_ref().filter(sees_them);
        let is_echo = arrival.is_some_and(|arrival| arrival.depth >= echo::STOPPED_AT);
        for Reaction { place, .. } in
            reactions.extract_if(.., |it| is_echo || heard.causes.contains(&it.place))
        {
            let cure = match is_echo {
                true => {
                    "narrow the beacon; for `inotify`, set `disable_during_state_run: True` and change the file in a state"
                }
                false => "narrow its tag, or guard it with `{% if %}`",
            };
            let error = format!("{place}: this reaction triggers itself, and was stopped; {cure}");
            report(watch, "brine/reactor/loop", event, error);
        }
        let start_all = || {
            std::thread::scope(|threads| {
                for reaction in reactions.iter().skip(1) {
                    let thread =
                        std::thread::Builder::new().stack_size(crate::template::STACK_SIZE);
                    if thread
                        .spawn_scoped(threads, || start(watch, heard, reaction))
                        .is_err()
                    {
                        start(watch, heard, reaction);
                    }
                }
                reactions
                    .first()
                    .inspect(|first| start(watch, heard, first));
            })
        };
        match arrival.filter(|_| !reactions.is_empty()) {
            Some(arrival) => self
                .echoes
                .react(arrival, || watch.is_stopping(), start_all),
            None => start_all(),
        }
    }

    pub fn tidy(&self) {
        self.echoes.tidy();
    }
}

fn start(watch: &Arc<Watch>, heard: &Heard, Reaction { place, order }: &Reaction) {
    let given = Value::from(vec![
        Value::from(order.arguments.positional.clone()),
        order.arguments.keywords.clone().into(),
    ]);
    let _passing = Passing::new(&given);
    let errand = Errand {
        cause: format!("the reaction {place}"),
        user: matches!(order.client, Client::Runner).then_some(USER),
        hearsay: hearsay(heard, &given),
        ..Errand::default()
    };
    let causes = heard.causes.iter().chain([place]).cloned().collect();
    let done = order
        .vet(&watch.site().master)
        .and_then(|()| order.carry_out(watch, errand, causes));
    if let Err(error) = done {
        complain(watch, &heard.event, format!("{place}: {error:#}"));
    }
}

/// The texts among the arguments that a host may have chosen. They may reach an SLS file as pillar.
fn hearsay(heard: &Heard, given: &Value) -> Vec<Value> {
    // A reaction may have passed on what a host said.
    let is_from_host = heard.event.source.host().is_some() || !heard.causes.is_empty();
    let texts = HashSet::<_>::from_iter(confine::wild_texts(given));
    texts
        .into_iter()
        .filter(|_| is_from_host)
        .map(Value::from)
        .collect()
}

fn complain(watch: &Watch, event: &Event, error: String) {
    report(watch, "brine/reactor/error", event, error);
}

/// Only readers get it: a reactor for every tag would fail on this one too.
fn report(watch: &Watch, tag: &str, event: &Event, error: String) {
    log::error!("for the event {}: {error}", event.tag);
    watch.readers.tell(&Event::own(
        tag,
        map! {"id" => event.source.host(), "tag" => &event.tag, "error" => error},
    ));
}
