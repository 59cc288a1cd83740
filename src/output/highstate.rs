//! Salt's layout for the results of states.

use anyhow::{Result, bail};

use super::state::State;
use crate::data::nested::nested;
use crate::data::terminal::{Colour, Palette};
use crate::data::{Map, Value};
use crate::roster::Fields;

/// The column at which a state's comment and changes start.
const MARGIN: usize = 14;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Full,
    Terse,
    /// In full only when failed.
    Mixed,
    /// In full unless clean.
    Changes,
    /// By result: `state_output_terse` and `state_output_exclude`.
    Filter,
}

pub struct Highstate {
    palette: Palette,
    mode: Mode,
    names_by_id: bool,
    pub shows_clean: bool,
    pub shows_times: bool,
    shows_percentages: bool,
    is_tabular: bool,
    terse_results: Vec<String>,
    excluded_results: Vec<String>,
}

impl Highstate {
    pub fn new(opts: Fields, palette: Palette) -> Result<Self> {
        let name = opts
            .text("state_output")?
            .unwrap_or("full".into())
            .to_lowercase();
        Ok(Self {
            palette,
            mode: match name.trim_end_matches("_id") {
                "full" => Mode::Full,
                "terse" => Mode::Terse,
                "mixed" => Mode::Mixed,
                "changes" => Mode::Changes,
                "filter" => Mode::Filter,
                _ => {
                    bail!("--state-output takes full, terse, mixed, changes or filter, not {name}")
                }
            },
            names_by_id: name.ends_with("_id"),
            shows_clean: opts.switch("state_verbose")?.unwrap_or(true)
                && !opts.is_on("state_output_diff")?,
            shows_times: opts.switch("state_output_profile")?.unwrap_or(true),
            shows_percentages: opts.is_on("state_output_pct")?,
            is_tabular: opts.0.is_set("state_tabular"),
            terse_results: opts.comma_list("state_output_terse"),
            excluded_results: opts.comma_list("state_output_exclude"),
        })
    }

    pub fn host(&self, host: &str, states: &[State]) -> String {
        let is_clean = |state: &State| state.result() == Some(true) && !state.is_changed();
        let last_unsuccessful = states.iter().rfind(|state| state.result() != Some(true));
        let mut lines = vec![self.palette.paint(
            last_unsuccessful.map_or(Colour::Green, State::colour),
            &format!("{host}:"),
        )];
        let mut warned = 0;
        for state in states
            .iter()
            .filter(|state| self.shows_clean || !is_clean(state))
        {
            let is_terse = match self.mode {
                Mode::Full => false,
                Mode::Terse => true,
                Mode::Mixed => state.result() != Some(false),
                Mode::Changes => is_clean(state),
                Mode::Filter => self.terse_results.contains(&state.text("result")),
            };
            if is_terse {
                lines.push(self.terse(state));
            } else if self.mode != Mode::Filter
                || !self.excluded_results.contains(&state.text("result"))
            {
                lines.extend(self.full(state));
                warned += usize::from(!state.warnings().is_empty());
            }
        }
        lines.extend(self.summary(host, states, warned));
        lines.join("\n")
    }

