//! `--out=profile`: the states that took longest, over all hosts.

use indexmap::IndexMap;

use super::state::{Outcome, Run};
use super::{details, escape, summary};

const MOST_ROWS: usize = 25;

#[derive(Default)]
struct Timing<'a> {
    longest: f64,
    slowest_host: &'a str,
    total: f64,
    hosts: u32,
}

pub fn table(runs: &[Run]) -> String {
    let mut timings: IndexMap<String, Timing> = IndexMap::new();
    for run in runs {
        for state in &run.states {
            let (timing, seconds) = (timings.entry(state.title()).or_default(), state.seconds());
            if seconds > timing.longest || timing.hosts == 0 {
                (timing.longest, timing.slowest_host) = (seconds, &run.host);
            }
            timing.total += seconds;
            timing.hosts += 1;
        }
    }
    timings.sort_by(|_, a, _, b| b.longest.total_cmp(&a.longest));
    let all: f64 = timings.values().map(|timing| timing.total).sum();
    let rest = timings.split_off(MOST_ROWS.min(timings.len()));
    let hosts = timings.values().map(|it| it.slowest_host.chars().count());
    let width = hosts.chain(["Slowest on".len()]).max().unwrap_or_default();

    let mut lines = vec![format!(
        "{:>9} {:>9} {:>6} {:>6}  {:width$}  State",
        "Longest", "Mean", "Share", "Hosts", "Slowest on"
    )];
    for (title, timing) in &timings {
        lines.push(format!(
            "{:>7.3} s {:>7.3} s {:>5.1}% {:>6}  {:width$}  {title}",
            timing.longest,
            timing.total / f64::from(timing.hosts),
            100.0 * timing.total / all.max(f64::MIN_POSITIVE),
            timing.hosts,
            timing.slowest_host,
        ));
    }
    if let Some((_, next)) = rest.first() {
        let (count, longest) = (rest.len(), next.longest);
        lines.push(format!("{count} more took at most {longest:.3} s each."));
    }
    lines.push(String::new());
    for run in runs.iter().filter(|run| run.outcome() == Outcome::Failed) {
        let failed = run.states.iter().filter(|it| it.result() == Some(false));
        let mut causes = Vec::from_iter(failed.map(|state| state.title()));
        causes.extend(
            run.is_broken()
                .then(|| details::joined(&details::of_run(run))),
        );
        lines.push(format!("Failed on {}: {}", run.host, causes.join("; ")));
    }
    lines.push(summary::tally(runs).text);
    escape(&lines.join("\n"))
}
