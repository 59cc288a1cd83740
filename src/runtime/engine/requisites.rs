//! Decides from the endings of the states that a state names whether it runs.

use std::sync::Arc;

use indexmap::IndexSet;

use super::graph::Kind;
use crate::runtime::plan::Outcome;
use crate::wire::Chunk;

/// What later states need to know of one that has had its turn.
#[derive(Clone, Copy, PartialEq)]
pub struct Ending {
    pub result: Option<bool>,
    pub changed: bool,
    /// In a dry run: it would change something, though it may not say what.
    pub may_change: bool,
    /// False if its requisites held it back.
    pub ran: bool,
    /// Its changes are too slight to set others off.
    pub muted: bool,
}

impl Ending {
    pub fn of(outcome: &Outcome, ran: bool) -> Ending {
        Ending {
            result: outcome.result,
            changed: !outcome.changes.is_empty(),
            may_change: false,
            ran,
            muted: outcome.extra.is_set("skip_req"),
        }
    }

    /// Whether a verdict may name the state that ended so.
    pub fn is_named_under(self, kind: Kind) -> bool {
        let is_watched = matches!(kind, Kind::Watch | Kind::WatchAny);
        self.failed() || is_watched && (self.changed || self.may_change)
    }

    fn failed(self) -> bool {
        self.result == Some(false)
    }
}

pub enum Verdict {
    Run,
    /// These watched states changed: if running changes nothing, `mod_watch` follows.
    RunOrReact(Vec<Arc<Chunk>>),
    Hold(Outcome),
}

pub fn judge(needs: &[(Kind, &Arc<Chunk>, Ending)]) -> Verdict {
    let of = |wanted: Kind| {
        needs
            .iter()
            .filter(move |need| need.0 == wanted)
            .map(|need| need.2)
    };
    let has = |kind| of(kind).next().is_some();

    let all_needed = [Kind::Require, Kind::Watch, Kind::Prereq]
        .into_iter()
        .flat_map(of)
        .any(Ending::failed);
    let none_good = |kind| {
        of(kind).any(Ending::failed) && !of(kind).any(|ending| !ending.failed() && ending.ran)
    };
    if all_needed || none_good(Kind::RequireAny) || none_good(Kind::WatchAny) {
        let failed = needs.iter().filter(|need| need.2.failed());
        let names: IndexSet<_> = failed
            .map(|(_, chunk, _)| format!("{}.{}", chunk.sls.as_deref().unwrap_or("None"), chunk.id))
            .collect();
        let names = Vec::from_iter(names).join(", ");
        return Verdict::Hold(Outcome::failed(format!(
            "One or more requisite failed: {names}"
        )));
    }

    let sets_off = |need: &&(Kind, _, Ending)| {
        matches!(need.0, Kind::Onchanges | Kind::OnchangesAny | Kind::Prereq) && need.2.changed
    };
    let mut setting_off = needs.iter().filter(sets_off).peekable();
    if setting_off.peek().is_some() && setting_off.all(|need| need.2.muted) {
        return Verdict::Hold(Outcome::ok(
            "State was not run because requisites were skipped by another state",
        ));
    }

    // Salt looks no further when only some prereqs would change.
    if of(Kind::Prereq).any(|ending| ending.result.is_some()) {
        let due = of(Kind::Prereq).any(|ending| ending.result.is_none());
        return if due {
            Verdict::Run
        } else {
            Verdict::Hold(Outcome::ok("No changes detected"))
        };
    }

    let succeeded = |ending: Ending| ending.result == Some(true);
    let no_failure =
        |kind| of(kind).any(succeeded) && !of(kind).any(|ending| !succeeded(ending) && ending.ran);
    let onfail_unmet = no_failure(Kind::Onfail)
        || no_failure(Kind::OnfailAny)
        || of(Kind::OnfailAll).any(succeeded);
    let onchanges_met = of(Kind::Onchanges)
        .chain(of(Kind::OnchangesAny))
        .any(|ending| (ending.changed || ending.may_change) && !ending.failed());
    let triggers: Vec<_> = (needs.iter())
        .filter(|(kind, _, ending)| {
            matches!(kind, Kind::Watch | Kind::WatchAny)
                && (ending.changed || ending.may_change)
                && !ending.failed()
                && !ending.muted
        })
        .map(|need| need.1.clone())
        .collect();

    if onfail_unmet && (!onchanges_met || triggers.is_empty()) {
        Verdict::Hold(Outcome::ok(
            "State was not run because onfail req did not change",
        ))
    } else if (has(Kind::Onchanges) || has(Kind::OnchangesAny)) && !onchanges_met {
        Verdict::Hold(Outcome::ok(
            "State was not run because none of the onchanges reqs changed",
        ))
    } else if triggers.is_empty() {
        Verdict::Run
    } else {
        Verdict::RunOrReact(triggers)
    }
}
