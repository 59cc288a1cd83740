//! Finds the states that each requisite names.

mod cycle;
mod order;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

use crate::data::{Value, pattern};
use crate::runtime::registry;
use crate::wire::Chunk;

/// From the weakest pull on a state's place in the order to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Onfail,
    OnfailAny,
    OnfailAll,
    Require,
    RequireAny,
    Onchanges,
    OnchangesAny,
    Watch,
    WatchAny,
    Prereq,
}

pub const KINDS: [(&str, Kind); 10] = [
    ("require", Kind::Require),
    ("require_any", Kind::RequireAny),
    ("watch", Kind::Watch),
    ("watch_any", Kind::WatchAny),
    ("prereq", Kind::Prereq),
    ("onfail", Kind::Onfail),
    ("onfail_any", Kind::OnfailAny),
    ("onfail_all", Kind::OnfailAll),
    ("onchanges", Kind::Onchanges),
    ("onchanges_any", Kind::OnchangesAny),
];

/// A requisite that names this many states goes through a group.
const SMALLEST_GROUP: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Run,
    /// A dry run of the chunk, for the states that have it as a `prereq`.
    Trial,
    /// Stands for all that one entry, such as `sls: web`, names. Each state with that entry then
    /// has one link and not one for each. It is not run, and its `chunk` means nothing.
    Group,
}

#[derive(Default)]
pub struct Step {
    pub chunk: usize,
    pub role: Role,
    /// The step that is this one's trial.
    pub trial: Option<usize>,
    pub needs: Vec<(Kind, usize)>,
    needed_by: Vec<Dependant>,
}

#[derive(Clone, Copy)]
struct Dependant {
    kind: Kind,
    step: usize,
    /// How many links were made before this one.
    link: usize,
}

pub struct Graph {
    /// One for each chunk, under the chunk's index; then the trials and groups.
    pub steps: Vec<Step>,
    /// Indices of steps, in running order.
    pub sequence: Vec<usize>,
    /// Each chunk's `order` as a number, as `state.show_lowstate` gives it.
    pub orders: Vec<Value>,
    /// By module (or `id`), then by ID or name. Under `sls`, by SLS.
    index: HashMap<String, IndexMap<String, Vec<usize>>>,
    edges: HashSet<(usize, Kind, usize)>,
    smallest_group: usize,
    /// The steps that an entry stands for, by its kind, module and target.
    found: HashMap<(Kind, String, String), Vec<usize>>,
}

/// Fails with every requisite that names nothing, or else with a cycle.
pub fn sort(chunks: &[Chunk]) -> Result<Graph, Vec<String>> {
    sort_in_groups_of(SMALLEST_GROUP, chunks)
}

fn sort_in_groups_of(smallest_group: usize, chunks: &[Chunk]) -> Result<Graph, Vec<String>> {
    let mut graph = Graph {
        steps: (0..chunks.len())
            .map(|chunk| Step {
                chunk,
                ..Step::default()
            })
            .collect(),
        sequence: Vec::new(),
        orders: Vec::new(),
        index: index(chunks),
        edges: HashSet::new(),
        smallest_group,
        found: HashMap::new(),
    };
    let errors: Vec<_> = (0..chunks.len())
        .filter_map(|at| graph.add_requisites(at, chunks).err())
        .collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    graph.arrange(chunks);
    let runnable = graph.steps.iter().filter(|step| step.role != Role::Group);
    if graph.sequence.len() < runnable.count() {
        return Err(vec![graph.describe_cycle(chunks)]);
    }
    Ok(graph)
}

fn index(chunks: &[Chunk]) -> HashMap<String, IndexMap<String, Vec<usize>>> {
    let mut index: HashMap<String, IndexMap<String, Vec<usize>>> = HashMap::new();
    for (at, chunk) in chunks.iter().enumerate() {
        let name = chunk.name.to_string();
        let by_state = [&*chunk.state, "id"]
            .into_iter()
            .flat_map(|module| [(module, &name), (module, &chunk.id)]);
        let by_sls = chunk
            .sls
            .iter()
            .chain(&chunk.included_from)
            .map(|sls| ("sls", sls));
        for (module, key) in by_state.chain(by_sls) {
            let found = index
                .entry(module.to_owned())
                .or_default()
                .entry(key.clone())
                .or_default();
            if found.last() != Some(&at) {
                found.push(at);
            }
        }
    }
    index
}

/// The module (`id` for a bare name) and the target of one entry of a requisite's list.
pub fn reference(entry: &Value) -> (String, &Value) {
    match entry.as_map().and_then(|pair| pair.first()) {
        Some((module, target)) => (
            module
                .to_string()
                .split('.')
                .next()
                .unwrap_or_default()
                .to_owned(),
            target,
        ),
        None => ("id".into(), entry),
    }
}

impl Graph {
    /// The chunks of a module with exactly this ID or name.
    pub fn named(&self, module: &str, target: &str) -> &[usize] {
        self.index
            .get(module)
            .and_then(|by_name| by_name.get(target))
            .map_or(&[], Vec::as_slice)
    }

