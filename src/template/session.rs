//! One rendering: its variables, and the files that it imports.

use std::collections::HashMap;
use std::fmt::{self, Debug, Formatter};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use minijinja::value::Object;
use minijinja::{Error, ErrorKind, State};

use super::engine::Template;
use super::library::globals;
use super::python::{Dict, Function, Module, Py, Python, dict, from_data, none, tuple};
use super::runtime::Operation;
use super::salt::Functions;
use super::syntax::Syntax;
use super::{Files, Surroundings, budget};
use crate::data::{Map, locked, meter};

const PLACE: [&str; 3] = ["tpldir", "tplfile", "tpldot"];

pub struct Session {
    pub surroundings: Arc<dyn Surroundings>,
    files: Files,
    pub syntax: Syntax,
    /// `pillar` and its kin join these when they are first read.
    variables: Mutex<HashMap<String, Py>>,
    /// Salt's global `tpldir` and its kin, which each file that is loaded overwrites.
    place: Mutex<[Py; 3]>,
    /// The key of each file loaded so far, by the name that it was asked for.
    loaded: Mutex<HashMap<String, Py>>,
    modules: Mutex<HashMap<Py, Py>>,
    /// A variable that could not be fetched. The engine has no way to fail at that point.
    trouble: Arc<Mutex<Option<anyhow::Error>>>,
}

impl Debug for Session {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("<Session>")
    }
}

impl Object for Session {
    fn get_value(self: &Arc<Self>, name: &Py) -> Option<Py> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Py> {
        if name == "_b_session" {
            return Some(self.variables());
        }
        if name == "show_full_context" {
            let session = self.clone();
            return Some(Function::value(move |_| Ok(session.context())));
        }
        let mut variables = locked(&self.variables);
        if !variables.contains_key(name) {
            let value = meter::at_flat_rate(budget::STEP, || self.standard(name))
                .map_err(|error| *locked(&self.trouble) = Some(error));
            variables.insert(name.into(), value.ok()??);
        }
        variables.get(name).cloned()
    }
}

impl Session {
    pub fn new(
        surroundings: Arc<dyn Surroundings>,
        files: Files,
        syntax: Syntax,
        variables: &Map,
    ) -> Arc<Session> {
        Arc::new(Session {
            surroundings,
            files,
            syntax,
            place: Mutex::new(
                PLACE.map(|name| variables.get(name).map(from_data).unwrap_or_default()),
            ),
            variables: Mutex::new(
                variables
                    .iter()
                    .map(|(name, value)| (name.to_string(), from_data(value)))
                    .collect(),
            ),
            loaded: Mutex::default(),
            modules: Mutex::default(),
            trouble: Arc::default(),
        })
    }

    pub fn variables(self: &Arc<Self>) -> Py {
        Py::from_dyn_object(self.clone())
    }

    /// The data that the template was given.
    fn context(self: &Arc<Self>) -> Py {
        for name in ["grains", "opts", "pillar", "saltenv"] {
            self.get_value_by_str(name);
        }
        let variables = std::collections::BTreeMap::from_iter(locked(&self.variables).clone());
        let is_shown = |name: &str, value: &Py| !name.starts_with('_') && value.data().is_ok();
        dict(variables.into_iter().filter(|it| is_shown(&it.0, &it.1)))
    }

    pub fn finish(&self) -> Result<()> {
        locked(&self.trouble).take().map_or(Ok(()), Err)
    }

    fn standard(&self, name: &str) -> Result<Option<Py>> {
        Ok(Some(match name {
            "ifelse" => Functions::new(self.surroundings.clone()).member("match.ifelse"),
            // PillarStack has the names with underscores.
            "salt" | "__salt__" => Py::from_object(Functions::new(self.surroundings.clone())),
            "pillar" => Py::from_object(Dict::over(&*self.surroundings.pillar()?)),
            "opts" | "__opts__" => Py::from_object(Dict::over(self.surroundings.opts())),
            "grains" | "__grains__" => self.grains()?,
            "saltenv" => self.surroundings.saltenv().into(),
            "_b_lenient" if self.surroundings.opts().is_set("allow_undefined") => true.into(),
            _ => return Ok(globals::find(name)),
        }))
    }

