//! Where a state or function would come from: brine, the tree's own Python, Salt, or nowhere.

use super::findings::{Finding, Kind};
use crate::compile::Master;
use crate::compile::custom::Side;
use crate::data::Value;
use crate::lender::Offer;
use crate::lender::needs::Need;
use crate::runtime::python;
use crate::wire::FileRef;

/// The tree's modules that may define it, each URL with its text. They are not run, so that must do.
pub fn own_modules(master: &Master, side: Side, kind: &str, name: &str) -> Vec<(String, String)> {
    let function = name.split_once('.').map_or(name, |(_, function)| function);
    let defining = |url: &Value| {
        let file = FileRef::from_url(url.as_str()?, "base")?;
        let content = master
            .files
            .tree(&file.saltenv)
            .ok()?
            .read(&file.path)
            .ok()??;
        let source = String::from_utf8_lossy(&content);
        let forms = ["def F(", "def F (", "F =", "\"F\"", "'F'"];
        let defines = forms
            .iter()
            .any(|form| source.contains(&form.replace('F', function)));
        defines.then(|| (url.to_string(), source.into_owned()))
    };
    let urls = python::sources_of(&master.custom(side).sources, kind, name);
    urls.into_iter()
        .flat_map(Value::items)
        .filter_map(defining)
        .collect()
}

/// The functions that one in Python calls by name, without asking first whether they are there.
fn called_by<'a>(source: &'a str, name: &str) -> Vec<&'a str> {
    let start = format!("def {}(", name.rsplit('.').next().unwrap_or(name));
    let body = source
        .split("\ndef ")
        .find(|part| format!("def {part}").contains(&start));
    let calls = body.unwrap_or_default().split("__salt__[").skip(1);
    let quoted = calls.filter_map(|call| call.strip_prefix(['"', '\''])?.split(['"', '\'']).next());
    let is_plain = |name: &&str| {
        name.chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    let is_asked = |name: &&str| {
        ["\"", "'"]
            .iter()
            .any(|end| source.contains(&format!("{name}{end} in")))
    };
    quoted
        .filter(|name| is_plain(name) && !name.ends_with('.') && !is_asked(name))
        .collect()
}

/// Nothing, for what runs without Salt. The findings have no place yet.
pub fn judge(master: &Master, side: Side, kind: &str, name: &str) -> Vec<Finding> {
    let own = own_modules(master, side, kind, name);
    let of_own = |(url, source): &(String, String)| {
        let is_foreign = |called: &&str| own_modules(master, side, "function", called).is_empty();
        let called = called_by(source, name).into_iter().filter(is_foreign);
        let verdicts = called.flat_map(|called| judge(master, side, "function", called));
        let through = |it: Finding| Finding {
            text: format!("{}\n  {name} calls it", it.text),
            ..it
        };
        Vec::from_iter(
            of_module(master, side, url)
                .into_iter()
                .chain(verdicts.map(through)),
        )
    };
    if !own.is_empty() {
        return own.iter().flat_map(of_own).collect();
    }
    let is_compiled = crate::compile::functions::find(name).is_some();
    if python::is_built_in(kind, name) || kind == "function" && is_compiled {
        return Vec::new();
    }
    let advice = match master.offer(kind, name) {
        Offer::Lent => {
            return vec![Finding::new(Kind::Borrowed, format!("{name} is Salt's")).of(name)];
        }
        Offer::NeedsSalt(advice) => Some(advice),
        Offer::Lacking(advice) => advice,
    };
    vec![Finding::new(Kind::Error, python::not_available(kind, name, advice)).of(name)]
}

/// What one of the tree's modules needs of Salt.
pub fn of_module(master: &Master, side: Side, url: &str) -> Option<Finding> {
    let need = master.custom(side).needs.get(url)?;
    let text = format!("{} uses {}", FileRef::from_url(url, "")?.path, need.name());
    let finding = match need {
        _ if master.has_salt() => Finding::new(Kind::Borrowed, text),
        Need::Salt(_) => Finding::new(Kind::Error, format!("{text}; {}", master.lender.advice())),
        Need::Library(_) => Finding::new(
            Kind::Warning,
            format!("{text}, which comes with Salt; without one, it must be installed"),
        ),
    };
    Some(finding.of(need.name()))
}
