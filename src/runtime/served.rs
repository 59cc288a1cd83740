//! `salt://` files, from what came ahead with the run or else from the controller.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use super::scope::Scope;
use crate::wire::{FileAhead, FileInfo, FileRef, Listing};

/// Larger files are streamed each time instead of being kept.
const KEPT_SIZE: u64 = 1 << 20;
/// And so are all, once this much is kept.
const KEPT_TOTAL: u64 = 32 << 20;
/// How many files `prefetch_served` has on their way at once.
const IN_FLIGHT: usize = 32;

#[derive(Default)]
struct Known {
    info: HashMap<FileRef, Option<FileInfo>>,
    content: HashMap<FileRef, Arc<[u8]>>,
    fetched_size: u64,
}

impl FileRef {
    /// Reads `salt://PATH`, with an optional `?saltenv=NAME`. `None` for any other kind of source.
    pub fn from_url(url: &str, saltenv: &str) -> Option<FileRef> {
        let path = url.strip_prefix("salt://")?;
        let (path, saltenv) = path.split_once("?saltenv=").unwrap_or((path, saltenv));
        // With this mark Salt takes a `?` as part of the name, as brine always does.
        let path = path.strip_prefix('|').unwrap_or(path);
        Some(FileRef {
            saltenv: saltenv.to_owned(),
            path: path.to_owned(),
        })
    }

    /// With its path as listings spell it: without `.`, `..` or needless slashes.
    pub fn tidied(self) -> Result<FileRef> {
        let path = crate::template::join("", &self.path);
        Ok(FileRef {
            path: path.with_context(|| format!("salt://{} leads out of the roots", self.path))?,
            ..self
        })
    }
}

/// Measures what is written through it.
struct Gauge<'a> {
    into: &'a mut dyn Write,
    size: u64,
    hasher: Option<Sha256>,
}

impl Write for Gauge<'_> {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        let count = self.into.write(bytes)?;
        self.size += count as u64;
        self.hasher
            .iter_mut()
            .for_each(|hasher| hasher.update(&bytes[..count]));
        Ok(count)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        self.into.flush()
    }
}

/// Fails unless `read` writes the very file that `info` describes.
fn receive(
    info: &FileInfo,
    into: &mut dyn Write,
    read: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut gauge = Gauge {
        into,
        size: 0,
        hasher: info.sha256.as_ref().map(|_| Sha256::new()),
    };
    read(&mut gauge)?;
    let sha256 = gauge.hasher.map(|hasher| hex::encode(hasher.finalize()));
    ensure!(
        gauge.size == info.size && sha256 == info.sha256,
        "it changed on the controller during the run; run again"
    );
    Ok(())
}

impl Scope {
    pub(super) fn learn_files(&self, files: Vec<FileAhead>) {
        self.memo(|known: &mut Known| {
            for FileAhead {
                file,
                info,
                content,
            } in files
            {
                known
                    .content
                    .extend(content.map(|content| (file.clone(), content.into())));
                known.info.insert(file, info);
            }
        });
    }

    /// `None` if there is no such file. A refusal is an error.
    pub fn served_info(&self, file: &FileRef) -> Result<Option<FileInfo>> {
        if let Some(info) = self.memo(|known: &mut Known| known.info.get(file).cloned()) {
            return Ok(info);
        }
        let info = self.controller().info(file)?;
        self.memo(|known: &mut Known| known.info.insert(file.clone(), info.clone()));
        Ok(info)
    }

    /// The file's SHA-256, in hex.
    pub fn served_hash(&self, file: &FileRef) -> Result<String> {
        let info = self.served_info(file)?.with_context(|| missing(file))?;
        if let Some(hash) = info.sha256 {
            return Ok(hash);
        }
        let hash = self.controller().hash(file)?;
        // What is fetched later is held to it.
        self.memo(|known: &mut Known| {
            known.info.insert(
                file.clone(),
                Some(FileInfo {
                    sha256: Some(hash.clone()),
                    ..info
                }),
            )
        });
        Ok(hash)
    }

