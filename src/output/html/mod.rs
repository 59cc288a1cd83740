//! `--out=html`: one page that needs nothing else. `--web` makes its pages of the same parts.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::details::{self, Line};
pub use super::markup::text;
use super::state::{Outcome, Run};
use super::{Report, summary};
use crate::data::terminal::Colour;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("filter.js");
const DAY: f64 = 86_400.0;
const OUTCOMES: [Outcome; 4] = [
    Outcome::Failed,
    Outcome::Pending,
    Outcome::Changed,
    Outcome::Clean,
];

/// `body` is markup. The script may ask only its own server for more, and only if `is_live`.
pub fn document(title: &str, body: &str, script: &str, is_live: bool) -> String {
    // Should escaping ever fail, the policy still lets no other script run and nothing load.
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; \
         style-src 'unsafe-inline'; script-src 'sha256-{hash}'{live}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{title}</title>\n<style>{STYLE}</style>\n</head>\n<body>\n\
         <h1>{title}</h1>\n{body}<script>{script}</script>\n</body>\n</html>",
        hash = BASE64_STANDARD.encode(Sha256::digest(script)),
        live = if is_live { "; connect-src 'self'" } else { "" },
        title = text(title),
    )
}

/// `preface` is markup.
pub fn page(reports: &[Report], jid: &str, preface: &str) -> String {
    let runs = &Vec::from_iter(reports.iter().map(Run::of));
    let switches = OUTCOMES.map(|outcome| {
        let count: usize = runs.iter().map(|run| run.count(outcome)).sum();
        format!(
            "<label class=\"{class}\"><input type=\"checkbox\" value=\"{class}\" checked> {} \
             ({count})</label>",
            outcome.label(),
            class = class(outcome.colour()),
        )
    });
    let body = format!(
        "{preface}<p>{tally}</p>\n{timeline}\
         <div id=\"filter\"><input type=\"search\" aria-label=\"Filter\" \
         placeholder=\"Filter by host, state or text\">{switches}<output></output></div>\n{hosts}",
        tally = text(&summary::tally(runs).text),
        timeline = timeline(runs),
        switches = switches.concat(),
        hosts = String::from_iter(runs.iter().enumerate().map(host)),
    );
    document(&format!("brine {jid}"), &body, SCRIPT, false)
}

pub fn class(colour: Colour) -> &'static str {
    match colour {
        Colour::Red | Colour::LightRed => "red",
        Colour::Yellow => "yellow",
        Colour::Cyan => "cyan",
        Colour::Green => "green",
    }
}

/// When each state began, counted from the host's first, and when it ended. Hosts' clocks differ.
fn spans(run: &Run) -> Vec<(f64, f64)> {
    let first = run.states.iter().find_map(|state| state.start());
    // One that ran in parallel may have begun before the first to be listed.
    let since = |start: f64| (start - first.unwrap_or(start) + 3600.0).rem_euclid(DAY);
    let starts = Vec::from_iter(run.states.iter().map(|state| state.start().map(since)));
    let earliest = starts.iter().flatten().copied().fold(DAY, f64::min);
    let mut end = 0.0;
    let spans = run.states.iter().zip(starts).map(|(state, start)| {
        let start = start.map_or(end, |start| start - earliest);
        end = start + state.seconds();
        (start, end)
    });
    spans.collect()
}

fn timeline(runs: &[Run]) -> String {
    let spans = Vec::from_iter(runs.iter().map(spans));
    let longest = spans.iter().flatten().map(|it| it.1).fold(0.0, f64::max);
    if longest == 0.0 {
        return String::new();
    }
    let mut html = format!("<h2>Timeline, 0 to {longest:.2} s</h2>\n<div id=\"timeline\">\n");
    for (host, (run, spans)) in runs.iter().zip(&spans).enumerate() {
        html += &format!("<a href=\"#h{host}\">{}</a><div>", text(&run.host));
        for (number, (state, (start, end))) in run.states.iter().zip(spans).enumerate() {
            html += &format!(
                "<a href=\"#h{host}s{number}\" class=\"{}\" title=\"{}: {:.3} s\" \
                 style=\"left:{:.2}%;width:{:.2}%\"></a>",
                class(state.colour()),
                text(&state.title()),
                state.seconds(),
                100.0 * start / longest,
                100.0 * (end - start) / longest,
            );
        }
        html += "</div>\n";
    }
    html + "</div>\n"
}

fn host((host, run): (usize, &Run)) -> String {
    let mut html = format!(
        "<section id=\"h{host}\">\n<h2 class=\"{}\">{}</h2>\n",
        class(run.outcome().colour()),
        text(&run.host)
    );
    if let said @ [_, ..] = &details::of_run(run)[..] {
        let heading = if run.has_failed { "failed" } else { "returned" };
        html += &entry(&format!("h{host}job"), run.outcome(), true, heading, said);
    }
    for (number, state) in run.states.iter().enumerate() {
        let (outcome, seconds) = (state.outcome(), state.seconds());
        html += &entry(
            &format!("h{host}s{number}"),
            outcome,
            outcome != Outcome::Clean,
            &format!("{}: {} · {seconds:.3} s", outcome.label(), state.title()),
            &details::with_inner_runs(state),
        );
    }
    html + "</section>\n"
}

fn entry(id: &str, outcome: Outcome, is_open: bool, heading: &str, lines: &[Line]) -> String {
    let line = |line: &Line| match line.colour {
        Some(colour) => format!(
            "<span class=\"{}\">{}</span>\n",
            class(colour),
            text(&line.text)
        ),
        None => text(&line.text) + "\n",
    };
    format!(
        "<details id=\"{id}\" class=\"{}\"{}><summary>{}</summary><pre>{}</pre></details>\n",
        class(outcome.colour()),
        if is_open { " open" } else { "" },
        text(heading),
        String::from_iter(lines.iter().map(line)),
    )
}
