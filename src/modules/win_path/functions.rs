//! The functions of `win_path`.

use super::folders::normal;
use super::{edit, read};
use crate::runtime::prelude::*;

arguments! {
    pub struct Folder {
        /// The folder.
        path: String,
    }

    pub struct Announcing {
        /// Tell the programs of this session.
        rehash: bool = true,
    }
}

exec! {
    /// On Windows: the folders of the system's `PATH`.
    "win_path.get_path" strict => get_path(NoArguments),
    /// On Windows: whether a folder is on the system's `PATH`.
    "win_path.exists" strict => exists(Folder),
    /// On Windows: put a folder on the system's `PATH`.
    "win_path.add" strict => add(Add {
        folder: Folder,
        /// Its place from 0, or from -1 for the last.
        index: Option<i64>,
        announcing: Announcing,
    }),
    /// On Windows: take a folder off the system's `PATH`.
    "win_path.remove" strict => remove(Remove {
        folder: Folder,
        announcing: Announcing,
    }),
    /// On Windows: tell the programs of this session that the environment has changed.
    "win_path.rehash" strict => rehash(NoArguments),
}

impl Announcing {
    /// The change is made, whether or not each window answers.
    fn finish(&self, live: &Live) -> Result<bool> {
        let told = self.rehash.then(|| live.announce_environment());
        told.transpose().map(|_| true)
    }
}

fn get_path(_: NoArguments, host: &Host) -> Result<Value> {
    Ok(read(host)?.0.iter().map(|folder| normal(folder)).collect())
}

fn exists(Folder { path }: Folder, host: &Host) -> Result<bool> {
    Ok(read(host)?.index_of(&path, None).is_some())
}

fn add(
    Add {
        folder,
        index,
        announcing,
    }: Add,
    live: &Live,
) -> Result<bool> {
    edit(live, &|old| old.with(&folder.path, index))?;
    announcing.finish(live)
}

fn remove(Remove { folder, announcing }: Remove, live: &Live) -> Result<bool> {
    edit(live, &|old| Ok(old.without(&folder.path)))?;
    announcing.finish(live)
}

fn rehash(_: NoArguments, live: &Live) -> Result<bool> {
    live.announce_environment()
}
