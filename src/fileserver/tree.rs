//! One environment's files: several folders laid over each other, of which the first that has a
//! path wins.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::version::Version;
use super::{Snapshot, copy_unchanged};
use crate::data::hash::Algorithm;
use crate::data::pattern::{Pattern, fnmatch, is_glob};
use crate::data::{Map, cores, locked};
use crate::roster::Fields;
use crate::sys::paths;
use crate::template::{self, Files};
use crate::wire::{FileInfo, Listing};

/// Files up to this size are read once for all hosts, and their hash is sent unasked.
pub const SMALL: u64 = 256 << 10;

/// Computed for the first host that asks. The others get the same answer, or the same error.
type Once<T> = OnceLock<Result<T, String>>;

#[derive(Clone)]
pub struct Root {
    pub folder: PathBuf,
    /// Where it appears in the tree; empty for the top.
    pub mountpoint: String,
    /// A checkout that links may not lead out of, since whoever can commit could else read the
    /// controller's files.
    pub confines: Option<PathBuf>,
}

impl From<PathBuf> for Root {
    fn from(folder: PathBuf) -> Root {
        Root {
            folder,
            mountpoint: String::new(),
            confines: None,
        }
    }
}

impl Root {
    fn admits(&self, file: &Path) -> bool {
        self.confines.as_ref().is_none_or(|checkout| {
            file.canonicalize()
                .is_ok_and(|real| real.starts_with(checkout))
        })
    }
}

/// `file_ignore_glob` and `file_ignore_regex`.
#[derive(Clone, Default)]
pub struct Ignored {
    globs: Vec<String>,
    patterns: Vec<Pattern>,
}

impl Ignored {
    pub fn new(opts: &Map) -> Result<Ignored> {
        let patterns = Fields(opts)
            .list("file_ignore_regex")
            .iter()
            .map(|source| Pattern::new(source, 0))
            .collect::<Result<_>>();
        Ok(Ignored {
            globs: Fields(opts).list("file_ignore_glob"),
            patterns: patterns.context("file_ignore_regex")?,
        })
    }

    fn covers(&self, path: &str) -> bool {
        self.globs.iter().any(|glob| fnmatch(path, glob))
            || self
                .patterns
                .iter()
                .any(|pattern| matches!(pattern.search(path), Ok(Some(_))))
    }
}

#[derive(Default)]
pub struct Tree {
    roots: Vec<Root>,
    ignored: Ignored,
    /// What it has comes before the disk.
    snapshot: Arc<Snapshot>,
    contents: Mutex<HashMap<Version, Arc<[u8]>>>,
    hashes: Mutex<HashMap<Version, Arc<Once<String>>>>,
    sls_names: Once<BTreeSet<String>>,
}

/// A path as the tree names it: without `.`, `..` or needless slashes.
pub fn tidy(path: &str) -> Result<String> {
    template::join("", path)
        .with_context(|| format!("salt://{path} is refused: it leads out of the roots"))
}

/// Whether a walk met a missing path, or a link that dangles or loops.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    let code = error.io_error().map(std::io::Error::raw_os_error);
    matches!(
        code,
        None | Some(Some(
            libc::ENOENT | libc::ENOTDIR | libc::ELOOP | libc::ENAMETOOLONG
        ))
    )
}

/// With links resolved. That takes a system call for each part of a path, so each folder is
/// resolved once.
fn real_place(
    entry: &walkdir::DirEntry,
    folders: &mut HashMap<PathBuf, PathBuf>,
) -> Result<PathBuf> {
    let real = |path: &Path| {
        path.canonicalize()
            .with_context(|| format!("cannot read {}", path.display()))
    };
    let is_plain = entry.depth() > 0 && !entry.path_is_symlink();
    let Some(folder) = entry.path().parent().filter(|_| is_plain) else {
        return real(entry.path());
    };
    if !folders.contains_key(folder) {
        folders.insert(folder.to_owned(), real(folder)?);
    }
    Ok(folders[folder].join(entry.file_name()))
}

/// What is below a folder, by its path in the tree.
#[derive(Default)]
struct Walk {
    entries: BTreeMap<String, walkdir::DirEntry>,
    /// The links that dangle or loop here, which on a host they may not.
    dead_links: BTreeMap<String, PathBuf>,
}

