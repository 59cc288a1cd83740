//! Copying and moving files and trees, and times.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::draft::{self, Temporary, Workplace};
use super::files::{Attributes, Entry};
use super::machine::{Change, machine};
use super::process::Command;
use crate::data::Value;
use crate::sys::{Caller, Live};

impl<C: Caller> Live<C> {
    /// Replaces what is at `to`, be it a link, with the content of `from`.
    pub fn copy_file(&self, from: &Path, to: &Path, wanted: Attributes) -> Result<()> {
        let mut original = self
            .open(from)?
            .with_context(|| format!("No such file or directory '{}'", from.display()))?;
        let (mut draft, failure) = (self.draft_for(to)?, || super::write::cannot("write", to));
        #[cfg(windows)]
        draft.file.guard_like(from).with_context(failure)?;
        std::io::copy(&mut original, &mut draft).with_context(failure)?;
        self.install(draft, to, wanted)
    }

    /// Copies a file with its mode and times. `owner` overrides the original's.
    pub fn duplicate(&self, from: &Path, to: &Path, owner: Attributes) -> Result<()> {
        let found = self
            .metadata(from)?
            .with_context(|| format!("{} is gone", from.display()))?;
        let mut attributes = owner.or(owned_if_root(Attributes::of(&found)));
        if owner.uid.is_some() {
            // Another's program must not become one that runs as its new owner.
            attributes.mode = Some(found.mode() & 0o1777);
        }
        self.copy_file(from, to, attributes)?;
        self.set_times(to, Some(found.atime()), Some(found.mtime()))
    }

    /// Copies a file, link or folder into whatever is at `to`, with modes and times. `owner`
    /// overrides the original's.
    pub fn copy_tree(&self, from: &Path, to: &Path, owner: Attributes) -> Result<()> {
        ensure!(
            !self.real_path(to).starts_with(self.real_path(from)),
            "cannot copy {} into itself",
            from.display()
        );
        let below = if self.is_link(from) {
            Vec::new()
        } else {
            self.descendants(from, false)?
        };
        let mut folders = Vec::new();
        for path in std::iter::once(from.to_owned()).chain(below) {
            let copy: PathBuf = to
                .components()
                .chain(path.strip_prefix(from)?.components())
                .collect();
            let Some(found) = self.link_metadata(&path)? else {
                continue;
            };
            let attributes = owner.or(owned_if_root(Attributes::of(&found)));
            match self.entry(&path)? {
                Entry::Link(target) => {
                    self.replace_link(&copy, target)?;
                    self.set_link_owner(&copy, attributes)?;
                }
                Entry::Folder => {
                    #[cfg(windows)]
                    if !self.is_folder(&copy) {
                        self.create_folders(&copy, Attributes::default())?;
                        super::native::security::guard_folder_like(&path, &copy)?;
                    }
                    self.create_folders(&copy, Attributes::mode(0o700))?;
                    folders.push((copy, attributes));
                }
                Entry::File => self.duplicate(&path, &copy, owner)?,
                _ => bail!(
                    "cannot copy {}: it is a device, pipe or socket",
                    path.display()
                ),
            }
        }
        // Last, since a folder may not be writable.
        folders
            .into_iter()
            .rev()
            .try_for_each(|(folder, attributes)| self.set_attributes(folder, attributes))
    }

    /// Renames, or across file systems copies and then removes.
    pub fn relocate(&self, from: &Path, to: &Path) -> Result<()> {
        let Err(error) = self.rename(from, to) else {
            return Ok(());
        };
        if error
            .downcast_ref::<std::io::Error>()
            .is_none_or(|cause| cause.kind() != std::io::ErrorKind::CrossesDevices)
        {
            return Err(error);
        }
        // A bind mount can make one file look like two, on two file systems.
        let original = self.removal([from], &[to])?;
        self.swap_in(to, &|draft| {
            self.copy_tree(from, draft, Attributes::default())
        })?;
        original.carry_out(self).map(drop)
    }

    /// Moves `from` to `to`, whatever is there. That goes only once the move has succeeded.
    pub fn move_over(&self, from: &Path, to: &Path, may_copy: bool) -> Result<()> {
        let _checked = self.removal([to], &[from])?;
        let shift = || {
            if may_copy {
                self.relocate(from, to)
            } else {
                self.rename(from, to)
            }
        };
        let inode = |path| anyhow::Ok(self.link_metadata(path)?.map(|it| (it.dev(), it.ino())));
        // Renaming one name of a file over another does nothing, and succeeds.
        let is_one_step = self.entry(to)? != Entry::Folder
            && self.entry(from)? != Entry::Folder
            && inode(from)? != inode(to)?;
        if is_one_step || self.entry(to)? == Entry::Missing {
            shift()
        } else {
            self.displace(to, &shift)
        }
    }

    /// Has `make` build a tree beside `path`, and only then replaces whatever is there.
    pub fn swap_in(&self, path: &Path, make: &dyn Fn(&Path) -> Result<()>) -> Result<()> {
        let _checked = self.removal([path], &[])?;
        let place = Workplace::beside(path, self);
        let scratch = Temporary::folder(&place.folder, &draft::name, 0o777)?;
        let new = scratch.path().join("new");
        make(&new)?;
        match self.rename(&new, path) {
            Err(_) if self.entry(path)? != Entry::Missing => {
                self.displace(path, &|| self.rename(&new, path))
            }
            done => done,
        }
    }

