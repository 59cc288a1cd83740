//! All that a watch has read from disk at one moment: config, roster, trees and reactor files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::reactor::Rules;
use super::schedule::{self, Schedule};
use crate::compile::Master;
use crate::data::Map;
use crate::data::matcher::Matcher;
use crate::fileserver::{Snapshot, Survey};
use crate::roster::{Expression, Fields, Roster};
use crate::ssh::{Client, expand_home};

/// A host is given up after half a minute of silence, where a job would wait for four.
const KEEPALIVE: [(&str, i64); 2] = [
    ("ssh_keepalive_interval", 5),
    ("ssh_keepalive_count_max", 5),
];

/// A running master's file may ask for more than a watch does.
const UNHEEDED: [&str; 5] = [
    "engines",
    "event_return",
    "startup_states",
    "start_event_grains",
    "master_stats",
];

/// Where a site comes from.
pub struct Sources {
    /// Reads the config anew, under the flags.
    pub gather: Box<dyn Fn() -> Result<Map> + Send + Sync>,
    pub target: Expression,
    pub client: Arc<Client>,
}

pub struct Site {
    pub opts: Map,
    pub snapshot: Arc<Snapshot>,
    pub master: Arc<Master>,
    pub roster: Arc<Roster>,
    target: Expression,
    pub matcher: Matcher,
    /// The hosts that match, or may once they are asked.
    pub hosts: Vec<String>,
    pub rules: Rules,
    pub schedule: Schedule,
    pub largest_event: usize,
}

/// The files whose change is to be picked up.
pub fn survey(opts: &Map) -> Result<Survey> {
    let fields = Fields(opts);
    let folder = PathBuf::from(opts.get_str("config_dir").unwrap_or_default());
    let mut paths = Master::folders(opts)?.concat();
    paths.extend(["master", "master.d", "roster", "roster.d"].map(|name| folder.join(name)));
    paths.push(fields.text("saltfile")?.unwrap_or("Saltfile".into()).into());
    let named = [
        "roster_file",
        "roster_dir",
        "ssh_config_file",
        "include",
        "default_include",
    ];
    let named = named.iter().flat_map(|option| fields.list(option));
    for pattern in named.chain(Rules::files_named(opts)) {
        let pattern = folder.join(expand_home(&pattern));
        paths.extend(
            glob::glob(&pattern.to_string_lossy())
                .into_iter()
                .flatten()
                .flatten(),
        );
    }
    Ok(Survey::of(
        &paths,
        Path::new(opts.get_str("cachedir").unwrap_or_default()),
    ))
}

impl Site {
    pub fn load(sources: &Sources, earlier: Option<&Site>) -> Result<Site> {
        let mut opts = (sources.gather)()?;
        crate::secrets::mark_config(&opts);
        for option in ["ssh_wipe", "rand_thin_dir", "handoff_master"] {
            ensure!(
                !opts.is_set(option),
                "a watch keeps a thin on each host, so it cannot go with `{option}`; unset it"
            );
        }
        for option in UNHEEDED.iter().filter(|option| {
            opts.is_set(option) && earlier.is_none_or(|site| !site.opts.is_set(option))
        }) {
            log::warn!("`{option}` has no effect in a watch; use a reactor, or `brine --events`");
        }
        for (option, usual) in KEEPALIVE {
            opts.entry(option.into()).or_insert(usual.into());
        }
        let nothing = Snapshot::default();
        let snapshot = Snapshot::take(
            survey(&opts)?,
            earlier.map_or(&nothing, |site| &site.snapshot),
        );
        let snapshot = Arc::new(snapshot);
        let master = Master::frozen(&opts, snapshot.clone())?;

        let mut target = sources.target.clone();
        let mut roster = Roster::load(&opts, &target.text, &|path| master.render_local(path))?;
        if target.kind == "glob"
            && let Some(id) = roster.adopt(&target.text, sources.client.config_files())?
        {
            target.text = id;
        }
        let matcher = roster.matcher(&target)?;
        let hosts = Vec::from_iter(roster.candidates(&matcher).into_iter().map(|(id, _)| id));
        for id in &hosts {
            roster.target(id)?;
        }

        let config = || opts.get_str("conf_file").unwrap_or_default().to_owned();
        let declared = Fields(&opts).map("schedule").with_context(config)?;
        let (schedule, faults) = schedule::read(declared, &master, schedule::Side::Controller);
        if let Some(fault) = faults.values().next() {
            bail!("{}: {fault}", config());
        }
        Ok(Site {
            rules: Rules::load(&opts, &master, earlier.map(|site| &site.rules))?,
            largest_event: Fields(&opts).number("max_event_size")?.unwrap_or(1 << 20),
            opts,
            snapshot,
            master,
            roster: roster.into(),
            target,
            matcher,
            hosts,
            schedule,
        })
    }

    /// A roster that has lost every host has more likely been cut short than emptied.
    pub fn ensure_hosts(&self) -> Result<()> {
        ensure!(
            !self.hosts.is_empty(),
            "No hosts match '{}' in {}; -H lists the roster",
            self.target.text,
            self.roster.source.display()
        );
        Ok(())
    }

    /// Whether it may change while no file on this machine does.
    pub fn has_remote_parts(&self) -> bool {
        ["gitfs_remotes", "ext_pillar"]
            .iter()
            .any(|option| self.opts.is_set(option))
    }
}