    /// `None` if it names nothing, which a pattern for SLS names may.
    pub fn matching(&self, module: &str, target: &str) -> Option<Vec<usize>> {
        let mut found = self.named(module, target).to_vec();
        let is_pattern = pattern::is_glob(target);
        if is_pattern {
            let names = self.index.get(module).into_iter().flatten();
            found.extend(
                names
                    .filter(|(name, _)| pattern::fnmatch(name, target))
                    .flat_map(|(_, chunks)| chunks),
            );
        }
        Some(found).filter(|found| !found.is_empty() || (is_pattern && module == "sls"))
    }

    /// A state whose requisite is its own name means the others that have that name as their ID.
    pub fn namesakes(
        &self,
        chunks: &[Chunk],
        at: usize,
        module: &str,
        target: &str,
    ) -> Option<Vec<usize>> {
        let own = &chunks[at];
        if own.name != *target || own.id == target || !["id", &own.state].contains(&module) {
            return None;
        }
        let named = self.named(module, target).iter().copied();
        let owners = Vec::from_iter(named.filter(|&other| chunks[other].id == target));
        Some(owners).filter(|owners| !owners.is_empty())
    }

    fn steps_for(&mut self, kind: Kind, module: &str, target: &str) -> Option<Vec<usize>> {
        let key = (kind, module.to_owned(), target.to_owned());
        if let Some(steps) = self.found.get(&key) {
            return Some(steps.clone());
        }
        let mut steps = self.matching(module, target)?;
        if steps.len() >= self.smallest_group && kind != Kind::Prereq {
            let group = self.steps.len();
            self.steps.push(Step {
                role: Role::Group,
                ..Step::default()
            });
            for member in std::mem::replace(&mut steps, vec![group]) {
                self.connect(group, kind, member);
            }
        }
        self.found.insert(key, steps.clone());
        Some(steps)
    }

    fn add_requisites(&mut self, at: usize, chunks: &[Chunk]) -> Result<(), String> {
        let chunk = &chunks[at];
        // Whether a state in Python has a `mod_watch` is known only when it runs.
        let reacts = || {
            registry::find_state(&format!("{}.mod_watch", chunk.state)).is_some()
                || registry::find_state(&chunk.function()).is_none()
        };
        let place = || {
            format!(
                "in state [{}] in SLS [{}]",
                chunk.name,
                Value::from(chunk.sls.as_ref())
            )
        };
        for (keyword, kind) in KINDS {
            for entry in chunk
                .args
                .get(keyword)
                .filter(|list| list.is_truthy())
                .map_or(&[][..], Value::items)
            {
                let kind = match kind {
                    Kind::Watch if !reacts() => Kind::Require,
                    Kind::WatchAny if !reacts() => Kind::RequireAny,
                    kind => kind,
                };
                let (module, target) = reference(entry);
                if target.is_null() {
                    continue;
                }
                let (origin, target) = (&chunk.origin, target.as_str());
                let target = target.ok_or_else(|| {
                    format!(
                        "Requisite [{keyword}: {module}] {} must have a string as the value \
                         ({origin}); quote it",
                        place()
                    )
                })?;
                let found = self.namesakes(chunks, at, &module, target);
                let found = found.or_else(|| self.steps_for(kind, &module, target));
                let found = found.ok_or_else(|| {
                    format!(
                        "Referenced state does not exist for requisite [{keyword}: ({module}: \
                         {target})] {} ({origin}); check its spelling, and that its SLS is \
                         included",
                        place()
                    )
                })?;
                found
                    .into_iter()
                    .for_each(|other| self.depend(at, kind, other));
            }
        }
        Ok(())
    }

    fn depend(&mut self, step: usize, kind: Kind, target: usize) {
        let other = if kind == Kind::Prereq {
            self.trial_of(target)
        } else {
            target
        };
        for dependant in self.steps[step].trial.into_iter().chain([step]) {
            self.connect(dependant, kind, other);
        }
        if kind == Kind::Prereq {
            self.connect(target, Kind::Require, step);
        }
    }

    fn trial_of(&mut self, chunk: usize) -> usize {
        self.steps[chunk].trial.unwrap_or_else(|| {
            let trial = self.steps.len();
            self.steps.push(Step {
                chunk,
                role: Role::Trial,
                ..Step::default()
            });
            self.steps[chunk].trial = Some(trial);
            for (kind, other) in self.steps[chunk].needs.clone() {
                self.connect(trial, kind, other);
            }
            trial
        })
    }

    fn connect(&mut self, step: usize, kind: Kind, needed: usize) {
        if self.edges.insert((step, kind, needed)) {
            self.steps[step].needs.push((kind, needed));
            let link = self.edges.len();
            self.steps[needed]
                .needed_by
                .push(Dependant { kind, step, link });
        }
    }
}
