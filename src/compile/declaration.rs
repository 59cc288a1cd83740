//! An ID and its states, as a file declares them and as `state.show_sls` shows them.

use std::sync::Arc;

use indexmap::IndexMap;

use super::complaint::Complaint;
use crate::data::yaml::Outline;
use crate::data::{Map, Value, map};
use crate::runtime::engine::keywords::REQUISITES;
use crate::template::Place;
use crate::template::pipeline::Document;

#[derive(Clone)]
pub struct Declaration {
    pub sls: String,
    pub saltenv: String,
    /// The files whose includes led here, nearest first.
    pub included_from: Vec<String>,
    /// Those includes, farthest first.
    pub included_at: Arc<[Place]>,
    pub place: Place,
    /// The file's YAML, and the line in it.
    pub rendered: Option<(Arc<str>, usize)>,
    /// By module.
    pub states: IndexMap<String, State>,
}

#[derive(Clone)]
pub struct State {
    /// The function as text, and each argument as a dict of one key.
    pub items: Vec<Value>,
    pub place: Place,
}

/// An argument's name and value, if the item is one.
pub fn argument(item: &Value) -> Option<(&str, &Value)> {
    item.as_map()?
        .first()
        .and_then(|(name, value)| Some((name.as_str()?, value)))
}

/// `require` and its kin, but not the `_in` forms.
pub fn is_requisite(name: &str) -> bool {
    REQUISITES.contains(&name) && !name.ends_with("_in")
}

/// The child of an outline, or the outline itself where it has no more detail.
pub fn part(outline: &Outline, index: usize) -> &Outline {
    outline.children.get(index).unwrap_or(outline)
}

/// The file that is being read.
pub struct Reader<'a> {
    pub sls: &'a str,
    pub saltenv: &'a str,
    pub document: &'a Document,
    pub errors: &'a mut Vec<Complaint>,
}

