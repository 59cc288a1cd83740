//! The event bus: events, and the socket over which they reach a watch and leave it.

mod reader;
mod server;
mod socket;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::data::terminal::escape_json;
use crate::data::{Map, Value, json, map};
use crate::secrets::{self, Mask};
use crate::wire;
pub use reader::Readers;
pub use server::serve;
pub use socket::{Address, Publisher};

/// The tag of a watch's last event.
pub const STOPPED: &str = "brine/watch/stop";
/// What a reader gets in place of the events that it was too slow for.
pub const OWN_GAP: &str = "brine/gap";
pub const PRESENT: &str = "salt/presence/present";
/// Salt's word for a value that was too large.
const TRIMMED: &str = "VALUE_TRIMMED";

#[derive(Clone, Serialize, Deserialize)]
pub struct Event {
    pub tag: String,
    /// For reactors. Readers get `shown`.
    pub data: Map,
    /// The tag and the data, without the secrets that its sender knows.
    shown: (String, Map),
    pub source: Source,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Controller,
    /// A host's answer to a job. There are no more of these than were asked for.
    Answer(String),
    /// What a host says of its own accord.
    Host(String),
}

/// Where a job's events go.
pub trait Outlet: Send + Sync {
    /// Whether it is worth making them.
    fn is_heard(&self) -> bool;
    /// Returns whether a watch has it.
    fn publish(&self, event: Event) -> bool;
}

impl Source {
    pub fn host(&self) -> Option<&str> {
        match self {
            Source::Controller => None,
            Source::Answer(id) | Source::Host(id) => Some(id),
        }
    }
}

fn size(value: &impl Serialize) -> usize {
    wire::encode(value).map_or(wire::MAX_FRAME, |frame| frame.len())
}

/// Readers go by the parts that the controller has made, which a secret may happen to match.
fn masked_tag(tag: &str, mask: &Mask) -> String {
    let fixed = match Vec::from_iter(tag.splitn(3, '/'))[..] {
        ["brine", ..] | ["salt", "job" | "run" | "presence", ..] => return tag.into(),
        ["salt", "beacon" | "state_result", ..] => 4,
        ["salt", "minion", ..] => 3,
        _ => 0,
    };
    let length = tag.split_inclusive('/').take(fixed).map(str::len).sum();
    tag[..length].to_owned() + &mask.text(&tag[length..])
}

fn masked(tag: &str, data: &Map, mask: &Mask) -> (String, Map) {
    let entry = |(key, value): (&Value, &Value)| match key.as_str() {
        Some("_stamp") => (key.clone(), value.clone()),
        Some("id" | "jid" | "present") if tag.starts_with("salt/") => (key.clone(), value.clone()),
        _ => (mask.value(key), mask.value(value)),
    };
    (masked_tag(tag, mask), data.iter().map(entry).collect())
}

impl Event {
    pub fn new(tag: impl Into<String>, mut data: Map, source: Source) -> Event {
        let (tag, now) = (tag.into(), jiff::Timestamp::now());
        data.insert(
            "_stamp",
            now.strftime("%Y-%m-%dT%H:%M:%S%.6f+00:00").to_string(),
        );
        let mut shown = masked(&tag, &data, &secrets::job_mask());
        if let named @ [_, ..] = &secrets::named_in(&data)[..] {
            let mut own = Mask::default();
            own.add(named.iter().copied().flat_map(secrets::texts_in));
            shown = masked(&shown.0, &shown.1, &own);
        }
        Event {
            tag,
            data,
            shown,
            source,
        }
    }

    pub fn own(tag: impl Into<String>, data: Map) -> Event {
        Event::new(tag, data, Source::Controller)
    }

    /// Gives up its largest values until it has at most this many bytes. Returns how many it has.
    pub fn trim(&mut self, most: usize) -> usize {
        let mut total = size(&self.data);
        if total > most {
            let mut sizes = Vec::from_iter(self.data.values().map(size).enumerate());
            sizes.sort_by_key(|(_, size)| *size);
            while total > most
                && let Some((index, size)) =
                    sizes.pop().filter(|(_, size)| *size > 4 * TRIMMED.len())
            {
                self.data[index] = TRIMMED.into();
                self.shown
                    .1
                    .get_index_mut(index)
                    .into_iter()
                    .for_each(|it| *it.1 = TRIMMED.into());
                total = total.saturating_sub(size);
            }
        }
        total
    }

    /// One line of JSON, also without the secrets that this process knows.
    pub fn line(&self) -> String {
        let (tag, data) = masked(&self.shown.0, &self.shown.1, &secrets::job_mask());
        escape_json(&json::dump(
            &map! {"tag" => tag, "data" => data}.into(),
            json::ONE_LINE,
        )) + "\n"
    }
}

/// The tag and data of such a line.
pub fn parse(line: &str) -> Result<(String, Value)> {
    let event = json::load(line).map_err(|mistake| anyhow::anyhow!(mistake.message))?;
    Ok((
        Value::from(event.get("tag")).to_string(),
        event.get("data").into(),
    ))
}
