//! Top files, of states and of pillar: reading them, and which of their targets a host matches.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail};
use indexmap::IndexMap;

use super::Master;
use super::declaration::{argument, part};
use super::high::Matches;
use crate::data::matcher::Matcher;
use crate::data::{Map, Value, map};
use crate::fileserver::Tree;
use crate::roster::Fields;
use crate::runtime::Scope;
use crate::template::{Failure, Files, Place, pipeline};

/// By environment, then by target expression.
pub type Top = IndexMap<String, IndexMap<String, Entry>>;

#[derive(Clone)]
pub struct Entry {
    /// SLS names, and options such as `match: grain`.
    pub items: Vec<Value>,
    pub place: Place,
}

impl Entry {
    pub fn option(&self, name: &str) -> Option<&Value> {
        self.items.iter().rev().find_map(|item| item.get(name))
    }

    pub fn matches(&self, target: &str, scope: &Scope, nodegroups: &Map) -> Result<bool> {
        let kind = self
            .option("match")
            .map_or("compound".into(), Value::to_string);
        let matcher = match Matcher::parse(&kind, target, nodegroups) {
            Ok(matcher) => matcher,
            Err(error) if kind == "compound" => {
                scope.log(
                    crate::wire::Level::Error,
                    format!("{}: {error:#}; it matches no host, as in Salt", self.place),
                );
                return Ok(false);
            }
            Err(error) => bail!(Failure::at(self.place.clone(), format!("{error:#}"))),
        };
        scope.is_matched_by(&matcher, scope.id())
    }
}

/// A tree's top file, then those that it includes. Empty if there is none.
pub fn read(
    master: &Master,
    tree: &Tree,
    imports: &Files,
    scope: &Scope,
    top_file: &str,
) -> Result<Vec<Top>> {
    let mut waiting = Vec::from_iter(
        tree.read(top_file)?
            .map(|content| (top_file.to_owned(), content)),
    );
    let (mut tops, mut seen) = (Vec::new(), HashSet::new());
    while !waiting.is_empty() {
        let (path, content) = waiting.remove(0);
        let variables = map! {
            "sls" => "",
            "slspath" => "",
            "tpldir" => ".",
            "tpldot" => "",
            "tplfile" => &path,
        };
        let document = pipeline::read(
            imports,
            scope,
            &path,
            &content,
            variables,
            master.renderer(),
        )?;
        let malformed = |line: usize, expected: &str| {
            Failure::at(
                document.place(line),
                format!("Malformed top file: expected {expected}"),
            )
        };
        let sections = document
            .value
            .as_map()
            .ok_or_else(|| malformed(1, "environments, such as `base:`"))?;
        let mut top = Top::new();
        for (index, (saltenv, targets)) in sections.iter().enumerate() {
            let outline = part(&document.outline, index);
            if saltenv == "include" {
                for pattern in targets.items() {
                    for sls in tree
                        .sls_matching(&pattern.to_string())?
                        .into_iter()
                        .filter(|sls| seen.insert(sls.clone()))
                    {
                        waiting.extend(tree.sls(&sls)?);
                    }
                }
                continue;
            }
            let targets = targets.as_map().ok_or_else(|| {
                malformed(
                    outline.line,
                    "targets under the environment, such as `'*':`",
                )
            })?;
            for (index, (target, items)) in targets.iter().enumerate() {
                let line = part(outline, index).line;
                if matches!(items, Value::Map(_)) {
                    bail!(malformed(line, "a list of SLS names under the target"));
                }
                let entry = Entry {
                    items: items.items().to_vec(),
                    place: document.place(line),
                };
                top.entry(saltenv.to_string())
                    .or_default()
                    .insert(target.to_string(), entry);
            }
        }
        tops.push(top);
    }
    Ok(tops)
}

/// What the states' top files give a host.
#[derive(Default)]
pub struct Given {
    pub matches: Matches,
    pub entries: Vec<Match>,
}

/// One SLS name or glob under a target that the host matches.
pub struct Match {
    pub sls: String,
    target: String,
    place: Place,
}

impl std::fmt::Display for Match {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            out,
            "{} gives {} to '{}'",
            self.place, self.sls, self.target
        )
    }
}

