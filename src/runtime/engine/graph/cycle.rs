//! Names a cycle of requisites, in Salt's words.

use indexmap::IndexMap;

use super::{Dependant, Graph, KINDS, Kind, Role};
use crate::data::{Value, map};
use crate::wire::Chunk;

impl Graph {
    /// The first one that a search in depth comes upon, as in Salt. Each link is a step, and how
    /// it needs which other.
    fn cycle(&self) -> Vec<(usize, (Kind, usize))> {
        let mut is_clear = vec![false; self.steps.len()];
        for start in 0..self.steps.len() {
            // Each step on the way, with how many of its dependants have been tried.
            let mut trail = IndexMap::from([(start, 0)]);
            while let Some((&at, tried)) = trail.last_mut() {
                let Some(&Dependant { step: next, .. }) = self.steps[at].needed_by.get(*tried)
                else {
                    is_clear[at] = true;
                    trail.pop();
                    continue;
                };
                *tried += 1;
                if let Some(first) = trail.get_index_of(&next) {
                    let step = |at: usize| &self.steps[at];
                    let mut circle = Vec::from_iter(
                        trail[first..]
                            .iter()
                            .map(|(&at, tried)| (at, step(at).needed_by[tried - 1].kind)),
                    );
                    circle.retain(|(at, _)| step(*at).role != Role::Group);
                    let dependants = circle.iter().cycle().skip(1);
                    let links = circle.iter().zip(dependants);
                    return links
                        .map(|(&(needed, kind), it)| (it.0, (kind, needed)))
                        .collect();
                } else if !is_clear[next] {
                    trail.insert(next, 0);
                }
            }
        }
        Vec::new()
    }

    pub(super) fn describe_cycle(&self, chunks: &[Chunk]) -> String {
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
