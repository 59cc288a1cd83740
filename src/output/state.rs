//! Reads the returns of states, for every layout.

use super::Report;
use crate::data::terminal::Colour;
use crate::data::{Map, Value};
use crate::roster::Fields;

/// The field that the printer adds for where a failed state was written.
pub const PLACE: &str = "__place__";
/// No state takes a year, whatever a host says.
const LONGEST_SECONDS: f64 = 365.0 * 86_400.0;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Outcome {
    Failed,
    /// It would change something.
    Pending,
    Changed,
    Clean,
}

impl Outcome {
    pub fn label(self) -> &'static str {
        match self {
            Self::Failed => "failed",
            Self::Pending => "would change",
            Self::Changed => "changed",
            Self::Clean => "clean",
        }
    }

    pub fn colour(self) -> Colour {
        match self {
            Self::Failed => Colour::Red,
            Self::Pending => Colour::Yellow,
            Self::Changed => Colour::Cyan,
            Self::Clean => Colour::Green,
        }
    }
}

/// One state's return.
pub struct State<'a> {
    /// Module, ID, name and function.
    pub tag: [&'a str; 4],
    pub fields: &'a Map,
}

impl<'a> State<'a> {
    pub fn new(tag: &'a str, fields: &'a Map) -> Option<Self> {
        let (rest, function) = tag.rsplit_once("_|-")?;
        let mut parts = rest.splitn(3, "_|-");
        let tag = [parts.next()?, parts.next()?, parts.next()?, function];
        fields
            .contains_key("result")
            .then_some(Self { tag, fields })
    }

    /// In the order in which they ran. Nothing, if `value` is not the return of a state run.
    pub fn all(value: &'a Value) -> Vec<Self> {
        let state =
            |(tag, fields): (&'a Value, &'a Value)| Self::new(tag.as_str()?, fields.as_map()?);
        let states = value
            .as_map()
            .and_then(|states| states.iter().map(state).collect::<Option<Vec<_>>>());
        let mut states = states.unwrap_or_default();
        states.sort_by_key(|state| state.fields.get("__run_num__").and_then(Value::as_int));
        states
    }

    pub fn result(&self) -> Option<bool> {
        self.fields
            .get("result")
            .filter(|result| !result.is_null())
            .map(Value::is_truthy)
    }

    pub fn is_changed(&self) -> bool {
        self.fields.is_set("changes")
    }

    /// It changed something, or would have.
    pub fn has_drifted(&self) -> bool {
        self.is_changed() || self.result().is_none()
    }

    pub fn outcome(&self) -> Outcome {
        match self.result() {
            Some(false) => Outcome::Failed,
            None => Outcome::Pending,
            Some(true) if self.is_changed() => Outcome::Changed,
            Some(true) => Outcome::Clean,
        }
    }

    pub fn colour(&self) -> Colour {
        self.outcome().colour()
    }

    pub fn text(&self, key: &str) -> String {
        self.fields
            .get(key)
            .map(Value::to_string)
            .unwrap_or_default()
    }

    pub fn warnings(&self) -> Vec<String> {
        Fields(self.fields).list("warnings")
    }

    /// Its function, ID and name, on one line.
    pub fn title(&self) -> String {
        let [module, id, name, function] = self.tag;
        let mut title = format!("{module}.{function} {id}");
        if name != id {
            title += &format!(" ({})", name.trim_end());
        }
        title.replace('\n', "\\n")
    }

    pub fn seconds(&self) -> f64 {
        let milliseconds = self.fields.get("duration").and_then(Value::as_float);
        let seconds = milliseconds.map(|milliseconds| milliseconds / 1000.0);
        seconds
            .filter(|seconds| *seconds > 0.0 && *seconds < LONGEST_SECONDS)
            .unwrap_or(0.0)
    }

    /// Seconds since midnight, by the host's clock.
    pub fn start(&self) -> Option<f64> {
        let time: jiff::civil::Time = self.fields.get_str("start_time")?.parse().ok()?;
        let since = time.duration_since(jiff::civil::Time::midnight());
        Some(since.as_secs_f64())
    }

    /// By host, if this is a step of an orchestration that applied states.
    pub fn inner_runs(&self) -> Option<&'a Map> {
        let changes = self.fields.get("changes")?;
        let holds_runs = changes.get("out").is_some_and(|out| out == "highstate");
        changes.get("ret")?.as_map().filter(|_| holds_runs)
    }
}

/// What one host returned, to a job or to a step of an orchestration.
pub struct Run<'a> {
    pub host: String,
    pub value: &'a Value,
    /// Empty if the return is not that of states.
    pub states: Vec<State<'a>>,
    pub has_failed: bool,
}

impl<'a> Run<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self {
            host: report.id.clone(),
            value: &report.value,
            states: State::all(&report.value),
            has_failed: report.has_failed(),
        }
    }

    /// A step keeps no status of its hosts. It applies states, so any other return is an error.
    pub fn within(step: &State<'a>) -> Vec<Self> {
        let run = |(host, value): (&Value, &'a Value)| {
            let states = State::all(value);
            Self {
                host: host.to_string().replace('\n', "\\n"),
                value,
                has_failed: states.is_empty() || states.iter().any(|it| it.result() == Some(false)),
                states,
            }
        };
        step.inner_runs().into_iter().flatten().map(run).collect()
    }

    /// It failed, and none of its states says why.
    pub fn is_broken(&self) -> bool {
        self.has_failed && self.count(Outcome::Failed) == 0
    }

    pub fn count(&self, outcome: Outcome) -> usize {
        let states = self.states.iter();
        states.filter(|state| state.outcome() == outcome).count()
    }

    /// The gravest of its states'.
    pub fn outcome(&self) -> Outcome {
        if self.has_failed {
            return Outcome::Failed;
        }
        [Outcome::Failed, Outcome::Pending, Outcome::Changed]
            .into_iter()
            .find(|outcome| self.count(*outcome) > 0)
            .unwrap_or(Outcome::Clean)
    }
}
