//! Looks over one compiled state: its function, its arguments, its sources and its templates.

use anyhow::{Result, anyhow, bail};

use super::findings::{Finding, Kind};
use super::{Check, names, skim};
use crate::compile::borrowing::functions_of;
use crate::compile::custom::Side;
use crate::data::{Map, Value, map};
use crate::function::Field;
use crate::runtime::engine::{keywords, slots};
use crate::runtime::registry::{self, State};
use crate::runtime::templates::BORROWED_ENGINES;
use crate::runtime::{Scope, windows};
use crate::template;
use crate::wire::{Chunk, FileRef};

/// These render their sources unless they are told not to.
const TEMPLATED_BY_DEFAULT: [&str; 3] = ["file.append", "file.prepend", "file.blockreplace"];

impl Check<'_> {
    /// `scope` renders as the host would.
    pub fn look_over(&self, chunk: &Chunk, scope: &Scope) {
        let (master, origin) = (&self.minion.master, &chunk.origin);
        let placed = |finding: Finding| Finding {
            text: format!("{origin}: {}", finding.text),
            ..finding
        };
        let called = called_by_keywords(chunk).map(|name| ("function", name));
        for (kind, name) in functions_of(chunk).into_iter().chain(called) {
            let verdict = names::judge(master, Side::Hosts, kind, &name);
            self.add(verdict.into_iter().map(placed));
        }
        let function = chunk.function();
        let is_own = !names::own_modules(master, Side::Hosts, "state", &function).is_empty();
        let mut faults = Vec::from_iter(keywords::check(&chunk.args).err());
        match registry::find_state(&function).filter(|_| !is_own) {
            Some(entry) => self.add(arguments(chunk, &entry.0).into_iter().map(placed)),
            None if is_own => {
                let text = format!("{function} is the tree's own, and only it knows its arguments");
                self.add([Finding::new(Kind::Unchecked, text)]);
            }
            None => {}
        }
        if scope
            .grains()
            .is_ok_and(|grains| windows::is_meant_by(&grains))
        {
            let given = windows::named(&chunk.args);
            let permitted = windows::permit("state", &function);
            faults.extend(
                permitted
                    .and_then(|()| windows::permit_arguments(&function, given))
                    .err(),
            );
        }
        faults.extend(self.look_at_source(chunk, scope).err());
        faults.extend(missing_contents(chunk, scope));
        for fault in faults {
            self.fail(format!("{origin}: {fault:#}"), self.doubts(chunk));
        }
    }

    /// Of several sources, one is enough.
    fn look_at_source(&self, chunk: &Chunk, scope: &Scope) -> Result<()> {
        let saltenv = chunk.args.get_str("saltenv").unwrap_or(&chunk.saltenv);
        let is_script = chunk.state == "cmd" && chunk.fun.ends_with("script");
        let sources = chunk.args.get("source").or(chunk.args.get("sources"));
        let sources = sources.or(is_script.then_some(&chunk.name));
        let sources = sources.map_or(&[][..], Value::items);
        let served = |source: &Value| FileRef::from_url(source.as_str()?, saltenv);
        let served: Option<Vec<_>> = sources.iter().map(served).collect();
        let Some(served) = served.filter(|served| !served.is_empty()) else {
            return Ok(());
        };
        for file in &served {
            if self.minion.access.open(file)?.is_some() {
                return self.render_template(chunk, file, scope);
            }
            let listing = self.minion.access.list(file)?;
            if !listing.folders.is_empty() {
                let is_filtered = ["include_pat", "exclude_pat", "maxdepth"]
                    .iter()
                    .any(|filter| chunk.args.contains_key(filter));
                let below = listing.files.into_iter().map(|(path, _)| FileRef {
                    path,
                    ..file.clone()
                });
                for file in below.filter(|_| !is_filtered) {
                    self.render_template(chunk, &file, scope)?;
                }
                if is_filtered && chunk.args.is_set("template") {
                    let text = "the templates that its patterns pick were not rendered";
                    self.add([Finding::new(
                        Kind::Unchecked,
                        format!("{}: {text}", chunk.origin),
                    )]);
                }
                return Ok(());
            }
        }
        let names = Vec::from_iter(sources.iter().map(Value::to_string));
        let text = format!(
            "there is no {} in saltenv '{saltenv}'",
            names.join(", nor ")
        );
        let is_written_out = |skim: &skim::Skim| {
            skim.surely_has(&chunk.id) && names.iter().all(|name| skim.surely_has(name))
        };
        let own = self
            .doubtful
            .borrow()
            .get(&chunk.origin.file)
            .map(is_written_out);
        self.fail(format!("{}: {text}", chunk.origin), own == Some(false));
        Ok(())
    }

    fn render_template(&self, chunk: &Chunk, file: &FileRef, scope: &Scope) -> Result<()> {
        let by_default = TEMPLATED_BY_DEFAULT.contains(&&*chunk.function());
        let engine = chunk.args.get("template").map(Value::to_string);
        let engine = engine.unwrap_or(if by_default { "jinja" } else { "" }.into());
        if BORROWED_ENGINES.contains(&&*engine) {
            let mut finding = match self.minion.master.has_salt() {
                true => Finding::new(Kind::Borrowed, "is Salt's"),
                false => Finding::new(Kind::Error, self.minion.master.lender.advice()),
            };
            finding.text = format!(
                "{}: the template engine {engine}: {}",
                chunk.origin, finding.text
            );
            self.add([finding.of(&engine)]);
        } else if chunk.args.is_set("template") && chunk.state == "file" && engine != "jinja" {
            bail!("there is no template engine {engine}");
        }
        let scope = scope.with_saltenv(&file.saltenv);
        let content = (engine == "jinja").then(|| scope.served_bytes(file));
        let content = content.transpose()?.flatten().unwrap_or_default();
        let Some(text) = str::from_utf8(&content)
            .ok()
            .filter(|text| !text.is_empty())
        else {
            return Ok(());
        };
        let variables = variables(chunk, file);
        let render = || template::render(&scope, &file.path, text, variables.clone());
        let trial = self.host.with_each_guess(&render);
        self.templates.set(self.templates.get() + 1);
        self.add(trial.notes);
        // These get their values only while the states run.
        let is_late = text.contains("accumulator") || chunk.args.values().any(holds_slot);
        if let Err(error) = trial.result {
            let message = format!("{error:#}");
            let is_lacking = |grain: &String| {
                let key = grain.split(':').next().unwrap_or(grain);
                message.contains(&format!("has no attribute '{key}'"))
            };
            let is_doubtful = trial.is_doubtful
                && !skim::skim(text).surely_fails(&file.path, &message)
                || is_late
                || self.doubts(chunk)
                || self.grains_to_come.borrow().iter().any(is_lacking);
            self.fail(
                format!("{message}\n  the template of {}", chunk.origin),
                is_doubtful,
            );
        }
        Ok(())
    }
}

