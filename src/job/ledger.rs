//! The account that a job gives of itself: its record, and its events on the bus.

use super::record::Recorder;
use super::{Fleet, Host, Records, Task};
use crate::bus::{Event, Source};
use crate::data::{Map, Value, map};
use crate::output::Report;
use crate::roster::Expression;
use crate::secrets;

pub struct Ledger<'a> {
    fleet: &'a Fleet,
    task: &'a Task,
    jid: String,
    records: Records,
    recorder: Option<Recorder>,
}

/// As Salt names whoever started a job.
fn user() -> String {
    let by_sudo = std::env::var("SUDO_USER")
        .ok()
        .map(|name| format!("sudo_{name}"));
    let id = nix::unistd::geteuid();
    let own = || {
        nix::unistd::User::from_uid(id)
            .ok()
            .flatten()
            .map_or(id.to_string(), |user| user.name)
    };
    by_sudo.unwrap_or_else(own)
}

impl<'a> Ledger<'a> {
    /// `description` is what the record keeps of the command line.
    pub fn open(
        fleet: &'a Fleet,
        task: &'a Task,
        jid: String,
        records: Records,
        mut description: Map,
        hosts: &[&str],
    ) -> Ledger<'a> {
        description.extend(
            map! {"function" => task.function(), "hosts" => hosts.to_vec(), "user" => user()},
        );
        if let Some(errand) = &fleet.errand {
            let cause = secrets::job_mask().text(&errand.cause);
            description.entry("cause".into()).or_insert(cause.into());
        }
        let mut ledger = Ledger {
            fleet,
            task,
            jid,
            records,
            recorder: None,
        };
        if !ledger.is_silent() {
            let begun = ledger.records.begin(&ledger.jid, description);
            ledger.recorder = begun
                .map_err(|error| ledger.note_unrecorded(error))
                .ok()
                .flatten();
        }
        ledger
    }

    fn is_silent(&self) -> bool {
        self.fleet
            .errand
            .as_ref()
            .is_some_and(|errand| errand.is_silent)
    }

    fn note_unrecorded(&self, error: anyhow::Error) {
        log::warn!("this job is not on record: {error:#}");
        self.records.note_unrecorded();
    }

    fn schedule(&self) -> Map {
        self.fleet
            .errand
            .as_ref()
            .map(|errand| errand.schedule.clone())
            .unwrap_or_default()
    }

    pub fn publish(&self, tag: String, source: Source, data: impl FnOnce() -> Map) {
        if !self.is_silent() && self.fleet.outlet.is_heard() {
            let mut data = data();
            data.insert("jid", &self.jid);
            data.entry("user".into()).or_insert(user().into());
            self.fleet.outlet.publish(Event::new(tag, data, source));
        }
    }

    pub fn announce(&self, target: &Expression, hosts: &[&str]) {
        if !self.schedule().is_empty() {
            return;
        }
        for ending in ["new", "publish"] {
            self.publish(
                format!("salt/job/{}/{ending}", self.jid),
                Source::Controller,
                || {
                    map! {
                        "tgt_type" => &target.kind,
                        "tgt" => super::command_line::shown_target(&target.text),
                        "fun" => self.task.function(),
                        "arg" => self.task.shown_arguments(),
                        "minions" => hosts.to_vec(),
                        "missing" => Vec::<Value>::new(),
                    }
                },
            );
        }
    }

    /// Before the host is given the task.
    pub fn expect(&self, host: &Host) {
        if self.recorder.as_ref().is_some_and(Recorder::keeps_text) {
            host.expect_record();
        }
    }

    /// `pillar` is what the report may hold of it, if that is known.
    pub fn record(&self, report: &Report, pillar: impl FnOnce() -> Option<Value>) {
        if let Some(recorder) = &self.recorder {
            let private =
                pillar().map(|pillar| Value::from(vec![pillar, self.task.withheld().into()]));
            recorder
                .add(report, private.as_ref())
                .unwrap_or_else(|error| self.note_unrecorded(error));
        }
    }

    /// For a host of the roster.
    pub fn add(&self, report: &Report) {
        let host = self.fleet.known_host(&report.id);
        self.record(report, || {
            let pillar = host
                .as_ref()
                .map_or(Some(Map::new()), |host| host.pillar_to_strike(report));
            pillar.inspect(secrets::mark_named).map(Value::from)
        });
        let tag = format!("salt/job/{}/ret/{}", self.jid, report.id);
        self.publish(tag, Source::Answer(report.id.clone()), || {
            host.inspect(|host| secrets::mark_named(&host.minion.pillar_seen()));
            let mut data = map! {
                "cmd" => "_return",
                "id" => &report.id,
                "success" => !report.has_failed(),
                "return" => &report.value,
                "retcode" => report.retcode,
                "fun" => self.task.function(),
                "fun_args" => self.task.shown_arguments(),
                "ts" => jiff::Timestamp::now().as_second(),
            };
            data.extend(
                report
                    .is_of_states()
                    .then(|| ("out".into(), "highstate".into())),
            );
            if !self.schedule().is_empty() {
                data.extend(self.schedule());
                let arguments = self.task.shown_arguments();
                data.extend(map! {"tgt" => &report.id, "tgt_type" => "glob", "arg" => arguments});
            }
            data
        });
    }
}
