//! The requisites between states, as the user wrote them, and as DOT.

use indexmap::IndexSet;

use crate::data::Value;
use crate::runtime::engine::graph::{Graph, KINDS, reference};
use crate::wire::Chunk;

/// The chunk `from` has the requisite `keyword` on the chunk `to`.
#[derive(PartialEq, Eq, Hash)]
pub struct Relation {
    pub from: usize,
    pub keyword: &'static str,
    pub to: usize,
}

pub fn relations(chunks: &[Chunk], graph: &Graph) -> IndexSet<Relation> {
    let mut all = IndexSet::new();
    for (own, chunk) in chunks.iter().enumerate() {
        let keywords = KINDS.iter().map(|(keyword, _)| *keyword);
        for keyword in keywords.chain(["listen", "listen_in"]) {
            for entry in chunk.args.get(keyword).map_or(&[][..], Value::items) {
                let (module, target) = reference(entry);
                let target = target.to_string();
                let others = match keyword.starts_with("listen") {
                    true => graph.named(&module, &target).to_vec(),
                    false => graph
                        .namesakes(chunks, own, &module, &target)
                        .or_else(|| graph.matching(&module, &target))
                        .unwrap_or_default(),
                };
                all.extend(others.into_iter().map(|other| {
                    let (from, keyword, to) = match keyword {
                        "listen_in" => (other, "listen", own),
                        _ => (own, keyword, other),
                    };
                    Relation { from, keyword, to }
                }));
            }
        }
    }
    all
}

fn quoted(text: &str) -> String {
    let text = crate::secrets::job_mask().text(text);
    let text = text.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", text.replace('&', "&amp;").replace('\n', "\\n"))
}

/// As in Salt, an arrow leads from the state that runs first. Each SLS is a box.
pub fn dot(host: &str, chunks: &[Chunk], graph: &Graph) -> String {
    let mut by_sls = indexmap::IndexMap::<_, Vec<String>>::new();
    for &at in graph.sequence.iter().filter(|&&step| step < chunks.len()) {
        let chunk = &chunks[at];
        let mut label = format!("{}\n{}", chunk.function(), chunk.id);
        if chunk.name != *chunk.id {
            label += &format!("\n({})", chunk.name);
        }
        let (label, place) = (quoted(&label), quoted(&chunk.origin.to_string()));
        let nodes = by_sls.entry(chunk.sls.as_deref().unwrap_or_default());
        nodes
            .or_default()
            .push(format!("    s{at} [label={label}, tooltip={place}];"));
    }
    let mut lines = vec![
        format!("digraph {} {{", quoted(host)),
        "  rankdir=LR;".into(),
        "  node [shape=box];".into(),
    ];
    for (number, (sls, nodes)) in by_sls.into_iter().enumerate() {
        lines.push(format!("  subgraph cluster_{number} {{"));
        lines.push(format!("    label={};", quoted(sls)));
        lines.extend(nodes);
        lines.push("  }".into());
    }
    for Relation { from, keyword, to } in relations(chunks, graph) {
        let (first, then) = if keyword == "prereq" {
            (from, to)
        } else {
            (to, from)
        };
        lines.push(format!("  s{first} -> s{then} [label=\"{keyword}\"];"));
    }
    lines.push("}".into());
    lines.join("\n")
}
