//! What a state says and what it changed, as compact lines in which diffs are marked.

use super::state::{PLACE, Run, State};
use crate::data::terminal::Colour;
use crate::data::{Map, Value};

/// Salt ends many predictions with this.
const DISCLAIMER: &str =
    "\nNote: No changes made, actual changes may\nbe different due to other states.";

/// Its text is the host's, and not yet escaped.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Line {
    pub colour: Option<Colour>,
    pub text: String,
}

impl Line {
    pub fn new(colour: impl Into<Option<Colour>>, text: impl Into<String>) -> Self {
        Self {
            colour: colour.into(),
            text: text.into(),
        }
    }

    pub fn indented(mut self, columns: usize) -> Self {
        self.text.insert_str(0, &" ".repeat(columns));
        self
    }
}

fn of_state(state: &State) -> Vec<Line> {
    let mut lines = match state.fields.get("comment") {
        Some(Value::Str(comment)) => of_text(&comment.replacen(DISCLAIMER, "", 1)),
        Some(Value::Null) | None => Vec::new(),
        Some(other) => of_value(other),
    };
    if let Some(place) = state.fields.get_str(PLACE) {
        lines.insert(0, Line::new(None, format!("at {place}")));
    }
    if state.is_changed() && state.inner_runs().is_none() {
        lines.extend(state.fields.get("changes").into_iter().flat_map(of_value));
    }
    for warning in state.warnings() {
        let warning = of_text(&format!("Warning: {warning}")).into_iter();
        lines.extend(warning.map(|line| Line::new(Colour::LightRed, line.text)));
    }
    lines
}

/// What there is to say of a run apart from its states.
pub fn of_run(run: &Run) -> Vec<Line> {
    let is_blank = run.value.as_map().is_some_and(|map| map.is_empty());
    let said = match run.states.is_empty() {
        true if is_blank && run.has_failed => "No states were run",
        true => return of_value(run.value),
        false if run.is_broken() => "The run failed, although no state did",
        false => return Vec::new(),
    };
    vec![Line::new(None, said)]
}

/// All of a state, with the runs within a step of an orchestration.
pub fn with_inner_runs(state: &State) -> Vec<Line> {
    let mut inner = super::summary::lines(&Run::within(state));
    inner.retain(|line| !line.text.is_empty());
    [of_state(state), inner].concat()
}

pub fn joined(lines: &[Line]) -> String {
    Vec::from_iter(lines.iter().map(|line| line.text.as_str())).join("\n")
}

/// With each dict in its own order, and no mark before the items of a list.
pub fn in_order(value: &Value) -> Vec<Line> {
    let pair = |(key, inner): (&Value, &Value)| match (inner, &in_order(inner)[..]) {
        (Value::Str(_), [only]) => vec![Line::new(None, format!("{key}: {}", only.text))],
        (_, lines) => [Line::new(None, format!("{key}:"))]
            .into_iter()
            .chain(lines.iter().map(|line| line.clone().indented(2)))
            .collect(),
    };
    match value {
        Value::List(items) => items.iter().flat_map(in_order).collect(),
        Value::Map(map) => map.iter().flat_map(pair).collect(),
        other => of_text(&other.to_string()),
    }
}

fn of_value(value: &Value) -> Vec<Line> {
    match value {
        Value::Str(text) => of_text(text),
        Value::List(items) if !items.is_empty() => {
            items.iter().flat_map(|item| labelled("-", item)).collect()
        }
        Value::Map(map) if !map.is_empty() => of_map(map),
        other => vec![Line::new(None, other.to_string())],
    }
}

fn of_map(map: &Map) -> Vec<Line> {
    let is_command = map.contains_key("retcode");
    let mut pairs = Vec::from_iter(map.iter().filter(|(key, value)| {
        let is_silence = (*key == "stdout" || *key == "stderr") && *value == "";
        !(is_command && (*key == "pid" || is_silence))
    }));
    pairs.sort_by(|a, b| a.0.key_order(b.0));
    let pair = |(key, value): (&Value, &Value)| match value {
        Value::Str(diff) if key == "diff" && diff.starts_with("--- ") => of_text(diff),
        _ => labelled(&format!("{key}:").replace('\n', "\\n"), value),
    };
    pairs.into_iter().flat_map(pair).collect()
}

fn labelled(label: &str, value: &Value) -> Vec<Line> {
    let lines = of_value(value);
    let is_nested = value.as_map().is_some_and(|map| !map.is_empty());
    match &lines[..] {
        [only] if !is_nested => vec![Line::new(None, format!("{label} {}", only.text))],
        _ => [Line::new(None, label)]
            .into_iter()
            .chain(lines.into_iter().map(|line| line.indented(2)))
            .collect(),
    }
}

/// A carriage return stays in its line, since it may be all that a diff changes.
fn of_text(text: &str) -> Vec<Line> {
    let (mut lines, mut is_in_diff) = (Vec::<Line>::new(), false);
    for line in text.split_terminator('\n') {
        let is_hunk = line.starts_with("@@ -");
        if is_hunk && !is_in_diff {
            is_in_diff = true;
            for nameless in ["+++", "---"] {
                lines.pop_if(|header| header.text.trim_end() == nameless);
            }
        }
        let colour = match line.bytes().next() {
            _ if is_hunk => Some(Colour::Cyan),
            Some(b'+') if is_in_diff => Some(Colour::Green),
            Some(b'-') if is_in_diff => Some(Colour::Red),
            _ => None,
        };
        lines.push(Line::new(colour, line));
    }
    lines
}
