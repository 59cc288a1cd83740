//! The files as the earlier states of a dry run would have left them. They exist only in memory.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::Host;
use super::files::Attributes;
use crate::data::locked;

/// Past this much content in all, only the names of further files are kept.
const MOST_KEPT: usize = 64 << 20;
const MOST_LINKS: u32 = 40;

#[derive(Clone)]
pub enum Thing {
    /// Without its content, where that is large or only a real run could make it.
    File(Option<Arc<[u8]>>),
    /// A new one, which holds only what is foreseen below it.
    Folder,
    Link(PathBuf),
    Gone,
}

#[derive(Clone)]
pub struct Node {
    pub thing: Thing,
    pub attributes: Attributes,
    /// In the place of an inode.
    pub number: u64,
}

/// By paths that lead through no link.
#[derive(Default)]
pub struct Foreseen {
    nodes: BTreeMap<PathBuf, Node>,
    count: u64,
    size: usize,
}

/// Where to look for what will be at a path.
pub enum Place {
    Disk(PathBuf),
    Memory(Node),
}

impl Foreseen {
    pub fn add(&mut self, path: PathBuf, mut thing: Thing, attributes: Attributes) {
        if let Thing::File(content) = &mut thing {
            self.size += content.as_ref().map_or(0, |content| content.len());
            content.take_if(|_| self.size > MOST_KEPT);
        }
        for below in Vec::from_iter(self.below(&path).map(|(below, _)| below.clone())) {
            self.nodes.remove(&below);
        }
        self.count += 1;
        let number = self.count;
        self.nodes.insert(
            path,
            Node {
                thing,
                attributes,
                number,
            },
        );
    }

    /// The path itself too.
    fn below<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Node)> {
        let from_here = self.nodes.range(path.to_owned()..);
        from_here.take_while(move |(below, _)| below.starts_with(path))
    }

    fn node(&self, path: &Path) -> Option<Node> {
        let (at, node) = path
            .ancestors()
            .find_map(|it| self.nodes.get_key_value(it))?;
        let thing = if at == path {
            node.thing.clone()
        } else {
            Thing::Gone
        };
        Some(Node { thing, ..*node })
    }

    /// The path without links; that at its end is followed only if `follow`.
    pub fn resolve(&self, path: &Path, follow: bool) -> PathBuf {
        self.walk(PathBuf::new(), path, follow, &mut { MOST_LINKS })
    }

    fn walk(&self, mut at: PathBuf, path: &Path, follow: bool, links_left: &mut u32) -> PathBuf {
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            match part {
                Component::CurDir => continue,
                Component::ParentDir => drop(at.pop()),
                _ => at.push(part),
            }
            let target = match self.node(&at).map(|node| node.thing) {
                Some(Thing::Link(target)) => Some(target),
                Some(_) => None,
                None => super::machine::machine().read_link(&at).ok(),
            };
            if let Some(target) = target.filter(|_| follow || parts.peek().is_some())
                && *links_left > 0
            {
                *links_left -= 1;
                at.pop();
                at = self.walk(at, &target, true, links_left);
            }
        }
        at
    }

    /// Whether something new will be at a path.
    pub fn brings(&self, path: &Path) -> bool {
        self.node(path)
            .is_some_and(|node| !matches!(node.thing, Thing::Gone))
    }

    pub fn has_folder(&self, path: &Path) -> bool {
        self.node(path)
            .is_some_and(|node| matches!(node.thing, Thing::Folder))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.nodes.keys()
    }
}

/// What one state of a dry run has looked for, and would make.
#[derive(Default)]
pub struct Notes {
    /// Paths, programs, accounts and services that were not there.
    pub missed: Vec<String>,
    /// The program of each query that failed.
    pub refused: Vec<String>,
    /// It has looked at a foreseen file.
    pub has_foreseen: bool,
    pub effects: Vec<(PathBuf, Thing, Attributes)>,
}

/// One state's view in a dry run.
#[derive(Clone, Default)]
pub struct Sight {
    /// `None` for code that may write, which must go by what is really there.
    pub foreseen: Option<Arc<Mutex<Foreseen>>>,
    pub notes: Arc<Mutex<Notes>>,
}

impl<C> Host<C> {
    fn foreseen<T>(&self, using: impl FnOnce(&Foreseen) -> Option<T>) -> Option<T> {
        let foreseen = locked(self.sight()?.foreseen.as_ref()?);
        (!foreseen.nodes.is_empty()).then(|| using(&foreseen))?
    }

    pub(in crate::sys) fn note(&self, noting: impl FnOnce(&mut Notes)) {
        if let Some(sight) = self.sight() {
            noting(&mut locked(&sight.notes));
        }
    }

