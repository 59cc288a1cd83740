//! `clean: True`: what in a folder no required state accounts for.

use std::collections::HashSet;

use crate::sys::unix::paths;
use super::recurse::{Selection, Tree};
use crate::data::pattern::{fnmatch, is_glob};
use crate::function::Binder;
use crate::modules::file::patterns::Patterns;
use crate::runtime::engine::LowState;
use crate::runtime::engine::graph::reference;
use crate::runtime::prelude::*;
use crate::sys::unix::removal::Removal;

/// The removal of all below `root` but `kept` and what `protected` finds.
pub fn unaccounted(root: &Path, mut kept: Vec<PathBuf>, spared: &Patterns, host: &Host) -> Result<Removal> {
    kept.extend(protected(root, spared, host)?);
    host.removal_of_rest(root, &kept)
}

/// What `spared` matches below `root`, with all in it, and what required states manage there.
pub fn protected(root: &Path, spared: &Patterns, host: &Host) -> Result<Vec<PathBuf>> {
    let mut paths = required_paths(root, host)?;
    let mut last_match: Option<PathBuf> = None;
    for path in if spared.is_empty() { Vec::new() } else { host.descendants(root, false)? } {
        if last_match.as_ref().is_none_or(|folder| !path.starts_with(folder)) {
            let relative = paths::to_text(path.strip_prefix(root)?);
            let is_match =
                spared.matches(&relative)? || (host.is_folder(&path) && spared.matches(&(relative + "/"))?);
            if !is_match {
                continue;
            }
            last_match = Some(path.clone());
        }
        paths.push(path);
    }
    Ok(paths)
}

/// What the `file` states that the running one requires have put below `root`.
fn required_paths(root: &Path, host: &Host) -> Result<Vec<PathBuf>> {
    let entries = host.chunk().and_then(|own| own.args.get("require")).map_or(&[][..], Value::items);
    let targets: HashSet<String> = entries
        .iter()
        .map(reference)
        .filter(|(module, _)| module == "file" || module == "id")
        .map(|(_, it)| it.to_string())
        .collect();
    let globs: Vec<&String> = targets.iter().filter(|target| is_glob(target)).collect();
    let is_target = |name: &String| targets.contains(name) || globs.iter().any(|glob| fnmatch(name, glob));
    let mut paths = Vec::new();
    for chunk in host.memo(|low: &mut LowState| low.0.clone()) {
        if !is_target(&chunk.id) && !is_target(&chunk.name.to_string()) {
            continue;
        }
        let path = PathBuf::from(host.expand_home(&chunk.name.to_string()));
        if !path.is_absolute() || !host.leads_through(&path, &host.real_path(root))? {
            continue;
        }
        if chunk.fun == "recurse" {
            let selection: Selection = Binder::new("file.recurse", chunk.args.clone().into(), |_| true).bind()?;
            paths.extend(Tree::list(&path, &selection, &host.with_saltenv(&chunk.saltenv))?.paths());
        } else if host.is_folder(&path) {
            paths.extend(host.descendants(&path, false)?);
        }
        paths.push(path);
    }
    Ok(paths)
}
