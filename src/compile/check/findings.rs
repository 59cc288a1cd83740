//! What a check has found, each thing once, with the hosts that it holds for.

use std::path::PathBuf;
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};

use crate::data::pattern::Pattern;
use crate::data::{Map, Value, map};

/// Every message names its place as `FILE:LINE`, at its start, after a colon or in brackets.
static PLACE: LazyLock<Pattern> = LazyLock::new(|| {
    Pattern::new(r"(?:^|: |\()([^:()\n]+):(\d+)(?=[:)])", 0).expect("it is a constant")
});

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Error,
    Warning,
    /// It would run with the operator's Salt.
    Borrowed,
    /// Only a real host could tell.
    Unchecked,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Finding {
    pub kind: Kind,
    pub text: String,
    /// The state, function or import that is missing or borrowed.
    pub name: Option<String>,
}

pub struct Location {
    pub file: String,
    pub line: i64,
    /// On the controller's disk.
    pub path: Option<PathBuf>,
}

impl Finding {
    pub fn new(kind: Kind, text: impl Into<String>) -> Finding {
        Finding {
            kind,
            text: text.into(),
            name: None,
        }
    }

    pub fn of(self, name: &str) -> Finding {
        Finding {
            name: Some(name.into()),
            ..self
        }
    }

    /// The first place in its text that `find` knows, or else the first.
    pub fn location(&self, find: &dyn Fn(&str) -> Option<PathBuf>) -> Option<Location> {
        let places = PLACE.find_all(&self.text, 8).ok()?;
        let places = places.iter().filter_map(|place| {
            let file = place.get(1)?.as_str();
            Some(Location {
                file: file.into(),
                line: place.get(2)?.as_str().parse().ok()?,
                path: find(file),
            })
        });
        places.min_by_key(|place| place.path.is_none())
    }
}

#[derive(Default)]
pub struct Findings {
    hosts: Vec<String>,
    found: IndexMap<Finding, (Option<Location>, IndexSet<String>)>,
    pub(super) states: usize,
    pub(super) templates: usize,
}

impl Findings {
    pub(super) fn add(
        &mut self,
        host: &str,
        findings: Vec<Finding>,
        find: &dyn Fn(&str) -> Option<PathBuf>,
    ) {
        for finding in findings {
            let entry = self.found.entry(finding);
            let (_, hosts) = entry.or_insert_with_key(|it| (it.location(find), IndexSet::new()));
            hosts.insert(host.into());
        }
        self.hosts.push(host.into());
    }

    pub fn is_empty(&self) -> bool {
        self.hosts.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.first_error().is_some()
    }

    pub fn first_error(&self) -> Option<&str> {
        let error = self.found.keys().find(|it| it.kind == Kind::Error);
        error.map(|it| it.text.as_str())
    }

    fn listed(&self, kind: Kind) -> Vec<Map> {
        let of_kind = self.found.iter().filter(|(it, _)| it.kind == kind);
        let shown = of_kind.map(|(finding, (place, hosts))| {
            let mut shown = map! {
                "finding" => &finding.text,
                "file" => place.as_ref().map(|it| &it.file),
                "line" => place.as_ref().map(|it| it.line),
                "path" => place.as_ref().and_then(|it| it.path.clone()),
                "hosts" => Value::from_iter(hosts),
            };
            shown.extend(finding.name.as_ref().map(|it| ("name".into(), it.into())));
            shown
        });
        shown.collect()
    }

    pub fn shown(&self) -> Value {
        let errors = self.found.keys().filter(|it| it.kind == Kind::Error);
        let mut missing = IndexSet::<_>::from_iter(errors.filter_map(|it| it.name.as_ref()));
        missing.sort();
        let (mut shown, mut counts) = (map! {"checked" => self.hosts.clone()}, Map::new());
        counts.extend(map! {"states" => self.states as i64, "templates" => self.templates as i64});
        for (heading, kind) in [
            ("errors", Kind::Error),
            ("warnings", Kind::Warning),
            ("borrowed", Kind::Borrowed),
            ("unchecked", Kind::Unchecked),
        ] {
            let listed = self.listed(kind);
            counts.insert(heading, listed.len() as i64);
            shown.insert(heading, listed);
        }
        shown.extend(map! {"missing" => Value::from_iter(missing), "counts" => counts});
        shown.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_place_is_read_from_each_form_of_message() {
        for text in [
            "my app/init.sls:12: no such state",
            "Rendering SLS 'base:1' failed: my app/init.sls:12: Jinja error",
            "Referenced state [require: (file: /srv/a:1)] in SLS [a] (my app/init.sls:12); check",
        ] {
            let find = |file: &str| file.ends_with(".sls").then(|| file.into());
            let place = Finding::new(Kind::Error, text).location(&find).unwrap();
            assert_eq!((&*place.file, place.line), ("my app/init.sls", 12));
        }
    }
}