    /// Sets aside what is at `path` while `fill` puts something else there. If that fails, it is
    /// put back.
    fn displace(&self, path: &Path, fill: &dyn Fn() -> Result<()>) -> Result<()> {
        let place = Workplace::beside(path, self);
        // Not named as a draft is, so that no later run clears it away if this one is killed.
        let name = || format!(".brine-replaced-{}~", draft::random_letters());
        let aside = Temporary::folder(&place.folder, &name, 0o777)?.keep();
        let old = aside.join("old");
        let filled = self.rename(path, &old).and_then(|()| fill());
        if filled.is_err()
            && self.entry(&old)? != Entry::Missing
            && self.rename(&old, path).is_err()
        {
            return filled.with_context(|| {
                format!("what was at {} is now {}", path.display(), old.display())
            });
        }
        filled.and(self.remove(aside).map(drop))
    }

    /// In seconds since 1970; `None` is now.
    pub fn set_times(
        &self,
        path: &Path,
        accessed: Option<i64>,
        modified: Option<i64>,
    ) -> Result<()> {
        machine()
            .change(path, Change::Times { accessed, modified })
            .with_context(|| format!("cannot set the times of {}", path.display()))
    }

    pub fn touch(&self, path: &Path, accessed: Option<i64>, modified: Option<i64>) -> Result<()> {
        if !self.exists(path) {
            self.write_file(path, "")?;
        }
        self.set_times(path, accessed, modified)
    }

    /// Changes part of a file, which cannot be done atomically.
    pub fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> Result<()> {
        let offset = Some(offset);
        change_in_place(path, Change::Write { offset, bytes })
    }

    pub fn truncate(&self, path: &Path, length: u64) -> Result<()> {
        change_in_place(path, Change::Truncate(length))
    }

    /// `kind` is `c`, `b` or `p`.
    pub fn create_node(
        &self,
        path: &Path,
        kind: &str,
        device: (u32, u32),
        wanted: Attributes,
    ) -> Result<()> {
        let numbers = (kind != "p").then(|| [device.0.to_string(), device.1.to_string()]);
        ensure!(
            self.entry(path)? == Entry::Missing,
            "File {} exists and cannot be overwritten",
            path.display()
        );
        self.create_parents(
            path,
            Attributes {
                mode: None,
                ..wanted
            },
        )?;
        self.swap_in(path, &|draft| {
            let mknod = Command::new("mknod")
                .args(["-m", "600", "--"])
                .arg(draft)
                .arg(kind);
            self.run(&mknod.args(numbers.iter().flatten()))?.checked()?;
            self.set_attributes(draft, wanted)
        })
    }

    /// Removes the folder if it is empty and, with `recurse`, the empty ones below it first.
    /// Returns those removed, and the others with the reason. `older_than` is in days.
    pub fn prune(
        &self,
        path: &Path,
        recurse: bool,
        older_than: Option<i64>,
    ) -> Result<(Vec<PathBuf>, Vec<Value>)> {
        let mut folders = vec![path.to_owned()];
        if recurse {
            folders.extend(
                self.descendants(path, false)?
                    .into_iter()
                    .filter(|it| self.is_folder(it)),
            );
        }
        let newest = older_than.map_or(i64::MAX, |days| {
            jiff::Timestamp::now().as_second() - days.saturating_mul(86_400)
        });
        let (mut removed, mut left) = (Vec::new(), Vec::new());
        for folder in folders.into_iter().rev().filter(|folder| {
            machine()
                .describe(folder, true)
                .is_ok_and(|it| it.mtime() < newest)
        }) {
            match machine().change(&folder, Change::RemoveEmptyFolder) {
                Ok(()) => removed.push(folder),
                Err(error) => {
                    let (number, words) =
                        (error.raw_os_error().unwrap_or_default(), error.to_string());
                    let reason = format!(
                        "[Errno {number}] {}: {}",
                        words.split(" (os error").next().unwrap_or_default(),
                        Value::from(&folder).repr()
                    );
                    left.push(vec![Value::from(folder), reason.into()].into());
                }
            }
        }
        Ok((removed, left))
    }
}

/// Salt's name for the kind of node that a letter stands for.
pub fn node_kind(letter: &str) -> Result<&'static str> {
    match letter {
        "c" => Ok("Character device"),
        "b" => Ok("Block device"),
        "p" => Ok("Fifo pipe"),
        _ => bail!(
            "Node type unavailable: '{letter}'. Available node types are character ('c'), \
             block ('b'), and pipe ('p')"
        ),
    }
}

fn change_in_place(path: &Path, change: Change) -> Result<()> {
    machine()
        .change(path, change)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Only root can give a file away.
fn owned_if_root(attributes: Attributes) -> Attributes {
    if super::os::is_root() {
        attributes
    } else {
        Attributes {
            uid: None,
            gid: None,
            ..attributes
        }
    }
}
