//! Finds the states that each requisite names, and puts all in the order in which Salt would run
//! them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use indexmap::IndexMap;

use crate::data::{Value, map, pattern};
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

/// What `order: last` adds to the largest number in use.
const LAST: f64 = 1_000_000.0;

#[derive(Default)]
pub struct Step {
    pub chunk: usize,
    /// A dry run of the chunk, for the states that have it as a `prereq`.
    pub is_trial: bool,
    /// The step that is this one's trial.
    pub trial: Option<usize>,
    pub needs: Vec<(Kind, usize)>,
    needed_by: Vec<(Kind, usize)>,
}

pub struct Graph {
    /// One for each chunk, under the chunk's index; then the trials.
    pub steps: Vec<Step>,
    /// Indices of steps, in running order.
    pub sequence: Vec<usize>,
    /// Each chunk's `order` as a number, as `state.show_lowstate` gives it.
    pub orders: Vec<Value>,
    /// By module (or `id`), then by ID or name. Under `sls`, by SLS.
    index: HashMap<String, IndexMap<String, Vec<usize>>>,
    edges: HashSet<(usize, Kind, usize)>,
}

/// Fails with every requisite that names nothing, or else with a cycle.
pub fn sort(chunks: &[Chunk]) -> Result<Graph, Vec<String>> {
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
    };
    let errors: Vec<_> = (0..chunks.len())
        .filter_map(|at| graph.add_requisites(at, &chunks[at]).err())
        .collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    graph.arrange(chunks);
    if graph.sequence.len() < graph.steps.len() {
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

    fn add_requisites(&mut self, at: usize, chunk: &Chunk) -> Result<(), String> {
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
                let found = self.matching(&module, target).ok_or_else(|| {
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
                is_trial: true,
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
            self.steps[needed].needed_by.push((kind, step));
        }
    }

    /// Of the steps whose needs are met, the next is the one with the lowest order, where a step
    /// borrows the order of those that need it directly.
    fn arrange(&mut self, chunks: &[Chunk]) {
        let written = |chunk: &Chunk| chunk.args.get("order").cloned().unwrap_or_default();
        let numbers = chunks.iter().filter_map(|chunk| written(chunk).as_int());
        let cap = numbers.fold(1, |cap, order| {
            if order >= cap {
                order.saturating_add(100)
            } else {
                cap
            }
        }) as f64;
        let plain: Vec<f64> = (chunks.iter().map(written))
            .map(|order| match order.as_str() {
                Some("first") => 0.0,
                Some("last") => cap + LAST,
                _ => order.as_float().unwrap_or(cap),
            })
            .collect();
        let exact: Vec<f64> = (chunks.iter().zip(&plain))
            .map(|(chunk, order)| order + f64::from(chunk.name_order) / 10_000.0)
            .map(|order| {
                if order < 0.0 {
                    order + cap + LAST
                } else {
                    order
                }
            })
            .collect();
        let rank = |index: usize| {
            let step = &self.steps[index];
            let (mut order, mut strongest) = (exact[step.chunk], Kind::Onfail);
            for &(kind, dependant) in &step.needed_by {
                if kind >= strongest {
                    strongest = kind;
                    order = order.min(plain[self.steps[dependant].chunk]);
                }
            }
            let chunk = &chunks[step.chunk];
            let label = format!("{}{}{}", chunk.state, chunk.name, chunk.fun);
            Reverse((
                sortable(order),
                sortable(exact[step.chunk]),
                label,
                chunk.tag(),
                index,
            ))
        };
        let mut unmet: Vec<usize> = self.steps.iter().map(|step| step.needs.len()).collect();
        let mut ready: BinaryHeap<_> = (0..unmet.len())
            .filter(|&index| unmet[index] == 0)
            .map(rank)
            .collect();
        let mut sequence = Vec::new();
        while let Some(Reverse((.., index))) = ready.pop() {
            sequence.push(index);
            for &(_, dependant) in &self.steps[index].needed_by {
                unmet[dependant] -= 1;
                if unmet[dependant] == 0 {
                    ready.push(rank(dependant));
                }
            }
        }
        self.sequence = sequence;
        let as_value = |order: f64| {
            if order.fract() == 0.0 {
                Value::Int(order as i64)
            } else {
                Value::Float(order)
            }
        };
        self.orders = exact.into_iter().map(as_value).collect();
    }

    /// The first one that a search in depth comes upon, as in Salt. Each link is a step, and how
    /// it needs which other.
    fn cycle(&self) -> Vec<(usize, (Kind, usize))> {
        let mut is_clear = vec![false; self.steps.len()];
        for start in 0..self.steps.len() {
            // Each step on the way, with how many of its dependants have been tried.
            let mut trail = IndexMap::from([(start, 0)]);
            while let Some((&at, tried)) = trail.last_mut() {
                let Some(&(_, next)) = self.steps[at].needed_by.get(*tried) else {
                    is_clear[at] = true;
                    trail.pop();
                    continue;
                };
                *tried += 1;
                if let Some(first) = trail.get_index_of(&next) {
                    let link = |(&needed, tried): (&usize, &usize)| {
                        let (kind, step) = self.steps[needed].needed_by[tried - 1];
                        (step, (kind, needed))
                    };
                    return trail[first..].iter().map(link).collect();
                } else if !is_clear[next] {
                    trail.insert(next, 0);
                }
            }
        }
        Vec::new()
    }

    fn describe_cycle(&self, chunks: &[Chunk]) -> String {
        let cycle = self.cycle();
        let chunk = |step: usize| &chunks[self.steps[step].chunk];
        let places: Vec<_> = cycle
            .iter()
            .map(|(step, _)| format!("{} ({})", chunk(*step).id, chunk(*step).origin))
            .collect();
        log::error!(
            "these states require one another; remove one of the requisites: {}",
            places.join(", ")
        );
        let describe = |step: usize| {
            let Chunk { sls, id, name, .. } = chunk(step);
            let mut described = map! {"SLS" => sls.as_ref(), "ID" => id};
            described.extend((*name != **id).then(|| ("NAME".into(), name.clone())));
            Value::from(described)
        };
        let keyword = |kind| {
            KINDS
                .iter()
                .find(|known| known.1 == kind)
                .map_or("", |known| known.0)
        };
        let link = |(step, (mut kind, needed)): (usize, _)| {
            // The target of a `prereq` waits for the state that names it.
            let is_target = self.steps[step].trial.is_some();
            if kind == Kind::Require && is_target && !chunk(step).args.contains_key("require") {
                kind = Kind::Prereq;
            }
            format!(
                "({}, '{}', {})",
                describe(step),
                keyword(kind),
                describe(needed)
            )
        };
        format!(
            "Recursive requisites were found: {}",
            cycle.into_iter().map(link).collect::<Vec<_>>().join(", ")
        )
    }
}

/// An integer that sorts as the float does.
fn sortable(number: f64) -> i64 {
    let bits = number.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
