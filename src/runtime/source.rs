//! Where a file's content comes from: the controller, the web, or the host itself.

use std::fmt;
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};

use super::host::Host;
use super::http;
use super::served;
use crate::data::Value;
use crate::data::hash::{Algorithm, Checksum};
use crate::sys::scratch::Scratch;
use crate::wire::FileRef;

#[derive(Clone, Debug)]
pub enum Source {
    Served(FileRef),
    Web(String),
    Local(PathBuf),
}

impl Source {
    pub fn parse(text: &str, saltenv: &str) -> Result<Source> {
        Ok(
            match (FileRef::from_url(text, saltenv), text.split_once("://")) {
                (Some(file), _) => Source::Served(file),
                (_, Some(("http" | "https", _))) => Source::Web(text.to_owned()),
                (_, Some(("file", path))) => Source::Local(path.into()),
                (_, Some((scheme, _))) if !scheme.contains('/') => {
                    bail!(
                        "brine cannot fetch {scheme}:// sources; serve the file over salt://, \
                         http:// or https://"
                    )
                }
                _ => Source::Local(text.into()),
            },
        )
    }

    /// The last part of its path.
    pub fn file_name(&self) -> String {
        let whole = self.to_string();
        let path = if let Source::Web(_) = self {
            whole.split(['?', '#']).next().unwrap_or_default()
        } else {
            &whole
        };
        path.rsplit(std::path::is_separator)
            .next()
            .unwrap_or_default()
            .to_owned()
    }
}

/// Without any password.
impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::Served(file) => write!(out, "salt://{}", file.path),
            Source::Web(url) => out.write_str(&http::redact(url)),
            Source::Local(path) => path.display().fmt(out),
        }
    }
}

/// Content that is at hand, or that the controller is known to have. Only `Bytes` is in memory.
#[derive(Clone)]
pub enum Content {
    Bytes(Arc<[u8]>),
    Served {
        file: FileRef,
        size: u64,
    },
    File {
        path: PathBuf,
        /// Keeps a download from being removed.
        _scratch: Option<Arc<Scratch>>,
    },
}

impl From<Vec<u8>> for Content {
    fn from(bytes: Vec<u8>) -> Content {
        Content::Bytes(bytes.into())
    }
}

impl Content {
    pub fn at(path: PathBuf) -> Content {
        Content::File {
            path,
            _scratch: None,
        }
    }

    pub fn size(&self, host: &Host) -> Result<u64> {
        Ok(match self {
            Content::Bytes(bytes) => bytes.len() as u64,
            Content::Served { size, .. } => *size,
            Content::File { path, .. } => host
                .metadata(path)?
                .with_context(|| format!("{} is gone", path.display()))?
                .len(),
        })
    }

    pub fn copy_to(&self, into: &mut dyn Write, host: &Host) -> Result<()> {
        match self {
            Content::Bytes(bytes) => into.write_all(bytes)?,
            Content::Served { file, .. } => host.copy_served(file, into)?,
            Content::File { path, .. } => drop(std::io::copy(
                &mut BufReader::with_capacity(1 << 17, host.open_existing(path)?),
                into,
            )?),
        }
        Ok(())
    }

    pub fn bytes(&self, host: &Host) -> Result<Arc<[u8]>> {
        match self {
            Content::Bytes(bytes) => Ok(bytes.clone()),
            Content::Served { file, .. } => host
                .served_bytes(file)?
                .with_context(|| served::missing(file)),
            Content::File { path, .. } => Ok(host
                .read(path)?
                .with_context(|| format!("{} is gone", path.display()))?
                .into()),
        }
    }

    /// As a file on the host, which lasts as long as the returned content does.
    pub fn on_disk(self, name: &str, host: &Host) -> Result<(PathBuf, Content)> {
        match &self {
            Content::File { path, .. } => Ok((path.clone(), self)),
            _ => stage(name, &mut |file| self.copy_to(file, host)),
        }
    }

    pub fn digest(&self, algorithm: Algorithm, host: &Host) -> Result<String> {
        match self {
            Content::Bytes(bytes) => Ok(algorithm.of_bytes(bytes)),
            Content::Served { file, .. } if algorithm == Algorithm::Sha256 => {
                host.served_hash(file)
            }
            Content::Served { .. } => self
                .clone()
                .on_disk("source", host)?
                .1
                .digest(algorithm, host),
            Content::File { path, .. } => host.digest(algorithm, path),
        }
    }

