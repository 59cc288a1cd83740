//! Renders SLS files, with all that they include, into one high state.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use indexmap::IndexMap;

use super::complaint::Complaint;
use super::declaration::{Declaration, Reader, argument, part};
use super::{Minion, grants, path_variables};
use crate::data::pattern::fnmatch;
use crate::data::{Map, Value, locked, map};
use crate::roster::Fields;
use crate::runtime::Scope;
use crate::template::pipeline::{self, Document};
use crate::template::{Files, Place};
use crate::wire::FileRef;

/// The name of the text that `state.template_str` is given.
pub const TEMPLATE_STR: &str = "<template-str>";

const FIRST_ORDER: i64 = 10_000;
const MAX_INCLUDE_DEPTH: usize = 500;

/// The SLS names that are wanted from each environment.
pub type Matches = IndexMap<String, Vec<String>>;

#[derive(Default)]
pub struct High {
    pub declarations: IndexMap<String, Declaration>,
    pub extensions: Vec<(String, Declaration)>,
    /// Each is an SLS name, `sls: NAME` or `id: ID`.
    pub exclusions: Vec<Value>,
    /// The keywords that `disabled_requisites` lists.
    pub disabled_requisites: Vec<String>,
}

impl High {
    pub fn excluded(&self, kind: &str) -> Vec<String> {
        let named = |entry: &Value| match entry {
            Value::Str(sls) if kind == "sls" => Some(sls.clone()),
            other => other.get(kind).map(Value::to_string),
        };
        self.exclusions.iter().filter_map(named).collect()
    }

    pub fn apply_exclusions(&mut self) {
        let (ids, files): (HashSet<_>, _) = (
            self.excluded("id").into_iter().collect(),
            self.excluded("sls"),
        );
        self.declarations.retain(|id, declared| {
            !ids.contains(id) && !files.iter().any(|sls| fnmatch(&declared.sls, sls))
        });
        self.exclusions.clear();
    }

    pub fn shown(&self) -> Value {
        let mut shown: Map = self
            .declarations
            .iter()
            .map(|(id, declaration)| (id, declaration.shown()))
            .collect();
        let extensions = self
            .extensions
            .iter()
            .map(|(id, extension)| map! {id => extension.shown()})
            .collect();
        shown.extend(
            [
                ("__extend__".into(), extensions),
                ("__exclude__".into(), self.exclusions.clone().into()),
            ]
            .into_iter()
            .filter(|(_, list): &(Value, Value)| list.is_truthy()),
        );
        shown.into()
    }
}

/// Given a file's path and content, and the way to render it.
type FileReader<'a> = dyn Fn(&str, &[u8], &dyn Fn() -> Result<Document>) -> Result<Document> + 'a;

pub struct Loader<'a> {
    /// `--check` has its own, which goes on where a file does not render.
    pub reader: &'a FileReader<'a>,
    minion: &'a Minion,
    scope: &'a Scope,
    pub high: High,
    pub errors: Vec<Complaint>,
    seen: HashSet<(String, String)>,
    /// The includes that led to the file being read, outermost first.
    chain: Vec<(String, Place)>,
    next_order: i64,
}

