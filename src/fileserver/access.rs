//! What one host may be served. A host that is broken into must learn nothing that was meant for
//! others.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};

use super::tree::{SMALL, Tree, tidy};
use super::{Fileserver, Roots};
use crate::data::hash::Algorithm;
use crate::data::{Map, locked};
use crate::roster::Fields;
use crate::runtime::gpg;
use crate::wire::{FileAhead, FileRef, Listing};

/// The controller's own files, which no host gets even where a root holds them or links to them.
pub struct Private {
    /// `None` if the operator has made it a file root, and then only the files that brine reads
    /// there are private.
    config_folder: Option<PathBuf>,
    secrets: Vec<PathBuf>,
    pillar_roots: Vec<PathBuf>,
    file_roots: Vec<PathBuf>,
}

impl Private {
    pub fn new(opts: &Map, file_roots: &Roots, pillar_roots: &Roots) -> Private {
        let real = |paths: Vec<PathBuf>| {
            paths
                .iter()
                .filter_map(|path| path.canonicalize().ok())
                .collect()
        };
        let config = PathBuf::from(opts.get_str("config_dir").unwrap_or("/etc/salt"));
        let named = ["pki_dir", "roster_file", "ssh_priv"]
            .into_iter()
            .filter_map(|key| opts.get_str(key).map(PathBuf::from));
        let beside = [
            "master", "master.d", "minion", "minion.d", "roster", "roster.d", "Saltfile", "pki",
        ]
        .map(|name| config.join(name));
        let records = opts
            .get_str("cachedir")
            .map(|cache| Path::new(cache).join("brine-jobs"));
        let file_roots: Vec<PathBuf> = real(file_roots.all_folders());
        Private {
            config_folder: config
                .canonicalize()
                .ok()
                .filter(|folder| !file_roots.contains(folder)),
            secrets: real(
                named
                    .chain(beside)
                    .chain(records)
                    .chain([gpg::key_folder(opts)])
                    .collect(),
            ),
            pillar_roots: real(pillar_roots.all_folders()),
            file_roots,
        }
    }

    /// `real` has its links resolved.
    fn holds(&self, real: &Path) -> bool {
        let closest = |roots: &[PathBuf]| {
            roots
                .iter()
                .filter(|root| real.starts_with(root))
                .map(|root| root.as_os_str().len())
                .max()
        };
        let is_pillar = match closest(&self.pillar_roots).cmp(&closest(&self.file_roots)) {
            // Where one folder is both kinds of root, its SLS files may be pillar.
            std::cmp::Ordering::Equal => {
                closest(&self.pillar_roots).is_some() && real.extension() == Some("sls".as_ref())
            }
            order => order.is_gt(),
        };
        is_pillar
            || (real.parent() == self.config_folder.as_deref() && real.is_file())
            || self.secrets.iter().any(|secret| real.starts_with(secret))
            || real.iter().any(|part| part == ".git")
    }
}

pub struct Access {
    server: Arc<Fileserver>,
    /// Files, and folders with all below them.
    granted: Mutex<HashSet<FileRef>>,
    /// Paths from `extra_filerefs`, which hold in every environment.
    extra: Vec<String>,
}

impl Access {
    pub fn new(server: Arc<Fileserver>, opts: &Map) -> Access {
        let urls = Fields(opts).comma_list("extra_filerefs");
        let extra = urls
            .iter()
            .filter_map(|url| tidy(&FileRef::from_url(url.trim(), "")?.path).ok())
            .collect();
        Access {
            server,
            granted: Mutex::default(),
            extra,
        }
    }

    pub fn grant(&self, file: &FileRef) {
        locked(&self.granted).extend(tidy(&file.path).map(|path| FileRef {
            saltenv: file.saltenv.clone(),
            path,
        }));
    }

    /// As `grant`, but nothing if it is a folder.
    pub fn grant_file(&self, file: &FileRef) {
        if self
            .server
            .tree(&file.saltenv)
            .and_then(|tree| tree.find(&file.path))
            .is_ok_and(|found| found.is_some())
        {
            self.grant(file);
        }
    }

    fn allows(&self, saltenv: &str, path: &str) -> bool {
        if saltenv == super::extensions::FOR_MASTER {
            return false;
        }
        let granted = locked(&self.granted);
        Path::new(path)
            .ancestors()
            .map(|part| part.to_string_lossy().into_owned())
            .any(|path| {
                self.extra.contains(&path)
                    || granted.contains(&FileRef {
                        saltenv: saltenv.into(),
                        path,
                    })
            })
    }

    fn check(&self, file: &FileRef) -> Result<()> {
        ensure!(
            self.allows(&file.saltenv, &tidy(&file.path)?),
            "salt://{} is refused: none of this host's states names it. To allow it, add it to \
             extra_filerefs",
            file.path
        );
        Ok(())
    }

    /// A file's tree and its place on disk, `None` if there is no such file, or a refusal.
    pub fn open(&self, file: &FileRef) -> Result<Option<(Arc<Tree>, PathBuf)>> {
        self.check(file)?;
        let tree = self.server.tree(&file.saltenv)?;
        let Some(found) = tree.find(&file.path)? else {
            return Ok(None);
        };
        ensure!(
            tree.real(&found)
                .is_some_and(|real| !self.server.private.holds(&real)),
            "salt://{} is refused: pillar roots, the config folder and .git are never served, \
             even with extra_filerefs",
            file.path
        );
        Ok(Some((tree, found)))
    }

    /// The top folder can always be listed, and shows what the host may have.
    pub fn list(&self, folder: &FileRef) -> Result<Listing> {
        if !tidy(&folder.path)?.is_empty() {
            self.check(folder)?;
        }
        let wanted = |path: &str, real: &Path| {
            self.allows(&folder.saltenv, path) && !self.server.private.holds(real)
        };
        self.server
            .tree(&folder.saltenv)?
            .list(&folder.path, &wanted)
    }

    /// What the host would ask about a file, with its content if that is small and `room` is left.
    pub fn ahead(&self, file: &FileRef, room: &mut u64) -> Result<FileAhead> {
        let Some((tree, found)) = self.open(file)? else {
            return Ok(FileAhead {
                file: file.clone(),
                info: None,
                content: None,
            });
        };
        let info = tree.info(&found)?;
        let fits = info.size <= SMALL.min(*room);
        *room -= if fits { info.size } else { 0 };
        let content = fits
            .then(|| tree.content(&found))
            .transpose()?
            .map(|content| content.to_vec());
        // If it has just changed, the host asks for it, and learns so.
        let content =
            content.filter(|content| Some(Algorithm::Sha256.of_bytes(content)) == info.sha256);
        Ok(FileAhead {
            file: file.clone(),
            info: Some(info),
            content,
        })
    }
}
