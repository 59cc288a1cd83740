//! The states that some states cannot run without.

use crate::data::{Value, pattern};
use crate::runtime::engine::graph::reference;
use crate::runtime::engine::keywords::REQUISITES;
use crate::wire::Chunk;

/// The chunks at `wanted`, and all that their requisites lead to. Mistakes elsewhere in the files
/// do not matter.
pub fn with_needs(chunks: Vec<Chunk>, mut wanted: Vec<usize>) -> Vec<Chunk> {
    let mut is_needed = vec![false; chunks.len()];
    let mut followed = std::collections::HashSet::new();
    while let Some(index) = wanted.pop() {
        if std::mem::replace(&mut is_needed[index], true) {
            continue;
        }
        // `listen_in` is the one `_in` form that the engine reads.
        let keywords = REQUISITES
            .iter()
            .filter(|keyword| !keyword.ends_with("_in") || **keyword == "listen_in");
        for entry in keywords
            .filter_map(|keyword| chunks[index].args.get(keyword))
            .flat_map(Value::items)
        {
            let (module, target) = reference(entry);
            let target = target.to_string();
            if !followed.insert((module.clone(), target.clone())) {
                continue;
            }
            wanted.extend(
                (0..chunks.len()).filter(|&other| {
                    !is_needed[other] && is_named(&chunks[other], &module, &target)
                }),
            );
        }
    }
    chunks
        .into_iter()
        .zip(is_needed)
        .filter_map(|(chunk, is_needed)| is_needed.then_some(chunk))
        .collect()
}

fn is_named(chunk: &Chunk, module: &str, target: &str) -> bool {
    let fits =
        |name: &str| name == target || pattern::is_glob(target) && pattern::fnmatch(name, target);
    if module == "sls" {
        return chunk
            .sls
            .iter()
            .chain(&chunk.included_from)
            .any(|sls| fits(sls));
    }
    (module == "id" || module == chunk.state)
        && (fits(&chunk.id) || chunk.name.as_str().is_some_and(fits))
}
