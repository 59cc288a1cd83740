//! One summary for a fleet: each change and each failure once, under the hosts that have it.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::details::{self, Line};
use super::state::{Outcome, Run};
use super::{Report, escape, host_names};
use crate::data::terminal::{Colour, Palette};

/// Stands for each host's own ID, in a text that is otherwise the same on several.
const OWN_NAME: &str = "<host>";
/// From this length on, a list of most hosts gives way to a list of the others.
const LONG_LIST: usize = 160;

/// The lines of one state, or of one return.
type Entry = Vec<Line>;
/// Indices of runs, rising.
type Hosts = Vec<usize>;

/// The reports must be masked already. `Printer::report` sees to that under `--out=summary`.
pub fn summary(reports: &[Report], palette: Palette) -> String {
    let runs = Vec::from_iter(reports.iter().map(Run::of));
    let paint = |line: Line| match line.colour {
        Some(colour) => palette.paint(colour, &line.text),
        None => escape(&line.text),
    };
    let lines = lines(&runs).into_iter().chain([tally(&runs)]);
    Vec::from_iter(lines.map(paint)).join("\n")
}

/// Each paragraph ends with an empty line.
pub fn lines(runs: &[Run]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut add = |colour: Option<Colour>, heading: String, body: Vec<Line>| {
        lines.push(Line::new(colour, heading));
        lines.extend(body.into_iter().map(|line| line.indented(2)));
        lines.push(Line::new(None, ""));
    };
    let mut is_named = vec![false; runs.len()];
    for (hosts, body) in shared(runs, news) {
        let are_named = hosts.iter().all(|&host| is_named[host]);
        let also = if are_named { " also" } else { "" };
        hosts.iter().for_each(|&host| is_named[host] = true);
        add(None, format!("{}{also}:", named(runs, &hosts)), body);
    }
    type Test = fn(&Run) -> bool;
    let lists: [(_, _, Test); 2] = [
        (Colour::Green, "Nothing to do on", |run| {
            !run.states.is_empty() && run.outcome() == Outcome::Clean
        }),
        (Colour::Red, "States failed on", |run| {
            run.count(Outcome::Failed) > 0
        }),
    ];
    for (colour, heading, holds) in lists {
        let hosts = Hosts::from_iter((0..runs.len()).filter(|&host| holds(&runs[host])));
        if !hosts.is_empty() {
            let heading = format!("{heading} {}.", named(runs, &hosts));
            add(Some(colour), heading, Vec::new());
        }
    }
    let breakage = |run: &Run| Vec::from_iter(run.is_broken().then(|| details::of_run(run)));
    for (hosts, body) in shared(runs, breakage) {
        let heading = format!("Failed or not reached, {}:", named(runs, &hosts));
        add(Some(Colour::Red), heading, body);
    }
    lines
}

/// The states that failed or changed, or else what a function returned.
fn news(run: &Run) -> Vec<Entry> {
    if run.states.is_empty() && !run.has_failed {
        return vec![details::of_run(run)];
    }
    let states = run.states.iter();
    let entries = states
        .filter(|state| state.outcome() != Outcome::Clean)
        .map(|state| {
            let heading = format!("{}: {}", state.outcome().label(), state.title());
            let body = details::with_inner_runs(state).into_iter();
            [Line::new(state.colour(), heading)]
                .into_iter()
                .chain(body.map(|line| line.indented(4)))
                .collect()
        });
    entries.collect()
}

/// Each entry once, with the others that the same hosts have. The most hosts come first.
fn shared(runs: &[Run], entries_of: fn(&Run) -> Vec<Entry>) -> IndexMap<Hosts, Vec<Line>> {
    let mut exact: IndexMap<Entry, Hosts> = IndexMap::new();
    for (host, run) in runs.iter().enumerate() {
        for entry in entries_of(run) {
            exact.entry(entry).or_default().push(host);
        }
    }
    // Only what no other host has is folded: all of them may name the one that is their server.
    let mut alike: IndexMap<(bool, Entry), (Option<Entry>, Hosts)> = IndexMap::new();
    for (entry, hosts) in exact {
        let folded = match hosts[..] {
            [host] => without_name(&entry, &runs[host].host),
            _ => None,
        };
        let (key, unfolded) = match folded {
            Some(folded) => ((true, folded), Some(entry)),
            None => ((false, entry), None),
        };
        let (_, all) = alike.entry(key).or_insert((unfolded, Hosts::new()));
        all.extend(hosts);
    }
    let mut sections: IndexMap<Hosts, Vec<Line>> = IndexMap::new();
    for ((_, mut entry), (unfolded, mut hosts)) in alike {
        hosts.dedup();
        match unfolded {
            Some(unfolded) if hosts.len() == 1 => entry = unfolded,
            Some(_) => {
                let legend = format!("    ({OWN_NAME} is each host's own ID)");
                entry.push(Line::new(None, legend));
            }
            None => {}
        }
        sections.entry(hosts).or_default().extend(entry);
    }
    sections.sort_by_cached_key(|hosts, _| Reverse(hosts.len()));
    sections
}