    /// Whether the file at `path` holds just this. A served file is not fetched to find out.
    pub fn is_at(&self, path: &Path, host: &Host) -> Result<bool> {
        if host
            .metadata(path)?
            .filter(|found| found.is_file())
            .map(|found| found.len())
            != Some(self.size(host)?)
        {
            return Ok(false);
        }
        match self {
            Content::Bytes(bytes) => Ok(host.read(path)?.as_deref() == Some(bytes)),
            _ => std::thread::scope(|threads| {
                // For a large file, both sides hash at once.
                let theirs = || self.digest(Algorithm::Sha256, host);
                let aside = (self.size(host)? > 1 << 20).then(|| threads.spawn(theirs));
                let ours = host.digest(Algorithm::Sha256, path)?;
                Ok(ours
                    == aside.map_or_else(theirs, |thread| {
                        thread.join().ok().context("hashing failed")?
                    })?)
            }),
        }
    }
}

fn stage(
    name: &str,
    fill: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
) -> Result<(PathBuf, Content)> {
    let folder = Scratch::new()?;
    let path = folder.fill(name, fill)?;
    Ok((
        path.clone(),
        Content::File {
            path,
            _scratch: Some(folder.into()),
        },
    ))
}

impl Host {
    /// Downloads what is on the web to a scratch folder, even in a dry run. Fails in Salt's words
    /// if there is nothing.
    pub fn fetch(&self, source: &Source, verify_ssl: bool) -> Result<Content> {
        match source {
            Source::Served(file) => {
                let info = self
                    .served_info(file)?
                    .with_context(|| served::missing(file))?;
                Ok(Content::Served {
                    file: file.clone(),
                    size: info.size,
                })
            }
            Source::Web(url) => Ok(stage(&source.file_name(), &mut |file| {
                self.fetcher()?.download(url, verify_ssl, file)
            })?
            .1),
            Source::Local(path) if self.is_file(path) => Ok(Content::at(path.clone())),
            Source::Local(path) => bail!("Local file source {} does not exist", path.display()),
        }
    }

    /// A small file from any kind of source.
    pub fn fetch_bytes(&self, source: &str) -> Result<Vec<u8>> {
        Ok(self
            .fetch(&Source::parse(source, self.saltenv())?, true)?
            .bytes(self)?
            .to_vec())
    }

    /// A file of any size as one on the host, which lasts as long as the returned content does.
    pub fn fetch_to_disk(&self, source: &str) -> Result<(PathBuf, Content)> {
        let source = Source::parse(source, self.saltenv())?;
        self.fetch(&source, true)?
            .on_disk(&source.file_name(), self)
    }

    pub fn source_mode(&self, source: &Source) -> Result<Option<u32>> {
        Ok(match source {
            Source::Served(file) => self.served_info(file)?.map(|info| info.mode),
            Source::Local(path) => self.metadata(path)?.map(|found| found.mode()),
            Source::Web(_) => None,
        }
        .map(|mode| mode & 0o7777))
    }

    /// A `source` argument: one source, or the first of a list that exists, with the hash that the
    /// list gives it.
    pub fn choose_source(
        &self,
        given: &Value,
        verify_ssl: bool,
    ) -> Result<(Source, Option<String>)> {
        let Value::List(choices) = given else {
            return Ok((Source::parse(&given.to_string(), self.saltenv())?, None));
        };
        for choice in choices {
            let (text, hash) = choice
                .as_map()
                .and_then(|pair| pair.first())
                .unwrap_or((choice, &Value::Null));
            let source = Source::parse(&text.to_string(), self.saltenv())?;
            let exists = match &source {
                Source::Served(file) => self.served_info(file)?.is_some(),
                Source::Web(url) => {
                    matches!(self.fetcher()?.status(url, verify_ssl), Some(200..300))
                }
                Source::Local(path) => path.is_absolute() && self.exists(path),
            };
            if exists {
                return Ok((source, hash.is_truthy().then(|| hash.to_string())));
            }
        }
        bail!("none of the specified sources were found")
    }

    /// The first bytes of a file, for telling text from binary.
    pub fn start_of(&self, path: &Path) -> Result<Vec<u8>> {
        let mut start = Vec::new();
        if let Some(file) = self.open(path)? {
            file.take(512).read_to_end(&mut start)?;
        }
        Ok(start)
    }
}

impl Checksum {
    /// Fails, in Salt's words, unless the content has this checksum.
    pub fn verify(&self, content: &Content, label: &dyn fmt::Display, host: &Host) -> Result<()> {
        let (actual, name) = (content.digest(self.algorithm, host)?, self.algorithm.name());
        if actual != self.digest {
            bail!(
                "Specified {name} checksum for {label} ({}) does not match actual checksum \
                 ({actual})",
                self.digest
            );
        }
        Ok(())
    }
}
