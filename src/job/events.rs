//! The events that states and functions fire. Of a host's, only the data is its own word.

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::{Result, bail, ensure};

use super::Fleet;
use crate::bus::{Event, Source};
use crate::data::{Map, Value, locked, map};
use crate::wire::{Call, StateRun};

pub const LONGEST_TAG: usize = 8192;
/// Tags that begin so are the controller's to give.
const RESERVED: &str = "brine minion_start minion/refresh salt/auth salt/beacon salt/cloud \
    salt/cluster salt/fileserver salt/job salt/key salt/minion salt/presence salt/queue \
    salt/reactors salt/run salt/scheduler salt/state_result salt/stats salt/syndic salt/wheel";

fn is_under(tag: &str, start: &str) -> bool {
    tag.strip_prefix(start)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn permit(tag: &str, id: &str) -> Result<()> {
    ensure!(
        (1..=LONGEST_TAG).contains(&tag.len()),
        "a tag must have from 1 to {LONGEST_TAG} bytes"
    );
    let is_own = ["beacon", "minion"]
        .iter()
        .any(|kind| is_under(tag, &format!("salt/{kind}/{id}")));
    match RESERVED.split(' ').find(|start| is_under(tag, start)) {
        Some(start) if !is_own => {
            bail!("{id} may not send a tag under {start}; choose one such as myco/{id}/done")
        }
        _ => Ok(()),
    }
}

/// A master passes on all of a minion's message.
pub fn from_minion(id: &str, tag: &str, data: Value) -> Map {
    let now = jiff::Timestamp::now().as_second();
    map! {"id" => id, "cmd" => "_minion_event", "pretag" => (), "data" => data, "tag" => tag, "ts" => now}
}

/// `event.send`, on a host or else on the controller.
pub fn fire(fleet: &Fleet, host: Option<&str>, call: Call) -> Result<Value> {
    let Ok([Value::Str(tag), data]) = <[Value; 2]>::try_from(call.arguments.positional) else {
        bail!("an event is a tag and its data")
    };
    let event = match (host, data) {
        (Some(id), data) => {
            permit(&tag, id)?;
            fleet
                .known_host(id)
                .inspect(|host| crate::secrets::mark_named(&host.minion.pillar_seen()));
            Event::new(&tag, from_minion(id, &tag, data), Source::Host(id.into()))
        }
        (None, Value::Map(data)) => Event::own(tag, data),
        (None, other) => Event::own(tag, map! {"data" => other}),
    };
    Ok(fleet.outlet.publish(event).into())
}

/// Tells of the states of one run that have `fire_event`, or of all under `state_events`.
pub struct Herald<'a> {
    fleet: &'a Fleet,
    host: Option<&'a str>,
    total: usize,
    /// By the state's tag, the end of the event's if it has its own. Each is told once.
    due: Mutex<HashMap<String, Option<String>>>,
}

impl<'a> Herald<'a> {
    pub fn new(fleet: &'a Fleet, host: Option<&'a str>, run: &StateRun) -> Herald<'a> {
        let due = run.chunks.iter().filter_map(|chunk| {
            let ending = match chunk.args.get("fire_event").filter(|it| it.is_truthy()) {
                Some(Value::Bool(_)) => Some(chunk.name.to_string()),
                Some(own) => Some(own.to_string()),
                None => run.state_events.then_some(None)?,
            };
            Some((chunk.tag(), ending))
        });
        Herald {
            fleet,
            host,
            total: run.chunks.len(),
            due: Mutex::new(due.collect()),
        }
    }

    pub fn ended(&self, state: &str, result: &Map) {
        let Some(ending) = locked(&self.due).remove(state) else {
            return;
        };
        let (jid, id) = (
            &self.fleet.jid,
            self.host.map_or_else(super::runner::own_id, Into::into),
        );
        let mut data = map! {"ret" => result.clone()};
        let tag = match ending {
            Some(ending) => format!("salt/state_result/{jid}/{id}/{ending}"),
            None => {
                data.insert("len", self.total);
                let number = result.get("__run_num__").and_then(Value::as_int);
                format!("salt/job/{jid}/prog/{id}/{}", number.unwrap_or_default())
            }
        };
        self.fleet.outlet.publish(match self.host {
            Some(id) => {
                let mut message = from_minion(id, &tag, data.into());
                message.remove("pretag");
                message.insert("jid", jid);
                Event::new(tag, message, Source::Answer(id.into()))
            }
            None => Event::own(tag, data),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_may_use_neither_salts_tags_nor_another_hosts() {
        let allowed = "myco/deploy salt/myco/x salt/jobs salt/beacon/web/load/ salt/minion/web/start brinesque";
        assert_eq!(
            allowed.split(' ').find(|tag| permit(tag, "web").is_err()),
            None
        );
        let refused = "salt/job/1/ret/web salt/beacon/web2/load/ salt/minion/db/start salt/presence/change \
            salt/auth salt/state_result/1/db/a brine/gap/db minion_start ";
        assert_eq!(
            refused.split(' ').find(|tag| permit(tag, "web").is_ok()),
            None
        );
    }
}
