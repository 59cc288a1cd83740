//! What a job borrows from the operator's Salt: the answers to Python's questions, and the check
//! before a run.

use anyhow::{Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indexmap::IndexSet;

use super::Master;
use super::complaint::Complaint;
use super::custom::{self, Side};
use crate::data::{Map, Value};
use crate::lender::{Offer, needs};
use crate::runtime::python;
use crate::wire::{Chunk, FileRef};

/// The kinds that only Salt's loader knows the names of.
const PLUGINS: [&str; 6] = ["pillar", "renderer", "template", "returner", "top", "sdb"];

#[derive(Clone, Copy, PartialEq)]
pub enum Asker {
    Host,
    /// The controller as a minion, under `--local`.
    Local,
    Master,
}

impl Asker {
    fn side(self) -> Side {
        if self == Asker::Master {
            Side::Master
        } else {
            Side::Hosts
        }
    }
}

impl Master {
    /// Answers a call of `python::LOAN`.
    pub(super) fn lend(&self, asker: Asker, question: &[Value]) -> Result<Value> {
        let words: Vec<&str> = question.iter().filter_map(Value::as_str).collect();
        Ok(match words[..] {
            ["has", kind, name] => self.offer(kind, name).into(),
            ["use", "module", url] => match self.custom(asker.side()).needs.get(url) {
                Some(need) => self.use_for(url, need.name()).into(),
                None => bail!("{url} needs nothing of Salt"),
            },
            ["use", kind @ ("function" | "state"), name] => {
                self.noted(self.offer(kind, name), name.into()).into()
            }
            ["use", kind, name] if PLUGINS.contains(&kind) => {
                let module = name.split(['.', ' ']).next().unwrap_or(name);
                self.noted(self.offer(kind, name), format!("{kind} {module}"))
                    .into()
            }
            ["py", file, source] => {
                let need = needs::of(source, &[]).filter(|_| self.lender.python().is_some());
                need.is_some_and(|need| self.use_for(file, need.name()) == Offer::Lent)
                    .into()
            }
            ["python"] if asker == Asker::Host => Value::Null,
            ["python"] => self.lender.python().map(ToOwned::to_owned).into(),
            ["terms"] => self.terms(asker)?.into(),
            _ => bail!("that is no question about borrowing"),
        })
    }

    pub(super) fn offer(&self, kind: &str, name: &str) -> Offer {
        // The bridge loads single files. A package needs Salt's loader.
        let folder = if kind == "state" { "states" } else { "modules" };
        let package = format!(
            "_{folder}/{}/__init__.py",
            name.split('.').next().unwrap_or(name)
        );
        let has_package = |saltenv: &String| {
            let found = self
                .files
                .tree(saltenv)
                .and_then(|tree| tree.find(&package));
            found.is_ok_and(|found| found.is_some())
        };
        let is_package = self.files.local_environments().iter().any(has_package);
        self.lender
            .offer(if is_package { "package" } else { kind }, name)
    }

    fn use_for(&self, file: &str, need: &str) -> Offer {
        let path = FileRef::from_url(file, "").map_or(file.into(), |file| file.path);
        self.noted(
            self.lender.offer("import", need),
            format!("{need} for {path}"),
        )
    }

    fn noted(&self, offer: Offer, what: String) -> Offer {
        if offer == Offer::Lent {
            self.lender.note(what);
        }
        offer
    }

    fn terms(&self, asker: Asker) -> Result<Map> {
        let mut terms = self.lender.terms(asker != Asker::Host)?;
        let plugins = custom::plugins(&self.files, asker.side())?.into_iter();
        let plugins = plugins.map(|(path, file)| (path, BASE64_STANDARD.encode(file.content)));
        terms.insert("plugins", Map::from_iter(plugins));
        if asker == Asker::Master {
            terms.insert("master", self.pillar_opts(Map::new()));
        }
        Ok(terms)
    }

    /// The functions that a run will borrow. It fails for those that would need a Salt to borrow
    /// from. One that the operator's Salt lacks too fails in its turn, as it does there.
    pub(super) fn borrowed_by(&self, chunks: &[Chunk]) -> Result<Vec<String>, Vec<Complaint>> {
        let (mut borrowed, mut refusals) = (IndexSet::new(), Vec::new());
        for chunk in chunks {
            for (kind, name) in functions_of(chunk) {
                if python::is_built_in(kind, &name) || self.may_have_python(kind, &name) {
                    continue;
                }
                match self.offer(kind, &name) {
                    Offer::Lent => drop(borrowed.insert(name)),
                    Offer::NeedsSalt(advice) => {
                        let reason = python::not_available(kind, &name, Some(advice));
                        refusals.push(format!("{}: {reason}", chunk.origin).into());
                    }
                    Offer::Lacking(_) => {}
                }
            }
        }
        if refusals.is_empty() {
            Ok(Vec::from_iter(borrowed))
        } else {
            Err(refusals)
        }
    }

    /// Says, once, what the job has borrowed.
    pub fn acknowledge_loans(&self) {
        self.lender
            .account()
            .inspect(|account| log::warn!("{account}"));
    }
}

/// A chunk's state, and the functions that a `module` state calls. Each after its kind.
pub fn functions_of(chunk: &Chunk) -> Vec<(&'static str, String)> {
    let mut called = Vec::new();
    if chunk.state == "module" {
        let keys = chunk
            .args
            .keys()
            .filter_map(Value::as_str)
            .filter(|key| key.contains('.'));
        called.extend(
            keys.filter_map(|key| key.split(':').next())
                .map(String::from),
        );
        if called.is_empty() {
            called.push(chunk.name.to_string());
        }
    }
    let called = called.into_iter().map(|name| ("function", name));
    [("state", chunk.function())]
        .into_iter()
        .chain(called)
        .collect()
}

impl From<Offer> for Value {
    fn from(offer: Offer) -> Value {
        match offer {
            Offer::Lent => true.into(),
            Offer::NeedsSalt(advice) => advice.into(),
            Offer::Lacking(advice) => advice.into(),
        }
    }
}