    fn name<'a>(&self, state: &State<'a>) -> &'a str {
        state.tag[if self.names_by_id { 1 } else { 2 }]
    }

    fn has_times(&self, state: &State) -> bool {
        self.shows_times && state.fields.contains_key("start_time")
    }

    fn terse(&self, state: &State) -> String {
        let outcome = match state.colour() {
            Colour::Red => "Failed",
            Colour::Yellow => "Differs",
            Colour::Cyan => "Changed",
            _ => "Clean",
        };
        let ([module, .., function], name) = (state.tag, self.name(state));
        let (started, duration) = (state.text("start_time"), state.text("duration"));
        let times = match (self.has_times(state), self.is_tabular) {
            (false, _) => String::new(),
            (true, true) => format!("{started} [{duration:>7} ms] "),
            (true, false) => format!(" - Started: {started} - Duration: {duration} ms"),
        };
        let line = if self.is_tabular {
            format!("{times}{module:>10}.{function:<10} {outcome:7}   Name: {name}")
        } else {
            format!("  Name: {name} - Function: {module}.{function} - Result: {outcome}{times}")
        };
        let warnings = match state.warnings().join("\n") {
            none if none.is_empty() => none,
            warnings => self
                .palette
                .paint(Colour::LightRed, &format!("Warnings:\n{warnings}\n")),
        };
        warnings + &self.palette.paint(state.colour(), &line)
    }

    fn full(&self, state: &State) -> Vec<String> {
        let [module, id, _, function] = state.tag;
        let new_line = format!("\n{}", " ".repeat(MARGIN));
        let mut rows = vec![
            ("ID", id.to_owned()),
            ("Function", format!("{module}.{function}")),
        ];
        if self.name(state) != id {
            rows.push(("Name", self.name(state).to_owned()));
        }
        rows.push(("Result", state.text("result")));
        rows.push((
            "Comment",
            state
                .text("comment")
                .trim()
                .replace("\r\n", "\n")
                .replace('\n', &new_line),
        ));
        if self.has_times(state) {
            rows.extend([
                ("Started", state.text("start_time")),
                ("Duration", state.text("duration") + " ms"),
            ]);
        }
        rows.push(("Changes", "  ".to_owned()));

        let mut lines = vec![self.palette.paint(state.colour(), "----------")];
        lines.extend(rows.iter().map(|(label, text)| {
            self.palette
                .paint(state.colour(), &format!("{label:>12}: {text}"))
        }));
        lines.extend(
            state
                .fields
                .get("changes")
                .filter(|changes| changes.is_truthy())
                .map(|changes| self.changes(state, changes)),
        );
        if !state.warnings().is_empty() {
            let wrapped = wrap(&state.warnings().join(" "), 80 - MARGIN).join(&new_line);
            lines.push(
                self.palette
                    .paint(Colour::LightRed, &format!("    Warnings: {wrapped}")),
            );
        }
        lines
    }

    /// A step of an orchestration holds whole state runs.
    fn changes(&self, state: &State, changes: &Value) -> String {
        let Some(runs) = state.inner_runs() else {
            return nested(changes, MARGIN, self.palette);
        };
        let shown = runs.iter().map(|(host, run)| match State::all(run) {
            states if states.is_empty() => nested(
                &Map::from_iter([(host.clone(), run.clone())]).into(),
                0,
                self.palette,
            ),
            states => self.host(&host.to_string(), &states),
        });
        let shown = shown.collect::<Vec<_>>().join("\n");
        shown
            .lines()
            .map(|line| format!("{:MARGIN$}{line}", ""))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn summary(&self, host: &str, states: &[State], warned: usize) -> Vec<String> {
        let paint = |colour, text: String| self.palette.paint(colour, &text);
        let count = |result| {
            states
                .iter()
                .filter(|state| state.result() == result)
                .count()
        };
        let (passed, failed, pending) = (count(Some(true)), count(Some(false)), count(None));
        let changed = states.iter().filter(|state| state.is_changed()).count();
        let digits = if states.is_empty() {
            0
        } else {
            passed
                .max(failed)
                .max(pending)
                .max(warned)
                .to_string()
                .len()
        };
        let width = "Succeeded: ".len() + digits;
        let row = |colour, label: &str, figure: String| {
            paint(
                colour,
                format!(
                    "{label}: {figure:>0$}",
                    width.saturating_sub(label.len() + 2)
                ),
            )
        };
        let failure_colour = if failed > 0 {
            Colour::Red
        } else {
            Colour::Cyan
        };

        let notes = [
            (Colour::Yellow, "unchanged", pending),
            (Colour::Green, "changed", changed),
        ]
        .into_iter();
        let notes: Vec<_> = notes
            .filter(|note| note.2 > 0)
            .map(|(colour, label, n)| paint(colour, format!("{label}={n}")))
            .collect();
        let notes = if notes.is_empty() {
            String::new()
        } else {
            format!(" ({})", notes.join(", "))
        };
        let mut lines = vec![
            paint(
                Colour::Cyan,
                format!("\nSummary for {host}\n{}", "-".repeat(width)),
            ),
            row(Colour::Green, "Succeeded", (passed + pending).to_string()) + &notes,
            row(failure_colour, "Failed", failed.to_string()),
        ];
        if self.shows_percentages && !states.is_empty() {
            let share = |n: usize| {
                Value::Float((n as f64 / states.len() as f64 * 10_000.0).round() / 100.0)
                    .to_string()
            };
            lines.extend([
                row(Colour::Green, "Success %", share(passed + pending)),
                row(failure_colour, "Failure %", share(failed)),
            ]);
        }
        if warned > 0 {
            lines.push(row(Colour::LightRed, "Warnings", warned.to_string()));
        }
        lines.push(paint(
            Colour::Cyan,
            format!(
                "{}\nTotal states run: {:>2$}",
                "-".repeat(width),
                states.len(),
                width - 7
            ),
        ));
        if self.shows_times {
            let (time, unit) = match total_milliseconds(states) {
                long if long > 999.0 => (long / 1000.0, "s"),
                short => (short, "ms"),
            };
            lines.push(paint(
                Colour::Cyan,
                format!("Total run time: {time:>0$.3} {unit}", width - 5),
            ));
        }
        lines
    }
}

/// Of the states that ran in parallel, only the longest counts.
fn total_milliseconds(states: &[State]) -> f64 {
    let times = |parallel: bool| {
        let alike = states
            .iter()
            .filter(move |state| state.fields.contains_key("__parallel__") == parallel);
        alike.filter_map(|state| state.fields.get("duration")?.as_float())
    };
    times(false).sum::<f64>() + times(true).fold(0.0, f64::max)
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines
            .last_mut()
            .filter(|line| line.len() + word.len() < width)
        {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}
