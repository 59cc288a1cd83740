//! Asks the controller for what the operator's Salt can lend.

use std::collections::HashMap;
use std::io::Write;

use crate::runtime::prelude::*;
use crate::runtime::{INERT, grains, registry};
use crate::sys::os::own_folder;
use crate::wire::{Call, FileRef};

/// The call that carries each question: its verb, then what it is about.
pub const LOAN: &str = "brine.loan";
/// The environment in which the controller serves Salt, packed.
pub const BUNDLE_ENV: &str = "brine/salt";

/// By question.
#[derive(Default)]
struct Answered(HashMap<String, Value>);

fn ask(scope: &Scope, words: &[&str]) -> Result<Value> {
    ensure!(!scope.opts().is_set(INERT), "borrowing needs a machine");
    let question = words.join("\0");
    if let Some(answer) = scope.memo(|Answered(known)| known.get(&question).cloned()) {
        return Ok(answer);
    }
    let answer = scope.controller().call(Call {
        function: LOAN.into(),
        arguments: Vec::from_iter(words.iter().copied().map(Value::from)).into(),
        saltenv: None,
    })?;
    scope.memo(|Answered(known)| known.insert(question, answer.clone()));
    Ok(answer)
}

/// The error is what to do about it, where there is anything.
pub fn borrow(scope: &Scope, kind: &str, name: &str) -> Result<(), Option<String>> {
    // A function that the host will run is borrowed when the host asks.
    let is_elsewhere = kind == "function" && !scope.calls_stay_here();
    match ask(
        scope,
        &[if is_elsewhere { "has" } else { "use" }, kind, name],
    ) {
        Ok(Value::Bool(true)) => Ok(()),
        Ok(Value::Str(advice)) => Err(Some(advice)),
        _ => Err(None),
    }
}

/// Whether a `#!py` file needs Salt, and can have it.
pub fn is_needed_by(scope: &Scope, file: &str, source: &str) -> bool {
    ask(scope, &["py", file, source]).is_ok_and(|answer| answer.is_truthy())
}

/// On the controller, the Python of the operator's Salt, since it has the libraries that their tree
/// counts on.
pub fn python(scope: &Scope) -> Option<String> {
    let is_here = cfg!(feature = "controller") && crate::sys::far::far().is_none();
    let asked = is_here.then(|| ask(scope, &["python"]).ok());
    asked.flatten()?.as_str().map(String::from)
}

/// All that `borrower.py` starts with.
pub fn terms(scope: &Scope) -> Result<Map> {
    let mut terms = Map::from_value(ask(scope, &["terms"])?)?;
    terms.entry("home".into()).or_insert(own_folder().into());
    terms.insert("slow_grains", grains::SLOW.to_vec());
    terms.insert("states", registry::state_names());
    Ok(terms)
}

pub fn fetch_bundle(scope: &Scope, into: &mut dyn Write) -> Result<()> {
    let bundle = FileRef {
        saltenv: BUNDLE_ENV.into(),
        path: String::new(),
    };
    scope.controller().read(&bundle, into)
}
