//! Turns each `_in` requisite into a plain one on its target, and carries out `use`.

use std::cell::OnceCell;
use std::collections::HashMap;

use indexmap::IndexMap;

use super::complaint::Complaint;
use super::declaration::{Declaration, State, argument};
use super::extend::Index;
use super::high::High;
use crate::data::{Value, map};
use crate::runtime::engine::keywords::REQUISITES;

/// What is resolved here. `listen_in` is left to the engine.
pub const RESOLVED: [&str; 7] = [
    "require_in",
    "watch_in",
    "onfail_in",
    "onchanges_in",
    "prereq_in",
    "use",
    "use_in",
];
const NOT_LENT: [&str; 8] = [
    "require",
    "watch",
    "prereq",
    "onfail",
    "onfail_stop",
    "onchanges",
    "name",
    "names",
];

/// An ID or a name, and a module.
type Target = (String, String);

struct Resolver<'a> {
    high: &'a High,
    index: Index,
    by_name: OnceCell<HashMap<&'a str, Target>>,
    extensions: IndexMap<String, Declaration>,
}

impl High {
    /// Salt adds a requisite to the first targets in a list once more for each that follows. That
    /// changes no run and grows with the square of the list, so it is copied only when the result
    /// is `for_show`.
    pub fn resolve_requisites(&mut self, for_show: bool, errors: &mut Vec<Complaint>) {
        self.drop_disabled_requisites();
        let mut resolver = Resolver {
            high: self,
            index: Index::default(),
            by_name: OnceCell::new(),
            extensions: IndexMap::new(),
        };
        for (id, declaration) in &self.declarations {
            for (module, state) in &declaration.states {
                for (keyword, entries) in state
                    .items
                    .iter()
                    .filter_map(argument)
                    .filter(|(name, _)| RESOLVED.contains(name))
                {
                    let own = (id.clone(), module.clone());
                    for target in resolver.targets(entries, for_show) {
                        match keyword {
                            "use" => resolver
                                .each_state(&target)
                                .iter()
                                .for_each(|lender| resolver.lend(lender, &own)),
                            "use_in" => resolver
                                .each_state(&target)
                                .iter()
                                .for_each(|borrower| resolver.lend(&own, borrower)),
                            _ => {
                                resolver.point_back(&target, keyword.trim_end_matches("_in"), &own)
                            }
                        }
                    }
                }
            }
        }
        self.extensions = resolver.extensions.into_iter().collect();
        self.apply_extensions(true, errors);
        // A `require_in` has become a `require` by now.
        self.drop_disabled_requisites();
    }

    fn drop_disabled_requisites(&mut self) {
        let is_requisite = |name: &&String| {
            REQUISITES.contains(&name.as_str()) || RESOLVED.contains(&name.as_str())
        };
        for keyword in self.disabled_requisites.iter().filter(is_requisite) {
            for state in self
                .declarations
                .values_mut()
                .flat_map(|declared| declared.states.values_mut())
            {
                for _ in state
                    .items
                    .extract_if(.., |item| item.get(keyword).is_some())
                {
                    log::warn!(
                        "{}: the {keyword} requisite is left out, as disabled_requisites says",
                        state.place
                    );
                }
            }
        }
    }
}

impl Resolver<'_> {
    fn targets(&self, entries: &Value, for_show: bool) -> Vec<Target> {
        if let Value::Map(pairs) = entries {
            return pairs
                .iter()
                .map(|(module, name)| (name.to_string(), module.to_string()))
                .collect();
        }
        let (mut all, mut so_far) = (Vec::new(), Vec::new());
        for entry in entries.items() {
            if !for_show {
                so_far.clear();
            }
            match argument(entry) {
                Some(("sls", sls)) => {
                    let ids = self.index.find(self.high, "sls", &sls.to_string()).iter();
                    so_far = ids
                        .flat_map(|id| {
                            self.high.declarations[id]
                                .states
                                .keys()
                                .map(|module| (id.clone(), module.clone()))
                        })
                        .collect();
                }
                Some((module, name)) => so_far.push((name.to_string(), module.to_owned())),
                None => match self.bare(&entry.to_string()) {
                    Some(target) => so_far.push(target),
                    None => {
                        log::warn!(
                            "an _in requisite or a use names '{entry}', which is no state; it \
                             is ignored, as in Salt"
                        );
                        continue;
                    }
                },
            }
            all.extend_from_slice(&so_far);
        }
        all
    }

    /// An entry with no module is an ID, or else the `name` of any state.
    fn bare(&self, name: &str) -> Option<Target> {
        if let Some(declaration) = self.high.declarations.get(name) {
            return Some((name.to_owned(), declaration.states.keys().next()?.clone()));
        }
        let named = || {
            let states = self
                .high
                .declarations
                .iter()
                .rev()
                .flat_map(|(id, declared)| declared.states.iter().map(move |state| (id, state)));
            let name = |state: &'_ State| {
                state
                    .items
                    .iter()
                    .position(|item| item.get("name").is_some())
            };
            states
                .filter_map(|(id, (module, state))| {
                    Some((
                        state.items[name(state)?].get("name")?.as_str()?,
                        (id.clone(), module.clone()),
                    ))
                })
                .collect()
        };
        self.by_name.get_or_init(named).get(name).cloned()
    }

    fn each_state(&self, (name, module): &Target) -> Vec<Target> {
        self.index
            .targets(self.high, module, name, true)
            .into_iter()
            .map(|id| (id, module.clone()))
            .collect()
    }

    fn state(&self, (id, module): &Target) -> &State {
        &self.high.declarations[id].states[module]
    }

    /// What is being added to a target. Errors about it point at the state that asked.
    fn additions(&mut self, (name, module): &Target, asker: &Target) -> &mut Vec<Value> {
        let (Declaration { sls, saltenv, .. }, place) = (
            &self.high.declarations[&asker.0],
            self.state(asker).place.clone(),
        );
        let blank = || Declaration {
            sls: String::new(),
            saltenv: String::new(),
            included_from: Vec::new(),
            included_at: Default::default(),
            rendered: None,
            place: place.clone(),
            states: IndexMap::new(),
        };
        let extension = self.extensions.entry(name.clone()).or_insert_with(blank);
        (extension.sls, extension.saltenv) = (sls.clone(), saltenv.clone());
        &mut extension
            .states
            .entry(module.clone())
            .or_insert(State {
                items: Vec::new(),
                place,
            })
            .items
    }

    fn point_back(&mut self, target: &Target, requisite: &str, own: &Target) {
        let (items, entry) = (
            self.additions(target, own),
            Value::from(map! {&own.1 => &own.0}),
        );
        match items
            .iter_mut()
            .find_map(|item| item.as_map_mut()?.get_mut(requisite))
        {
            Some(Value::List(entries)) => entries.push(entry),
            _ => items.push(map! {requisite => vec![entry]}.into()),
        }
    }

    fn lend(&mut self, lender: &Target, borrower: &Target) {
        let own: Vec<&str> = self
            .state(borrower)
            .items
            .iter()
            .filter_map(argument)
            .map(|(name, _)| name)
            .collect();
        let is_lent = |item: &&Value| {
            argument(item).is_some_and(|(name, _)| {
                !own.contains(&name) && !RESOLVED.contains(&name) && !NOT_LENT.contains(&name)
            })
        };
        let lent: Vec<Value> = self
            .state(lender)
            .items
            .iter()
            .filter(is_lent)
            .cloned()
            .collect();
        self.additions(borrower, borrower).extend(lent);
    }
}
