//! `service`: whether services run.

use std::time::Instant;

use super::{Seen, Sensor, call, settings};
use crate::runtime::prelude::*;
use crate::sys::READER;

arguments! {
    pub struct Settings {
        services: Map,
    }
    pub struct Wishes {
        onchangeonly: bool,
        emitatstartup: bool = true,
        delay: f64 = 0,
        uncleanshutdown: Option<String>,
        is_running_state: Option<bool>,
        // Salt gives it a default, and never reads it.
        _oncleanshutdown: Needless,
    }
}

pub struct Service {
    name: String,
    wishes: Wishes,
    was_running: Option<bool>,
    /// The time of a change that is not yet told.
    changed: Option<Instant>,
}

pub fn sensor(given: Map) -> Result<Box<dyn Sensor>> {
    let Settings { services } = settings("service", given)?;
    ensure!(!services.is_empty(), "name some `services`");
    let services = services
        .into_iter()
        .map(|(name, wishes)| Service::new(name.to_string(), wishes));
    Ok(Box::new(services.collect::<Result<Vec<_>>>()?))
}

impl Service {
    pub fn new(name: String, wishes: Value) -> Result<Service> {
        Ok(Service {
            wishes: settings(&name, wishes)?,
            name,
            was_running: None,
            changed: None,
        })
    }

    pub fn is_news(&mut self, is_running: bool, now: Instant) -> bool {
        let wishes = &self.wishes;
        let before = self.was_running.replace(is_running);
        if before.map_or(wishes.emitatstartup, |before| before != is_running) {
            self.changed = Some(now);
        }
        let due = self
            .changed
            .take_if(|then| (now - *then).as_secs_f64() >= wishes.delay);
        (due.is_some() || !wishes.onchangeonly)
            && wishes
                .is_running_state
                .is_none_or(|wanted| wanted == is_running)
    }
}

impl Sensor for Vec<Service> {
    fn look(&mut self, scope: &Scope, seen: &mut Seen) -> Result<()> {
        let mut trouble = Ok(());
        for service in self {
            let status = call(scope, "service.status", &service.name, Map::new());
            let Ok(running) = status else {
                trouble = status.map(drop);
                continue;
            };
            let is_running = match &running {
                Value::Map(matching) => matching.values().all(Value::is_truthy),
                one => one.is_truthy(),
            };
            if !service.is_news(is_running, Instant::now()) {
                continue;
            }
            let mut status = map! {"running" => running};
            if let Some(file) = service
                .wishes
                .uncleanshutdown
                .as_ref()
                .filter(|_| !is_running)
            {
                status.insert("uncleanshutdown", READER.exists(file));
            }
            let name = &service.name;
            seen.events
                .push(map! {name => status, "service_name" => name, "tag" => name});
        }
        trouble
    }
}
