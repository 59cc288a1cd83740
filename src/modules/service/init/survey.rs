//! Asks systemd about the units of several states at once, for as long as the states only look.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Systemd;
use crate::runtime::engine::LowState;
use crate::runtime::prelude::*;
use crate::sys::Disturbances;

const PROPERTIES: &str = "--property=LoadState,ActiveState,NeedDaemonReload";
const MOST_UNITS: usize = 32;
/// A service can also stop by itself.
const SHELF_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Survey {
    taken: Option<(Instant, Disturbances)>,
    /// Each is used once.
    unread: HashMap<String, String>,
    /// Doubles while the answers are used up, and starts again when they are wasted.
    reach: usize,
}

/// What `systemctl show` says of a unit.
pub fn show(host: &Host, unit: &str) -> Result<String> {
    let now = host.memo(|count: &mut Disturbances| *count);
    let (known, reach) = host.memo(|survey: &mut Survey| {
        let holds = |(at, then): (Instant, _)| then == now && at.elapsed() < SHELF_LIFE;
        let is_current = survey.taken.is_none_or(holds);
        let known = survey.unread.remove(unit).filter(|_| is_current);
        if known.is_none() {
            survey.reach = match is_current {
                true => (survey.reach * 2).clamp(MOST_UNITS / 4, MOST_UNITS),
                false => 0,
            };
        }
        (known, survey.reach)
    });
    if let Some(known) = known {
        return Ok(known);
    }
    let ask = |units: &[String]| {
        host.ask(
            Query::new("systemctl")
                .args(["show", PROPERTIES, "--"])
                .args(units),
        )
    };
    let units = [vec![unit.to_owned()], upcoming(host, reach)].concat();
    let together = (units.len() > 1).then(|| ask(&units).ok()).flatten();
    // A paragraph for each name, in their order.
    let paragraphs = together.iter().flat_map(|text| text.trim().split("\n\n"));
    let mut paragraphs = Vec::from_iter(paragraphs.map(str::to_owned));
    if paragraphs.len() != units.len() {
        paragraphs = vec![ask(&units[..1])?];
    }
    let own = paragraphs[0].clone();
    host.memo(|survey: &mut Survey| {
        survey.taken = Some((Instant::now(), now));
        survey.unread = units.into_iter().zip(paragraphs).skip(1).collect();
    });
    Ok(own)
}

/// The units of the service states after the running one.
fn upcoming(host: &Host, count: usize) -> Vec<String> {
    let Some(running) = host.chunk() else {
        return Vec::new();
    };
    // systemctl expands a pattern, and puts its matches last.
    let is_plain = |name: &&str| !name.ends_with('@') && !crate::data::pattern::is_glob(name);
    if !running.name.as_str().is_some_and(|name| is_plain(&name)) {
        return Vec::new();
    }
    host.memo(|low: &mut LowState| {
        let later = low.0.iter().skip_while(|it| !std::ptr::eq(&***it, running));
        let services = later.skip(1).filter(|chunk| chunk.state == "service");
        let names = services.filter_map(|chunk| chunk.name.as_str().filter(is_plain));
        names.take(count).map(Systemd::unit).collect()
    })
}
