//! Prints what hosts return, in each of the formats of `--out`.

mod details;
mod highstate;
mod host_names;
pub mod progress;
mod state;
mod summary;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;

use crate::data::nested::nested;
pub use crate::data::terminal::escape;
use crate::data::terminal::{Colour, Palette, escape_json};
use crate::data::{Map, Value, json, map, yaml};
use crate::roster::Fields;
use crate::secrets;
use highstate::Highstate;
use state::State;
pub use summary::summary;

/// Fields of a return that differ between hosts without making their results distinct.
const INCIDENTAL: [&str; 3] = ["start_time", "duration", "pid"];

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
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// Highstate for the results of states, and nested for the rest.
    Fitting,
    Nested,
    Json,
    Yaml,
    Txt,
    Raw,
    Quiet,
    Grouped,
    Summary,
    Events,
}

/// Shared by the threads of all hosts.
pub struct Printer {
    format: Format,
    palette: Palette,
    highstate: Highstate,
    indent: Option<i32>,
    jid: String,
    shows_secrets: bool,
    /// Reports that wait for the end, under `--static` and `--out=grouped`.
    held: Option<Mutex<Vec<Report>>>,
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
    ]
    .contains(&function)
}

impl Printer {
    pub fn new(opts: &Map, jid: &str) -> Result<Self> {
        let opts = Fields(opts);
        let format = match opts.text("output")?.as_deref() {
            None | Some("highstate") => Format::Fitting,
            Some("nested") => Format::Nested,
            Some("json") => Format::Json,
            Some("yaml") => Format::Yaml,
            Some("txt" | "text") => Format::Txt,
            Some("raw") => Format::Raw,
            Some("quiet") => Format::Quiet,
            Some("grouped") => Format::Grouped,
            Some("summary") => Format::Summary,
            Some("events") => Format::Events,
            Some(other) => {
                bail!(
                    "--out takes nested, highstate, json, yaml, txt, raw, quiet, grouped or \
                     events, not {other}"
                )
            }
        };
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
        let waits = matches!(format, Format::Grouped | Format::Summary)
            || opts.is_on("static")? && format != Format::Events;
        Ok(Self {
            format,
            palette,
            highstate,
            indent: opts.number("output_indent")?,
            jid: jid.to_owned(),
            shows_secrets: opts.is_on("show_secrets")?,
            held: waits.then(Mutex::default),
            file,
            write_error: Mutex::default(),
        })
    }

    /// Prints a value that is not a host's return, such as the list of hosts.
    pub fn value(&self, value: &Value) {
        self.write(&self.format_value(value));
    }

    /// Prints a line for people. It goes to standard error where it would spoil output meant for
    /// programs.
    pub fn note(&self, text: &str) {
        match self.format {
            Format::Fitting | Format::Nested | Format::Grouped | Format::Summary => {
                self.write(&escape(text))
            }
            _ => progress::aside(|| drop(writeln!(io::stderr(), "{}", escape(text)))),
        }
    }

    /// Under `--out=events`, prints the event `salt/job/JID/TAG`.
    pub fn event(&self, tag: &str, data: impl FnOnce() -> Map) {
        if self.format == Format::Events {
            let mut data = data();
            data.extend(map! {
                "jid" => self.jid.as_str(),
                "_stamp" => format!("{:.6}", jiff::Timestamp::now()),
            });
            self.value(
                &map! {"tag" => format!("salt/job/{}/{tag}", self.jid), "data" => data}.into(),
            );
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
        let ran_states = |value: &Value| !State::all(value).is_empty();
        let holds_states = report
            .value
            .as_map()
            .is_some_and(|parts| parts.values().any(ran_states));
        if report.has_failed() || report.is_of_states() || holds_states || returns_diff(function) {
            report.value = self.masked(report.value);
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
        if !reports.is_empty() {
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
        if self.format == Format::Summary {
            return summary(&reports, self.palette);
        }
        let reports = if self.format == Format::Grouped {
            group(reports)
        } else {
            reports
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
            Format::Fitting | Format::Nested | Format::Grouped | Format::Summary => {
                nested(value, 0, self.palette)
            }
            Format::Json => {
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

/// One report for each distinct result, named for all hosts that gave it. The commonest comes
/// first.
fn group(reports: Vec<Report>) -> Vec<Report> {
    let mut groups: IndexMap<(String, i32), (Vec<String>, Value)> = IndexMap::new();
    for Report {
        id,
        mut value,
        retcode,
    } in reports
    {
        drop_incidental(&mut value);
        groups
            .entry((value.sorted().repr(), retcode))
            .or_insert((Vec::new(), value))
            .0
            .push(id);
    }
    groups.sort_by_cached_key(|_, (ids, _)| std::cmp::Reverse(ids.len()));
    groups
        .into_iter()
        .map(|((_, retcode), (ids, value))| Report {
            id: ids.join(", "),
            value,
            retcode,
        })
        .collect()
}

/// Only from the returns of states and commands: elsewhere such a key may be the answer itself.
fn drop_incidental(value: &mut Value) {
    let Value::Map(map) = value else { return };
    if map.contains_key("__run_num__") || map.contains_key("retcode") {
        map.retain(|key, _| !INCIDENTAL.iter().any(|incidental| key == *incidental));
    }
    map.values_mut().for_each(drop_incidental);
}