pub fn state_matches(
    master: &Master,
    scope: &Scope,
    top_file: &str,
    only: Option<&str>,
) -> Result<Given> {
    let (opts, known) = (Fields(&master.opts), master.files.environments()?);
    let environments = match (
        only.map(str::to_owned).or(opts.text("state_top_saltenv")?),
        opts.list("env_order"),
    ) {
        (Some(single), _) => vec![single],
        (None, order) if order.is_empty() => known.clone(),
        (None, order) => order,
    };
    let mut tops = IndexMap::new();
    for saltenv in environments {
        let tree = master.files.tree(&saltenv)?;
        let found = read(
            master,
            &tree,
            &tree.files(),
            &scope.with_saltenv(&saltenv),
            top_file,
        );
        tops.insert(
            saltenv.clone(),
            found.with_context(|| format!("Rendering the top file of '{saltenv}' failed"))?,
        );
    }
    let mut matching = Matching {
        scope,
        nodegroups: master.nodegroups(),
        known,
        given: Given::default(),
    };
    for (saltenv, targets) in merge(tops, opts)?
        .iter()
        .filter(|(saltenv, _)| only.is_none_or(|only| only == *saltenv))
    {
        targets
            .iter()
            .try_for_each(|(target, entry)| matching.add(saltenv, target, entry))?;
    }
    Ok(matching.given)
}

/// `top_file_merging_strategy`
fn merge(mut tops: IndexMap<String, Vec<Top>>, opts: Fields) -> Result<Top> {
    let strategy = opts
        .text("top_file_merging_strategy")?
        .unwrap_or("merge".into());
    let fallback = tops
        .get(&opts.text("default_top")?.unwrap_or("base".into()))
        .cloned()
        .unwrap_or_default();
    if let Some(base) = tops.get_index_of("base").filter(|_| strategy == "merge") {
        tops.move_index(base, 0);
    }
    let mut merged = Top::new();
    for (home, files) in tops {
        let files = if strategy == "same" && files.iter().all(Top::is_empty) {
            fallback.clone()
        } else {
            files
        };
        for (saltenv, targets) in files.into_iter().flatten() {
            let counts = match strategy.as_str() {
                "merge" => home == "base" || (home == saltenv && !merged.contains_key(&saltenv)),
                "same" => home == saltenv,
                "merge_all" => true,
                other => {
                    return Err(anyhow!(
                        "top_file_merging_strategy must be merge, same or merge_all, not {other}"
                    ));
                }
            };
            for (target, mut entry) in targets.into_iter().filter(|_| counts) {
                let section = merged.entry(saltenv.clone()).or_default();
                if let Some(earlier) = section.get(&target).filter(|_| strategy == "merge_all") {
                    entry.items.retain(|item| !earlier.items.contains(item));
                    entry.items.splice(0..0, earlier.items.clone());
                }
                section.insert(target, entry);
            }
        }
    }
    Ok(merged)
}

struct Matching<'a> {
    scope: &'a Scope,
    nodegroups: Map,
    known: Vec<String>,
    given: Given,
}

impl Matching<'_> {
    fn add(&mut self, saltenv: &str, target: &str, entry: &Entry) -> Result<()> {
        if !entry.matches(target, self.scope, &self.nodegroups)? {
            return Ok(());
        }
        self.given.matches.entry(saltenv.into()).or_default();
        for item in &entry.items {
            match argument(item) {
                Some(("subfilter", Value::Map(targets))) => {
                    for (target, items) in targets {
                        self.add(
                            saltenv,
                            &target.to_string(),
                            &Entry {
                                items: items.items().to_vec(),
                                place: entry.place.clone(),
                            },
                        )?;
                    }
                }
                Some((other, sls)) if self.known.iter().any(|known| known == other) => {
                    self.give(other, sls, target, entry)
                }
                Some(_) => {}
                None => self.give(saltenv, item, target, entry),
            }
        }
        Ok(())
    }

    fn give(&mut self, saltenv: &str, sls: &Value, target: &str, entry: &Entry) {
        let Given { matches, entries } = &mut self.given;
        matches
            .entry(saltenv.into())
            .or_default()
            .push(sls.to_string());
        entries.push(Match {
            sls: sls.to_string(),
            target: target.into(),
            place: entry.place.clone(),
        });
    }
}
