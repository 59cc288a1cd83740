//! The files that a run of states is made from, for a plan to be held to.

use anyhow::Result;

use super::Minion;
use super::custom::{self, Side};
use crate::data::hash::Algorithm::Sha256;
use crate::data::{Map, locked};
use crate::runtime::Controller;
use crate::wire::{FileRef, StateRun};

fn url(file: &FileRef) -> String {
    match file.saltenv.as_str() {
        "base" => format!("salt://{}", file.path),
        other => format!("salt://{}?saltenv={other}", file.path),
    }
}

impl Minion {
    /// The SHA-256 of each, by its URL: SLS files and their imports, what the states name, and the
    /// tree's Python.
    pub fn sources_of(&self, run: &StateRun) -> Result<Map> {
        let (files, mut sources) = (&self.master.files, Map::new());
        let mut rendered = locked(&self.imported).clone();
        for chunk in &run.chunks {
            for sls in chunk.sls.iter().chain(&chunk.included_from) {
                let found = files.tree(&chunk.saltenv)?.sls(sls)?;
                let saltenv = chunk.saltenv.clone();
                rendered.extend(found.map(|(path, _)| FileRef { saltenv, path }));
            }
        }
        for file in rendered {
            if let Some(content) = files.tree(&file.saltenv)?.read(&file.path)? {
                sources.insert(url(&file), Sha256.of_bytes(&content));
            }
        }
        for named in &run.ahead {
            if named.info.is_some() {
                sources.insert(url(&named.file), self.hash(&named.file)?);
                continue;
            }
            for (path, _) in self.list(&named.file)?.files {
                let file = FileRef {
                    path,
                    ..named.file.clone()
                };
                sources.insert(url(&file), self.hash(&file)?);
            }
        }
        for (path, file) in custom::plugins(files, Side::Hosts)? {
            sources.insert(format!("salt://_{path}"), Sha256.of_bytes(&file.content));
        }
        Ok(sources)
    }
}
