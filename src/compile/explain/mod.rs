//! `--why` and `state.graph`: where a pillar value or a state came from, and what it hangs on.

mod graph;
mod pillar;
mod state;
#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow, bail, ensure};
pub(super) use graph::dot;

use super::Minion;
use super::complaint::Complaint;
use super::functions::vet_state_call;
use crate::data::{Arguments, Value};

pub enum Question {
    Pillar {
        key: String,
        pillarenv: Option<String>,
    },
    /// With the arguments of `state.apply`.
    State { id: String, arguments: Arguments },
}

impl Question {
    pub fn new(asked: &str, mut arguments: Arguments) -> Result<Question> {
        match asked.split_once(':').filter(|(_, rest)| !rest.is_empty()) {
            Some(("pillar", key)) => {
                let pillarenv = arguments.keywords.remove("pillarenv");
                ensure!(
                    arguments.positional.is_empty() && arguments.keywords.is_empty(),
                    "--why takes only pillarenv=NAME after pillar:KEY"
                );
                Ok(Question::Pillar {
                    key: key.into(),
                    pillarenv: pillarenv.map(|name| name.to_string()),
                })
            }
            Some(("state", id)) => {
                vet_state_call("state.apply", arguments.clone())?;
                let id = id.into();
                Ok(Question::State { id, arguments })
            }
            _ => bail!("--why asks about pillar:KEY or state:ID, not {asked:?}"),
        }
    }
}

impl Minion {
    /// Its secrets are marked, and not yet masked.
    pub fn explain(&self, question: &Question) -> Result<Value> {
        match question {
            Question::Pillar { key, pillarenv } => pillar::explain(self, key, pillarenv.clone()),
            Question::State { id, arguments } => state::explain(self, id, arguments.clone()),
        }
        .map(Value::from)
    }
}

fn as_error(complaints: Vec<Complaint>) -> anyhow::Error {
    let explained = complaints.into_iter().map(|it| it.explained);
    anyhow!(Vec::from_iter(explained).join("\n"))
}
