//! `clean: True`: what in a folder no required state accounts for.

use std::collections::{BTreeSet, HashSet};

use super::served_tree::{Selection, Tree};
use crate::data::pattern::{fnmatch, is_glob};
use crate::function::Binder;
use crate::modules::file::patterns::Patterns;
use crate::runtime::engine::LowState;
use crate::runtime::engine::graph::reference;
use crate::runtime::prelude::*;
use crate::sys::paths;
use crate::sys::removal::Removal;

/// The removal of all below `root` but `kept` and what `protected` finds.
pub fn unaccounted(
    root: &Path,
    mut kept: Vec<PathBuf>,
    spared: &Patterns,
    host: &Host,
) -> Result<Removal> {
    kept.extend(protected(root, spared, host)?);
    host.removal_of_rest(root, &kept)
}

/// What `spared` matches below `root`, with all that it holds or links to there, and what required
/// states manage there.
pub fn protected(root: &Path, spared: &Patterns, host: &Host) -> Result<Vec<PathBuf>> {
    let mut pending = Vec::new();
    for path in if spared.is_empty() {
        Vec::new()
    } else {
        host.descendants(root, false)?
    } {
        if is_spared(&path, root, spared, host)? {
            pending.push(path);
        }
    }
    let real_root = host.real_path(root);
    let mut found = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if !found.insert(path.clone()) {
            continue;
        }
        match host.entry(&path)? {
            Entry::Folder => pending.extend(host.children(&path)?),
            Entry::Link(_) => {
                let target = host.real_path(&path);
                // A link back to the top would spare everything.
                let inside = target
                    .strip_prefix(&real_root)
                    .ok()
                    .filter(|_| target != real_root);
                pending.extend(inside.map(|relative| root.join(relative)));
            }
            _ => {}
        }
    }
    Ok(required_paths(root, host)?
        .into_iter()
        .chain(found)
        .collect())
}

fn is_spared(path: &Path, root: &Path, spared: &Patterns, host: &Host) -> Result<bool> {
    let (relative, whole) = (
        paths::to_text(path.strip_prefix(root)?),
        paths::to_text(path),
    );
    let matches = |slash: &str| -> Result<bool> {
        Ok(spared.matches(&format!("{relative}{slash}"))?
            || spared.matches_absolute(&format!("{whole}{slash}"))?)
    };
    Ok(matches("")? || (host.is_folder(path) && matches("/")?))
}

/// The states that some requisites of the running one name.
struct Targets {
    names: HashSet<String>,
    globs: Vec<String>,
}

impl Targets {
    fn of(requisites: &[&str], host: &Host) -> Targets {
        let given = requisites
            .iter()
            .filter_map(|requisite| host.chunk()?.args.get(requisite));
        let names: HashSet<String> = given
            .flat_map(Value::items)
            .map(reference)
            .filter(|(module, _)| module == "file" || module == "id")
            .map(|(_, target)| target.to_string())
            .collect();
        Targets {
            globs: names.iter().filter(|name| is_glob(name)).cloned().collect(),
            names,
        }
    }

    fn has(&self, name: &str) -> bool {
        self.names.contains(name) || self.globs.iter().any(|glob| fnmatch(name, glob))
    }
}

/// What the `file` states that the running one requires or watches have put below `root`.
fn required_paths(root: &Path, host: &Host) -> Result<Vec<PathBuf>> {
    let required = Targets::of(&["require"], host);
    let awaited = Targets::of(
        &[
            "require_any",
            "watch",
            "watch_any",
            "onchanges",
            "onchanges_any",
        ],
        host,
    );
    let real_root = host.real_path(root);
    let mut paths = Vec::new();
    for chunk in host.memo(|low: &mut LowState| low.0.clone()) {
        let name = chunk.name.to_string();
        let is_among = |targets: &Targets| targets.has(&chunk.id) || targets.has(&name);
        if !is_among(&required) && !is_among(&awaited) {
            continue;
        }
        let path = PathBuf::from(host.expand_home(&name));
        if !path.is_absolute() || !host.leads_through(&path, &real_root)? {
            continue;
        }
        // To require the folder itself keeps all in it, as in Salt. To watch it does not.
        if !is_among(&required) && chunk.fun != "recurse" && host.real_path(&path) == real_root {
            continue;
        }
        if chunk.fun == "recurse" {
            let selection: Selection =
                Binder::new("file.recurse", chunk.args.clone().into(), |_| true).bind()?;
            paths.extend(
                Tree::list(&path, &selection, &host.with_saltenv(&chunk.saltenv))?.paths(host)?,
            );
        } else if host.is_folder(&path) {
            paths.extend(host.descendants(&path, false)?);
        }
        paths.push(path);
    }
    Ok(paths)
}
