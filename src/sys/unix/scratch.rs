//! Scratch files: the one thing that may be written without `Live`, since they go with their value.

use std::fs::{self, File, Permissions};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, chown, fchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::{NamedTempFile, TempDir, TempPath};

use super::accounts::User;
use super::os::own_folder;

/// A folder that is removed when this is dropped.
pub struct Scratch(TempDir);

fn private_folder_in(parent: PathBuf) -> std::io::Result<Scratch> {
    let mut builder = tempfile::Builder::new();
    builder
        .prefix("brine-")
        .permissions(Permissions::from_mode(0o700));
    builder.tempdir_in(parent).map(Scratch)
}

impl Scratch {
    /// In the thin's own folder, which no other account can enter.
    pub fn new() -> Result<Scratch> {
        private_folder_in(own_folder())
            .context("cannot make a temporary folder; set `thin_dir` to a roomier place")
    }

    /// In the system's temporary folder, so that it can be opened to another account.
    pub fn within_reach() -> Result<Scratch> {
        private_folder_in(std::env::temp_dir()).context("cannot make a temporary folder")
    }

    /// In the folder that only root may write, and that is emptied at each boot.
    pub fn in_runtime_folder() -> Result<Scratch> {
        Ok(private_folder_in("/var/run".into())?)
    }

    pub fn give_to(&self, user: &User) -> Result<()> {
        Ok(chown(self.path(), Some(user.uid), Some(user.gid))?)
    }

    /// Lets other accounts reach what is inside by its name.
    pub fn let_others_pass(&self) -> Result<()> {
        Ok(fs::set_permissions(
            self.path(),
            Permissions::from_mode(0o711),
        )?)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Leaves the folder in place.
    pub fn keep(self) {
        let _ = self.0.keep();
    }

    /// Only the last part of `name` counts.
    fn create(&self, name: &str, mode: u32) -> Result<(PathBuf, File)> {
        let path = self
            .path()
            .join(Path::new(name).file_name().unwrap_or("file".as_ref()));
        let file = File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(&path)?;
        Ok((path, file))
    }

    pub fn fill(
        &self,
        name: &str,
        fill: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
    ) -> Result<PathBuf> {
        let (path, mut file) = self.create(name, 0o666)?;
        fill(&mut file).map(|()| path)
    }

    /// A file that only the folder's owner can read.
    pub fn add(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let (path, mut file) = self.create(name, 0o600)?;
        file.write_all(content)?;
        fchown(&file, Some(self.path().metadata()?.uid()), None)?;
        Ok(path)
    }

    /// A program for `user` to run, in a folder that stays this account's.
    pub fn add_program(&self, name: &str, content: &[u8], user: Option<&User>) -> Result<PathBuf> {
        let (path, mut file) = self.create(name, 0o500)?;
        file.write_all(content)?;
        file.set_permissions(Permissions::from_mode(0o500))?;
        if let Some(user) = user {
            fchown(&file, Some(user.uid), None)?;
            self.let_others_pass()?;
        }
        Ok(path)
    }

    pub fn add_link(&self, name: &str, target: &Path) -> Result<()> {
        Ok(symlink(target, self.path().join(name))?)
    }
}

/// A closed file with a new name in a folder of the user's choosing. It goes when this is dropped.
pub struct ScratchFile(TempPath);

impl ScratchFile {
    pub fn new(
        folder: &Path,
        suffix: &str,
        fill: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
    ) -> Result<ScratchFile> {
        let mut file = NamedTempFile::with_suffix_in(suffix, folder)?;
        fill(&mut file)?;
        Ok(ScratchFile(file.into_temp_path()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

/// A file with no name, for what is too large for memory.
pub fn spool() -> Result<impl Read + Write + Seek> {
    Ok(tempfile::tempfile_in(own_folder())?)
}

/// Puts one of brine's own programs beside the thin, unless it is there.
pub fn install_beside_thin(
    name: &str,
    fill: &mut dyn FnMut(&mut dyn Write) -> Result<()>,
) -> Result<PathBuf> {
    let path = own_folder().join(name);
    if !path.is_file() {
        let mut draft = NamedTempFile::with_prefix_in("new-", own_folder())?;
        fill(&mut draft)?;
        draft
            .as_file()
            .set_permissions(Permissions::from_mode(0o700))?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
    }
    Ok(path)
}
