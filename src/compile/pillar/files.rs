//! Pillar from top files and SLS files.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;

use super::{Compiler, Layer, Merging};
use crate::compile::complaint::Complaint;
use crate::compile::declaration::{argument, part};
use crate::compile::top::{self, Top};
use crate::compile::{Master, discreetly, path_variables};
use crate::data::{Map, Value, map};
use crate::fileserver::Tree;
use crate::roster::Fields;
use crate::runtime::Scope;
use crate::template::pipeline::Document;
use crate::template::{self, pipeline};

const MAX_INCLUDE_DEPTH: usize = 200;

impl Compiler<'_> {
    /// `with_tops` are read for top files, which may name any environment that `tree` knows. Files
    /// see `so_far` as `pillar`.
    pub fn read_top_files(
        &mut self,
        with_tops: &IndexMap<String, Arc<Tree>>,
        tree: &dyn Fn(&str) -> Option<Arc<Tree>>,
        so_far: &Map,
    ) -> Result<Map> {
        let (scope, nodegroups, mut merged) = (
            self.scope.with_pillar(so_far.clone()),
            self.master.nodegroups(),
            Top::new(),
        );
        for (name, tree) in with_tops {
            let imports = self.master.pillars.imports(tree, name);
            let tops = top::read(
                self.master,
                tree,
                &imports,
                &scope.with_saltenv(name),
                self.master.top_file(),
            );
            let tops = tops.map_err(|error| {
                anyhow!(
                    "Rendering the pillar top file of '{name}' failed: {}",
                    discreetly(&error)
                )
            })?;
            tops.into_iter()
                .flatten()
                .for_each(|(name, targets)| merged.entry(name).or_default().extend(targets));
        }
        merged.retain(|name, _| self.pillarenv.is_none_or(|only| only == name));
        let order = Fields(&self.master.opts).list("env_order");
        merged.sort_by_key(|name, _| {
            order
                .iter()
                .position(|ordered| ordered == name)
                .unwrap_or(order.len())
        });

        let mut pillar = Map::new();
        for (name, mut targets) in merged {
            targets.sort_by_key(|_, entry| {
                entry
                    .option("order")
                    .and_then(|order| order.to_string().parse::<i64>().ok())
                    .unwrap_or(0)
            });
            // Whether each may be missing, and the first entry that names it.
            let mut wanted = IndexMap::new();
            for (target, entry) in &targets {
                if entry.matches(target, &scope, &nodegroups)? {
                    for sls in entry.items.iter().filter(|item| item.as_map().is_none()) {
                        let is_optional = entry
                            .option("ignore_missing")
                            .map_or(Ok(false), Value::as_flag);
                        let first = (false, format!("'{target}' in {}", entry.place));
                        wanted.entry(sls.to_string()).or_insert(first).0 |=
                            is_optional.context("ignore_missing")?;
                    }
                }
            }
            let (tree, scope) = (tree(&name).unwrap_or_default(), scope.with_saltenv(&name));
            let imports = self.master.pillars.imports(&tree, &name);
            let mut files = Files {
                master: self.master,
                tree,
                imports,
                scope,
                merging: self.merging,
                rendered: HashMap::new(),
            };
            for (pattern, (is_optional, entry)) in wanted {
                for sls in files.tree.sls_matching(&pattern)? {
                    match files.render(&sls, Map::new(), 0) {
                        _ if is_optional && files.tree.sls(&sls)?.is_none() => {}
                        Ok(mut rendered) => {
                            rendered.reach_from(&entry);
                            self.merging.merge(&mut pillar, rendered.data);
                            self.layers.extend(rendered.layers);
                        }
                        Err(error) => self.errors.push(as_complaint(error)),
                    }
                }
            }
        }
        Ok(pillar)
    }
}

fn as_complaint(error: anyhow::Error) -> Complaint {
    error
        .downcast()
        .unwrap_or_else(|other| format!("{other:#}").into())
}

/// The SLS files of one environment.
struct Files<'a> {
    master: &'a Master,
    tree: Arc<Tree>,
    imports: template::Files,
    scope: Scope,
    merging: Merging,
    /// As in Salt, a file that is included again gives its own data only, without what it includes.
    rendered: HashMap<String, Arc<Document>>,
}

/// An SLS file with what it includes.
#[derive(Default)]
struct Rendered {
    data: Map,
    layers: Vec<Layer>,
}

impl Rendered {
    fn alone(document: &Arc<Document>) -> Rendered {
        let mut data = document.value.as_map().cloned().unwrap_or_default();
        data.remove("include");
        let layers = vec![Layer::of_sls(document.clone())];
        Rendered { data, layers }
    }

