//! Copies of sources that stay on the host between runs, in the thin's folder. On the controller
//! they last one job.

use super::prelude::*;
use super::source::{Content, Source};
use crate::sys::os;
use crate::sys::paths;

#[derive(Default)]
struct JobCache(Option<Scratch>);

impl Host {
    /// Only its owner can look into it.
    fn cache_folder(&self) -> Result<PathBuf> {
        if os::FOLDER.get().is_some() {
            return Ok(os::own_folder());
        }
        self.memo(|JobCache(folder)| match folder {
            Some(folder) => Ok(folder.path().to_owned()),
            None => Ok(folder.insert(Scratch::new()?).path().to_owned()),
        })
    }

    /// Where a source's copy is or would be. A file of the host is its own copy.
    pub fn cache_path(&self, source: &Source) -> Result<PathBuf> {
        let below = match source {
            Source::Local(path) => return Ok(path.clone()),
            Source::Served(file) => format!("files/{}/{}", file.saltenv, file.path),
            Source::Web(_) => {
                let url = source
                    .to_string()
                    .replace("<redacted>@", "")
                    .replace('?', "-");
                format!(
                    "extrn_files/{}/{}",
                    self.saltenv(),
                    url.split_once("://").map_or("", |(_, rest)| rest)
                )
            }
        };
        // After a colon comes the name of a stream within a file.
        #[cfg(windows)]
        let below = below.replace(':', "_");
        let below = paths::from_text(&below);
        let parts = below
            .components()
            .filter(|part| matches!(part, std::path::Component::Normal(_)));
        Ok(self.cache_folder()?.join(parts.collect::<PathBuf>()))
    }
}

impl Live {
    /// Returns the copy's path.
    pub fn cache(&self, source: &Source, content: &Content) -> Result<PathBuf> {
        let path = self.cache_path(source)?;
        if !matches!(source, Source::Local(_)) {
            self.create_parents(&path, Attributes::mode(0o700))?;
            self.put(content, &path)?;
        }
        Ok(path)
    }

    pub fn uncache(&self, source: &Source) -> Result<()> {
        match source {
            Source::Local(_) => Ok(()),
            _ => self.remove(self.cache_path(source)?).map(drop),
        }
    }

    /// Writes content to a file, unless it is there.
    pub fn put(&self, content: &Content, path: &Path) -> Result<()> {
        if content.is_at(path, self)? {
            return Ok(());
        }
        self.replace_file(&self.real_path(path), Attributes::default(), &mut |draft| {
            content.copy_to(draft, self)
        })
    }
}
