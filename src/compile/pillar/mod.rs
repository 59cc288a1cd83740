//! One host's pillar: the files of `pillar_roots`, then each `ext_pillar`.

mod external;
mod file_tree;
mod files;
mod layer;
mod stack;
mod vault;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;

pub use self::layer::Layer;
use super::complaint::Complaint;
use super::{Master, discreetly};
use crate::data::merge::Strategy;
use crate::data::{Map, Value, locked};
use crate::fileserver::{Root, Roots, Snapshot, Tree};
use crate::runtime::Scope;
use crate::template::{Files, Surroundings};

pub struct Pillar {
    pub data: Arc<Map>,
    /// None of them shows a value.
    pub errors: Vec<Complaint>,
}

impl Pillar {
    pub fn complaints(&self) -> Vec<Complaint> {
        let heading =
            Complaint::from("Pillar failed to render with the following messages:".to_owned());
        [heading]
            .into_iter()
            .chain(self.errors.iter().cloned())
            .collect()
    }
}

/// What the hosts' pillars share.
pub struct Sources {
    roots: Roots,
    snapshot: Arc<Snapshot>,
    trees: Mutex<HashMap<String, Arc<Tree>>>,
    external: OnceLock<Result<Vec<external::Source>, String>>,
}

impl Sources {
    pub fn new(roots: Roots, snapshot: Arc<Snapshot>) -> Sources {
        Sources {
            roots,
            snapshot,
            trees: Mutex::default(),
            external: OnceLock::new(),
        }
    }

    fn tree(&self, environment: &str) -> Arc<Tree> {
        let make = || {
            let roots = self.roots.folders(environment).into_iter().map(Root::from);
            Arc::new(Tree::new(roots.collect()).frozen(self.snapshot.clone()))
        };
        locked(&self.trees)
            .entry(environment.into())
            .or_insert_with(make)
            .clone()
    }

    /// Where a file of any environment is on disk.
    pub fn find(&self, file: &str) -> Option<PathBuf> {
        let environments = self.roots.environments();
        environments
            .iter()
            .find_map(|name| self.tree(name).find(file).ok()?)
    }

    /// What a pillar file can import: the files of its tree, and those of any pillar root by their
    /// absolute paths.
    fn imports(&self, tree: &Arc<Tree>, environment: &str) -> Files {
        let environments = self
            .roots
            .environments()
            .into_iter()
            .chain([environment.to_owned()]);
        let (tree, roots): (_, Vec<_>) = (
            tree.clone(),
            environments
                .flat_map(|name| self.roots.folders(&name))
                .collect(),
        );
        Arc::new(move |path| {
            if let Some(content) = tree.read(path)? {
                return Ok(Some(content));
            }
            // The path comes tidied: it has no `..`, and has lost its first slash.
            let file = Path::new("/").join(path);
            let holds = |root: &PathBuf| {
                let spellings = [std::path::absolute(root), root.canonicalize()];
                spellings
                    .into_iter()
                    .flatten()
                    .any(|root| file.starts_with(root))
            };
            (roots.iter().any(holds) && file.is_file())
                .then(|| tree.content(&file))
                .transpose()
        })
    }
}

#[derive(Clone, Copy)]
pub struct Merging {
    strategy: Strategy,
    merge_lists: bool,
}

impl Merging {
    pub fn of(opts: &Map) -> Result<Merging> {
        let strategy = Strategy::named(
            opts.get_str("pillar_source_merging_strategy")
                .unwrap_or("smart"),
        );
        Ok(Merging {
            strategy: strategy.context("pillar_source_merging_strategy")?,
            merge_lists: opts.is_set("pillar_merge_lists"),
        })
    }

    pub fn merge(self, base: &mut Map, over: Map) {
        self.strategy.merge(base, over, self.merge_lists);
    }
}

struct Compiler<'a> {
    master: &'a Master,
    scope: &'a Scope,
    pillarenv: Option<&'a str>,
    merging: Merging,
    errors: Vec<Complaint>,
    layers: Vec<Layer>,
}

/// With its sources, in the order in which they were merged.
pub fn compile(master: &Master, scope: &Scope, pillarenv: Option<&str>) -> (Pillar, Vec<Layer>) {
    let (mut errors, mut layers) = Default::default();
    let compiled = Merging::of(&master.opts).and_then(|merging| {
        let mut compiler = Compiler {
            master,
            scope,
            pillarenv,
            merging,
            errors: Vec::new(),
            layers: Vec::new(),
        };
        let data = compiler.all();
        (errors, layers) = (compiler.errors, compiler.layers);
        data
    });
    let data = compiled
        .map_err(|error| errors.push(discreetly(&error).into()))
        .unwrap_or_default();
    let data = Arc::new(data);
    (Pillar { data, errors }, layers)
}

impl Compiler<'_> {
    fn all(&mut self) -> Result<Map> {
        let (opts, sources) = (&self.master.opts, &self.master.pillars);
        ensure!(
            !opts.is_set("pillar_opts"),
            "brine refuses pillar_opts: it would send the master's options to every host"
        );
        let environments = match self.pillarenv {
            Some(only) => vec![only.to_owned()],
            None if opts.get_str("pillar_source_merging_strategy") == Some("none") => {
                vec!["base".into()]
            }
            None => ["base".into()]
                .into_iter()
                .chain(sources.roots.environments())
                .collect(),
        };
        let trees: IndexMap<_, _> = environments
            .into_iter()
            .map(|name| (name.clone(), sources.tree(&name)))
            .collect();
        let mut pillar = Map::new();
        if opts.is_set("ext_pillar_first") {
            self.add_external(&mut pillar)?;
        }
        let own = self.read_top_files(&trees, &|name| Some(sources.tree(name)), &pillar)?;
        self.merging.merge(&mut pillar, own);
        if !opts.is_set("ext_pillar_first") {
            self.add_external(&mut pillar)?;
        }
        let given = self.scope.opts().get("pillar").and_then(Value::as_map);
        if let Some(given) = given.filter(|_| {
            self.scope
                .opts()
                .get("ssh_merge_pillar")
                .is_none_or(Value::is_truthy)
        }) {
            self.layers
                .insert(0, Layer::given("the option `pillar`", given));
            let rendered = std::mem::replace(&mut pillar, given.clone());
            self.merging.merge(&mut pillar, rendered);
        }
        self.decrypt(&mut pillar)?;
        Ok(pillar)
    }

    /// `decrypt_pillar`
    fn decrypt(&self, pillar: &mut Map) -> Result<()> {
        let opts = &self.master.opts;
        for entry in opts.get("decrypt_pillar").map_or(&[][..], Value::items) {
            let paths = entry
                .as_map()
                .map_or(vec![entry], |paths| paths.keys().collect());
            for path in paths.into_iter().map(Value::to_string) {
                let mut steps = path.split(opts.get_str("decrypt_pillar_delimiter").unwrap_or(":"));
                let first = steps.next().and_then(|key| pillar.get_mut(key));
                if let Some(value) = first.and_then(|first| {
                    steps.try_fold(first, |value, key| value.as_map_mut()?.get_mut(key))
                }) {
                    *value = self
                        .scope
                        .decrypt(std::mem::take(value))
                        .with_context(|| format!("Failed to decrypt pillar key '{path}'"))?;
                }
            }
        }
        Ok(())
    }
}
