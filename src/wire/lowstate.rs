//! Compiled states, and what becomes of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::FileAhead;
use crate::data::{Map, Value};

/// Where the user wrote something.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub file: String,
    /// 0 where there is none, as for `state.single`.
    pub line: u32,
}

impl fmt::Display for Origin {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.line == 0 {
            out.write_str(&self.file)
        } else {
            write!(out, "{}:{}", self.file, self.line)
        }
    }
}

/// One call of one state function.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chunk {
    pub id: String,
    pub name: Value,
    /// `file` and `managed`, for `file.managed`.
    pub state: String,
    pub fun: String,
    /// `None` for `state.single`.
    pub sls: Option<String>,
    /// The SLS files that include this one: a `sls:` requisite on them reaches this chunk too.
    pub included_from: Vec<String>,
    pub saltenv: String,
    /// The place in a list of `names`, from 1; else 0.
    pub name_order: u32,
    /// All arguments but `name`, with `order` and the requisites. Of the `_in` forms only
    /// `listen_in` is left.
    pub args: Map,
    pub origin: Origin,
}

impl Chunk {
    /// The key of its result in a state run's return.
    pub fn tag(&self) -> String {
        format!(
            "{}_|-{}_|-{}_|-{}",
            self.state, self.id, self.name, self.fun
        )
    }

    pub fn function(&self) -> String {
        format!("{}.{}", self.state, self.fun)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StateRun {
    /// The function that the operator called and the job's ID, for whoever finds the host locked.
    pub function: String,
    pub jid: String,
    /// In the order of definition; the thin sorts them.
    pub chunks: Vec<Chunk>,
    pub pillar: Map,
    pub test: bool,
    /// A dry run whose results also have `basis::KEY`.
    pub is_for_plan: bool,
    pub failhard: bool,
    /// Wait for another run's lock instead of failing.
    pub queue: bool,
    /// Take no lock at all.
    pub concurrent: bool,
    /// Put each state's result on the bus.
    pub state_events: bool,
    pub ahead: Vec<FileAhead>,
    /// The functions that need the operator's Salt, which must run on the host before any state does.
    pub borrowed: Vec<String>,
}
