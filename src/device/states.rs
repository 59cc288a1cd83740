//! Salt's state module `netconfig`.

use std::rc::Rc;

use super::change::Change;
use super::loading::{Loading, Manner, Template, Verification};
use crate::runtime::prelude::*;

/// Salt also takes these from the options and pillar.
const REFUSED_SETTINGS: [&str; 5] = [
    "replace",
    "commit_in",
    "commit_at",
    "revert_in",
    "revert_at",
];

state! {
    /// Merge a template's lines into a [device's](../devices.md) configuration, and undo them all if
    /// one is rejected.
    "netconfig.managed" => managed(Managed {
        /// It only names the state.
        _name: Needless,
        template: Template,
        verification: Verification,
        manner: Manner,
        /// Further variables for the template.
        template_vars: Rest,
    }),
}

fn managed(args: Managed, host: &Host) -> Result<Plan> {
    let loading = prepare(args, host).map_err(|error| host.located(error));
    let (loading, is_test) = loading?;
    if is_test {
        return Ok(Plan::Settled(outcome(loading.predict()?, &loading, true)));
    }
    let loading = Rc::new(loading);
    let foreseen = loading.clone();
    Ok(Plan::Deferred(
        Box::new(move |_| Ok(outcome(foreseen.predict()?, &foreseen, true))),
        Box::new(move |live| Ok(outcome(loading.apply(live)?, &loading, false))),
    ))
}

/// Also returns whether the state itself asks for a dry run.
fn prepare(args: Managed, host: &Host) -> Result<(Loading, bool)> {
    let Managed {
        template,
        verification: Verification { .. },
        mut manner,
        template_vars: Rest(variables),
        ..
    } = args;
    let setting = |name: &str, default: bool| {
        let arguments = vec![Value::from(name), default.into()];
        anyhow::Ok(host.consult("config.merge", arguments.into())?.is_truthy())
    };
    for name in REFUSED_SETTINGS {
        ensure!(
            !setting(name, false)?,
            "pillar or the options set `{name}`, which brine does not support; remove it"
        );
    }
    manner.commit = setting("commit", manner.commit)?;
    manner.debug = setting("debug", manner.debug)?;
    let (label, text) = template.render(variables, host)?;
    Ok((Loading::new(&label, &text, &manner, host)?, manner.test))
}

fn outcome(change: Change, loading: &Loading, is_test: bool) -> Outcome {
    let (mut comment, mut changes) = (change.comment(is_test), Map::new());
    let has_diff = !change.diff.is_empty();
    let result = match change.failure {
        Some(_) => Some(false),
        None => (!is_test || !has_diff).then_some(true),
    };
    let parts = [
        ("diff", "Configuration diff", &change.diff),
        ("loaded_config", "Loaded config", &loading.shown),
    ];
    for (key, heading, text) in parts.into_iter().filter(|part| !part.2.is_empty()) {
        comment += &format!("\n\n{heading}:\n\n{text}");
        changes.extend(has_diff.then(|| (key.into(), text.into())));
    }
    if has_diff && result == Some(true) {
        comment = "Configuration changed!\n".into();
    }
    let outcome = Outcome::new(result, comment).with_changes(changes);
    match change.warnings.is_empty() {
        true => outcome,
        false => outcome.with_extra("warnings", change.warnings),
    }
}
