//! What is kept of each job: a line of JSON that describes it, then a line for each host as that
//! returns.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use nix::unistd::{AccessFlags, access};
use sha2::{Digest, Sha256};

use super::redact::{OMITTED, without_pillar};
use crate::data::{Map, Value, json, map};
use crate::output::Report;
use crate::roster::Fields;

const FORMAT: i64 = 1;
const DEFAULT_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// The returns of these are pillar, or made of it, or hold a device's passwords.
const NEVER_RECORDED: [&str; 7] = [
    "pillar.",
    "config.",
    "state.show_",
    "slsutil.",
    "defaults.",
    "net.cli",
    "net.config",
];
/// These return no text, so their records need no pillar.
const TEXTLESS: [&str; 1] = ["test.ping"];

/// Inside the folder of records, for the jobs that nobody typed: those of a watch, and the steps of
/// an orchestration. They are never the last job, and no command has to look through them.
const ASIDE: &str = "aside";

/// The folder of records.
#[derive(Clone)]
pub struct Records {
    folder: PathBuf,
    lifetime: Duration,
    config_dir: String,
    is_kept: bool,
    is_aside: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Stored {
    begun: SystemTime,
    pub path: PathBuf,
    /// A record only grows.
    pub size: u64,
}

pub struct Recorder {
    file: File,
    function: String,
}

pub struct Record {
    /// `jid`, `started`, `function`, `user`, `words`, `flags` and `hosts`, among others.
    pub job: Map,
    pub reports: Vec<Report>,
}

impl Records {
    pub fn new(opts: Fields) -> Result<Self> {
        Ok(Self {
            folder: Path::new(&opts.text("cachedir")?.unwrap_or_default()).join("brine-jobs"),
            lifetime: opts
                .seconds("keep_jobs_seconds")?
                .unwrap_or(DEFAULT_LIFETIME),
            config_dir: opts.text("config_dir")?.unwrap_or_default(),
            is_kept: opts.switch("job_cache")?.unwrap_or(true),
            is_aside: false,
        })
    }

    pub fn aside(&self) -> Self {
        Self {
            folder: self.folder.join(ASIDE),
            is_aside: true,
            ..self.clone()
        }
    }

    pub fn prune(&self) {
        self.current();
    }

    pub fn begin(&self, jid: &str, mut job: Map) -> Result<Option<Recorder>> {
        if !self.is_kept {
            self.note_unrecorded();
            return Ok(None);
        }
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.folder)?;
        if !self.is_aside {
            self.prune();
        }
        let file = File::options()
            .append(true)
            .create_new(true)
            .mode(0o600)
            .open(self.folder.join(format!("{jid}.jsonl")))?;
        let recorder = Recorder {
            file,
            function: job.get_str("function").unwrap_or_default().into(),
        };
        let started = format!("{:.0}", jiff::Timestamp::now());
        job.extend(map! {
            "format" => FORMAT,
            "jid" => jid,
            "started" => started,
            "config_dir" => self.config_dir.as_str(),
        });
        recorder.write(job)?;
        std::fs::remove_file(self.unrecorded_mark()).ok();
        Ok(Some(recorder))
    }

    /// An empty file, there while the last job with this config folder is one that left no whole
    /// record.
    fn unrecorded_mark(&self) -> PathBuf {
        self.folder.join(format!(
            "{}.unrecorded",
            hex::encode(&Sha256::digest(&self.config_dir)[..8])
        ))
    }

    /// Where there is no folder, there is no older record to take for the last.
    pub fn note_unrecorded(&self) {
        if !self.is_aside {
            File::create(self.unrecorded_mark()).ok();
        }
    }

    /// The job that was run last. An older one is never taken for it.
    pub fn last(&self) -> Result<Record> {
        // In a folder that cannot be written, a job leaves neither a record nor the mark.
        let is_closed =
            access(&self.folder, AccessFlags::W_OK).is_err_and(|error| error != nix::Error::ENOENT);
        ensure!(
            self.is_kept && !is_closed && !self.unrecorded_mark().exists(),
            "the last job is not on record, so its failed hosts are not known; run it again, \
             and name them with -L"
        );
        for Stored { path, .. } in self.current().into_iter().rev() {
            let record = Record::read(&path)
                .with_context(|| format!("{} may be the last job's record", path.display()))?;
            if self.is_own(&record) {
                return Ok(record);
            }
        }
        bail!(
            "{} has no record of a job with this config folder",
            self.folder.display()
        )
    }

    pub fn is_own(&self, record: &Record) -> bool {
        record.job.get_str("config_dir") == Some(&self.config_dir)
    }

