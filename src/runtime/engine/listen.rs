//! `listen` and `listen_in`: the `mod_watch` calls that follow the last state.

use std::sync::Arc;

use indexmap::IndexSet;

use super::graph::{Graph, reference};
use crate::data::Value;
use crate::runtime::plan::Outcome;
use crate::wire::Chunk;

/// The calls that are due, and a made-up state with its failure for each reference that names
/// nothing.
pub fn listeners(
    chunks: &[Arc<Chunk>],
    graph: &Graph,
    changed: &dyn Fn(usize) -> bool,
) -> (Vec<Chunk>, Vec<(Chunk, Outcome)>) {
    let mut due = IndexSet::new();
    let mut unknown = IndexSet::new();
    let in_order = graph
        .sequence
        .iter()
        .map(|&step| &chunks[graph.steps[step].chunk]);
    for chunk in in_order {
        let own = graph.named(&chunk.state, &chunk.id);
        for keyword in ["listen", "listen_in"] {
            for entry in chunk.args.get(keyword).map_or(&[][..], Value::items) {
                let (module, target) = reference(entry);
                let named = graph.named(&module, &target.to_string());
                if named.is_empty() {
                    unknown.insert((module, target.to_string()));
                }
                let (sources, listeners) = if keyword == "listen" {
                    (named, own)
                } else {
                    (own, named)
                };
                if sources.iter().any(|&source| changed(source)) {
                    due.extend(listeners.iter().copied());
                }
            }
        }
    }
    let listener = |index: usize| Chunk {
        id: format!("listener_{}", chunks[index].id),
        ..super::as_mod_watch(&chunks[index])
    };
    let mistake = |(module, target): (String, String)| {
        let chunk = Chunk {
            id: format!("listen_{target}"),
            name: format!("listen_{module}").into(),
            state: "Listen_Error".into(),
            fun: "Listen_Error".into(),
            ..Chunk::default()
        };
        let failure = Outcome::failed(format!(
            "Referenced state {module}: {target} does not exist"
        ));
        (
            chunk,
            failure.with_extra("name", format!("listen_{module}:{target}")),
        )
    };
    (
        due.into_iter().map(listener).collect(),
        unknown.into_iter().map(mistake).collect(),
    )
}
