//! The little that a list needs of each record, read once.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use crate::job::{Record, Records};
use crate::output::Outcome;
use crate::roster::Fields;

pub struct Summary {
    pub jid: String,
    pub started: String,
    /// Who started it, and for what.
    pub origin: String,
    pub command: String,
    /// `None` for a host that has not returned.
    pub hosts: Vec<(String, Option<Ending>)>,
}

#[derive(Clone, Copy)]
pub struct Ending {
    pub outcome: Outcome,
    /// It says something of the host's drift.
    pub is_of_states: bool,
}

/// With the size that each had. `None` for one of another config folder, or that cannot be read.
#[derive(Default)]
pub struct Index(HashMap<PathBuf, (u64, Option<Arc<Summary>>)>);

impl Summary {
    pub fn of(Record { job, reports }: &Record) -> Summary {
        let text = |key| job.get_str(key).unwrap_or_default().to_owned();
        let function = text("function");
        let applies_states = [
            "apply",
            "highstate",
            "sls",
            "sls_id",
            "test",
            "top",
            "single",
        ]
        .iter()
        .any(|name| function.strip_prefix("state.") == Some(name));
        let endings = HashMap::<_, _>::from_iter(reports.iter().map(|report| {
            let is_of_states = applies_states || report.is_of_states();
            (
                &report.id,
                Ending {
                    outcome: report.outcome(),
                    is_of_states,
                },
            )
        }));
        let hosts = Fields(job)
            .list("hosts")
            .into_iter()
            .map(|id| (endings.get(&id).copied(), id));
        let mut origin = [text("user"), text("cause")].to_vec();
        origin.retain(|part| !part.is_empty());
        Summary {
            jid: text("jid"),
            started: text("started"),
            origin: origin.join(", for "),
            command: Fields(job).list("words").join(" "),
            hosts: hosts.map(|(ending, id)| (id, ending)).collect(),
        }
    }
}

impl Index {
    /// Newest first.
    pub fn refreshed(&mut self, records: &Records) -> Vec<Arc<Summary>> {
        let (mut known, mut jobs) = (std::mem::take(&mut self.0), Vec::new());
        for stored in records.stored() {
            let read = || {
                let record = Record::read(&stored.path)
                    .ok()
                    .filter(|record| records.is_own(record));
                (
                    stored.size,
                    record.map(|record| Summary::of(&record).into()),
                )
            };
            let entry = known
                .remove(&stored.path)
                .filter(|(size, _)| *size == stored.size)
                .unwrap_or_else(read);
            jobs.extend(entry.1.clone());
            self.0.insert(stored.path, entry);
        }
        jobs
    }
}
