//! What `survey.py` learns of a Salt, kept until that Salt changes.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::data::hash::Algorithm;
use crate::data::{Map, json};
use crate::runtime::python::RUN_SCRIPT;
use crate::sys::helpers::Filter;

const SURVEY: &str = include_str!("survey.py");
/// The options that say what salt-ssh packs.
const PACKING: [&str; 4] = [
    "thin_extra_mods",
    "thin_exclude_saltexts",
    "thin_saltext_allowlist",
    "thin_saltext_blocklist",
];

#[derive(Deserialize)]
pub struct Catalogue {
    pub version: String,
    /// By kind.
    names: HashMap<String, HashSet<String>>,
    /// Files and folders, with the seconds and nanoseconds of their last change.
    watched: Vec<(PathBuf, i64, i64)>,
}

#[derive(Deserialize)]
pub struct Bundle {
    pub path: PathBuf,
    pub sha256: String,
    pub files: i64,
    watched: Vec<(PathBuf, i64, i64)>,
}

impl Catalogue {
    pub fn has(&self, kind: &str, name: &str) -> bool {
        self.names.get(kind).is_some_and(|all| all.contains(name))
    }
}

fn is_unchanged(watched: &[(PathBuf, i64, i64)]) -> bool {
    watched.iter().all(|(path, seconds, nanoseconds)| {
        let found = path.metadata();
        found.is_ok_and(|found| (found.mtime(), found.mtime_nsec()) == (*seconds, *nanoseconds))
    })
}

pub struct Cache {
    python: PathBuf,
    packing: String,
    pub folder: PathBuf,
}

impl Cache {
    pub fn new(python: &Path, opts: &Map) -> Result<Cache> {
        let packing = PACKING
            .iter()
            .filter_map(|key| Some((*key, opts.get(key)?)));
        let packing = json::dump(&Map::from_iter(packing).into(), json::ONE_LINE);
        let search = std::env::var("PYTHONPATH").unwrap_or_default();
        let key = format!("{} {search} {packing} {SURVEY}", python.display());
        let folder = Path::new(opts.get_str("cachedir").context("there is no cachedir")?)
            .join("brine-salt")
            .join(&Algorithm::Sha256.of_bytes(key.as_bytes())[..16]);
        let made = DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&folder);
        made.with_context(|| format!("cannot make {}; set `cachedir`", folder.display()))?;
        Ok(Cache {
            python: python.to_owned(),
            packing,
            folder,
        })
    }

    pub fn catalogue(&self) -> Result<Catalogue> {
        self.survey("catalogue", |kept: &Catalogue| is_unchanged(&kept.watched))
    }

    pub fn bundle(&self, catalogue: &Catalogue) -> Result<Bundle> {
        self.survey("bundle", |kept: &Bundle| {
            kept.path.is_file() && kept.watched == catalogue.watched
        })
    }

    /// The script leaves its answer in a file of the task's name.
    fn survey<T: DeserializeOwned>(&self, task: &str, holds: impl Fn(&T) -> bool) -> Result<T> {
        let file = self.folder.join(format!("{task}.json"));
        let read = || anyhow::Ok(serde_json::from_slice::<T>(&fs::read(&file)?)?);
        if let Some(kept) = read().ok().filter(holds) {
            return Ok(kept);
        }
        let words = ["-c", RUN_SCRIPT, SURVEY, task].map(OsStr::new);
        let arguments = [&words[..], &[file.as_ref()]].concat();
        let run = |survey: Filter| survey.run(self.packing.as_bytes(), &mut std::io::sink());
        let ended = Filter::start(self.python.as_ref(), &arguments).and_then(run);
        let last_line = |said: std::io::Error| {
            anyhow::anyhow!("{}", said.to_string().lines().last().unwrap_or_default())
        };
        ended.map_err(last_line).and_then(|()| read()).with_context(|| {
            format!(
                "cannot borrow from the Salt of {}; mend it, or set `borrow_salt` to another or \
                 to False",
                self.python.display()
            )
        })
    }
}
