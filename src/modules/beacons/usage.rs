//! `diskusage`, `memusage` and `load`: how much of the machine is in use.

use super::{Seen, Sensor, settings};
use crate::data::pattern::Pattern;
use crate::runtime::prelude::*;
use crate::sys::READER;

const SPANS: [&str; 3] = ["1m", "5m", "15m"];

arguments! {
    pub struct MemorySettings {
        percent: String,
    }
    pub struct LoadSettings {
        averages: Map,
        emitatstartup: bool = true,
        onchangeonly: bool,
    }
}

fn threshold(given: &str) -> Result<f64> {
    let number = given.trim_end_matches('%').trim().parse().ok();
    number.with_context(|| format!("`{given}` is not a percentage such as 90%"))
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 {
        (1000.0 * part / whole).round() / 10.0
    } else {
        0.0
    }
}

fn kernels(file: &str) -> Result<String> {
    READER
        .read_text(file)?
        .with_context(|| format!("there is no {file}; this beacon needs Linux"))
}

/// Patterns of mount points, each with its threshold.
struct Disks(Vec<(Pattern, f64)>);

pub fn disks(given: Map) -> Result<Box<dyn Sensor>> {
    ensure!(!given.is_empty(), "name a mount point, as in `- /: 90%`");
    let disk = |(mount, most): (&Value, &Value)| {
        Ok((
            Pattern::new(&format!("{mount}$"), 0)?,
            threshold(&most.to_string())?,
        ))
    };
    Ok(Box::new(Disks(
        given.iter().map(disk).collect::<Result<_>>()?,
    )))
}

impl Sensor for Disks {
    fn look(&mut self, scope: &Scope, seen: &mut Seen) -> Result<()> {
        let mounts = scope.on_host("mount.active", Arguments::default(), |host| {
            Ok(host.mounts()?.into_iter().map(|mount| mount.name).collect())
        })?;
        for (pattern, most) in &self.0 {
            for mount in mounts.items().iter().filter_map(Value::as_str) {
                let matches = pattern.match_start(mount)?.is_some();
                let Some(Ok(disk)) = matches.then(|| READER.file_system(mount.as_ref())) else {
                    continue;
                };
                // As `df` counts: what is kept for root is neither used nor free.
                let used = disk.blocks().saturating_sub(disk.blocks_free()) as f64;
                let usage = percent(used, used + disk.blocks_available() as f64);
                if usage >= *most {
                    seen.events
                        .push(map! {"diskusage" => usage, "mount" => mount});
                }
            }
        }
        Ok(())
    }
}

struct Memory(f64);

pub fn memory(given: Map) -> Result<Box<dyn Sensor>> {
    let MemorySettings { percent } = settings("memusage", given)?;
    Ok(Box::new(Memory(threshold(&percent)?)))
}

impl Sensor for Memory {
    fn look(&mut self, _: &Scope, seen: &mut Seen) -> Result<()> {
        let table = kernels("/proc/meminfo")?;
        let size = |label: &str| {
            let row = table.lines().find_map(|line| line.strip_prefix(label));
            let size = row.and_then(|row| row.split_whitespace().next()?.parse::<f64>().ok());
            size.with_context(|| format!("/proc/meminfo has no {label}"))
        };
        let total = size("MemTotal:")?;
        let usage = percent(total - size("MemAvailable:")?, total);
        seen.events
            .extend((usage >= self.0).then(|| map! {"memusage" => usage}));
        Ok(())
    }
}

pub struct Load {
    /// The least and the most for each of `SPANS`.
    bounds: [[f64; 2]; 3],
    on_change_only: bool,
    emits_at_startup: bool,
    last: Option<[f64; 3]>,
}

pub fn load(given: Map) -> Result<Box<dyn Sensor>> {
    Ok(Box::new(Load::new(given)?))
}

impl Load {
    pub fn new(given: Map) -> Result<Load> {
        let wanted: LoadSettings = settings("load", given)?;
        let mistake = "`averages` takes 1m, 5m and 15m, each a list of the least and the most";
        ensure!(!wanted.averages.is_empty(), mistake);
        let mut bounds = [[f64::NEG_INFINITY, f64::INFINITY]; 3];
        for (span, pair) in wanted.averages {
            let place = SPANS.iter().position(|known| span == **known);
            let pair = Vec::<f64>::from_value(pair)
                .ok()
                .and_then(|pair| pair.try_into().ok());
            bounds[place.context(mistake)?] = pair.context(mistake)?;
        }
        Ok(Load {
            bounds,
            on_change_only: wanted.onchangeonly,
            emits_at_startup: wanted.emitatstartup,
            last: None,
        })
    }

    pub fn is_news(&mut self, averages: [f64; 3]) -> bool {
        let last = self.last.replace(averages);
        self.bounds.iter().enumerate().any(|(span, [least, most])| {
            let side = |load: f64| i8::from(load > *most) - i8::from(load < *least);
            let now = side(averages[span]);
            let is_change = last.map_or(self.emits_at_startup, |last| side(last[span]) != now);
            now != 0 && (is_change || !self.on_change_only)
        })
    }
}

impl Sensor for Load {
    fn look(&mut self, _: &Scope, seen: &mut Seen) -> Result<()> {
        let line = kernels("/proc/loadavg")?;
        let numbers = line.split(' ').take(3).filter_map(|word| word.parse().ok());
        let averages = <[f64; 3]>::try_from(Vec::from_iter(numbers)).ok();
        let averages = averages.context("cannot read /proc/loadavg")?;
        if self.is_news(averages) {
            seen.events.push(SPANS.into_iter().zip(averages).collect());
        }
        Ok(())
    }
}
