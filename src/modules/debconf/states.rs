//! Answers to the questions that Debian's packages ask.

use super::selections::selection;
use crate::runtime::prelude::*;
use crate::runtime::templates::Templating;

state! {
    /// Keep a package's answers set.
    "debconf.set" => set(Set {
        /// The package.
        name: String,
        /// For each question, its `type` and `value`.
        data: Map,
    }),
    /// Load a file of answers, on every run.
    "debconf.set_file" => set_file(SetFile {
        /// `source` says what to load.
        _name: Needless,
        /// The file, as `debconf-set-selections` reads it.
        source: String,
        templating: Templating,
    }),
}

fn set(Set { name, data }: Set, host: &Host) -> Result<Plan> {
    let current = host.debconf_answers()?.remove(&name).unwrap_or_default();
    let (mut unchanged, mut pending, mut predicted, mut changes) =
        (String::new(), Vec::new(), Map::new(), Map::new());
    for (question, given) in data {
        let (kind, value) = given
            .get("type")
            .zip(given.get("value"))
            .with_context(|| format!("{question} needs a type and a value"))?;
        let value = match *kind == *"boolean" {
            true => value
                .as_flag()
                .with_context(|| format!("the answer to {question}"))?
                .to_string(),
            false => value.to_string(),
        };
        let answer = [question.to_string(), kind.to_string(), value];
        selection(&name, &answer)?;
        if current.contains(&answer) {
            unchanged += &format!("{question} ");
            continue;
        }
        let shown = if *kind == *"password" {
            "(password hidden)"
        } else {
            &answer[2]
        };
        predicted.insert(question.clone(), format!("New value: {shown}"));
        changes.insert(question, shown);
        pending.push(answer);
    }
    if pending.is_empty() {
        return Ok(Plan::already_right("All specified answers are already set"));
    }
    let comment = if unchanged.is_empty() {
        unchanged
    } else {
        format!("Unchanged answers: {unchanged}")
    };
    Ok(Plan::change(comment.clone(), predicted, move |live| {
        ensure!(
            live.has_program("debconf-get-selections"),
            "debconf.set needs the package debconf-utils; install it first"
        );
        pending
            .iter()
            .try_for_each(|answer| live.set_debconf(&name, answer))?;
        Ok(Outcome::ok(comment).with_changes(changes))
    }))
}

fn set_file(
    SetFile {
        source, templating, ..
    }: SetFile,
    _: &Host,
) -> Result<Plan> {
    Ok(Plan::step(
        "Debconf selections would have been set.",
        "Debconf selections were set.",
        Map::new(),
        move |live| live.load_debconf(&live.rendered_source(&source, &templating)?),
    ))
}