impl<'a> Loader<'a> {
    pub fn new(minion: &'a Minion, scope: &'a Scope) -> Loader<'a> {
        let (errors, seen, chain) = Default::default();
        let high = High {
            disabled_requisites: Fields(&minion.opts).list("disabled_requisites"),
            ..High::default()
        };
        Loader {
            reader: &|_, _, render| render(),
            minion,
            scope,
            high,
            errors,
            seen,
            chain,
            next_order: FIRST_ORDER,
        }
    }

    pub fn load_all(&mut self, matches: &Matches) {
        for (saltenv, pattern) in matches
            .iter()
            .flat_map(|(saltenv, patterns)| patterns.iter().map(move |pattern| (saltenv, pattern)))
        {
            match self.load_matching(saltenv, pattern) {
                Ok(true) => {}
                Ok(false) => self.errors.push(
                    format!("No matching sls found for '{pattern}' in env '{saltenv}'").into(),
                ),
                Err(error) => self.errors.push(format!("{error:#}").into()),
            }
        }
    }

    /// False if there is no such SLS.
    fn load_matching(&mut self, saltenv: &str, pattern: &str) -> Result<bool> {
        let tree = self.minion.master.files.tree(saltenv)?;
        for sls in tree.sls_matching(pattern)? {
            let Some((path, content)) = tree.sls(&sls)? else {
                return Ok(false);
            };
            if self.seen.insert((saltenv.into(), sls.clone())) {
                grants::for_sls(self.minion, saltenv, &path);
                self.render(saltenv, &sls, &path, &content)?;
            }
        }
        Ok(true)
    }

    pub fn render(&mut self, saltenv: &str, sls: &str, path: &str, content: &[u8]) -> Result<()> {
        let (tree, imported) = (
            self.minion.master.files.tree(saltenv)?,
            self.minion.imported.clone(),
        );
        let (scope, environment) = (self.scope.with_saltenv(saltenv), saltenv.to_owned());
        let files: Files = Arc::new(move |path| {
            locked(&imported).insert(FileRef {
                saltenv: environment.clone(),
                path: path.into(),
            });
            tree.read(path)
        });
        let (variables, renderer) = (path_variables(sls, path), self.minion.master.renderer());
        let render = || pipeline::read(&files, &scope, path, content, variables.clone(), renderer);
        match (self.reader)(path, content, &render) {
            Ok(document) => self.absorb(saltenv, sls, path, document),
            Err(error) => self.report(vec![
                format!("Rendering SLS '{saltenv}:{sls}' failed: {error:#}").into(),
            ]),
        }
        Ok(())
    }

    fn report(&mut self, errors: Vec<Complaint>) {
        let traced = |error| {
            self.chain
                .iter()
                .rev()
                .fold(error, |error: Complaint, (_, place)| {
                    error.noting(&format!("included from {place}"))
                })
        };
        self.errors.extend(errors.into_iter().map(traced));
    }

    /// A file's own IDs come before those that it includes, but run after them.
    pub fn absorb(&mut self, saltenv: &str, sls: &str, path: &str, mut document: Document) {
        let Value::Map(entries) = std::mem::take(&mut document.value) else {
            return self.report(vec![Complaint::at(
                &document.place(1),
                &format!("SLS {sls} does not render to a dictionary"),
            )]);
        };
        let (mut errors, mut includes, first) =
            (Vec::new(), Vec::new(), self.high.declarations.len());
        let mut reader = Reader {
            sls,
            saltenv,
            document: &document,
            errors: &mut errors,
        };
        for (index, (key, body)) in entries.into_iter().enumerate() {
            let outline = part(&document.outline, index);
            match (key.as_str(), body) {
                (Some(key @ ("include" | "exclude" | "extends")), _) if path == TEMPLATE_STR => {
                    reader.complain(
                        outline,
                        &format!(
                            "The '{key}' declaration found on '{path}' is invalid when rendering \
                             single templates"
                        ),
                    )
                }
                (Some("include"), Value::List(names)) => {
                    includes.extend(
                        names
                            .into_iter()
                            .enumerate()
                            .map(|(index, name)| (name, document.place(part(outline, index).line))),
                    );
                }
                (Some("exclude" | "__exclude__"), Value::List(entries)) => {
                    self.high.exclusions.extend(entries)
                }
                (Some("extend"), Value::Map(extensions)) => {
                    for (index, (id, body)) in extensions.into_iter().enumerate() {
                        let extension = reader.declaration(&id, body, part(outline, index));
                        self.high
                            .extensions
                            .extend(extension.map(|extension| (id.to_string(), extension)));
                    }
                }
                (Some("include"), _) => reader.complain(
                    outline,
                    &format!("Include Declaration in SLS {sls} is not formed as a list"),
                ),
                (Some("exclude"), _) => reader.complain(
                    outline,
                    &format!("Exclude Declaration in SLS {sls} is not formed as a list"),
                ),
                (Some("extend"), _) => reader.complain(
                    outline,
                    &format!("Extension value in SLS '{sls}' is not a dictionary"),
                ),
                (Some(id), _) if id.starts_with("__") => {}
                (_, body) => {
                    let declaration = reader.declaration(&key, body, outline);
                    reader.errors.extend(
                        declaration.and_then(|declaration| {
                            self.declare(key.to_string(), declaration).err()
                        }),
                    );
                }
            }
        }
        let own = first..self.high.declarations.len();
        self.report(errors);
        for (entry, place) in includes {
            self.chain.push((sls.into(), place.clone()));
            let included = self.include(saltenv, sls, path, &entry);
            self.chain.pop();
            self.report(Vec::from_iter(
                included
                    .err()
                    .map(|error| Complaint::at(&place, &format!("{error:#}"))),
            ));
        }
        self.number(own);
    }

    fn declare(&mut self, id: String, mut declaration: Declaration) -> Result<(), Complaint> {
        if let Some(other) = self.high.declarations.get(&id) {
            let message = format!(
                "Detected conflicting IDs, SLS IDs need to be globally unique.\n    The \
                 conflicting ID is '{id}' and is found in SLS '{}:{}' and SLS '{}:{}'",
                other.saltenv, other.sls, declaration.saltenv, declaration.sls
            );
            return Err(Complaint::at(&declaration.place, &message)
                .noting(&format!("first declared at {}", other.place)));
        }
        declaration.included_from = self
            .chain
            .iter()
            .rev()
            .map(|(sls, _)| sls.clone())
            .collect();
        declaration.included_at = self.chain.iter().map(|(_, place)| place.clone()).collect();
        self.high.declarations.insert(id, declaration);
        Ok(())
    }

    fn include(&mut self, saltenv: &str, sls: &str, path: &str, entry: &Value) -> Result<()> {
        let (environment, name) = argument(entry).unwrap_or((saltenv, entry));
        let name = name
            .as_str()
            .context("an include must be the name of an SLS, or ENVIRONMENT: NAME")?;
        let (rest, mut parts) = (
            name.trim_start_matches('.'),
            sls.split('.').collect::<Vec<_>>(),
        );
        parts.extend(path.ends_with("/init.sls").then_some("init"));
        let name = match (name.len() - rest.len(), parts.len()) {
            (0, _) => name.to_owned(),
            (levels, depth) if levels <= depth => {
                [&parts[..depth - levels], &[rest]].concat().join(".")
            }
            _ => bail!(
                "Attempted relative include of '{name}' within SLS '{saltenv}:{sls}' goes \
                 beyond top level package"
            ),
        };
        if self.chain.len() > MAX_INCLUDE_DEPTH {
            bail!("includes are nested more than {MAX_INCLUDE_DEPTH} deep");
        } else if !self.load_matching(environment, &name)? {
            bail!(
                "Specified SLS {name} in saltenv {environment} is not available on the salt \
                 master or through a configured fileserver"
            );
        }
        Ok(())
    }

    /// `state_auto_order`
    fn number(&mut self, own: std::ops::Range<usize>) {
        if self
            .minion
            .master
            .opts
            .get("state_auto_order")
            .is_some_and(|wanted| !wanted.is_truthy())
        {
            return;
        }
        for state in self.high.declarations[own]
            .values_mut()
            .flat_map(|declaration| declaration.states.values_mut())
        {
            if !state
                .items
                .iter()
                .filter_map(argument)
                .any(|(name, _)| name == "order")
            {
                state.items.push(map! {"order" => self.next_order}.into());
                self.next_order += 1;
            }
        }
    }
}