impl Reader<'_> {
    pub fn complain(&mut self, outline: &Outline, message: &str) {
        self.errors
            .push(Complaint::at(&self.document.place(outline.line), message));
    }

    pub fn declaration(
        &mut self,
        id: &Value,
        body: Value,
        outline: &Outline,
    ) -> Option<Declaration> {
        let sls = self.sls;
        let mut body = match (id, body) {
            (Value::Str(_), Value::Map(body)) => body,
            (Value::Str(_), Value::Str(function)) if function.contains('.') => {
                map! {function => Value::List(Vec::new())}
            }
            (Value::Str(_), _) => {
                self.complain(
                    outline,
                    &format!("ID {id} in SLS {sls} is not a dictionary"),
                );
                return None;
            }
            _ => {
                let kind = id.type_name();
                let message = format!(
                    "ID '{id}' in SLS '{sls}' is not formed as a string, but is type {kind}. \
                     It may need to be quoted."
                );
                self.complain(outline, &message);
                return None;
            }
        };
        let mut declaration = Declaration {
            sls: body.get_str("__sls__").unwrap_or(sls).into(),
            saltenv: body.get_str("__env__").unwrap_or(self.saltenv).into(),
            included_from: Vec::new(),
            included_at: Arc::default(),
            rendered: self.document.yaml.clone().map(|yaml| (yaml, outline.line)),
            place: self.document.place(outline.line),
            states: IndexMap::new(),
        };
        let mut entries: Vec<_> = body
            .drain(..)
            .enumerate()
            .map(|(index, (key, items))| (key.to_string(), items, index))
            .collect();
        // Salt moves each `module.function` behind the bare modules.
        entries.sort_by_key(|(key, ..)| key.contains('.'));
        for (key, items, index) in entries
            .into_iter()
            .filter(|(key, ..)| !key.starts_with("__"))
        {
            let (outline, mut names) = (part(outline, index), key.split('.'));
            let module = names.next().unwrap_or_default();
            let fault = match items {
                _ if declaration.states.contains_key(module) => {
                    format!(
                        "ID '{id}' in SLS '{sls}' contains multiple state declarations of the \
                         same type"
                    )
                }
                Value::List(mut items) => {
                    self.check_items(id, &items, outline);
                    items.extend(names.next().map(Value::from));
                    declaration.states.insert(
                        module.into(),
                        State {
                            items,
                            place: self.document.place(outline.line),
                        },
                    );
                    continue;
                }
                Value::Null => format!(
                    "ID '{id}' in SLS '{sls}' contains a short declaration ({key}) with a \
                     trailing colon. When not passing any arguments to a state, the colon must \
                     be omitted."
                ),
                _ => format!("State '{id}' in SLS '{sls}' is not formed as a list"),
            };
            self.complain(outline, &fault);
        }
        Some(declaration)
    }

    fn check_items(&mut self, id: &Value, items: &[Value], outline: &Outline) {
        let within = format!("in state '{id}' in SLS '{}'", self.sls);
        for (index, item) in items.iter().enumerate() {
            let fault = match (item, argument(item)) {
                (Value::Str(function), _) if function.trim().contains(' ') => Some(format!(
                    "The function \"{function}\" {within} has whitespace, a function with \
                     whitespace is not supported, perhaps this is an argument that is missing a \
                     \":\""
                )),
                (_, Some((name, value)))
                    if (name == "names" || is_requisite(name)) && value.as_list().is_none() =>
                {
                    Some(format!(
                        "The {name} statement {within} needs to be formed as a list"
                    ))
                }
                (Value::Map(map), Some((name, _))) if is_requisite(name) && map.len() > 1 => {
                    Some(format!(
                        "Multiple dictionaries defined in argument of state '{id}' in SLS '{}'",
                        self.sls
                    ))
                }
                (_, Some((name, Value::List(entries)))) if REQUISITES.contains(&name) => entries
                    .iter()
                    .find_map(|entry| requisite_fault(entry, &within)),
                _ => None,
            };
            fault.inspect(|fault| self.complain(part(outline, index), fault));
        }
    }
}

fn requisite_fault(entry: &Value, within: &str) -> Option<String> {
    match (entry, argument(entry)) {
        (Value::Str(_), _) => None,
        (Value::Map(map), Some((module, target))) if map.len() == 1 => {
            match (module.split_once('.'), target) {
                (Some((meant, _)), _) => Some(format!(
                    "Invalid requisite type '{module}' {within}. Requisite types must not \
                     contain dots, did you mean '{meant}'?"
                )),
                (_, Value::List(_) | Value::Map(_)) => Some(format!(
                    "Illegal requisite \"{target}\" {within}, please check your syntax."
                )),
                _ => None,
            }
        }
        _ => Some(format!(
            "Requisite declaration {entry} {within} is not formed as a single key dictionary"
        )),
    }
}

impl Declaration {
    /// Each state needs exactly one function, though an `extend` may be what gives it.
    pub fn check_functions(&self, id: &str, errors: &mut Vec<Complaint>) {
        for state in self.states.values() {
            let within = format!("in state '{id}' in SLS '{}'", self.sls);
            let fault = match &state
                .items
                .iter()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()[..]
            {
                [_] => continue,
                [] => format!("No function declared {within}"),
                several => format!(
                    "Too many functions declared {within}. Please choose one of the following: {}",
                    several.join(", ")
                ),
            };
            errors.push(Complaint::at(&state.place, &fault));
        }
    }

    pub fn shown(&self) -> Map {
        let mut shown: Map = self
            .states
            .iter()
            .map(|(module, state)| (module, state.items.clone()))
            .collect();
        shown.extend(map! {"__sls__" => &self.sls, "__env__" => &self.saltenv});
        if !self.included_from.is_empty() {
            shown.insert("__sls_included_from__", self.included_from.clone());
        }
        shown
    }
}
