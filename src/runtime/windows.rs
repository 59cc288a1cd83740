//! What may be asked of a Windows host. All else fails by name, since code that was written for
//! Unix could there do nothing and call it success.

use anyhow::{Result, bail, ensure};

use crate::data::pattern::fnmatch;
use crate::data::{Map, Value};
use crate::template::Unavailable;

/// Each text holds shell patterns, with spaces between.
pub struct OnWindows {
    pub states: &'static str,
    pub functions: &'static str,
    /// Functions and states, and the arguments that those cannot honour.
    pub refused: &'static [(&'static str, &'static str)],
}

inventory::collect!(OnWindows);

/// A pattern that starts with `!` makes an exception.
fn lists(patterns: &str, name: &str) -> bool {
    let patterns = || patterns.split_whitespace();
    let excepts = |pattern: &str| {
        pattern
            .strip_prefix('!')
            .is_some_and(|it| fnmatch(name, it))
    };
    patterns().any(|pattern| fnmatch(name, pattern)) && !patterns().any(excepts)
}

pub fn is_meant_by(grains: &Map) -> bool {
    grains.get_str("kernel") == Some("Windows")
}

/// `kind` is `state` or `function`.
pub fn permit(kind: &str, name: &str) -> Result<()> {
    let offers = |offer: &OnWindows| match kind {
        "state" => lists(offer.states, name),
        _ => lists(offer.functions, name),
    };
    if !inventory::iter::<OnWindows>().any(offers) || !super::python::is_built_in(kind, name) {
        bail!(Unavailable(format!(
            "'{name}' is not available on Windows. Use cmd.run, or hand this host over to a Salt \
             minion"
        )));
    }
    Ok(())
}

/// An argument that is None or False asks for nothing.
pub fn permit_arguments<'a>(
    function: &str,
    given: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Result<()> {
    let rules = inventory::iter::<OnWindows>().flat_map(|offer| offer.refused);
    let rules = Vec::from_iter(rules.filter(|(functions, _)| lists(functions, function)));
    for (name, value) in given {
        // Here it is False that asks for something.
        let is_idle = match name {
            "win_inheritance" => value.is_truthy(),
            _ => matches!(value, Value::Null | Value::Bool(false)),
        };
        ensure!(
            is_idle || !rules.iter().any(|(_, refused)| lists(refused, name)),
            "{function}: `{name}` is not supported on Windows; leave it out for such hosts"
        );
    }
    Ok(())
}

pub fn named(keywords: &Map) -> impl Iterator<Item = (&str, &Value)> {
    let keywords = keywords.iter();
    keywords.filter_map(|(name, value)| Some((name.as_str()?, value)))
}

/// For a function that the controller knows, and could be made to run for another kind of machine.
pub fn ensure_here(function: &str) -> Result<()> {
    ensure!(cfg!(windows), "{function} needs a Windows host");
    Ok(())
}

/// Whether text starts as `C:\`, `C:/` or `\\server` does.
pub fn is_whole_path(text: &str) -> bool {
    matches!(
        text.as_bytes(),
        [b'a'..=b'z' | b'A'..=b'Z', b':', b'\\' | b'/', ..] | [b'\\', b'\\', ..]
    )
}