impl Tree {
    pub fn new(roots: Vec<Root>) -> Tree {
        Tree {
            roots,
            ..Tree::default()
        }
    }

    pub fn ignoring(self, ignored: Ignored) -> Tree {
        Tree { ignored, ..self }
    }

    pub fn frozen(self, snapshot: Arc<Snapshot>) -> Tree {
        Tree { snapshot, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// Where a file is on the controller's disk.
    pub fn find(&self, path: &str) -> Result<Option<PathBuf>> {
        let path = tidy(path)?;
        for root in self.roots.iter().filter(|_| !self.ignored.covers(&path)) {
            let Ok(relative) = Path::new(&path).strip_prefix(&root.mountpoint) else {
                continue;
            };
            let file = root
                .folder
                .join(paths::from_text(&relative.to_string_lossy()));
            match file.metadata() {
                _ if root.confines.is_none() && self.snapshot.get(&file).is_some() => {
                    return Ok(Some(file));
                }
                Ok(found) if found.is_file() && root.admits(&file) => return Ok(Some(file)),
                Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => {
                    return Err(error).with_context(|| format!("cannot read {}", file.display()));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    pub fn read(&self, path: &str) -> Result<Option<Arc<[u8]>>> {
        self.find(path)?.map(|file| self.content(&file)).transpose()
    }

    pub fn files(self: &Arc<Self>) -> Files {
        let tree = self.clone();
        Arc::new(move |path| tree.read(path))
    }

    /// With links resolved.
    pub fn real(&self, file: &Path) -> Option<PathBuf> {
        let kept = self.snapshot.get(file).map(|kept| kept.real.clone());
        kept.or_else(|| file.canonicalize().ok())
    }

    pub fn copy(&self, file: &Path, into: &mut dyn std::io::Write) -> Result<()> {
        match self.snapshot.get(file) {
            Some(kept) => Ok(into.write_all(&kept.content)?),
            None => copy_unchanged(file, into),
        }
    }

    pub fn content(&self, file: &Path) -> Result<Arc<[u8]>> {
        if let Some(kept) = self.snapshot.get(file) {
            return Ok(kept.content.clone());
        }
        let version = Version::at(file)?;
        if let Some(content) = locked(&self.contents).get(&version) {
            return Ok(content.clone());
        }
        let mut bytes = Vec::new();
        copy_unchanged(file, &mut bytes)?;
        let content: Arc<[u8]> = bytes.into();
        if content.len() as u64 <= SMALL {
            locked(&self.contents).insert(version, content.clone());
        }
        Ok(content)
    }

    pub fn info(&self, file: &Path) -> Result<FileInfo> {
        if let Some(kept) = self.snapshot.get(file) {
            return Ok(FileInfo {
                size: kept.content.len() as u64,
                mode: kept.mode,
                sha256: Some(self.hash(file)?),
            });
        }
        let found = file
            .metadata()
            .with_context(|| format!("cannot read {}", file.display()))?;
        let sha256 = (found.len() <= SMALL)
            .then(|| self.hash_of(file, Version::of(&found)))
            .transpose()?;
        Ok(FileInfo {
            size: found.len(),
            mode: found.permissions().mode() & 0o7777,
            sha256,
        })
    }

    pub fn hash(&self, file: &Path) -> Result<String> {
        match self.snapshot.get(file) {
            Some(kept) => Ok(Algorithm::Sha256.of_bytes(&kept.content)),
            None => self.hash_of(file, Version::at(file)?),
        }
    }

    /// Hosts that ask at the same time wait for one reading.
    fn hash_of(&self, file: &Path, version: Version) -> Result<String> {
        let cell = locked(&self.hashes).entry(version).or_default().clone();
        let compute = || crate::sys::READER.digest(Algorithm::Sha256, file);
        let hash = cell.get_or_init(|| compute().map_err(|error| format!("{error:#}")));
        hash.clone().map_err(anyhow::Error::msg)
    }

    /// What is below a folder, of those paths that `wanted` accepts. It is given each path and
    /// where that is on disk, with links resolved.
    pub fn list(&self, folder: &str, wanted: &dyn Fn(&str, &Path) -> bool) -> Result<Listing> {
        let (mut files, mut folders, mut links) = (Vec::new(), Vec::new(), Vec::new());
        let Walk {
            entries,
            dead_links,
        } = self.walk(&tidy(folder)?)?;
        for (path, link) in dead_links {
            // It leads to no place by which to judge it, so its folder stands in.
            if !entries.contains_key(&path)
                && wanted(&path, &link.with_file_name(".").canonicalize()?)
            {
                links.push((path, paths::to_text(&link.read_link()?)));
            }
        }
        let mut real_folders = HashMap::new();
        for (path, entry) in entries {
            if !wanted(&path, &real_place(&entry, &mut real_folders)?) {
                continue;
            }
            if entry.path_is_symlink() {
                links.push((path.clone(), paths::to_text(&entry.path().read_link()?)));
            }
            match entry.file_type().is_dir() {
                true => folders.push(path),
                false => files.push((path, entry)),
            }
        }
        let describe = |(path, entry): &(String, walkdir::DirEntry)| {
            Ok((path.clone(), self.info(entry.path())?))
        };
        Ok(Listing {
            files: cores::map(&files, describe)?,
            folders,
            links,
        })
    }

    fn walk(&self, folder: &str) -> Result<Walk> {
        let mut found = Walk::default();
        for root in &self.roots {
            let start = match Path::new(folder).strip_prefix(&root.mountpoint) {
                Ok(relative) => root.folder.join(relative),
                Err(_) if Path::new(&root.mountpoint).starts_with(folder) => root.folder.clone(),
                Err(_) => continue,
            };
            let name = |place: &Path| -> Result<Option<String>> {
                let relative = paths::to_text(place.strip_prefix(&root.folder)?);
                let path = tidy(&format!("{}/{relative}", root.mountpoint))?;
                Ok((!path.is_empty() && !self.ignored.covers(&path)).then_some(path))
            };
            let entries = WalkDir::new(&start).follow_links(true).into_iter();
            for entry in entries
                .filter_entry(|entry| entry.file_name() != ".git" && root.admits(entry.path()))
            {
                match entry {
                    Ok(entry) if entry.file_type().is_dir() || entry.file_type().is_file() => {
                        if let Some(path) = name(entry.path())? {
                            found.entries.entry(path).or_insert(entry);
                        }
                    }
                    Ok(_) => {}
                    // To leave out what cannot be read would let `clean: True` delete it.
                    Err(error) if !leads_nowhere(&error) => return Err(error.into()),
                    Err(error) => {
                        // A folder that is itself such a link is missing, not empty.
                        let link = error
                            .path()
                            .filter(|place| *place != start && place.is_symlink());
                        let Some(link) = link else { continue };
                        if let Some(path) = name(link)? {
                            found.dead_links.entry(path).or_insert(link.to_owned());
                        }
                    }
                }
            }
        }
        Ok(found)
    }

    /// The path and content of `a.b`: `a/b.sls`, or else `a/b/init.sls`.
    pub fn sls(&self, name: &str) -> Result<Option<(String, Arc<[u8]>)>> {
        let stem = name.replace('.', "/");
        for path in [format!("{stem}.sls"), format!("{stem}/init.sls")] {
            if let Some(content) = self.read(&path)? {
                return Ok(Some((tidy(&path)?, content)));
            }
        }
        Ok(None)
    }

    /// The names that a glob matches. Anything else, and a glob that matches nothing, stands for
    /// itself.
    pub fn sls_matching(&self, pattern: &str) -> Result<Vec<String>> {
        let mut matching = Vec::new();
        if is_glob(pattern) {
            let name = |path: String| {
                Some(
                    path.strip_suffix("/init.sls")
                        .or(path.strip_suffix(".sls"))?
                        .replace('/', "."),
                )
            };
            let all = || {
                Ok(self
                    .walk("")
                    .map_err(|error| error.to_string())?
                    .entries
                    .into_keys()
                    .filter_map(name)
                    .collect())
            };
            let names = self
                .sls_names
                .get_or_init(all)
                .as_ref()
                .map_err(|error| anyhow::Error::msg(error.clone()))?;
            matching.extend(names.iter().filter(|name| fnmatch(name, pattern)).cloned());
        }
        Ok(if matching.is_empty() {
            vec![pattern.to_owned()]
        } else {
            matching
        })
    }
}
