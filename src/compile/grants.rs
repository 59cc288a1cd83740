//! Which `salt://` files a host's work entitles it to, and which of them travel ahead.

use indexmap::IndexSet;

use super::Minion;
use crate::data::{Map, Value, locked};
use crate::fileserver::Access;
use crate::runtime::{python, served};
use crate::template;
use crate::wire::{Call, Chunk, FileAhead, FileRef};

/// The most content that is sent unasked.
const AHEAD: u64 = 8 << 20;
/// Larger files are not searched for imports.
const LARGEST_TEMPLATE: u64 = 4 << 20;

struct Survey<'a> {
    access: &'a Access,
    opts: &'a Map,
    named: IndexSet<FileRef>,
    templates: IndexSet<FileRef>,
    modules: IndexSet<FileRef>,
    /// Some template imports a file whose name is known only when it runs.
    computes_imports: bool,
}

impl<'a> Survey<'a> {
    fn new(access: &'a Access, opts: &'a Map) -> Survey<'a> {
        let (named, templates, modules) = Default::default();
        Survey {
            access,
            opts,
            named,
            templates,
            modules,
            computes_imports: false,
        }
    }

    fn arguments(&mut self, value: &Value, saltenv: &str, is_template: bool) {
        match value {
            Value::Str(text) => match FileRef::from_url(text, saltenv) {
                Some(file) => self.name(file, is_template),
                None if is_template => self.imports(saltenv, "", text),
                None => {}
            },
            Value::List(items) => items
                .iter()
                .for_each(|item| self.arguments(item, saltenv, is_template)),
            Value::Map(map) => map
                .iter()
                .flat_map(|(key, item)| [key, item])
                .for_each(|part| self.arguments(part, saltenv, is_template)),
            _ => {}
        }
    }

    fn name(&mut self, file: FileRef, is_template: bool) {
        self.access.grant(&file);
        if is_template {
            self.templates.insert(file.clone());
        }
        self.named.insert(file);
    }

    fn imports(&mut self, saltenv: &str, file: &str, text: &str) {
        for import in template::imports(self.opts, file, text) {
            match import {
                Some(path) => self.name(
                    FileRef {
                        saltenv: saltenv.into(),
                        path,
                    },
                    true,
                ),
                None => self.computes_imports = true,
            }
        }
    }

    /// A Windows host reads all definitions to learn what its installed programs are called.
    fn winrepo(&self, function: &str, saltenv: &str) {
        if function.split('.').next() == Some("pkg") {
            served::winrepo(self.opts, saltenv).inspect(|folder| self.access.grant(folder));
        }
    }

    /// The files that a custom module names outright. Not folders: one may hold a file for each
    /// host.
    fn python(&mut self, kind: &str, function: &str, saltenv: &str) {
        let sources = self
            .opts
            .get(python::SOURCES)
            .and_then(|sources| python::sources_of(sources.as_map()?, kind, function));
        for module in sources
            .map_or(&[][..], Value::items)
            .iter()
            .filter_map(|url| FileRef::from_url(url.as_str()?, saltenv))
        {
            if !self.modules.insert(module.clone()) {
                continue;
            }
            let Ok(Some((tree, found))) = self.access.open(&module) else {
                continue;
            };
            let Ok(content) = tree.content(&found) else {
                continue;
            };
            for quoted in String::from_utf8_lossy(&content).split(['"', '\'']) {
                FileRef::from_url(quoted, saltenv).inspect(|file| self.access.grant_file(file));
            }
        }
    }

    /// Whatever cannot be read is passed over: the host hears why when it asks.
    fn follow_imports(&mut self) {
        let mut next = 0;
        while let Some(file) = self.templates.get_index(next).cloned() {
            next += 1;
            match self.access.open(&file) {
                Ok(Some((tree, found)))
                    if found
                        .metadata()
                        .is_ok_and(|found| found.len() <= LARGEST_TEMPLATE) =>
                {
                    if let Ok(content) = tree.content(&found) {
                        self.imports(
                            &file.saltenv,
                            &file.path,
                            &String::from_utf8_lossy(&content),
                        );
                    }
                }
                Ok(None) => {
                    let below = self.access.list(&file).unwrap_or_default().files;
                    self.templates
                        .extend(below.into_iter().map(|(path, _)| FileRef {
                            path,
                            ..file.clone()
                        }));
                }
                _ => {}
            }
        }
    }
}

pub fn for_python(access: &Access, sources: &Map) {
    let opts = Map::new();
    Survey::new(access, &opts).arguments(&sources.clone().into(), "base", false);
}

pub fn for_call(access: &Access, opts: &Map, call: &Call) {
    let keywords = &call.arguments.keywords;
    let saltenv = keywords
        .get_str("saltenv")
        .or(call.saltenv.as_deref())
        .or(opts.get_str("saltenv"))
        .unwrap_or("base");
    let is_template = keywords.is_set("template") || call.function.contains("template");
    let mut survey = Survey::new(access, opts);
    for value in call.arguments.positional.iter().chain(keywords.values()) {
        survey.arguments(value, saltenv, is_template);
    }
    survey.python("function", &call.function, saltenv);
    survey.winrepo(&call.function, saltenv);
    survey.follow_imports();
}

/// Before it is rendered, since a custom module that it calls may read what lies beside it.
pub fn for_sls(minion: &Minion, saltenv: &str, path: &str) {
    if path.contains('/') {
        minion.access.grant(&FileRef {
            saltenv: saltenv.into(),
            path: template::folder(path).into(),
        });
    }
}

/// Also inside the arguments that `module.run` hands on.
fn asks_for_template(value: &Value) -> bool {
    match value {
        Value::Map(map) => map.is_set("template") || map.values().any(asks_for_template),
        Value::List(items) => items.iter().any(asks_for_template),
        _ => false,
    }
}

pub fn for_run(minion: &Minion, chunks: &[Chunk]) -> Vec<FileAhead> {
    let mut survey = Survey::new(&minion.access, &minion.opts);
    for chunk in chunks {
        let saltenv = chunk.args.get_str("saltenv").unwrap_or(&chunk.saltenv);
        let calls_functions = chunk.state == "module";
        let mut names = chunk.args.keys().chain([&chunk.name]);
        let is_template = chunk.args.is_set("template")
            || chunk.state == "netconfig"
            || calls_functions && names.any(|name| name == "net.load_template")
            || calls_functions && chunk.args.values().any(asks_for_template);
        for value in chunk.args.values().chain([&chunk.name]) {
            survey.arguments(value, saltenv, is_template);
        }
        survey.python("state", &chunk.state, saltenv);
        survey.winrepo(&chunk.state, saltenv);
        for function in chunk
            .args
            .keys()
            .chain([&chunk.name])
            .filter_map(Value::as_str)
            .filter(|_| calls_functions)
        {
            survey.python("function", function, saltenv);
            survey.winrepo(function, saltenv);
        }
    }
    survey.follow_imports();
    // A template's `tplroot ~ "/map.jinja"` is nearly always what its SLS file imported.
    if survey.computes_imports {
        locked(&minion.imported)
            .iter()
            .for_each(|file| minion.access.grant(file));
    }
    let mut room = AHEAD;
    survey
        .named
        .iter()
        .filter_map(|file| minion.access.ahead(file, &mut room).ok())
        .collect()
}
