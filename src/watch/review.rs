//! What a site means for one host, and whether it is fit to replace the one that the host has.
//!
//! Each host is judged alone, so one that lies about its grains holds back only itself.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use indexmap::IndexSet;

use super::Watch;
use super::schedule::{self, Schedule};
use super::site::Site;
use crate::compile::Master;
use crate::compile::check::Findings;
use crate::compile::check::profile::{self, Profile};
use crate::data::matcher::Matcher;
use crate::data::{Map, Value, map};
use crate::job::{Host, runner};
use crate::modules::beacons::Beacon;
use crate::roster::{Fields, Target};

/// How many changed SLS files are compiled, beside what the top file names.
const MOST_CHECKED: usize = 50;
pub const PILLAR: &str = "pillar";

pub struct Standing {
    pub site: Arc<Site>,
    pub pillar: Map,
    /// The settings of those that are enabled.
    pub beacons: Map,
    pub natures: HashMap<String, Nature>,
    pub schedule: Schedule,
    /// What is left out of it, by subject.
    pub faults: Map,
}

/// What the controller must know of a beacon.
#[derive(Clone)]
pub struct Nature {
    pub module: String,
    pub interval: Duration,
    pub rests_during_states: bool,
}

pub enum Verdict {
    Unmatched,
    Fit(Box<Standing>),
    /// It has a fault that the earlier one has not.
    Broken(String),
}

/// An error means that the host could not be asked.
pub fn review(
    watch: &Watch,
    site: &Arc<Site>,
    host: &Arc<Host>,
    earlier: Option<&Standing>,
) -> Result<Verdict> {
    let grains = host.grains()?;
    let _turn = watch.runtime.block_on(watch.reviews.acquire())?;
    match host.matches(&site.matcher) {
        Ok(false) => return Ok(Verdict::Unmatched),
        Err(error) if earlier.is_none() => return Err(error),
        _ => {}
    }
    let standing = Standing::read(site, host);
    let Some(earlier) = earlier else {
        return Ok(Verdict::Fit(standing.into()));
    };
    // Without a pillar it had nothing to keep.
    let is_new =
        |subject| !(*earlier.faults).contains_key(subject) && !earlier.faults.contains_key(PILLAR);
    let fault = standing.faults.iter().find(|(subject, _)| is_new(*subject));
    let fault = match fault {
        Some((_, fault)) => Some(fault.to_string()),
        None if Arc::ptr_eq(site, &earlier.site) => None,
        None => {
            let names = [None].into_iter().chain(changed_sls(site, &earlier.site)?);
            new_fault(
                site,
                &earlier.site,
                &host.target,
                &Profile::of_real_host(grains),
                names,
            )
        }
    };
    Ok(fault.map_or(Verdict::Fit(standing.into()), Verdict::Broken))
}

pub fn fault_for_controller(site: &Site, earlier: &Site) -> Result<Option<String>> {
    let target = Target::new(&runner::own_id(), &Map::new(), &site.opts)?;
    let mut grains = profile::load(profile::DEFAULT)?;
    grains.is_saved = true;
    Ok(new_fault(
        site,
        earlier,
        &target,
        &grains,
        changed_sls(site, earlier)?,
    ))
}

/// The SLS files that have changed, and for any other file its formula.
fn changed_sls(
    site: &Site,
    earlier: &Site,
) -> Result<impl Iterator<Item = Option<String>> + use<>> {
    let [roots, _] = Master::folders(&site.opts)?;
    let changed = site
        .snapshot
        .survey()
        .changed_since(earlier.snapshot.survey());
    let names = changed.filter_map(|file| {
        let path = roots
            .iter()
            .find_map(|root| file.strip_prefix(root).ok())?
            .to_str()?;
        let sls = path.strip_suffix("/init.sls").or(path.strip_suffix(".sls"));
        Some(
            sls.or(path.split_once('/').map(|it| it.0))?
                .replace('/', "."),
        )
    });
    Ok(IndexSet::<_>::from_iter(names)
        .into_iter()
        .take(MOST_CHECKED)
        .map(Some))
}

pub fn is_of_syntax(message: &str) -> bool {
    ["Jinja syntax error", "YAML error"]
        .iter()
        .any(|it| message.contains(it))
}

/// What `--check` finds in an SLS, or with `None` in the highstate, where before it found nothing.
fn new_fault(
    site: &Site,
    earlier: &Site,
    target: &Target,
    grains: &Profile,
    mut names: impl Iterator<Item = Option<String>>,
) -> Option<String> {
    let fault = |site: &Site, sls: Option<&str>| {
        let mut findings = Findings::default();
        match findings.check(
            &site.master,
            target,
            grains,
            &Matcher::Glob("*".into()),
            sls,
        ) {
            Ok(()) => findings.first_error().map(String::from),
            Err(error) => Some(format!("{error:#}")),
        }
    };
    names.find_map(|sls| {
        // Nothing says that a lone SLS is for this host, whose pillar it may be right to miss.
        let found = fault(site, sls.as_deref()).filter(|it| sls.is_none() || is_of_syntax(it));
        found.filter(|_| fault(earlier, sls.as_deref()).is_none())
    })
}

impl Standing {
    fn read(site: &Arc<Site>, host: &Arc<Host>) -> Standing {
        let mut faults = Map::new();
        let mut or_nothing = |subject: &str, read: Result<Map>| {
            read.inspect_err(|error| drop(faults.insert(subject, format!("{error:#}"))))
                .unwrap_or_default()
        };
        let pillar = or_nothing(PILLAR, host.pillar());
        // As in Salt, a minion's own config wins.
        let [mut beacons, schedule] = ["beacons", "schedule"].map(|key| {
            let parts = [&pillar, &host.target.minion_opts]
                .map(|source| or_nothing(key, Fields(source).map(key)));
            Map::from_iter(parts.into_iter().flatten())
        });
        let (schedule, mistakes) = schedule::read(
            schedule,
            &site.master,
            schedule::Side::Host(&host.target.id),
        );
        faults.extend(mistakes);

        let mut natures = HashMap::new();
        let are_enabled = beacons
            .remove("enabled")
            .is_none_or(|it| it.as_flag().unwrap_or(true));
        beacons.retain(|name, settings: &mut Value| {
            match Beacon::read(&name.to_string(), settings) {
                Ok(beacon) => {
                    let (interval, is_enabled) = (beacon.interval(), beacon.is_enabled);
                    let (module, rests_during_states) = (beacon.module, beacon.rests_during_states);
                    natures.insert(
                        name.to_string(),
                        Nature {
                            module,
                            interval,
                            rests_during_states,
                        },
                    );
                    are_enabled && is_enabled
                }
                Err(error) => {
                    faults.extend(map! {format!("beacon {name}") => format!("{error:#}")});
                    false
                }
            }
        });
        Standing {
            site: site.clone(),
            pillar,
            beacons,
            natures,
            schedule,
            faults,
        }
    }
}
