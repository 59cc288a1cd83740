//! Finds a tree's own Python modules, and the names that each may answer to, without running them.

use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;

use super::Master;
use crate::data::{Map, Value};
use crate::fileserver::Fileserver;
use crate::fileserver::extensions::{FOR_HOSTS, FOR_MASTER, PLUGINS};
use crate::lender::needs::{self, Need};
use crate::runtime::python::{self, NEEDS};

/// The kinds that the bridge loads itself, each with its folder.
const KINDS: [(&str, &str); 4] = [
    ("function", "modules"),
    ("state", "states"),
    ("grain", "grains"),
    ("pillar", "pillar"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Hosts,
    /// Pillar and the roster.
    Master,
}

#[derive(Default)]
pub struct Custom {
    /// The value of `python::SOURCES`.
    pub sources: Map,
    /// By URL.
    pub needs: IndexMap<String, Need>,
}

pub struct File {
    pub url: String,
    pub content: Arc<[u8]>,
}

/// The Python files of one kind, by their paths below its folder. As in Salt, every environment's
/// count, and the first of a name wins.
fn files(server: &Fileserver, side: Side, kind: &str) -> Result<IndexMap<String, File>> {
    let mut environments = Vec::from_iter(server.local_environments());
    match side {
        Side::Hosts => environments.push(FOR_HOSTS.into()),
        Side::Master => environments.insert(0, FOR_MASTER.into()),
    }
    let (mut found, folder) = (IndexMap::new(), format!("_{kind}"));
    for saltenv in environments {
        let tree = server.tree(&saltenv)?;
        for (path, _) in tree.list(&folder, &|path, _| path.ends_with(".py"))?.files {
            if let Some(content) = tree.read(&path)? {
                let url = format!("salt://{path}?saltenv={saltenv}");
                let name = path[folder.len() + 1..].to_owned();
                found.entry(name).or_insert(File { url, content });
            }
        }
    }
    Ok(found)
}

/// All that Salt's loader is to see, by their paths in a folder such as `extension_modules`.
pub fn plugins(server: &Fileserver, side: Side) -> Result<IndexMap<String, File>> {
    let mut all = IndexMap::new();
    for kind in PLUGINS
        .iter()
        .filter(|it| it.goes_to_hosts || side == Side::Master)
    {
        let found = files(server, side, kind.folder)?.into_iter();
        all.extend(found.map(|(name, file)| (format!("{}/{name}", kind.folder), file)));
    }
    Ok(all)
}

/// The name under which a file, or the package that holds it, is imported.
fn import_name(path: &str) -> &str {
    path.split(['/', '.']).next().unwrap_or(path)
}

fn survey(server: &Fileserver, side: Side) -> Result<Custom> {
    let mut custom = Custom::default();
    for (kind, folder) in KINDS {
        let modules = files(server, side, folder)?;
        if modules.is_empty() || (kind, side) == ("pillar", Side::Hosts) {
            continue;
        }
        let utils = files(server, side, "utils")?;
        for (path, File { url, content }) in &modules {
            let stem = import_name(path);
            if path.contains('/') || stem.starts_with('_') {
                continue;
            }
            let source = String::from_utf8_lossy(content);
            let neighbours = modules.keys().filter(|other| *other != path);
            let helpers = Vec::from_iter(utils.keys().chain(neighbours).map(|it| import_name(it)));
            custom
                .needs
                .extend(needs::of(&source, &helpers).map(|need| (url.clone(), need)));
            let others = virtual_names(&source).into_iter();
            let others = others.filter(|name| kind != "grain" && *name != stem);
            for name in [stem].into_iter().chain(others) {
                let urls = custom.sources.child(kind).entry(name.into()).or_default();
                *urls = [urls.items(), &[url.into()]].concat().into();
            }
        }
    }
    Ok(custom)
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

impl Master {
    /// A job that needs no file should not fail because a Git remote is down.
    pub(super) fn custom(&self, side: Side) -> &Custom {
        self.custom[side as usize].get_or_init(|| {
            let found = survey(&self.files, side);
            let warn = |error: &_| log::warn!("cannot look for custom modules: {error:#}");
            let mut custom = found.inspect_err(warn).unwrap_or_default();
            if !custom.needs.is_empty() && self.lender.python().is_some() {
                let needs = custom.needs.iter().map(|(url, need)| (url, need.name()));
                custom
                    .sources
                    .insert(NEEDS, Value::from(Map::from_iter(needs)));
            }
            custom
        })
    }

    /// Whether some module of the tree may have a function, going by its text alone.
    pub fn may_have_python(&self, kind: &str, name: &str) -> bool {
        python::sources_of(&self.custom(Side::Hosts).sources, kind, name).is_some()
    }

    /// For a scope whose functions run on the controller.
    pub(super) fn with_masters_python(&self, mut opts: Map) -> Map {
        opts.insert(python::SOURCES, self.custom(Side::Master).sources.clone());
        opts
    }
}