    fn grains(&self) -> Result<Py> {
        let (surroundings, trouble) = (self.surroundings.clone(), self.trouble.clone());
        let slow = move |wanted: Option<&str>| {
            let found = surroundings.slow_grains(wanted);
            found
                .map_err(|error| *locked(&trouble) = Some(error))
                .unwrap_or_default()
        };
        Ok(Py::from_object(Dict::partial(
            &*self.surroundings.quick_grains()?,
            Box::new(slow),
        )))
    }

    /// The key of the template that a name stands for, if there is one.
    fn find(&self, name: &str, importer: &str) -> Result<Option<Py>> {
        if let Some(key) = locked(&self.loaded).get(name) {
            return Ok(Some(key.clone()));
        }
        let is_relative = matches!(name.split('/').next(), Some("." | ".."));
        let last_folder = locked(&self.place)[0].as_str().map(str::to_owned);
        // Salt starts from the folder of whichever file it loaded last, and fails if that is not
        // the one meant.
        let paths = match is_relative {
            true => last_folder
                .iter()
                .map(String::as_str)
                .chain([folder(importer)])
                .filter_map(|base| join(base, name))
                .collect(),
            false => Vec::from_iter(join("", name)),
        };
        for path in paths {
            let Some(bytes) = meter::at_flat_rate(budget::CALL, || (self.files)(&path))? else {
                continue;
            };
            budget::allow_for_file(bytes.len());
            let text =
                str::from_utf8(&bytes).with_context(|| format!("{path} is not UTF-8 text"))?;
            let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
            let key = Py::from(Template::load(&path, &text, &self.syntax)?.key.as_str());
            let folder = last_folder
                .as_deref()
                .filter(|_| is_relative)
                .unwrap_or(folder(&path));
            let tpldir = if folder.is_empty() { "." } else { folder };
            *locked(&self.place) = [tpldir.into(), name.into(), folder.replace('/', ".").into()];
            locked(&self.loaded).insert(name.into(), key.clone());
            return Ok(Some(key));
        }
        Ok(None)
    }
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `None` if the path leaves the roots.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn session(value: &Py) -> Result<&Session> {
    value
        .downcast_object_ref()
        .context("names that begin with _b_ are brine's own")
}

/// Takes a name, or a list of names to try.
fn find(state: &mut State, names: &Py, given: &[Py]) -> Result<Py> {
    let importer = Template::find(state.name()).context("the template is unknown")?;
    let names = if names.as_str().is_some() {
        vec![names.clone()]
    } else {
        names.elements()?
    };
    let names = names
        .iter()
        .map(Py::expect_text)
        .collect::<Result<Vec<_>>>()?;
    for name in &names {
        if let Some(key) = session(&given[0])?.find(name, &importer.file)? {
            return Ok(key);
        }
    }
    let missing = format!(
        "there is no file {} to import; paths start at the roots, or with ./",
        names.join(" or ")
    );
    if given[1].is_true() {
        Ok(none())
    } else {
        Err(Error::new(ErrorKind::TemplateNotFound, missing).into())
    }
}

pub const OPERATIONS: &[(&str, Operation)] = &[
    ("find", find),
    ("place", |_, value, _| {
        Ok(tuple(locked(&session(value)?.place).clone()))
    }),
    ("module", |_, exports, given| {
        let file = Template::find(given[0].expect_text()?)
            .context("the template is unknown")?
            .file
            .to_string();
        Ok(Py::from_object(Module {
            file,
            exports: exports.clone(),
        }))
    }),
    ("keep", |_, module, given| {
        locked(&session(&given[0])?.modules).insert(given[1].clone(), module.clone());
        Ok("".into())
    }),
    ("kept", |_, key, given| {
        Ok(locked(&session(&given[0])?.modules)
            .get(key)
            .cloned()
            .unwrap_or_default())
    }),
];
