//! The markup. All text passes through `text`, since most of it is a host's.

use std::collections::BTreeMap;
use std::sync::Arc;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use super::feed::Feed;
use super::index::Summary;
use crate::data::Value;
use crate::job::Record;
use crate::output::Outcome;
use crate::output::html::{self, class, text};

const SCRIPT: &str = include_str!("live.js");
const JOBS_ON_A_PAGE: usize = 50;
const LONGEST_COMMAND: usize = 200;

pub struct Pages<'a> {
    pub token: &'a str,
}

/// In UTC, to the second.
fn time(stamp: &str) -> String {
    format!(
        "<time>{}</time>",
        text(&stamp.get(..19).unwrap_or(stamp).replace('T', " "))
    )
}

fn coloured(outcome: Outcome, words: &str) -> String {
    format!("<span class=\"{}\">{words}</span>", class(outcome.colour()))
}

/// The script replaces a section when its markup has changed.
fn section(id: &str, heading: &str, rows: Vec<String>, otherwise: &str, after: &str) -> String {
    let body = match rows.is_empty() {
        true => format!("<p class=\"faint\">{otherwise}</p>"),
        false => format!(
            "<ul class=\"rows\">\n<li>{}</li>\n</ul>",
            rows.join("</li>\n<li>")
        ),
    };
    format!("<section id=\"{id}\">\n<h2>{heading}</h2>\n{body}\n{after}</section>\n")
}