    /// Removes the records that have outlived their time, and returns the others, oldest first.
    fn current(&self) -> Vec<Stored> {
        let mut kept = Vec::new();
        for entry in self.folder.read_dir().into_iter().flatten().flatten() {
            let Ok(file) = entry.metadata() else { continue };
            let Ok(written) = file.modified() else {
                continue;
            };
            if !self.lifetime.is_zero() && written.elapsed().is_ok_and(|age| age > self.lifetime) {
                std::fs::remove_file(entry.path()).ok();
            } else if entry.path().extension() == Some("jsonl".as_ref()) {
                // A job that began earlier may end later.
                kept.push(Stored {
                    begun: file.created().unwrap_or(written),
                    path: entry.path(),
                    size: file.len(),
                });
            }
        }
        kept.sort();
        kept
    }

    /// With those set aside, and of any config folder. Newest first.
    pub fn stored(&self) -> Vec<Stored> {
        let mut all = self.current();
        all.extend(self.aside().current());
        all.sort_by(|a, b| b.cmp(a));
        all
    }

    fn read_own(&self, stored: Vec<Stored>) -> impl Iterator<Item = Record> {
        let read = |Stored { path, .. }| {
            Record::read(&path)
                .inspect_err(|error| log::warn!("{}: {error:#}", path.display()))
                .ok()
        };
        stored
            .into_iter()
            .filter_map(read)
            .filter(|record| self.is_own(record))
    }

    /// The jobs that were run with this config folder, newest first.
    pub fn all(&self) -> impl Iterator<Item = Record> {
        self.read_own(self.stored())
    }

    /// By its ID, or `last`.
    pub fn find(&self, jid: &str) -> Result<Record> {
        let candidates = match jid {
            "last" => self.current().into_iter().rev().collect(),
            _ => {
                let is_named = |stored: &Stored| stored.path.file_stem() == Some(jid.as_ref());
                self.stored().into_iter().filter(is_named).collect()
            }
        };
        let found = self.read_own(candidates).next();
        found.with_context(|| {
            format!(
                "{} has no record of the job `{jid}`; --list-jobs shows those that it has",
                self.folder.display()
            )
        })
    }
}

impl Recorder {
    fn write(&self, line: Map) -> Result<()> {
        Ok((&self.file).write_all((json::dump(&line.into(), json::ONE_LINE) + "\n").as_bytes())?)
    }

    fn keeps_returns(&self) -> bool {
        !NEVER_RECORDED
            .iter()
            .any(|start| self.function.starts_with(start))
    }

    pub fn keeps_text(&self) -> bool {
        self.keeps_returns() && !TEXTLESS.contains(&self.function.as_str())
    }

    /// `pillar` is all that must be struck from the report, or `None` if that is not known.
    pub fn add(&self, report: &Report, pillar: Option<&Value>) -> Result<()> {
        let value = if self.keeps_returns() {
            without_pillar(&report.value, pillar)?
        } else {
            OMITTED.into()
        };
        self.write(map! {
            "id" => report.id.as_str(),
            "retcode" => i64::from(report.retcode),
            "return" => value,
        })
    }
}

impl Record {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        // The last line of a job that was killed may be cut short.
        let mut lines = text.lines().map_while(|line| json::load(line).ok());
        let Some(Value::Map(job)) = lines.next() else {
            bail!("this is not the record of a job")
        };
        ensure!(
            job.get("format") == Some(&FORMAT.into()),
            "another version of brine wrote this record"
        );
        let report = |line: Value| {
            let retcode = line.get("retcode")?.as_int()?.try_into().ok()?;
            Some(Report {
                id: line.get("id")?.to_string(),
                value: line.get("return")?.clone(),
                retcode,
            })
        };
        Ok(Self {
            job,
            reports: lines.filter_map(report).collect(),
        })
    }

    /// The names of the arguments that were left out. Records without `withheld` say only whether
    /// pillar was.
    pub fn withheld(&self) -> Vec<String> {
        let mut names = Fields(&self.job).list("withheld");
        names.extend(self.job.is_set("had_pillar").then(|| "pillar".into()));
        names
    }

    /// The hosts that failed or never returned.
    pub fn failed(&self) -> Vec<String> {
        let succeeded = self.reports.iter().filter(|report| !report.has_failed());
        let succeeded = std::collections::HashSet::<_>::from_iter(succeeded.map(|it| &it.id));
        Fields(&self.job)
            .list("hosts")
            .into_iter()
            .filter(|id| !succeeded.contains(id))
            .collect()
    }
}
