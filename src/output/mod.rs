//! Prints what hosts return, in each of the formats of `--out`.

mod details;
mod format;
mod grouped;
mod highstate;
mod host_names;
pub mod html;
mod junit;
mod markup;
mod profile;
pub mod progress;
mod sarif;
mod state;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

use crate::data::nested::nested;
pub use crate::data::terminal::escape;
use crate::data::terminal::{Colour, Palette, escape_json};
use crate::data::{Map, Value, json, locked, map, yaml};
use crate::roster::Fields;
use crate::secrets;
use crate::wire::Origin;
use format::Format;
use highstate::Highstate;
pub use state::Outcome;
use state::{Run, State};

/// Their returns are printed bare, for `dot` to read.
const GRAPHS: [&str; 2] = ["state.graph", "state.graph_highstate"];

/// What came of a job on one host.
#[derive(Clone)]
pub struct Report {
    pub id: String,
    pub value: Value,
    /// Salt's `retcode`: 0 is success.
    pub retcode: i32,
}

impl Report {
    pub fn failure(id: &str, error: &anyhow::Error) -> Self {
        Self {
            id: id.to_owned(),
            value: format!("{error:#}").into(),
            retcode: 1,
        }
    }

    pub fn has_failed(&self) -> bool {
        self.retcode != 0
    }

    pub fn is_of_states(&self) -> bool {
        !State::all(&self.value).is_empty()
    }

    /// Whether a state changed something, or would have.
    pub fn has_drifted(&self) -> bool {
        State::all(&self.value).iter().any(State::has_drifted)
    }

    pub fn outcome(&self) -> Outcome {
        Run::of(self).outcome()
    }

    fn is_well(&self) -> bool {
        !self.has_failed() && !self.has_drifted()
    }
}

/// Shared by the threads of all hosts.
pub struct Printer {
    format: Format,
    palette: Palette,
    highstate: Highstate,
    indent: Option<i32>,
    jid: String,
    shows_secrets: bool,
    is_quiet: bool,
    fails_on_drift: bool,
    /// Reports that wait for the end, under `--static` and in the formats that compare hosts.
    held: Option<Mutex<Vec<Report>>>,
    /// Where each failed state was written: by host, then by tag.
    places: Mutex<HashMap<String, Map>>,
    file: Option<File>,
    write_error: Mutex<Option<io::Error>>,
}

/// These print lines of a file that the operator did not ask to read.
pub fn returns_diff(function: &str) -> bool {
    [
        "file.replace",
        "file.blockreplace",
        "file.line",
        "file.comment_line",
        "file.get_diff",
        "ini.set_option",
        "ini.remove_option",
        "ini.remove_section",
        "net.load_config",
        "net.load_template",
    ]
    .contains(&function)
}

impl Printer {
    pub fn new(opts: &Map, jid: &str) -> Result<Self> {
        let opts = Fields(opts);
        let format = Format::named(opts.text("output")?.as_deref())?;
        ensure!(
            format != Format::Sarif || opts.is_on("check")?,
            "--out=sarif needs --check"
        );
        let appends = opts.is_on("output_file_append")?;
        let open = |path: String| {
            let file = File::options()
                .write(true)
                .create(true)
                .append(appends)
                .truncate(!appends)
                .mode(0o600)
                .open(&path);
            file.with_context(|| format!("cannot write {path}"))
        };
        let file = opts.text("output_file")?.map(open).transpose()?;
        let is_unwanted = opts.is_on("no_color")?
            || opts.switch("color")? == Some(false)
            || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let palette = Palette {
            is_on: opts.is_on("force_color")?
                || !is_unwanted && file.is_none() && io::stdout().is_terminal(),
        };
        let mut highstate = Highstate::new(opts, palette)?;
        highstate.shows_times &= format != Format::Grouped;
        let is_quiet = opts.is_on("quiet")?;
        highstate.shows_clean &= !is_quiet || opts.switch("state_verbose")? == Some(true);
        let waits = format == Format::Grouped
            || format.is_overview()
            || opts.is_on("static")? && format != Format::Events;
        Ok(Self {
            format,
            palette,
            highstate,
            indent: opts.number("output_indent")?,
            jid: jid.to_owned(),
            shows_secrets: opts.is_on("show_secrets")?,
            is_quiet,
            fails_on_drift: opts.is_on("exit_changes")?,
            held: waits.then(Mutex::default),
            places: Mutex::default(),
            file,
            write_error: Mutex::default(),
        })
    }

