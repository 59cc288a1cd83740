//! What the review of a plan rests on beyond a state's prediction, which may hide its diff: the
//! files that it would replace, and what it would put there.

use std::path::{Path, PathBuf};

use crate::data::Map;
use crate::data::hash::Algorithm::Sha256;
use crate::sys::READER;
use crate::sys::foreseen::Thing;
use crate::wire::Chunk;

/// The key in a state's result.
pub const KEY: &str = "__basis__";

/// For each path: what is there now, and the hash of what would be.
pub fn of(chunk: &Chunk, made: &[(PathBuf, Thing)]) -> Map {
    let describe = |path: &Path, thing: Option<&Thing>| {
        let found = READER.metadata(path).ok().flatten();
        let now = found.map(|found| {
            let content = found.is_file().then(|| READER.digest(Sha256, path).ok());
            format!(
                "{} {} {} {content:?}",
                found.mode(),
                found.uid(),
                found.gid()
            )
        });
        let then = match thing {
            Some(Thing::File(Some(content))) => Sha256.of_bytes(content),
            _ => String::new(),
        };
        (path.to_owned(), vec![now.unwrap_or_default(), then])
    };
    let name = chunk.name.to_string();
    let named = Some(Path::new(&name)).filter(|path| path.is_absolute() && READER.is_file(path));
    let made = made.iter().map(|(path, thing)| describe(path, Some(thing)));
    named
        .map(|path| describe(path, None))
        .into_iter()
        .chain(made)
        .collect()
}