    fn reach_from(&mut self, place: &str) {
        for layer in &mut self.layers {
            layer.reached.push(place.into());
        }
    }

    fn under(mut self, key: &str) -> Rendered {
        for layer in &mut self.layers {
            layer.under.insert(0, key.into());
        }
        self.data = map! {key => self.data};
        self
    }
}

impl Files<'_> {
    fn render(&mut self, sls: &str, mut defaults: Map, depth: usize) -> Result<Rendered> {
        ensure!(
            depth < MAX_INCLUDE_DEPTH,
            "includes are nested more than {MAX_INCLUDE_DEPTH} deep"
        );
        let missing = || {
            format!(
                "Specified SLS '{sls}' in environment '{}' is not available on the salt master",
                self.scope.saltenv()
            )
        };
        let (path, content) = self.tree.sls(sls)?.with_context(missing)?;
        let mut variables = path_variables(sls, &path);
        variables.extend(defaults.clone());
        let document = pipeline::read(
            &self.imports,
            &self.scope,
            &path,
            &content,
            variables,
            self.master.renderer(),
        );
        let unrendered = |error| Complaint {
            sentence: format!("Rendering SLS '{sls}' failed. Please see master log for details."),
            explained: format!("Rendering SLS '{sls}' failed: {}", discreetly(&error)),
        };
        let document = Arc::new(document.map_err(unrendered)?);
        ensure!(
            document.value.as_map().is_some() || !document.value.is_truthy(),
            "{path}: SLS '{sls}' does not render to a dictionary"
        );
        let includes = document
            .value
            .get("include")
            .map_or(Some(&[][..]), Value::as_list);
        let includes = includes.with_context(|| {
            format!("{path}: Include Declaration in SLS '{sls}' is not formed as a list")
        })?;
        let keys = document
            .value
            .as_map()
            .into_iter()
            .flat_map(|own| own.keys());
        let outline = part(
            &document.outline,
            keys.take_while(|key| *key != "include").count(),
        );
        self.rendered.insert(sls.into(), document.clone());

        let mut layers = Vec::new();
        for (index, entry) in includes.iter().enumerate() {
            let (name, options) = argument(entry)
                .map_or((entry.to_string(), &Value::Null), |(name, options)| {
                    (name.into(), options)
                });
            // Salt lets an include with no options keep the defaults of the one before it.
            if !options.is_null() {
                defaults = options
                    .get("defaults")
                    .and_then(Value::as_map)
                    .cloned()
                    .unwrap_or_default();
            }
            for included in self.included(sls, &path, &name)? {
                let mut data = match self.rendered.get(&included) {
                    Some(document) => Rendered::alone(document),
                    None => self
                        .render(&included, defaults.clone(), depth + 1)
                        .map_err(|error| {
                            as_complaint(error).noting(&format!("included from {path}"))
                        })?,
                };
                let keys = options
                    .get("key")
                    .and_then(Value::as_str)
                    .into_iter()
                    .flat_map(|key| key.rsplit(':'));
                let place = document.place(part(outline, index).line);
                data.reach_from(&format!("included at {place}"));
                layers.extend((!data.data.is_empty()).then(|| keys.fold(data, Rendered::under)));
            }
        }
        layers.insert(
            if self.master.opts.is_set("pillar_includes_override_sls") {
                0
            } else {
                layers.len()
            },
            Rendered::alone(&document),
        );
        let merged = layers.into_iter().reduce(|mut merged, layer| {
            self.merging.merge(&mut merged.data, layer.data);
            merged.layers.extend(layer.layers);
            merged
        });
        Ok(merged.unwrap_or_default())
    }

    /// For `.name`, Salt takes both a top-level file of that name and the one beside the includer.
    fn included(&self, sls: &str, path: &str, name: &str) -> Result<Vec<String>> {
        let mut patterns = vec![name.trim_start_matches('.').replace('/', ".")];
        if let Some(relative) = name.strip_prefix('.') {
            let package = if path.ends_with("/init.sls") {
                Some(sls)
            } else {
                sls.rsplit_once('.').map(|(package, _)| package)
            };
            patterns.extend(package.map(|package| format!("{package}.{relative}")));
        }
        let mut found = Vec::new();
        for pattern in &patterns {
            for candidate in self.tree.sls_matching(pattern)? {
                found.extend(self.tree.sls(&candidate)?.map(|_| candidate));
            }
        }
        Ok(if found.is_empty() {
            patterns.split_off(patterns.len() - 1)
        } else {
            found
        })
    }
}
