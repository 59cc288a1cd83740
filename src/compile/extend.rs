//! `extend`, which the `_in` requisites and `use` are also made of.

use std::cell::OnceCell;
use std::collections::HashMap;

use super::complaint::Complaint;
use super::declaration::{Declaration, argument, is_requisite};
use super::high::High;
use crate::data::Value;

/// Finds states by something other than their ID, without a search of all of them each time.
#[derive(Default)]
pub struct Index(OnceCell<HashMap<(String, String), Vec<String>>>);

impl Index {
    /// The IDs of a module's states that have an argument with this value, or under `sls`, those of
    /// an SLS.
    pub fn find(&self, high: &High, module: &str, name: &str) -> &[String] {
        let build = || {
            let mut index: HashMap<_, Vec<String>> = HashMap::new();
            for (id, declaration) in &high.declarations {
                let by_argument = declaration.states.iter().flat_map(|(module, state)| {
                    state
                        .items
                        .iter()
                        .filter_map(|item| Some((module.as_str(), argument(item)?.1.as_str()?)))
                });
                for (module, name) in by_argument.chain([("sls", declaration.sls.as_str())]) {
                    let ids = index
                        .entry((module.to_owned(), name.to_owned()))
                        .or_default();
                    ids.extend((ids.last() != Some(id)).then(|| id.clone()));
                }
            }
            index
        };
        self.0
            .get_or_init(build)
            .get(&(module.to_owned(), name.to_owned()))
            .map_or(&[], Vec::as_slice)
    }

    /// With `strict`, an ID counts only if it has a state of the module.
    pub fn targets(&self, high: &High, module: &str, name: &str, strict: bool) -> Vec<String> {
        match high.declarations.get(name) {
            Some(declaration) if !strict || declaration.states.contains_key(module) => {
                vec![name.to_owned()]
            }
            _ => self.find(high, module, name).to_vec(),
        }
    }
}

impl High {
    pub fn apply_extensions(&mut self, strict: bool, errors: &mut Vec<Complaint>) {
        let (index, excluded) = (Index::default(), self.excluded("sls"));
        for (name, extension) in std::mem::take(&mut self.extensions) {
            let Some(module) = extension.states.keys().next() else {
                continue;
            };
            match &index.targets(self, module, &name, strict)[..] {
                [_] if excluded.contains(&extension.sls) => {}
                [id] => self.declarations[id].extend(extension),
                several => errors.push(not_found(&name, module, &extension, several, strict)),
            }
        }
    }
}

fn not_found(
    name: &str,
    module: &str,
    extension: &Declaration,
    found: &[String],
    strict: bool,
) -> Complaint {
    let Declaration {
        saltenv,
        sls,
        place,
        ..
    } = extension;
    let sentence = format!(
        "Cannot extend ID '{name}' in '{saltenv}:{sls}'. It is not part of the high state.\n\
         This is likely due to a missing include statement or an incorrectly typed ID.\nEnsure \
         that a state with an ID of '{name}' is available\nin environment '{saltenv}' and to \
         SLS '{sls}'"
    );
    let complaint = Complaint::at(place, &sentence);
    match found {
        [] if strict => complaint.noting(&format!(
            "an _in requisite names it, but no {module} state has that ID or name"
        )),
        [] => complaint,
        several => complaint.noting(&format!(
            "several states have that name; use the ID of one: {}",
            several.join(", ")
        )),
    }
}

impl Declaration {
    fn extend(&mut self, extension: Declaration) {
        for (module, added) in extension.states {
            match self.states.get_mut(&module) {
                Some(state) => added
                    .items
                    .into_iter()
                    .for_each(|item| amend(&mut state.items, item)),
                None => drop(self.states.insert(module, added)),
            }
        }
    }
}

/// A function or an argument replaces its like, but a requisite adds to it.
fn amend(items: &mut Vec<Value>, added: Value) {
    let mut is_placed = false;
    for item in items.iter_mut() {
        match (
            argument(&added),
            argument(item).map(|(name, _)| name.to_owned()).as_deref(),
        ) {
            (Some((name, more)), Some(present)) if name == present && is_requisite(name) => {
                if let Some(Value::List(entries)) =
                    item.as_map_mut().and_then(|map| map.get_mut(name))
                {
                    entries.extend_from_slice(more.items());
                }
            }
            (Some((name, _)), Some(present)) if name == present => *item = added.clone(),
            (Some(("name", _)), Some("names")) => {
                // Salt then appends it as well.
                *item = added.clone();
                continue;
            }
            (None, None) if added.as_str().is_some() && item.as_str().is_some() => {
                *item = added.clone()
            }
            _ => continue,
        }
        is_placed = true;
    }
    items.extend((!is_placed).then_some(added));
}
