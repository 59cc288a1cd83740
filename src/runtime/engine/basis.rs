//! What the review of a plan rests on beyond a state's prediction, which may hide its diff: the
//! files that it would replace or remove, those that it would copy, and what it would put there.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use crate::data::hash::Algorithm::Sha256;
use crate::data::{Map, Value};
use crate::sys::READER;
use crate::sys::foreseen::Thing;
use crate::wire::Chunk;

/// The key in a state's result.
pub const KEY: &str = "__basis__";
/// With one of these, a state may destroy what is below the path that it names.
const OVERWRITING: [&str; 4] = ["force", "overwrite", "clean_parent", "source_hash_update"];

/// For each path: what is there now, and the hash of what would be.
pub fn of(chunk: &Chunk, changes: &Map, made: &[(PathBuf, Thing)]) -> Map {
    // A state's name is mostly among what it makes too, and the file is read once.
    let mut paths = IndexMap::new();
    let mut add = |path: &Path, is_whole: bool, then: String| {
        paths.insert(path.to_owned(), (is_whole, then));
    };
    let overwrites = OVERWRITING.iter().any(|key| chunk.args.is_set(key))
        || chunk.state == "archive" && chunk.args.is_set("clean");
    on_host(&chunk.name).inspect(|path| add(path, overwrites, String::new()));
    let sources = ["source", "sources"].map(|key| chunk.args.get(key));
    let others = sources.into_iter().chain([changes.get("removed")]);
    for path in others.flatten().flat_map(Value::items).filter_map(on_host) {
        add(&path, true, String::new());
    }
    for (path, thing) in made {
        match thing {
            Thing::Folder if overwrites => {}
            Thing::Folder => add(path, false, String::new()),
            Thing::File(Some(content)) => add(path, true, Sha256.of_bytes(content)),
            _ => add(path, true, String::new()),
        }
    }
    let sides = |(path, (is_whole, then)): (PathBuf, _)| {
        let now = describe(&path, is_whole);
        (path, vec![now, then])
    };
    paths.into_iter().map(sides).collect()
}

fn on_host(value: &Value) -> Option<PathBuf> {
    let path = Path::new(value.as_str()?.trim_start_matches("file://"));
    let is_there = path.is_absolute() && (READER.exists(path) || READER.is_link(path));
    is_there.then(|| path.to_owned())
}

/// With `is_whole`, a folder counts with all that is in it.
fn describe(path: &Path, is_whole: bool) -> String {
    let mut now = String::new();
    if let Ok(Some(found)) = READER.metadata(path) {
        let content = found.is_file().then(|| READER.digest(Sha256, path).ok());
        let (mode, uid, gid) = (found.mode(), found.uid(), found.gid());
        now = format!("{mode} {uid} {gid} {content:?}");
        if is_whole && found.is_dir() && !READER.is_link(path) && path.parent().is_some() {
            now += &stamp_of_all_in(path);
        }
    }
    if READER.is_link(path) {
        now += &format!(" {:?}", READER.entry(path).ok());
    }
    now
}

/// A folder may be too large to read. Any write to a file moves its `ctime`.
fn stamp_of_all_in(folder: &Path) -> String {
    let stamp = |path: PathBuf| {
        let found = READER.link_metadata(&path).ok().flatten();
        let time = found.map(|it| (it.ctime(), it.ctime_nsec()));
        format!("{path:?} {time:?}")
    };
    let paths = READER.descendants(folder, false).unwrap_or_default();
    Sha256.of_bytes(String::from_iter(paths.into_iter().map(stamp)).as_bytes())
}