    /// Prints a value that is not a host's return, such as the list of hosts.
    pub fn value(&self, value: &Value) -> Result<()> {
        ensure!(
            self.format.shows_any_value(),
            "--out={} shows only the results of a job; use --out=json",
            self.format.name()
        );
        self.write(&self.format_value(value));
        Ok(())
    }

    /// Prints what `--check` has found.
    pub fn findings(&self, findings: &Value) -> Result<()> {
        let has = |kind| findings.get(kind).is_some_and(Value::is_truthy);
        let text = match self.format {
            _ if self.is_quiet && !has("errors") && !has("warnings") => return Ok(()),
            Format::Sarif => self.format_value(&sarif::log(findings)),
            Format::Junit => junit::of_findings(findings),
            _ => return self.value(findings),
        };
        self.write(&text);
        Ok(())
    }

    /// Prints an answer of `--why`, whose order is its argument.
    pub fn explanations(&self, by_host: Map) -> Result<()> {
        let by_host = self.masked(by_host.into());
        if self.format != Format::Fitting {
            return self.value(&by_host);
        }
        let lines = details::in_order(&by_host).into_iter();
        self.write(&Vec::from_iter(lines.map(|line| escape(&line.text))).join("\n"));
        Ok(())
    }

    /// Prints a line for people. It goes to standard error where it would spoil output meant for
    /// programs.
    pub fn note(&self, text: &str) {
        if self.format.is_for_people() {
            self.write(&escape(text))
        } else {
            progress::aside(|| drop(writeln!(io::stderr(), "{}", escape(text))))
        }
    }

    /// Salt's layouts have no room for the place of a failed state, so beside them it is logged.
    pub fn failed_at(&self, host: &str, tag: &str, result: &Map, place: &Origin) {
        let only_follows = result
            .get_str("comment")
            .is_some_and(|comment| comment.starts_with("One or more requisite failed"));
        if self.format.is_overview() {
            let mut places = locked(&self.places);
            let of_host = places.entry(host.into()).or_default();
            of_host.insert(tag, place.to_string());
        } else if let Some(state) = State::new(tag, result).filter(|_| !only_follows) {
            log::error!("{host}: {place}: {} failed", state.title());
        }
    }

    /// Gives a report another ID than its host's.
    pub fn rename(&self, report: &mut Report, id: &str) {
        self.add_places(report);
        report.id = id.into();
    }

    fn add_places(&self, report: &mut Report) {
        let places = locked(&self.places).remove(&report.id);
        for (tag, place) in places.into_iter().flatten() {
            let states = report.value.as_map_mut();
            let state = states.and_then(|states| states.get_mut(tag.as_str()?)?.as_map_mut());
            state.map(|state| state.insert(state::PLACE, place));
        }
    }

    /// Under `--out=events`, prints the event `salt/job/JID/TAG`.
    pub fn event(&self, tag: &str, data: impl FnOnce() -> Map) {
        if self.format == Format::Events && (!self.is_quiet || tag.starts_with("ret/")) {
            let mut data = data();
            data.extend(map! {
                "jid" => self.jid.as_str(),
                "_stamp" => format!("{:.6}", jiff::Timestamp::now()),
            });
            let event = map! {"tag" => format!("salt/job/{}/{tag}", self.jid), "data" => data};
            self.write(&self.format_value(&event.into()));
        }
    }

    pub fn masked(&self, value: Value) -> Value {
        if self.shows_secrets {
            value
        } else {
            secrets::job_mask().value(&value)
        }
    }