/// `None` unless the name is there as a word, and putting it back would give the same text.
fn without_name(entry: &Entry, name: &str) -> Option<Entry> {
    if name.is_empty() || entry.iter().any(|line| line.text.contains(OWN_NAME)) {
        return None;
    }
    let fold = |Line { colour, text }: &Line| {
        let (mut folded, mut copied) = (String::new(), 0);
        for (at, _) in text.match_indices(name) {
            let end = at + name.len();
            if !text[..at].ends_with(char::is_alphanumeric)
                && !text[end..].starts_with(char::is_alphanumeric)
            {
                folded.extend([&text[copied..at], OWN_NAME]);
                copied = end;
            }
        }
        Line::new(*colour, folded + &text[copied..])
    };
    Some(Entry::from_iter(entry.iter().map(fold))).filter(|folded| folded != entry)
}

fn named(runs: &[Run], hosts: &Hosts) -> String {
    let name = |host: usize| runs[host].host.as_str();
    let mut names = host_names::compact(hosts.iter().copied().map(name));
    if hosts.len() == 1 {
        return names;
    }
    if names.len() > LONG_LIST && hosts.len() > runs.len() / 2 {
        let others = (0..runs.len()).filter(|host| hosts.binary_search(host).is_err());
        names = match host_names::compact(others.map(name)) {
            none if none.is_empty() => "all".into(),
            others => format!("all but {others}"),
        };
    }
    format!("{} hosts ({names})", hosts.len())
}

/// Each host counts once, by the gravest thing that it has.
pub fn tally(runs: &[Run]) -> Line {
    let label = |run: &Run| match run.outcome() {
        Outcome::Clean if run.states.is_empty() => "returned",
        Outcome::Clean => "with nothing to do",
        outcome => outcome.label(),
    };
    let mut counts: IndexMap<&str, usize> = IndexMap::new();
    for run in runs {
        *counts.entry(label(run)).or_default() += 1;
    }
    counts.sort_by_cached_key(|label, _| (*label == "failed", *label));
    let counts = Vec::from_iter(counts.iter().map(|(label, n)| format!("{n} {label}")));
    let hosts = if runs.len() == 1 { "host" } else { "hosts" };
    Line::new(
        None,
        format!("{} {hosts}: {}.", runs.len(), counts.join(", ")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{Map, Value, map};

    /// Each state is an ID and the line that it would add, if any.
    fn host(id: &str, states: &[(&str, &str)]) -> Report {
        let states = states.iter().zip(0_i64..).map(|((id, added), number)| {
            let diff = map! {"diff" => format!("--- \n+++ \n@@ -0,0 +1 @@\n+{added}\n")};
            let state = map! {
                "result" => added.is_empty().then_some(true),
                "changes" => if added.is_empty() { Map::new() } else { diff },
                "__run_num__" => number,
            };
            (format!("file_|-{id}_|-{id}_|-managed"), state)
        });
        Report {
            id: id.into(),
            value: Value::Map(states.collect()),
            retcode: 0,
        }
    }

    fn plain(reports: &[Report]) -> String {
        summary(reports, Palette { is_on: false })
    }

    #[test]
    fn what_is_common_comes_once_and_first() {
        let reports = [
            host("a", &[("rare", "r"), ("motd", "hello")]),
            host("b", &[("rare", ""), ("motd", "hello")]),
            host("c", &[("motd", "")]),
            Report::failure("d", &anyhow::anyhow!("no route")),
        ];
        let wanted = "\
2 hosts (a, b):
  would change: file.managed motd
      @@ -0,0 +1 @@
      +hello

a also:
  would change: file.managed rare
      @@ -0,0 +1 @@
      +r

Nothing to do on c.

Failed or not reached, d:
  no route

4 hosts: 1 with nothing to do, 2 would change, 1 failed.";
        assert_eq!(plain(&reports), wanted);
    }

    #[test]
    fn a_hosts_own_name_is_folded_only_where_nothing_is_lost() {
        let text = plain(&[
            host("w1", &[("own", "I am w1."), ("peer", "ask w1")]),
            host("w2", &[("own", "I am w2."), ("peer", "ask w1")]),
            host("w3", &[("own", "I am <host>."), ("peer", "ask w3")]),
            host("w4", &[("own", "I am w44.")]),
        ]);
        let added = text.lines().map(str::trim);
        let added = Vec::from_iter(added.filter(|it| it.starts_with('+') || it.ends_with(':')));
        assert_eq!(
            added.join(" "),
            "2 hosts (w1, w2): +I am <host>. +ask w1 w3: +I am <host>. +ask w3 w4: +I am w44."
        );
        assert_eq!(text.matches("own ID").count(), 1);
    }

    #[test]
    fn a_thousand_hosts_take_a_few_lines() {
        let reports = Vec::from_iter((1..=1000).map(|number| {
            let id = format!("web{number}");
            let extra = if number == 7 { "x" } else { "" };
            host(&id, &[("name", &id), ("extra", extra)])
        }));
        let text = plain(&reports);
        assert!(text.starts_with("1000 hosts (web[1-1000]):\n"), "{text}");
        assert!(text.contains("\nweb7 also:\n"), "{text}");
        assert_eq!(text.lines().count(), 12, "{text}");
    }

    #[test]
    fn a_failed_run_of_clean_states_is_not_called_clean() {
        let report = Report {
            retcode: 1,
            ..host("a", &[("motd", "")])
        };
        let text = plain(&[report]);
        assert!(text.starts_with("Failed or not reached, a:"), "{text}");
    }
}
