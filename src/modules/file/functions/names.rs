//! Paths as text, by the rules of Python's `os.path`. These need no host.

use super::AtPath;
use crate::runtime::prelude::*;

exec! {
    /// All of a path but its last part.
    "file.dirname" strict => dirname(AtPath),
    /// The last part of a path.
    "file.basename" strict => basename(AtPath),
    /// A path without `.`, `..` and doubled slashes.
    "file.normpath" strict => normpath(AtPath),
    /// The name of a parent folder: `..`.
    "file.pardir" strict => pardir(NoArguments),
    /// Parts joined into a path. An absolute part drops those before it.
    "file.join" strict => join(Parts {
        /// The parts.
        args: Varargs,
    }),
}

fn dirname(AtPath { path }: AtPath, _: &Scope) -> Result<String> {
    let head = &path[..path.rfind('/').map_or(0, |at| at + 1)];
    Ok(Some(head.trim_end_matches('/'))
        .filter(|trimmed| !trimmed.is_empty())
        .unwrap_or(head)
        .to_owned())
}

fn basename(AtPath { path }: AtPath, _: &Scope) -> Result<String> {
    Ok(path.rsplit('/').next().unwrap_or_default().to_owned())
}

fn normpath(AtPath { path }: AtPath, _: &Scope) -> Result<String> {
    let (root, mut parts) = (if path.starts_with('/') { "/" } else { "" }, Vec::new());
    for part in path.split('/').filter(|part| !["", "."].contains(part)) {
        let climbs =
            part == ".." && (parts.pop_if(|last| *last != "..").is_some() || !root.is_empty());
        if !climbs {
            parts.push(part);
        }
    }
    Ok(Some(root.to_owned() + &parts.join("/"))
        .filter(|path| !path.is_empty())
        .unwrap_or(".".into()))
}

fn pardir(_: NoArguments, _: &Scope) -> Result<&'static str> {
    Ok("..")
}

fn join(Parts { args }: Parts, _: &Scope) -> Result<PathBuf> {
    Ok(args.texts().into_iter().collect())
}
