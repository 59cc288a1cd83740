//! The flags about what earlier commands left: their records, and the connections that they hold.

use anyhow::{Context, Result, bail, ensure};

use super::print;
use crate::data::{Map, map};
use crate::function::keyword;
use crate::job::{Record, Records};
use crate::output::Printer;
use crate::roster::Fields;
use crate::shim::hold;
use crate::ssh::expand_home;

/// The flags that name a file.
const PATH_FLAGS: [&str; 5] = [
    "saltfile",
    "roster_file",
    "ssh_priv",
    "output_file",
    "ssh_log_file",
];

/// Returns whether one of the flags was given.
pub fn show(opts: &Map, runtime: &tokio::runtime::Runtime) -> Result<bool> {
    let fields = Fields(opts);
    if let Some(jid) = fields.text("show_job")? {
        let Record { job, reports } = Records::new(fields)?.find(&jid)?;
        let printer = Printer::new(opts, job.get_str("jid").unwrap_or_default())?;
        reports
            .into_iter()
            .for_each(|report| printer.report(report, job.get_str("function").unwrap_or_default()));
        printer.finish()?;
    } else if fields.is_on("list_jobs")? {
        let describe = |record: Record| {
            let mut shown: Map = ["started", "user", "cause", "words", "hosts"]
                .into_iter()
                .filter_map(|key| Some((key, record.job.get(key)?)))
                .collect();
            shown.insert("failed", record.failed());
            (record.job.get("jid").cloned(), shown)
        };
        print(
            opts,
            Map::from_iter(Records::new(fields)?.all().map(describe)).into(),
        )?;
    } else if fields.is_on("persist_list")? {
        let describe = |held: hold::Held| {
            let seconds = i64::try_from(held.closes_in.as_secs()).unwrap_or(i64::MAX);
            map! {"host" => held.host, "options" => held.options, "closes_in" => seconds}
        };
        print(
            opts,
            runtime
                .block_on(hold::list())?
                .into_iter()
                .map(describe)
                .collect(),
        )?;
    } else if fields.is_on("persist_close")? {
        print(
            opts,
            runtime
                .block_on(hold::close(None))?
                .into_iter()
                .map(|held| held.host)
                .collect(),
        )?;
    } else {
        return Ok(false);
    }
    Ok(true)
}

/// What a command line's relative paths and its Saltfile depend on.
pub fn surroundings() -> Map {
    map! {
        "cwd" => std::env::current_dir().ok(),
        "saltfile_setting" => std::env::var("SALT_SALTFILE").ok(),
    }
}

pub struct Retry {
    pub flags: Map,
    pub words: Vec<String>,
    pub hosts: Vec<String>,
}

impl Retry {
    /// Moves to the last job's folder, and returns its command line with the flags and keyword
    /// arguments given now on top. `None` if no host failed.
    pub fn of_last_job(
        opts: &Map,
        mut given_flags: Map,
        given_words: Vec<String>,
    ) -> Result<Option<Self>> {
        if let Some(word) = given_words.iter().find(|word| keyword(word).is_none()) {
            bail!(
                "--retry-failed takes the target and function from the last job, so {word:?} \
                 has no place; only KEY=VALUE may be added"
            );
        }
        let record = Records::new(Fields(opts))?.last()?;
        let hosts = record.failed();
        if hosts.is_empty() {
            log::warn!("no host failed in the last job, so there is nothing to run again");
            return Ok(None);
        }
        for name in record.withheld() {
            ensure!(
                !name.is_empty(),
                "an argument of the last job held a secret, and is not on record; run it again \
                 with -L {}",
                hosts.join(",")
            );
            ensure!(
                given_words
                    .iter()
                    .any(|word| keyword(word).is_some_and(|(given, _)| given == name)),
                "the last job was given {name}=…, which is not kept on record; give it again \
                 after --retry-failed"
            );
        }
        make_paths_absolute(&mut given_flags)?;
        let mut flags = Fields(&record.job).map("flags")?;
        if let Some(saltfile) = record.job.get_str("saltfile_setting") {
            flags.entry("saltfile".into()).or_insert(saltfile.into());
        }
        flags.extend(given_flags);
        ensure!(
            flags.contains_key("saltfile")
                || std::env::var_os("SALT_SALTFILE").is_none()
                || !record.job.contains_key("cwd"),
            "the last job ran without SALT_SALTFILE, which could name other hosts; unset it"
        );
        flags.insert("config_dir", opts.get("config_dir"));
        match record.job.get_str("cwd") {
            Some(folder) => std::env::set_current_dir(folder).with_context(|| {
                format!("the last job was run in {folder}, which cannot be entered")
            })?,
            None => refuse_relative_paths(&flags)?,
        }
        Ok(Some(Self {
            flags,
            words: [Fields(&record.job).list("words"), given_words].concat(),
            hosts,
        }))
    }
}

pub fn make_paths_absolute(flags: &mut Map) -> Result<()> {
    for flag in PATH_FLAGS {
        if let Some(path) = Fields(flags).text(flag)? {
            flags.insert(flag, std::path::absolute(expand_home(&path))?);
        }
    }
    Ok(())
}

fn refuse_relative_paths(flags: &Map) -> Result<()> {
    let relative = PATH_FLAGS
        .iter()
        .filter_map(|flag| flags.get_str(flag))
        .find(|path| expand_home(path).is_relative());
    relative.map_or(Ok(()), |path| {
        bail!("the last job's record does not say which folder {path} is in; give that flag again")
    })
}
