//! Answers the thin that runs a host's beacons. It may report them, and has no use for `salt://`.

use std::io::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};

use super::super::Watch;
use crate::bus::{Event, Source};
use crate::data::{Map, Value, map};
use crate::job::LONGEST_TAG;
use crate::modules::beacons::{GAP, REPORT};
use crate::runtime::Controller;
use crate::runtime::fetcher::FETCHERS_ENV;
use crate::shim::Fetcher;
use crate::wire::{Call, FileInfo, FileRef, Level, Listing};

const NO_FILES: &str = "a beacon is served no files";

pub struct Ears {
    pub watch: Arc<Watch>,
    pub id: String,
}

fn fetcher(file: &FileRef) -> Result<Fetcher> {
    ensure!(file.saltenv == FETCHERS_ENV, NO_FILES);
    Fetcher::for_target(&file.path)
}

impl Ears {
    fn admits(&self, text: &str) -> bool {
        self.watch
            .floods
            .admit(&self.id, text.len(), Instant::now())
    }

    fn report(&self, beacon: &str, event: &Value) -> Result<()> {
        let mut data = event.as_map().context("an event must be a dict")?.clone();
        let ending = data
            .remove("tag")
            .map(|tag| tag.to_string())
            .unwrap_or_default();
        let tag = format!("salt/beacon/{}/{beacon}/{ending}", self.id);
        ensure!(
            tag.len() <= LONGEST_TAG,
            "a tag may have {LONGEST_TAG} bytes at most"
        );
        data.insert("id", &self.id);
        self.watch
            .take(Event::new(tag, data, Source::Host(self.id.clone())), &[]);
        Ok(())
    }
}

impl Controller for Ears {
    fn pillar(&self) -> Result<Map> {
        let standing = self.watch.standing(&self.id);
        Ok(standing
            .map(|standing| standing.pillar.clone())
            .unwrap_or_default())
    }

    fn info(&self, _: &FileRef) -> Result<Option<FileInfo>> {
        bail!(NO_FILES)
    }

    fn hash(&self, file: &FileRef) -> Result<String> {
        Ok(fetcher(file)?.id)
    }

    fn read(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        Ok(into.write_all(&fetcher(file)?.gzipped)?)
    }

    fn list(&self, _: &FileRef) -> Result<Listing> {
        bail!(NO_FILES)
    }

    fn call(&self, call: Call) -> Result<Value> {
        match (call.function.as_str(), &call.arguments.positional[..]) {
            (REPORT, [beacon, Value::List(events)]) => events
                .iter()
                .try_for_each(|event| self.report(&beacon.to_string(), event))?,
            (GAP, [beacon, Value::Str(reason)]) if self.admits(reason) => {
                self.watch
                    .report_gap(&self.id, reason, map! {"beacon" => beacon})
            }
            (GAP, _) => {}
            (other, _) => bail!("a beacon may not call {other}"),
        }
        Ok(Value::Null)
    }

    fn log(&self, level: Level, message: String) {
        if level >= Level::Warning && self.admits(&message) {
            log::error!("{}: {message}", self.id);
            let data = map! {"id" => &self.id, "error" => message};
            let event = Event::new(
                format!("brine/error/{}", self.id),
                data,
                Source::Answer(self.id.clone()),
            );
            self.watch.take(event, &[]);
        }
    }
}