/// The functions of its guards and slots.
fn called_by_keywords(chunk: &Chunk) -> impl Iterator<Item = String> {
    let guards = ["onlyif", "unless"].map(|key| chunk.args.get(key));
    let guards = guards.into_iter().flatten().flat_map(Value::items);
    let arguments = chunk.args.values().chain([&chunk.name]);
    let named = guards.filter_map(|guard| Some(guard.get("fun")?.to_string()));
    named.chain(arguments.flat_map(slots::functions).map(String::from))
}

fn holds_slot(value: &Value) -> bool {
    value.to_string().contains("__slot__:")
}

/// As the file states give them.
fn variables(chunk: &Chunk, file: &FileRef) -> Map {
    let mut variables = map! {"user" => (), "group" => (), "mode" => (), "attrs" => ()};
    variables.extend(chunk.args.clone());
    variables.extend(map! {"name" => &chunk.name, "source" => format!("salt://{}", file.path)});
    for given in ["defaults", "context"] {
        variables.extend(
            chunk
                .args
                .get(given)
                .and_then(Value::as_map)
                .cloned()
                .unwrap_or_default(),
        );
    }
    variables
}

fn missing_contents(chunk: &Chunk, scope: &Scope) -> Option<anyhow::Error> {
    let keys = chunk
        .args
        .get("contents_pillar")
        .filter(|keys| !holds_slot(keys))?;
    let delimiter = chunk.args.get_str("contents_delimiter").unwrap_or(":");
    let is_missing = |key: &&Value| {
        let keywords = map! {"key" => *key, "default" => (), "delimiter" => delimiter};
        scope
            .consult("pillar.get", keywords.into())
            .is_ok_and(|found| found.is_null())
    };
    let key = keys.items().iter().find(is_missing)?;
    Some(anyhow!("Pillar {key} does not exist"))
}

fn arguments(chunk: &Chunk, entry: &State) -> Vec<Finding> {
    let is_given = |field: &Field| field.name() == "name" || chunk.args.contains_key(field.name());
    let fields = Field::flatten(entry.fields).into_iter();
    let lacking =
        fields.filter(|field| field.required && field.default.is_none() && !is_given(field));
    let needs = |field: &Field| format!("{} needs the argument {}", chunk.function(), field.name());
    let mut found = Vec::from_iter(lacking.map(|field| Finding::new(Kind::Error, needs(field))));
    if let Err(error) = entry.screen(&chunk.args) {
        found.push(Finding::new(Kind::Error, format!("{error:#}")));
    } else if !entry.reads_any_keyword(&chunk.args) {
        let kind = if entry.strict {
            Kind::Error
        } else {
            Kind::Warning
        };
        let mut unknown = entry.undeclared(&chunk.args);
        unknown.retain(|key| !keywords::is_global_or_of_guards(key));
        found.extend(
            unknown
                .iter()
                .map(|key| Finding::new(kind, entry.unknown_keyword(key))),
        );
    }
    found
}
