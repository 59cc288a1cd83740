//! A saved plan. It is JSON, which only its owner can read.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::data::{Map, Value, json, map};
use crate::output::Report;
use crate::roster::Fields;

const FORMAT: i64 = 1;
const KIND: &str = "brine-plan";

pub struct PlanFile {
    pub made: String,
    /// As a job's record keeps it.
    pub command_line: Map,
    /// Hashed with each part, so that no table of hashes helps to guess one.
    pub salt: String,
    pub hosts: Vec<PlannedHost>,
}

pub struct PlannedHost {
    /// Its dry run, with the secrets masked.
    pub report: Report,
    /// Empty if its dry run could not be made.
    pub fingerprints: Map,
}

impl PlanFile {
    /// An older plan at the path is replaced whole or not at all.
    pub fn save(&self, draft: tempfile::NamedTempFile, path: &Path) -> Result<()> {
        let host = |PlannedHost {
                        report,
                        fingerprints,
                    }: &PlannedHost| {
            let saved = map! {
                "retcode" => report.retcode,
                "return" => &report.value,
                "fingerprints" => fingerprints.clone(),
            };
            (report.id.clone(), saved)
        };
        let whole = map! {
            "kind" => KIND,
            "format" => FORMAT,
            "made" => &self.made,
            "command_line" => self.command_line.clone(),
            "salt" => &self.salt,
            "hosts" => Map::from_iter(self.hosts.iter().map(host)),
        };
        let style = json::Style {
            indent: Some(1),
            ..json::ONE_LINE
        };
        let write = || {
            writeln!(draft.as_file(), "{}", json::dump(&whole.into(), style))?;
            draft.as_file().sync_all()?;
            draft.persist(path)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write the plan {}", path.display()))
    }

    pub fn load(path: &Path) -> Result<PlanFile> {
        let text = std::fs::read_to_string(path).map_err(anyhow::Error::from);
        let plan = text.and_then(|text| PlanFile::parse(text.trim_start_matches('\u{feff}')));
        plan.with_context(|| format!("cannot read the plan {}", path.display()))
    }

    fn parse(text: &str) -> Result<PlanFile> {
        const ADVICE: &str = "it is no plan of brine's, or is damaged; make one with --plan";
        let Ok(Value::Map(whole)) = json::load(text) else {
            bail!(ADVICE)
        };
        ensure!(whole.get_str("kind") == Some(KIND), ADVICE);
        let format = whole
            .get("format")
            .and_then(Value::as_int)
            .context(ADVICE)?;
        ensure!(
            format == FORMAT,
            "it has format {format}, and this brine reads {FORMAT}; use the brine that made it"
        );
        let host = |(id, saved): (Value, Value)| {
            let report = Report {
                id: id.to_string(),
                value: saved.get("return")?.clone(),
                retcode: saved.get("retcode")?.as_int()?.try_into().ok()?,
            };
            let fingerprints = saved.get("fingerprints")?.as_map()?.clone();
            Some(PlannedHost {
                report,
                fingerprints,
            })
        };
        let hosts: Option<Vec<_>> = Fields(&whole).map("hosts")?.into_iter().map(host).collect();
        Ok(PlanFile {
            made: whole.get_str("made").context(ADVICE)?.into(),
            command_line: Fields(&whole).map("command_line")?,
            salt: whole.get_str("salt").context(ADVICE)?.into(),
            hosts: hosts.filter(|hosts| !hosts.is_empty()).context(ADVICE)?,
        })
    }
}