    /// The answer of a function that succeeded is what the operator asked for, and is printed as it
    /// is.
    pub fn report(&self, mut report: Report, function: &str) {
        if self.is_quiet && report.is_well() && !self.format.is_overview() {
            return;
        }
        self.add_places(&mut report);
        let ran_states = |value: &Value| !State::all(value).is_empty();
        let holds_states = report
            .value
            .as_map()
            .is_some_and(|parts| parts.values().any(ran_states));
        if report.has_failed() || report.is_of_states() || holds_states || returns_diff(function) {
            report.value = self.masked(report.value);
        }
        let is_graph =
            GRAPHS.contains(&function) && matches!(self.format, Format::Fitting | Format::Txt);
        if let Some(graph) = report
            .value
            .as_str()
            .filter(|_| is_graph && !report.has_failed())
        {
            return self.write(&escape(graph));
        }
        match &self.held {
            Some(held) => held.lock().unwrap().push(report),
            None if self.format == Format::Events => {
                self.event(&format!("ret/{}", report.id), || {
                    let success = !report.has_failed();
                    let Report { id, value, retcode } = report;
                    map! {
                        "id" => id,
                        "fun" => function,
                        "return" => value,
                        "retcode" => i64::from(retcode),
                        "success" => success,
                    }
                })
            }
            None => self.write(&self.format_reports(vec![report])),
        }
    }

    /// Prints what was held back, and says whether all output arrived. A reader that has left is no
    /// failure.
    pub fn finish(&self) -> Result<()> {
        let mut reports = self
            .held
            .as_ref()
            .map(|held| std::mem::take(&mut *held.lock().unwrap()))
            .unwrap_or_default();
        if reports.iter().any(|it| !(self.is_quiet && it.is_well())) {
            reports.sort_by(|a, b| a.id.cmp(&b.id));
            self.write(&self.format_reports(reports));
        }
        match self.write_error.lock().unwrap().take() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(error).context("cannot write the output")
            }
            _ => Ok(()),
        }
    }

    fn format_reports(&self, reports: Vec<Report>) -> String {
        let runs = || Vec::from_iter(reports.iter().map(Run::of));
        let reports = match self.format {
            Format::Summary => return summary::summary(&reports, self.palette),
            Format::Profile => return profile::table(&runs()),
            Format::Junit => return junit::of_runs(&runs(), &self.jid, self.fails_on_drift),
            Format::Html => return html::page(&reports, &self.jid, ""),
            Format::Grouped => grouped::group(reports),
            _ => reports,
        };
        if !matches!(self.format, Format::Fitting | Format::Grouped) {
            return self.format_value(
                &Map::from_iter(reports.into_iter().map(|report| (report.id, report.value))).into(),
            );
        }
        let fitting = |report: &Report| match State::all(&report.value) {
            states if states.is_empty() => {
                let colour = if report.has_failed() {
                    Colour::Red
                } else {
                    Colour::Cyan
                };
                let text = format!(
                    "{}:\n{}",
                    self.palette.paint(colour, &report.id),
                    nested(&report.value, 4, self.palette)
                );
                text.trim_end_matches('\n').to_owned()
            }
            states => self.highstate.host(&report.id, &states),
        };
        reports.iter().map(fitting).collect::<Vec<_>>().join("\n")
    }

    fn format_value(&self, value: &Value) -> String {
        let indent = self.indent.map(|indent| indent.min(64));
        match self.format {
            Format::Json | Format::Sarif => {
                let indent = indent.unwrap_or(4).try_into().ok();
                escape_json(&json::dump(
                    value,
                    json::Style {
                        indent,
                        ..json::ONE_LINE
                    },
                ))
            }
            Format::Events => escape_json(&json::dump(value, json::ONE_LINE)),
            Format::Yaml => escape(&match indent.unwrap_or(2) {
                ..0 => yaml::dump(&value.sorted(), yaml::Flow::Always),
                indent => yaml::dump_with(
                    &value.sorted(),
                    yaml::Style {
                        indent,
                        ..yaml::Flow::Never.into()
                    },
                ),
            }),
            Format::Txt => escape(&format_txt(value)),
            Format::Raw => escape(&value.repr()),
            Format::Quiet => String::new(),
            _ => nested(value, 0, self.palette),
        }
    }

    fn write(&self, text: &str) {
        let text = text.trim_end();
        let mut error = self.write_error.lock().unwrap();
        if text.is_empty() || error.is_some() {
            return;
        }
        let line = format!("{text}\n");
        *error = match self.file.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()).err(),
            None => progress::aside(|| io::stdout().write_all(line.as_bytes())).err(),
        };
    }
}

fn format_txt(value: &Value) -> String {
    let Some(hosts) = value.as_map() else {
        return value.to_string();
    };
    let labelled = |(host, value): (&Value, &Value)| -> String {
        crate::data::terminal::lines(&value.to_string())
            .map(|line| format!("{host}: {line}\n"))
            .collect()
    };
    hosts.iter().map(labelled).collect()
}
