//! Where a state or function would come from: brine, the tree's own Python, Salt, or nowhere.

use super::findings::{Finding, Kind};
use crate::compile::Master;
use crate::compile::custom::Side;
use crate::lender::Offer;
use crate::lender::needs::Need;
use crate::runtime::python;
use crate::wire::FileRef;

/// The URLs of the tree's modules that may define it. A module is not run, so its text must do.
pub fn own_modules(master: &Master, side: Side, kind: &str, name: &str) -> Vec<String> {
    let function = name.split_once('.').map_or(name, |(_, function)| function);
    let mentions = |url: &String| {
        let file = FileRef::from_url(url, "base")?;
        let content = master
            .files
            .tree(&file.saltenv)
            .ok()?
            .read(&file.path)
            .ok()??;
        let source = String::from_utf8_lossy(&content);
        let forms = ["def F(", "def F (", "F =", "\"F\"", "'F'"];
        forms
            .iter()
            .any(|form| source.contains(&form.replace('F', function)))
            .then_some(())
    };
    let urls = python::sources_of(&master.custom(side).sources, kind, name);
    let urls = urls
        .into_iter()
        .flat_map(|urls| urls.items())
        .map(|url| url.to_string());
    urls.filter(|url| mentions(url).is_some()).collect()
}

/// Nothing, for what runs without Salt. The findings have no place yet.
pub fn judge(master: &Master, side: Side, kind: &str, name: &str) -> Vec<Finding> {
    let own = own_modules(master, side, kind, name);
    if !own.is_empty() {
        return own
            .iter()
            .filter_map(|url| of_module(master, side, url))
            .collect();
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