    pub(super) fn place(&self, path: &Path, follow: bool) -> Place {
        let place = self.foreseen(|foreseen| {
            let real = foreseen.resolve(path.is_absolute().then_some(path)?, follow);
            Some(
                foreseen
                    .node(&real)
                    .map_or(Place::Disk(real), Place::Memory),
            )
        });
        if let Some(Place::Memory(_)) = place {
            self.note(|notes| notes.has_foreseen = true);
        }
        place.unwrap_or_else(|| Place::Disk(path.to_owned()))
    }

    pub(super) fn foreseen_real_path(&self, path: &Path) -> Option<PathBuf> {
        self.foreseen(|foreseen| path.is_absolute().then(|| foreseen.resolve(path, true)))
    }

    /// Amends a sorted listing of what is at most `depth` below a folder.
    pub(super) fn amend_listing(&self, folder: &Path, depth: usize, paths: &mut Vec<PathBuf>) {
        self.foreseen(|foreseen| {
            let real = foreseen.resolve(folder.is_absolute().then_some(folder)?, true);
            let inside = |path: &Path| real.join(path.strip_prefix(folder).unwrap_or(path));
            paths.retain(|path| foreseen.node(&inside(path)).is_none());
            let new = foreseen
                .below(&real)
                .filter(|(path, _)| foreseen.brings(path));
            let names = new.filter_map(|(path, _)| path.strip_prefix(&real).ok());
            let names = names.filter(|name| (1..=depth).contains(&name.components().count()));
            paths.extend(names.map(|name| folder.join(name)));
            paths.sort();
            Some(())
        });
    }

    /// Whether later states will be predicted from what this one would make.
    pub fn foresees(&self) -> bool {
        self.sight().is_some_and(|sight| sight.foreseen.is_some())
    }

    /// Notes what the running state would leave at a path, with any folders above it that are
    /// missing. It counts only in a dry run.
    pub fn foresee(&self, path: &Path, thing: Thing, attributes: Attributes) {
        let (true, Some(parent), Some(name)) = (self.foresees(), path.parent(), path.file_name())
        else {
            return;
        };
        let parent = self.real_path(parent);
        let kept = self
            .metadata(path)
            .ok()
            .flatten()
            .map(|it| Attributes::of(&it));
        let missing = parent.ancestors().take_while(|folder| !self.exists(folder));
        let mut effects = Vec::from_iter(missing.map(|folder| {
            let attributes = Attributes {
                mode: None,
                ..attributes
            };
            (folder.to_owned(), Thing::Folder, attributes)
        }));
        effects.reverse();
        effects.push((
            parent.join(name),
            thing,
            attributes.or(kept.unwrap_or_default()),
        ));
        self.note(|notes| notes.effects.extend(effects));
    }

    /// Notes that something is not there, since an earlier state may be about to bring it.
    pub fn missed(&self, what: impl std::fmt::Display) {
        self.note(|notes| notes.missed.push(what.to_string()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::files::Entry;

    #[test]
    fn a_host_reads_what_is_foreseen_through_links_and_the_disk_is_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let at = |name: &str| root.join(name);
        std::fs::create_dir_all(at("old/inner")).unwrap();
        std::fs::write(at("kept"), "real").unwrap();
        std::os::unix::fs::symlink("new", at("link")).unwrap();
        let sight = Sight {
            foreseen: Some(Arc::default()),
            ..Sight::default()
        };
        let host = Host::seeing(sight.clone());
        let none = Attributes::default();
        host.foresee(
            &at("new/deep/file"),
            Thing::File(Some(b"text"[..].into())),
            Attributes::mode(0o640),
        );
        host.foresee(&at("old"), Thing::Gone, none);
        host.foresee(&at("to-kept"), Thing::Link("kept".into()), none);
        for (path, thing, attributes) in std::mem::take(&mut locked(&sight.notes).effects) {
            locked(sight.foreseen.as_ref().unwrap()).add(path, thing, attributes);
        }

        assert_eq!(
            host.read_text(at("link/deep/file")).unwrap().unwrap(),
            "text"
        );
        assert_eq!(host.read_text(at("to-kept")).unwrap().unwrap(), "real");
        assert_eq!(
            host.metadata(at("new/deep/file")).unwrap().unwrap().mode() & 0o777,
            0o640
        );
        assert_eq!(host.entry(at("old/inner")).unwrap(), Entry::Missing);
        assert_eq!(
            host.entry(at("to-kept")).unwrap(),
            Entry::Link("kept".into())
        );
        assert_eq!(
            host.descendants(&root, false).unwrap(),
            [
                "kept",
                "link",
                "new",
                "new/deep",
                "new/deep/file",
                "to-kept"
            ]
            .map(at)
        );
        assert_eq!(host.children(at("link")).unwrap(), [at("link/deep")]);
        assert!(at("old/inner").exists() && !at("new").exists());
    }
}