impl Pages<'_> {
    fn link(&self, kind: &str, name: &str, markup: &str) -> String {
        format!(
            "<a href=\"/{}/{kind}/{}\">{markup}</a>",
            self.token,
            utf8_percent_encode(name, NON_ALPHANUMERIC)
        )
    }

    fn way_home(&self) -> String {
        format!(
            "<nav><a href=\"/{}/\">All hosts and jobs</a></nav>\n",
            self.token
        )
    }

    /// With `only`, of that host.
    pub fn overview(
        &self,
        roster: &[String],
        jobs: &[Arc<Summary>],
        feed: &Feed,
        only: Option<&str>,
        page: usize,
    ) -> String {
        let is_shown = |id: &str| only.is_none_or(|only| only == id);
        let jobs = jobs
            .iter()
            .filter(|job| only.is_none() || job.hosts.iter().any(|(id, _)| is_shown(id)));
        let jobs = Vec::from_iter(jobs.map(Arc::as_ref));
        let events = feed.events.iter().filter(|it| only.is_none() || it.host.as_deref() == only).map(|it| {
            format!(
                "{}<details id=\"e{}\" class=\"wide\"><summary>{}</summary><pre>{}</pre></details>",
                time(&it.stamp), it.number, text(&it.tag), text(&it.text)
            )
        });
        let silence = match feed.presence {
            Some(_) => "None yet.",
            None => "They are shown while <code>brine --watch</code> runs with this config folder.",
        };
        let body = [
            only.map(|_| self.way_home()).unwrap_or_default(),
            "<p id=\"notice\" class=\"faint\" role=\"status\">Times are in UTC.</p>\n".into(),
            section(
                "hosts",
                "Hosts",
                self.hosts(roster, &jobs, feed, &is_shown),
                "There are none.",
                "",
            ),
            section("events", "Events", events.collect(), silence, ""),
            self.jobs(&jobs, &is_shown, page),
        ];
        html::document(
            &only.map_or("brine".into(), |id| format!("brine {id}")),
            &body.concat(),
            SCRIPT,
            true,
        )
    }

    fn hosts(
        &self,
        roster: &[String],
        jobs: &[&Summary],
        feed: &Feed,
        is_shown: &dyn Fn(&str) -> bool,
    ) -> Vec<String> {
        let told = |key| {
            feed.presence
                .as_ref()
                .and_then(|presence| presence.get(key))
        };
        let present = told("present")
            .map_or(&[][..], Value::items)
            .iter()
            .filter_map(Value::as_str);
        let absent = told("absent").and_then(Value::as_map).into_iter().flatten();
        let mut presences = BTreeMap::from_iter(present.map(|id| (id, Ok(()))));
        presences.extend(
            absent.filter_map(|(id, reason)| Some((id.as_str()?, Err(reason.to_string())))),
        );
        let known = roster
            .iter()
            .map(String::as_str)
            .chain(presences.keys().copied());
        let mut drifts = BTreeMap::from_iter(known.map(|id| (id, None)));
        for job in jobs {
            for (id, ending) in &job.hosts {
                let latest = drifts.entry(id).or_default();
                *latest = latest.or(ending
                    .filter(|it| it.is_of_states)
                    .map(|it| (it.outcome, job)));
            }
        }
        let row = |(id, drift): (&str, Option<(Outcome, &&Summary)>)| {
            let (presence, reason) = match presences.get(id) {
                Some(Ok(())) => (coloured(Outcome::Clean, "present"), String::new()),
                Some(Err(reason)) => (
                    coloured(Outcome::Failed, "absent"),
                    format!("<br><span class=\"faint\">{}</span>", text(reason)),
                ),
                None => (
                    "<span class=\"faint\">not watched</span>".into(),
                    String::new(),
                ),
            };
            let drift = drift.map_or(
                "<span class=\"faint\">no states on record</span>".into(),
                |(outcome, job)| {
                    let words = match outcome {
                        Outcome::Failed => "states failed",
                        Outcome::Pending => "has drifted",
                        Outcome::Changed => "was changed",
                        Outcome::Clean => "had no drift",
                    };
                    format!(
                        "{} at {}",
                        self.link("job", &job.jid, &coloured(outcome, words)),
                        time(&job.started)
                    )
                },
            );
            let name = self.link("host", id, &text(id));
            format!(
                "{name}<span class=\"narrow\">{presence}</span><span class=\"wide\">{drift}{reason}</span>"
            )
        };
        drifts
            .into_iter()
            .filter(|(id, _)| is_shown(id))
            .map(row)
            .collect()
    }

    fn jobs(&self, jobs: &[&Summary], is_shown: &dyn Fn(&str) -> bool, page: usize) -> String {
        let last = jobs.len().div_ceil(JOBS_ON_A_PAGE).max(1);
        let page = page.clamp(1, last);
        let row = |job: &&Summary| {
            let endings = job
                .hosts
                .iter()
                .filter(|(id, _)| is_shown(id))
                .map(|it| it.1.map(|it| it.outcome));
            let count = |outcome| endings.clone().filter(|it| *it == outcome).count();
            let kinds = [
                Outcome::Failed,
                Outcome::Pending,
                Outcome::Changed,
                Outcome::Clean,
            ]
            .map(Some);
            let tally = kinds
                .into_iter()
                .chain([None])
                .filter(|kind| count(*kind) > 0)
                .map(|kind| match kind {
                    Some(outcome) => {
                        coloured(outcome, &format!("{} {}", count(kind), outcome.label()))
                    }
                    None => format!("{} not returned", count(kind)),
                });
            let command = console::truncate_str(&job.command, LONGEST_COMMAND, "…");
            format!(
                "{}<span class=\"narrow\">{}</span><span class=\"wide\">{}</span><span class=\"wide faint\">{}</span>",
                time(&job.started),
                Vec::from_iter(tally).join(", "),
                self.link("job", &job.jid, &text(&command)),
                text(&job.origin),
            )
        };
        let rows = jobs
            .iter()
            .skip((page - 1) * JOBS_ON_A_PAGE)
            .take(JOBS_ON_A_PAGE)
            .map(row);
        let turn = |to: usize, words| match (1..=last).contains(&to) {
            true => format!("<a href=\"?page={to}\">{words}</a>"),
            false => String::new(),
        };
        let turns = match last {
            1 => String::new(),
            _ => format!(
                "<nav>{}<span>Page {page} of {last}</span>{}</nav>\n",
                turn(page - 1, "Newer"),
                turn(page + 1, "Older")
            ),
        };
        section(
            "jobs",
            &format!("Jobs ({})", jobs.len()),
            rows.collect(),
            "None is on record.",
            &turns,
        )
    }

    pub fn job(&self, mut record: Record) -> String {
        let Summary {
            jid,
            started,
            origin,
            command,
            hosts,
        } = Summary::of(&record);
        let mut preface = format!(
            "{}<p><code>{}</code><br>{} UTC <span class=\"faint\">{}</span></p>\n",
            self.way_home(),
            text(&command),
            time(&started),
            text(&origin)
        );
        let silent = Vec::from_iter(
            hosts
                .iter()
                .filter(|it| it.1.is_none())
                .map(|it| it.0.as_str()),
        );
        if !silent.is_empty() {
            preface += &format!(
                "<p class=\"yellow\">Not returned: {}</p>\n",
                text(&silent.join(", "))
            );
        }
        record.reports.sort_by(|a, b| a.id.cmp(&b.id));
        html::page(&record.reports, &jid, &preface)
    }
}