    /// A whole file in memory, for templates and scripts. `None` if there is no such file.
    pub fn served_bytes(&self, file: &FileRef) -> Result<Option<Arc<[u8]>>> {
        if let Some(content) = self.memo(|known: &mut Known| known.content.get(file).cloned()) {
            return Ok(Some(content));
        }
        let Some(info) = self.served_info(file)? else {
            return Ok(None);
        };
        let mut bytes = Vec::new();
        self.receive_served(file, &mut bytes)?;
        let content: Arc<[u8]> = bytes.into();
        self.memo(|known: &mut Known| {
            if info.size <= KEPT_SIZE && known.fetched_size < KEPT_TOTAL {
                known.fetched_size += info.size;
                known.content.insert(file.clone(), content.clone());
            }
        });
        Ok(Some(content))
    }

    /// Asks for many small files at once, so that each does not cost a round trip. Errors show when
    /// they are used.
    pub fn prefetch_served(&self, files: Vec<&FileRef>) {
        let is_worth_it = |file: &FileRef| {
            let has_room = self.memo(|known: &mut Known| known.fetched_size < KEPT_TOTAL);
            has_room
                && self
                    .served_info(file)
                    .is_ok_and(|info| info.is_some_and(|info| info.size <= KEPT_SIZE))
        };
        std::thread::scope(|threads| {
            for share in files.chunks(files.len().div_ceil(IN_FLIGHT).max(1)) {
                let fetch = || {
                    share
                        .iter()
                        .filter(|file| is_worth_it(file))
                        .try_for_each(|file| self.served_bytes(file).map(drop))
                };
                let _ = std::thread::Builder::new().spawn_scoped(threads, fetch);
            }
        });
    }

    /// Streams a file of any size.
    pub fn copy_served(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        match self.memo(|known: &mut Known| known.content.get(file).cloned()) {
            Some(content) => Ok(into.write_all(&content)?),
            None => self.receive_served(file, into),
        }
    }

    fn receive_served(&self, file: &FileRef, into: &mut dyn Write) -> Result<()> {
        let info = self.served_info(file)?.with_context(|| missing(file))?;
        receive(&info, into, |into| self.controller().read(file, into))
            .with_context(|| format!("cannot fetch salt://{}", file.path))
    }

    pub fn served_listing(&self, folder: &FileRef) -> Result<Listing> {
        let listing = self.controller().list(folder)?;
        self.memo(|known: &mut Known| {
            for (path, info) in &listing.files {
                known.info.insert(
                    FileRef {
                        saltenv: folder.saltenv.clone(),
                        path: path.clone(),
                    },
                    Some(info.clone()),
                );
            }
        });
        Ok(listing)
    }
}

/// Salt's sentence for a missing source.
pub fn missing(file: &FileRef) -> String {
    format!(
        "Source file salt://{} not found in saltenv '{}'",
        file.path, file.saltenv
    )
}

/// The folder that defines the packages of Windows hosts.
#[cfg(any(windows, feature = "controller"))]
pub fn winrepo(opts: &crate::data::Map, saltenv: &str) -> Option<FileRef> {
    let url = opts
        .get_str("winrepo_source_dir")
        .unwrap_or("salt://win/repo-ng");
    FileRef::from_url(url.trim_end_matches('/'), saltenv)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_is_not_as_it_was_described_is_refused() {
        let arrives = |sent: &'static str, sha256: Option<String>| {
            let info = FileInfo {
                size: 5,
                mode: 0o644,
                sha256,
            };
            receive(&info, &mut Vec::new(), |into| {
                Ok(into.write_all(sent.as_bytes())?)
            })
            .is_ok()
        };
        let hash = Some(hex::encode(Sha256::digest("whole")));
        assert!(arrives("whole", None) && arrives("whole", hash.clone()));
        assert!(!arrives("who", None) && !arrives("wholesome", None) && !arrives("other", hash));
    }
}
