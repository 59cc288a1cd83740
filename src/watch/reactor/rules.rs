//! `reactor` in the master file: which files answer which tags.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::super::review;
use super::reaction::{self, Reaction};
use crate::compile::Master;
use crate::data::pattern::fnmatch;
use crate::data::{Map, Value, map, yaml};
use crate::roster::Fields;
use crate::runtime::{INERT, python};
use crate::template::confine::{self, Holes};
use crate::template::pipeline::{self, Document};
use crate::template::{self, Failure};
use crate::wire::FileRef;

pub struct Rules {
    by_tag: Vec<(String, Vec<Arc<File>>)>,
    /// The files with a reaction that brine cannot carry out.
    doubtful: HashSet<String>,
    /// Both for each host's events.
    pub most_workers: usize,
    pub most_waiting: usize,
}

pub struct File {
    pub name: String,
    saltenv: String,
    content: Arc<[u8]>,
}

/// Each glob of tags, with the names of its files.
fn declared(opts: &Map) -> Result<Vec<(String, Vec<String>)>> {
    let entries = match opts.get("reactor") {
        Some(Value::Str(path)) => {
            let text =
                std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
            yaml::load(&text)
                .map_err(|mistake| anyhow!("{path}:{}: {}", mistake.line, mistake.message))?
        }
        other => other.into(),
    };
    let entries = entries.items().iter().map(|entry| {
        let rules = entry.as_map().context(
            "`reactor` must be a list of entries such as `- 'myco/*': [salt://reactor/a.sls]`",
        )?;
        Ok(Vec::from_iter(rules.iter().map(|(tag, files)| {
            (
                tag.to_string(),
                files.items().iter().map(Value::to_string).collect(),
            )
        })))
    });
    Ok(entries.collect::<Result<Vec<_>>>()?.concat())
}

impl Rules {
    /// Those outside `salt://`, which may be globs.
    pub fn files_named(opts: &Map) -> Vec<String> {
        let named = declared(opts)
            .into_iter()
            .flatten()
            .flat_map(|(_, files)| files);
        let named = named.chain(opts.get_str("reactor").map(String::from));
        named
            .filter(|name| !name.starts_with("salt://"))
            .filter_map(|name| Some(std::path::absolute(name).ok()?.to_str()?.into()))
            .collect()
    }

    pub fn load(opts: &Map, master: &Arc<Master>, earlier: Option<&Rules>) -> Result<Rules> {
        let mut rules = Rules {
            by_tag: Vec::new(),
            doubtful: HashSet::new(),
            most_workers: Fields(opts)
                .number("reactor_worker_threads")?
                .unwrap_or(10)
                .max(1),
            most_waiting: Fields(opts).number("reactor_worker_hwm")?.unwrap_or(10_000),
        };
        for (tag, names) in declared(opts)? {
            let files = names.iter().map(|name| File::all_named(name, master));
            let files = files
                .collect::<Result<Vec<_>>>()
                .with_context(|| format!("the reactor for {tag}"))?
                .concat();
            for file in &files {
                let Some(doubt) = file.try_out(master, &tag)? else {
                    continue;
                };
                // A master's file may name reactions that never come to pass here, as for its keys.
                match earlier {
                    Some(earlier) if !earlier.doubtful.contains(&file.name) => return Err(doubt),
                    Some(_) => {}
                    None => log::warn!("{doubt:#}"),
                }
                rules.doubtful.insert(file.name.clone());
            }
            rules.by_tag.push((tag, files));
        }
        Ok(rules)
    }

    /// A file that two rules name comes once.
    pub fn files_for(&self, tag: &str) -> Vec<Arc<File>> {
        let matching = self.by_tag.iter().filter(|(glob, _)| fnmatch(tag, glob));
        let mut seen = HashSet::new();
        matching
            .flat_map(|(_, files)| files)
            .filter(|file| seen.insert(&file.name))
            .cloned()
            .collect()
    }
}

impl File {
    fn all_named(name: &str, master: &Master) -> Result<Vec<Arc<File>>> {
        if let Some(served) = FileRef::from_url(name, "base") {
            let content = master
                .read(&served)?
                .with_context(|| format!("there is no {name}"))?;
            return Ok(vec![Arc::new(File {
                name: served.path,
                saltenv: served.saltenv,
                content,
            })]);
        }
        let read = |path: Result<std::path::PathBuf, _>| {
            let name = path?.display().to_string();
            let content = std::fs::read(&name).with_context(|| format!("cannot read {name}"))?;
            Ok(Arc::new(File {
                name,
                saltenv: "base".into(),
                content: content.into(),
            }))
        };
        let files = glob::glob(name)?.map(read).collect::<Result<Vec<_>>>()?;
        ensure!(
            !files.is_empty() || crate::data::pattern::is_glob(name),
            "there is no {name}"
        );
        Ok(files)
    }

    fn render(
        &self,
        master: &Arc<Master>,
        manner: Map,
        tag: &str,
        data: Map,
    ) -> Result<(Document, Holes)> {
        let scope = master.scope();
        let mut opts = Map::clone(scope.opts());
        opts.extend(manner);
        let scope = scope.with_opts(opts).with_saltenv(&self.saltenv);
        let variables = map! {"tag" => tag, "data" => data, "sls" => ""};
        let files = template::served_files(&scope);
        let read = pipeline::read_with_holes(
            &files,
            &scope,
            &self.name,
            &self.content,
            variables,
            master.renderer(),
        );
        python::forget_modules(&scope);
        read
    }

    pub fn reactions(&self, master: &Arc<Master>, tag: &str, data: &Map) -> Result<Vec<Reaction>> {
        let (document, holes) =
            self.render(master, map! {confine::OPTION => true}, tag, data.clone())?;
        reaction::read_all(&document, &holes)
    }

    /// Renders it for an empty event, starting no program. Fails for a mistake that no event would
    /// mend, and returns one in its reactions.
    fn try_out(&self, master: &Arc<Master>, tag: &str) -> Result<Option<anyhow::Error>> {
        let manner =
            map! {confine::OPTION => confine::TRIAL, INERT => true, "allow_undefined" => true};
        let is_of_syntax = |failure: &Failure| review::is_of_syntax(&failure.message);
        match self.render(
            master,
            manner,
            tag,
            map! {"id" => "x", "data" => Map::new()},
        ) {
            Ok((document, _)) => Ok(reaction::vet_all(&document).err()),
            Err(error)
                if error.downcast_ref().is_none_or(is_of_syntax)
                    && !self.content.starts_with(b"#!py") =>
            {
                bail!(error)
            }
            Err(_) => Ok(None),
        }
    }
}

#[cfg(test)]
impl File {
    pub fn of_text(text: &str) -> File {
        File {
            name: "r.sls".into(),
            saltenv: "base".into(),
            content: text.as_bytes().into(),
        }
    }
}
