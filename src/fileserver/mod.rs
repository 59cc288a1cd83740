//! `salt://`: the folders of `file_roots` and the branches of gitfs, by environment.

mod access;
pub mod extensions;
pub mod git;
#[cfg(test)]
pub mod sample;
mod snapshot;
mod tree;
mod version;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use access::Access;
use anyhow::{Context, Result, bail, ensure};
pub use snapshot::{Snapshot, Survey};
pub use tree::{Root, Tree};
pub use version::copy_unchanged;

use self::git::Remote;
use crate::data::{Map, Value, locked, map};
use crate::roster::Fields;
use crate::ssh::expand_home;

/// Stands for any environment that has no roots of its own.
const ANY_ENVIRONMENT: &str = "__env__";

/// `file_roots` or `pillar_roots`.
pub struct Roots(Map);

impl Roots {
    pub fn from_opts(opts: &Map, key: &str, default: &str) -> Result<Roots> {
        Ok(Roots(if opts.contains_key(key) {
            Fields(opts).map(key)?
        } else {
            map! {"base" => default}
        }))
    }

    pub fn environments(&self) -> Vec<String> {
        self.0
            .keys()
            .map(Value::to_string)
            .filter(|name| name != ANY_ENVIRONMENT)
            .collect()
    }

    /// A root may be a glob. The name of an environment may come from a host, so it cannot climb.
    pub fn folders(&self, environment: &str) -> Vec<PathBuf> {
        let own = self
            .0
            .get(environment)
            .or((*self.0).get(&crate::data::yaml::argument(environment)));
        let is_plain = !environment.contains("..") && !environment.contains(['*', '?', '[']);
        let folders = own
            .or(self.0.get(ANY_ENVIRONMENT).filter(|_| is_plain))
            .map_or(&[][..], Value::items);
        folders
            .iter()
            .flat_map(|folder| expand(&folder.to_string().replace(ANY_ENVIRONMENT, environment)))
            .collect()
    }

    pub fn all_folders(&self) -> Vec<PathBuf> {
        self.0
            .values()
            .flat_map(Value::items)
            .flat_map(|folder| expand(&folder.to_string().replace(ANY_ENVIRONMENT, "*")))
            .collect()
    }
}

fn expand(folder: &str) -> Vec<PathBuf> {
    let folder = expand_home(folder);
    if folder.exists() {
        return vec![folder];
    }
    glob::glob(&folder.to_string_lossy())
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

enum Backend {
    Roots,
    Git(Box<Remote>),
}

pub struct Fileserver {
    roots: Roots,
    backends: Vec<Backend>,
    ignored: tree::Ignored,
    private: access::Private,
    snapshot: Arc<Snapshot>,
    trees: Mutex<HashMap<String, Arc<Tree>>>,
}

impl Fileserver {
    /// Reads only the options. Remotes are fetched when first needed.
    pub fn new(opts: &Map, pillar_roots: &Roots) -> Result<Fileserver> {
        let roots = Roots::from_opts(opts, "file_roots", "/srv/salt")?;
        for (option, usual) in [
            ("fileserver_followsymlinks", true),
            ("fileserver_ignoresymlinks", false),
        ] {
            ensure!(
                Fields(opts).switch(option)?.unwrap_or(usual) == usual,
                "{option} is not supported: brine follows links in file_roots. Remove the \
                 option, and hide such links with file_ignore_glob"
            );
        }
        let mut backends = Vec::new();
        for name in opts
            .get("fileserver_backend")
            .map_or(&["roots".into()][..], Value::items)
        {
            match name.to_string().as_str() {
                "roots" => backends.push(Backend::Roots),
                "git" | "gitfs" => {
                    for entry in opts.get("gitfs_remotes").map_or(&[][..], Value::items) {
                        backends.push(Backend::Git(
                            Remote::new(entry, "gitfs", opts)
                                .context("gitfs_remotes")?
                                .into(),
                        ));
                    }
                }
                other => bail!("fileserver_backend: brine has roots and gitfs, but not {other}"),
            }
        }
        let private = access::Private::new(opts, &roots, pillar_roots);
        let extensions = [
            (extensions::FOR_HOSTS, true),
            (extensions::FOR_MASTER, false),
        ]
        .map(|(name, is_for_hosts)| (name.into(), extensions::tree(opts, is_for_hosts).into()));
        Ok(Fileserver {
            roots,
            backends,
            ignored: tree::Ignored::new(opts)?,
            private,
            snapshot: Arc::default(),
            trees: Mutex::new(extensions.into()),
        })
    }

    pub fn frozen(self, snapshot: Arc<Snapshot>) -> Fileserver {
        Fileserver { snapshot, ..self }
    }

    /// `base`, then the others of `file_roots`.
    pub fn local_environments(&self) -> indexmap::IndexSet<String> {
        ["base".to_owned()]
            .into_iter()
            .chain(self.roots.environments())
            .collect()
    }

    pub fn environments(&self) -> Result<Vec<String>> {
        let mut names = self.local_environments();
        for backend in &self.backends {
            if let Backend::Git(remote) = backend {
                names.extend(remote.environments()?);
            }
        }
        Ok(names.into_iter().collect())
    }

    pub fn tree(&self, environment: &str) -> Result<Arc<Tree>> {
        let mut trees = locked(&self.trees);
        if let Some(tree) = trees.get(environment) {
            return Ok(tree.clone());
        }
        let mut roots = Vec::new();
        for backend in &self.backends {
            match backend {
                Backend::Roots => {
                    roots.extend(self.roots.folders(environment).into_iter().map(Root::from))
                }
                Backend::Git(remote) => roots.extend(remote.environment(environment)?),
            }
        }
        let tree = Tree::new(roots).ignoring(self.ignored.clone());
        let tree = Arc::new(tree.frozen(self.snapshot.clone()));
        // A host could ask for any number of environments that do not exist.
        if !tree.is_empty() {
            trees.insert(environment.into(), tree.clone());
        }
        Ok(tree)
    }
}

#[cfg(test)]
mod tests;
