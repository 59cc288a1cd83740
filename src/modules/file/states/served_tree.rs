//! Which files, folders and links of a `salt://` folder go where on the host.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Component;

use crate::modules::file::patterns::{Patterns, selects};
use crate::runtime::http;
use crate::runtime::prelude::*;
use crate::sys::paths;
use crate::wire::FileRef;

arguments! {
    pub struct Selection {
        /// The `salt://` folder; of a list, the first that exists.
        source: Vec<String>,
        /// Take every folder of the list; where they overlap, the first wins.
        merge: bool,
        /// Take only paths that match: shell patterns, or `E@` and a regular expression.
        include_pat: Patterns,
        /// Neither take nor clean paths that match.
        exclude_pat: Patterns,
        /// How many levels of folders to go down, in copying and in cleaning.
        maxdepth: Option<usize>,
        /// Create empty folders too.
        include_empty: bool,
        /// Copy links as links.
        keep_symlinks: bool,
    }
}

/// What a folder should hold, by path on the host.
#[derive(Default)]
pub struct Tree {
    pub files: BTreeMap<PathBuf, FileRef>,
    pub folders: BTreeSet<PathBuf>,
    pub links: BTreeMap<PathBuf, PathBuf>,
    /// With `include_empty`, Salt also visits the folder itself as `.`.
    pub itself: Option<PathBuf>,
    /// Where the source has a link that leads to nothing to copy.
    unserved: BTreeSet<PathBuf>,
}

impl Tree {
    pub fn list(root: &Path, selection: &Selection, scope: &Scope) -> Result<Tree> {
        let (mut tree, mut found) = (Tree::default(), false);
        for source in &selection.source {
            let invalid = || {
                format!(
                    "Invalid source '{}' (must be a salt:// URI)",
                    http::redact(source)
                )
            };
            let folder = FileRef::from_url(source, scope.saltenv())
                .with_context(invalid)?
                .tidied()?;
            let listing = scope.served_listing(&folder)?;
            ensure!(
                listing.files.iter().all(|(path, _)| *path != folder.path),
                "{source} is a file, not a folder; use file.managed for it"
            );
            if listing.files.is_empty() && listing.folders.is_empty() && listing.links.is_empty() {
                continue;
            }
            found = true;
            let place = |path: &str, tree: &Tree| -> Result<Option<PathBuf>> {
                let relative = Path::new(path)
                    .strip_prefix(&folder.path)?
                    .to_string_lossy();
                let is_taken =
                    |path: &Path| tree.files.contains_key(path) || tree.links.contains_key(path);
                let place = root.join(paths::from_text(&relative));
                let is_wanted = selection.takes(&relative)?
                    && !selection
                        .exclude_pat
                        .matches_absolute(&paths::to_text(&place))?;
                // Nothing is in the way of a folder that is in the tree already.
                let is_reachable = place.parent().is_none_or(|folder| {
                    tree.folders.contains(folder) || !folder.ancestors().any(is_taken)
                });
                let is_free = is_reachable && !tree.has_folder(&place) && !is_taken(&place);
                Ok((is_wanted && is_free).then_some(place))
            };
            let served: BTreeSet<_> = listing
                .files
                .iter()
                .map(|(path, _)| path)
                .chain(&listing.folders)
                .collect();
            let folders: BTreeSet<_> = listing.folders.iter().map(Path::new).collect();
            let mut kept_links = BTreeSet::new();
            for (path, target) in &listing.links {
                kept_links.extend(selection.keep_symlinks.then_some(Path::new(path)));
                let Some(place) = place(path, &tree)? else {
                    continue;
                };
                let target = paths::from_text(target);
                // An earlier source may have put something of the other kind at its target.
                let misleads = match folders.contains(Path::new(path)) {
                    true => tree.files.contains_key(&led_to(&place, &target)),
                    false => served.contains(path) && tree.has_folder(&led_to(&place, &target)),
                };
                if selection.keep_symlinks && !misleads {
                    tree.links.insert(place, target);
                } else if selection.keep_symlinks || !served.contains(path) {
                    tree.unserved.insert(place);
                }
            }
            let is_own = |path: &str| {
                !Path::new(path)
                    .ancestors()
                    .any(|it| kept_links.contains(it))
            };
            for (path, _) in listing.files.iter().filter(|(path, _)| is_own(path)) {
                if let Some(place) = place(path, &tree)? {
                    tree.folders.extend(place.parent().map(Path::to_owned));
                    tree.files.insert(
                        place,
                        FileRef {
                            saltenv: folder.saltenv.clone(),
                            path: path.clone(),
                        },
                    );
                }
            }
            if selection.include_empty {
                for path in listing.folders.iter().filter(|path| is_own(path)) {
                    let place = place(path, &tree)?;
                    tree.folders.extend(place);
                }
            } else {
                // Salt starts each link's target from the top of the source.
                let top = Path::new(&folder.path).join("link");
                tree.drop_links_to_nothing(|target| folders.contains(&*led_to(&top, target)));
            }
            if selection.include_empty && selection.include_pat.is_empty() {
                tree.itself = Some(root.join("."));
            }
            if !selection.merge {
                break;
            }
        }
        ensure!(found, "none of the specified sources were found");
        Ok(tree)
    }

    fn has_folder(&self, path: &Path) -> bool {
        let next = self.folders.range(path.to_owned()..).next();
        next.is_some_and(|folder| folder.starts_with(path))
    }

    /// Leaves out the links to folders of the source that are not copied, and the links to those.
    fn drop_links_to_nothing(&mut self, is_folder: impl Fn(&Path) -> bool) {
        while let Some(link) = self.links.iter().find_map(|(link, target)| {
            let end = led_to(link, target);
            let is_copied = || {
                self.has_folder(&end)
                    || self.files.contains_key(&end)
                    || end.ancestors().any(|path| self.links.contains_key(path))
                    || self.links.keys().any(|path| path.starts_with(&end))
            };
            (is_folder(target) && !is_copied()).then(|| link.clone())
        }) {
            self.links.remove(&link);
            self.unserved.insert(link);
        }
    }

    /// All that the source accounts for.
    pub fn paths(&self, host: &Host) -> Result<Vec<PathBuf>> {
        let named = self
            .files
            .keys()
            .chain(&self.folders)
            .chain(self.links.keys());
        let mut paths: Vec<_> = named.chain(&self.unserved).cloned().collect();
        for folder in self
            .unserved
            .iter()
            .filter(|path| host.is_folder(path) && !host.is_link(path))
        {
            paths.extend(host.descendants(folder, false)?);
        }
        Ok(paths)
    }
}

/// Where a link leads, going by the names alone.
fn led_to(link: &Path, target: &Path) -> PathBuf {
    let mut end = link.with_file_name("");
    for part in target.components() {
        match part {
            Component::ParentDir => drop(end.pop()),
            part => end.push(part),
        }
    }
    end
}

impl Selection {
    fn takes(&self, relative: &str) -> Result<bool> {
        let depth = Path::new(relative).components().count();
        let is_shallow = depth > 0 && self.maxdepth.is_none_or(|deepest| depth - 1 <= deepest);
        Ok(is_shallow && selects(relative, &self.include_pat, &self.exclude_pat)?)
    }
}
