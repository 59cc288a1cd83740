//! Finds a tree's own Python modules, and the names that each may answer to, without running them.

use anyhow::Result;

use crate::data::{Map, Value};
use crate::fileserver::Fileserver;
use crate::runtime::python::{self, KINDS};

/// The value of `python::SOURCES`. As in Salt, every environment's modules count, and the first of
/// a name wins.
pub fn sources(files: &Fileserver) -> Result<Map> {
    let (mut sources, mut seen) = (Map::new(), Vec::new());
    for saltenv in files.local_environments() {
        let tree = files.tree(&saltenv)?;
        for (kind, folder) in KINDS {
            for (path, _) in tree
                .list(folder, &|path, _| {
                    path.ends_with(".py") && path.matches('/').count() == 1
                })?
                .files
            {
                let stem = path[folder.len() + 1..].trim_end_matches(".py");
                let Some(content) = tree
                    .read(&path)?
                    .filter(|_| !stem.starts_with('_') && !seen.contains(&path))
                else {
                    continue;
                };
                let source = String::from_utf8_lossy(&content);
                for name in [stem].into_iter().chain(
                    virtual_names(&source)
                        .into_iter()
                        .filter(|name| kind != "grain" && *name != stem),
                ) {
                    let urls = sources.child(kind).entry(name.into()).or_default();
                    *urls = [
                        urls.items(),
                        &[Value::from(format!("salt://{path}?saltenv={saltenv}"))],
                    ]
                    .concat()
                    .into();
                }
                seen.push(path);
            }
        }
    }
    Ok(sources)
}

/// The quoted words that `__virtualname__` is set to, or that `__virtual__` returns.
fn virtual_names(source: &str) -> Vec<&str> {
    let mut is_inside = false;
    let relevant = source.lines().filter(|line| {
        if line.starts_with(|c: char| !c.is_whitespace() && c != '#') {
            is_inside = line.starts_with("def __virtual__");
        }
        line.starts_with("__virtualname__") || (is_inside && line.contains("return"))
    });
    let is_name = |word: &&str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    relevant
        .flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2))
        .filter(is_name)
        .collect()
}

impl super::Master {
    /// Whether some module of the tree may have a function, going by its text alone.
    pub fn may_have_python(&self, kind: &str, name: &str) -> bool {
        python::sources_of(self.python(), kind, name).is_some()
    }
}
