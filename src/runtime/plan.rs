//! What a state hands the engine: an outcome, or a prediction and the work that makes it true.

use anyhow::Result;

use super::host::{Host, Live};
use crate::data::{Map, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// `None` in a prediction of changes.
    pub result: Option<bool>,
    pub comment: String,
    pub changes: Map,
    /// Further keys of the state's return, such as `warnings` or another `name`.
    pub extra: Map,
}

impl Outcome {
    pub fn new(result: Option<bool>, comment: impl Into<String>) -> Outcome {
        Outcome {
            result,
            comment: comment.into(),
            changes: Map::new(),
            extra: Map::new(),
        }
    }

    pub fn ok(comment: impl Into<String>) -> Outcome {
        Outcome::new(Some(true), comment)
    }

    pub fn failed(comment: impl Into<String>) -> Outcome {
        Outcome::new(Some(false), comment)
    }

    pub fn pending(comment: impl Into<String>) -> Outcome {
        Outcome::new(None, comment)
    }

    pub fn with_changes(self, changes: Map) -> Outcome {
        Outcome { changes, ..self }
    }

    pub fn with_extra(mut self, key: &str, value: impl Into<Value>) -> Outcome {
        self.extra.insert(key, value);
        self
    }
}

type Forecast = Box<dyn FnOnce(&Host) -> Result<Outcome>>;
type Work = Box<dyn FnOnce(&Live) -> Result<Outcome>>;

pub enum Plan {
    /// Nothing to do, in a dry run or a real one.
    Settled(Outcome),
    /// A dry run reports the prediction; a real one does the work, which adds to what it
    /// `record`ed.
    Change(Outcome, Work),
    /// As `Change`, where predicting is costly, so that only a dry run does it.
    Deferred(Forecast, Work),
    /// The first is the user's own code for a dry run, such as a `test_name` or a custom state.
    /// brine cannot keep it from writing.
    UsersRehearsal(Work, Work),
}

impl Plan {
    pub fn already_right(comment: impl Into<String>) -> Plan {
        Plan::Settled(Outcome::ok(comment))
    }

    /// The same as returning an error with this text.
    pub fn fail(comment: impl Into<String>) -> Plan {
        Plan::Settled(Outcome::failed(comment))
    }

    /// The usual prediction: no result yet, this comment and these changes.
    pub fn change(
        comment: impl Into<String>,
        changes: Map,
        work: impl FnOnce(&Live) -> Result<Outcome> + 'static,
    ) -> Plan {
        Plan::predict(Outcome::pending(comment).with_changes(changes), work)
    }

    /// Any prediction, such as a failure, or a success that words itself differently in a dry run.
    pub fn predict(
        prediction: Outcome,
        work: impl FnOnce(&Live) -> Result<Outcome> + 'static,
    ) -> Plan {
        Plan::Change(prediction, Box::new(work))
    }

    /// Gives the state's return a further key, whatever becomes of the plan.
    pub fn with_extra(self, key: &'static str, value: impl Into<Value>) -> Plan {
        let value = value.into();
        let add = move |outcome: Outcome| outcome.with_extra(key, value);
        let after = |work: Work| -> Work {
            let add = add.clone();
            Box::new(move |live| work(live).map(add))
        };
        match self {
            Plan::Settled(outcome) => Plan::Settled(add(outcome)),
            Plan::Change(outcome, work) => Plan::Change(add.clone()(outcome), after(work)),
            Plan::Deferred(predict, work) => {
                let work = after(work);
                Plan::Deferred(Box::new(move |host| predict(host).map(add)), work)
            }
            Plan::UsersRehearsal(rehearse, work) => {
                Plan::UsersRehearsal(after(rehearse), after(work))
            }
        }
    }

    /// The engine's dry run.
    pub(super) fn rehearse(self, live: &Live) -> Result<Outcome> {
        match self {
            Plan::UsersRehearsal(rehearse, _) => rehearse(live),
            plan => plan.prediction(live),
        }
    }

    /// What a dry run reports, as far as reading can tell.
    pub fn prediction(self, host: &Host) -> Result<Outcome> {
        match self {
            Plan::Settled(outcome) | Plan::Change(outcome, _) => Ok(outcome),
            Plan::Deferred(predict, _) => predict(host),
            Plan::UsersRehearsal(..) => Ok(Outcome::pending("")),
        }
    }

    /// Does the work. A state or function that is made of other states calls this on their plans.
    pub fn carry_out(self, live: &Live) -> Result<Outcome> {
        match self {
            Plan::Settled(outcome) => Ok(outcome),
            Plan::Change(_, work) | Plan::Deferred(_, work) | Plan::UsersRehearsal(_, work) => {
                work(live)
            }
        }
    }
}
