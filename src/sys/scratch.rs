//! Scratch files: the one thing that may be written without `Live`, since they go with their value.

use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::accounts::User;
use super::draft::{Temporary, random_letters};
use super::files::Attributes;
use super::machine::{Change, machine};
use super::os::{self, own_folder};

type Fill<'a> = &'a mut dyn FnMut(&mut dyn Write) -> Result<()>;

/// A folder that is removed when this is dropped.
pub struct Scratch(Temporary);

fn private_folder_in(parent: PathBuf) -> std::io::Result<Scratch> {
    Temporary::folder(&parent, &|| format!("brine-{}", random_letters()), 0o700).map(Scratch)
}

fn filled(mut file: Box<dyn Write>, fill: Fill) -> Result<()> {
    fill(&mut file)?;
    Ok(file.flush()?)
}

fn give(path: &Path, uid: u32, gid: Option<u32>) -> Result<()> {
    let (uid, follow) = (Some(uid), false);
    Ok(machine().change(path, Change::Owner { uid, gid, follow })?)
}

impl Scratch {
    /// In the thin's own folder, which no other account can enter.
    pub fn new() -> Result<Scratch> {
        private_folder_in(own_folder())
            .context("cannot make a temporary folder; set `thin_dir` to a roomier place")
    }

    /// In the system's temporary folder, so that it can be opened to another account.
    pub fn within_reach() -> Result<Scratch> {
        private_folder_in(os::temporary_folder()).context("cannot make a temporary folder")
    }

    /// In the folder that only root may write, and that is emptied at each boot.
    pub fn in_runtime_folder() -> Result<Scratch> {
        Ok(private_folder_in("/var/run".into())?)
    }

    pub fn give_to(&self, user: &User) -> Result<()> {
        give(self.path(), user.uid, Some(user.gid))
    }

    /// Lets other accounts reach what is inside by its name.
    pub fn let_others_pass(&self) -> Result<()> {
        Ok(machine().change(self.path(), Change::Mode(0o711))?)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Leaves the folder in place.
    pub fn keep(self) {
        self.0.keep();
    }

    /// Only the last part of `name` counts.
    fn create(&self, name: &str, mode: u32, fill: Fill) -> Result<PathBuf> {
        let path = self
            .path()
            .join(Path::new(name).file_name().unwrap_or("file".as_ref()));
        filled(machine().create(&path, mode)?, fill).map(|()| path)
    }

    pub fn fill(&self, name: &str, fill: Fill) -> Result<PathBuf> {
        self.create(name, 0o666, fill)
    }

    /// A file that only the folder's owner can read.
    pub fn add(&self, name: &str, content: &[u8]) -> Result<PathBuf> {
        let owner = machine().describe(self.path(), true)?.uid();
        if owner == os::own_ids().0 {
            return self.create(name, 0o600, &mut |file| Ok(file.write_all(content)?));
        }
        // That account could put something else under a name here, before it is given away.
        let own = Scratch::within_reach()?;
        let made = own.add(name, content)?;
        let path = self.path().join(made.strip_prefix(own.path())?);
        give(&made, owner, None)?;
        machine().change(&made, Change::RenameTo(&path))?;
        Ok(path)
    }

    /// A program for `user` to run, in a folder that stays this account's.
    pub fn add_program(&self, name: &str, content: &[u8], user: Option<&User>) -> Result<PathBuf> {
        let path = self.create(name, 0o700, &mut |file| Ok(file.write_all(content)?))?;
        machine().change(&path, Change::Mode(0o500))?;
        if let Some(user) = user {
            give(&path, user.uid, None)?;
            self.let_others_pass()?;
        }
        Ok(path)
    }

    pub fn add_link(&self, name: &str, target: &Path) -> Result<()> {
        Ok(machine().change(&self.path().join(name), Change::LinkTo(target))?)
    }
}

/// A closed file with a new name in a folder of the user's choosing. It goes when this is dropped.
pub struct ScratchFile(Temporary);

impl ScratchFile {
    pub fn new(folder: &Path, suffix: &str, fill: Fill) -> Result<ScratchFile> {
        let name = || format!(".tmp{}{suffix}", random_letters());
        let (name, file) =
            Temporary::make_with(folder, &name, |path| machine().create(path, 0o600))?;
        filled(file, fill).map(|()| ScratchFile(name))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// A file with no name, for what is too large for memory.
pub fn spool() -> Result<impl Read + Write + Seek> {
    super::helpers::ensure_here()?;
    Ok(tempfile::tempfile_in(own_folder())?)
}

/// Puts one of brine's own programs beside the thin, unless it is there.
pub fn install_beside_thin(name: &str, fill: Fill) -> Result<PathBuf> {
    let path = own_folder().join(name);
    if !super::READER.is_file(&path) {
        let mut draft = machine().draft(&own_folder())?;
        fill(&mut draft)?;
        // As if it replaced one, so that it is on the disk before it has its name.
        draft.install(&path, true, Attributes::mode(0o700))?;
    }
    Ok(path)
}

/// Removes a program that an older brine put there, unless it is running.
#[cfg(windows)]
pub fn remove_beside_thin(program: &Path) {
    if program.parent() == Some(&own_folder()) {
        std::fs::remove_file(program).ok();
    }
}
