//! Stops a runaway template. What one rendering may do and hold grows with what it is given.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::Surroundings;
use crate::data::{Map, Value, meter};

const OPTION: &str = "template_budget";
/// About half a second.
const EFFORT: f64 = 16e6;
const EFFORT_PER_BYTE: f64 = 100.0;
const MEMORY: f64 = 100e6;
const MEMORY_PER_BYTE: f64 = 20.0;
/// What a value counts for, besides its text.
const BYTES_PER_VALUE: usize = 16;

/// The effort of one operation of the engine.
pub const STEP: usize = 3;
/// Of a call that leaves the template, whose own work is not the template's doing.
pub const CALL: usize = 250;
pub const MACRO: usize = 120;
/// Of a rendering within a rendering.
pub const RENDERING: usize = 3000;

#[derive(Clone, Copy, Debug)]
pub enum Exhausted {
    Work,
    Memory,
}

impl std::fmt::Display for Exhausted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let what = match self {
            Self::Work => "work",
            Self::Memory => "memory",
        };
        write!(
            out,
            "rendering takes too much {what}; look for a loop that runs away, or else raise \
             `{OPTION}`"
        )
    }
}

impl std::error::Error for Exhausted {}

struct Budget {
    /// The meter's readings at the start.
    start: (u64, i64),
    scale: f64,
    input: usize,
    largest_result: usize,
    /// These are weighed only when the rest does not suffice.
    unweighed: Option<(Arc<dyn Surroundings>, Map)>,
    exhausted: Option<Exhausted>,
}

const UNLIMITED: (u64, i64) = (u64::MAX, i64::MAX);

thread_local! {
    static BUDGET: RefCell<Option<Budget>> = const { RefCell::new(None) };
    /// The meter's readings up to which nothing need be looked at.
    static ENDS: Cell<(u64, i64)> = const { Cell::new(UNLIMITED) };
}

/// Runs one rendering of a text of this length.
pub fn within<T>(
    surroundings: Arc<dyn Surroundings>,
    variables: Map,
    length: usize,
    render: impl FnOnce() -> T,
) -> T {
    let scale = surroundings.opts().get(OPTION).and_then(Value::as_float);
    let budget = Budget {
        start: (meter::effort(), meter::held()),
        scale: scale.unwrap_or(1.0),
        input: length,
        largest_result: 0,
        unweighed: Some((surroundings, variables)),
        exhausted: None,
    };
    ENDS.set(budget.ends());
    BUDGET.set(Some(budget));
    let rendered = render();
    BUDGET.set(None);
    ENDS.set(UNLIMITED);
    rendered
}

pub fn allow_for_file(length: usize) {
    BUDGET.with_borrow_mut(|it| it.iter_mut().for_each(|budget| budget.input += length));
}

/// Only the largest counts, or a loop of calls would pay for itself.
pub fn allow_for_result(result: &Value) {
    let size = match result {
        Value::Str(text) => text.len(),
        Value::List(items) => items.len() * 4 * BYTES_PER_VALUE,
        Value::Map(entries) => entries.len() * 4 * BYTES_PER_VALUE,
        _ => return,
    };
    BUDGET.with_borrow_mut(|it| {
        it.iter_mut()
            .for_each(|budget| budget.largest_result = budget.largest_result.max(size))
    });
}

/// Once this has failed, it fails for the rest of the rendering.
pub fn spend(effort: usize) -> Result<()> {
    meter::add_effort(effort);
    if excess(ENDS.get()).is_none() {
        return Ok(());
    }
    let Some(mut budget) = BUDGET.take() else {
        return Ok(());
    };
    if let Some((surroundings, variables)) = budget.unweighed.take() {
        let pillar = meter::at_flat_rate(0, || surroundings.pillar());
        budget.input += size_of_map(&variables) + pillar.map_or(0, |it| size_of_map(&it));
    }
    let exhausted = budget.exhausted.or(excess(budget.ends()));
    budget.exhausted = exhausted;
    ENDS.set(exhausted.map_or(budget.ends(), |_| (0, i64::MIN)));
    BUDGET.set(Some(budget));
    match exhausted {
        Some(exhausted) => bail!(exhausted),
        None => Ok(()),
    }
}

fn excess((effort, held): (u64, i64)) -> Option<Exhausted> {
    let memory = (meter::held() > held).then_some(Exhausted::Memory);
    memory.or((meter::effort() > effort).then_some(Exhausted::Work))
}

impl Budget {
    fn ends(&self) -> (u64, i64) {
        let input = (self.input + self.largest_result) as f64;
        let effort = self.scale * (EFFORT + EFFORT_PER_BYTE * input);
        let memory = self.scale * (MEMORY + MEMORY_PER_BYTE * input);
        (
            self.start.0.saturating_add(effort as u64),
            self.start.1.saturating_add(memory as i64),
        )
    }
}

fn size_of_map(map: &Map) -> usize {
    map.iter().map(|(key, value)| size(key) + size(value)).sum()
}

fn size(value: &Value) -> usize {
    let content = match value {
        Value::Str(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::List(items) => items.iter().map(size).sum(),
        Value::Map(map) => size_of_map(map),
        _ => 0,
    };
    BYTES_PER_VALUE + content
}
