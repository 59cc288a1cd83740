//! Symbolic and hard links.

use crate::modules::file::ownership::{Owner, Wanted};
use crate::runtime::prelude::*;

state! {
    /// Keep a symbolic link. It is repointed in one step.
    #[screen(super::screen::by_arguments)]
    "file.symlink" => symlink(Symlink {
        /// Where the link lives.
        name: String,
        /// What it points to, which need not exist.
        target: PathBuf,
        owner: Owner,
        /// The mode of the folders that are created.
        mode: Option<Mode>,
        /// Create missing parent folders.
        makedirs: bool,
        /// Replace a file or folder that is in the way, or an earlier backup.
        force: bool,
        /// As `force`, for a file in the way.
        atomic: bool,
        /// Move what is in the way to this name or path.
        backupname: Option<PathBuf>,
        /// Fail rather than copy the backup to another file system.
        disallow_copy_and_unlink: bool,
        /// Keep the owner and group of an existing link.
        inherit_user_and_group: bool,
        /// Salt asks with this whether a dangling link is there; brine always sees one.
        _follow_symlinks: Needless,
    }),
    /// Keep a hard link.
    #[screen(super::screen::by_arguments)]
    "file.hardlink" => hardlink(Hardlink {
        /// Where the link lives.
        name: String,
        /// The file that it is another name for.
        target: AbsPath,
        owner: Owner,
        /// The mode of the folders that are created.
        dir_mode: Option<Mode>,
        /// Create missing parent folders.
        makedirs: bool,
        /// Replace a file that is in the way.
        force: bool,
    }),
}

#[derive(Default)]
pub struct Link {
    pub path: PathBuf,
    pub target: PathBuf,
    /// The mode is for parents.
    pub wanted: Wanted,
    pub makedirs: bool,
    pub force: bool,
    pub atomic: bool,
    pub backup: Option<PathBuf>,
    pub backup_stays_on_disk: bool,
}

fn symlink(mut args: Symlink, host: &Host) -> Result<Plan> {
    let path: PathBuf = host.state_path(&args.name)?.components().collect();
    if let Some(link) = host
        .link_metadata(&path)?
        .filter(|found| found.is_symlink() && args.inherit_user_and_group)
    {
        args.owner
            .user
            .get_or_insert_with(|| host.user_name(link.uid()));
        args.owner
            .group
            .get_or_insert_with(|| host.group_name(link.gid()));
    }
    let link = Link::new(
        path,
        args.target,
        args.owner.wanted_or_own(args.mode, host)?,
    );
    let Symlink {
        makedirs,
        force,
        atomic,
        backupname: backup,
        disallow_copy_and_unlink: backup_stays_on_disk,
        ..
    } = args;
    Link {
        makedirs,
        force,
        atomic,
        backup,
        backup_stays_on_disk,
        ..link
    }
    .plan(host)
}

impl Link {
    pub fn new(path: PathBuf, target: PathBuf, wanted: Wanted) -> Link {
        Link {
            path,
            target,
            wanted,
            ..Link::default()
        }
    }

    pub fn plan(self, host: &Host) -> Result<Plan> {
        self.wanted.check_exist()?;
        let (name, target) = (self.path.display().to_string(), self.target.display());
        let entry = host.entry(&self.path)?;
        let mut prediction = match &entry {
            Entry::Link(current) if *current == self.target => return self.plan_owner(host),
            Entry::Link(_) => Outcome::pending(format!(
                "Link {name} target is set to be changed to {target}"
            ))
            .with_changes(map! {"change" => &name}),
            Entry::Missing => {
                Outcome::pending(format!("Symlink {name} to {target} is set for creation"))
                    .with_changes(map! {"new" => &name})
            }
            _ if self.force => Outcome::pending(format!(
                "The file or directory {name} is set for removal to make way for a new symlink \
                 targeting {target}"
            )),
            _ if self.checked_backup(host)?.is_some()
                || (self.atomic && entry != Entry::Folder) =>
            {
                Outcome::pending(format!(
                    "{name} is set to make way for a new symlink targeting {target}"
                ))
                .with_changes(map! {"new" => &name})
            }
            _ => Outcome::failed(format!(
                "File or directory exists where the symlink {name} should be. Did you mean to \
                 use force?"
            )),
        };
        let parent = self.path.parent().unwrap_or(&self.path).to_owned();
        if prediction.result.is_none() {
            self.check_nothing_is_lost(&entry, &parent.join(&self.target), host)?;
            host.foresee(
                &self.path,
                Thing::Link(self.target.clone()),
                self.wanted.attributes(),
            );
        }
        let orphaned = format!("Directory {} for symlink is not present", parent.display());
        if !host.is_folder(&parent) {
            prediction.comment += &if self.makedirs {
                format!("\n{} will be created", parent.display())
            } else {
                format!("\n{orphaned}")
            };
        }
        Ok(Plan::predict(prediction, move |live| {
            ensure!(self.makedirs || live.is_folder(&parent), orphaned);
            live.create_folders(&parent, self.wanted.attributes())?;
            if !matches!(entry, Entry::Missing | Entry::Link(_)) {
                self.clear_the_way(&entry, live)?;
            }
            let target = self.target.display();
            let linked = match live.entry(&self.path)? {
                // A link cannot be renamed over a folder.
                Entry::Folder => {
                    live.swap_in(&self.path, &|draft| live.replace_link(draft, &self.target))
                }
                _ => live.replace_link(&self.path, &self.target),
            };
            linked.with_context(|| format!("Unable to create new symlink {name} -> {target}"))?;
            let outcome = match self.wanted.enforce(&self.path, false, live) {
                Ok(_) => self.wanted.confirm(Outcome::ok(format!(
                    "Created new symlink {name} -> {target}"
                ))),
                Err(error) => Outcome::failed(format!("{error:#}")),
            };
            // Not `record`: this may be one part of `file.recurse`.
            Ok(outcome.with_changes(map! {"new" => &name}))
        }))
    }

    fn backup_path(&self) -> Option<PathBuf> {
        Some(
            self.path
                .with_file_name("")
                .join(self.backup.as_ref()?)
                .components()
                .collect(),
        )
    }

    fn check_nothing_is_lost(&self, entry: &Entry, target: &Path, host: &Host) -> Result<()> {
        ensure!(
            !host.leads_through(target, &self.path)?,
            "The target {} is, or is reached through, {} itself, so the link would lead \
             nowhere. Check both paths",
            self.target.display(),
            self.path.display()
        );
        let (doomed, mut needed) = match (entry, self.backup_path()) {
            (Entry::Missing | Entry::Link(_), _) => return Ok(()),
            (_, Some(_)) if !self.force => return Ok(()),
            (_, Some(backup)) => (backup, vec![&*self.path]),
            (_, None) => (self.path.clone(), Vec::new()),
        };
        // A link may point to a folder above it, which needs nothing that it holds.
        let holder = host.real_path(doomed.parent().unwrap_or(&doomed));
        let is_above = host.leads_through(&holder, &host.real_path(target))?;
        if !is_above || host.leads_through(target, &doomed)? {
            needed.push(target);
        }
        host.removal([doomed], &needed).map(drop)
    }

    /// Where what is in the way is to go, if it can go there.
    fn checked_backup(&self, host: &Host) -> Result<Option<PathBuf>> {
        let (Some(given), Some(backup)) = (&self.backup, self.backup_path()) else {
            return Ok(None);
        };
        ensure!(
            given.is_absolute() || given.components().count() == 1,
            "Backupname must be an absolute path or a file name: {}",
            given.display()
        );
        ensure!(
            self.force || host.entry(&backup)? == Entry::Missing,
            "Symlink & backup dest exists and Force not set. {} -> {} - backup: {}",
            self.path.display(),
            self.target.display(),
            backup.display()
        );
        Ok(Some(backup))
    }

    fn clear_the_way(&self, entry: &Entry, live: &Live) -> Result<()> {
        if let Some(backup) = self.checked_backup(live)? {
            return live.move_over(&self.path, &backup, !self.backup_stays_on_disk);
        }
        let kind = match entry {
            Entry::File => "File",
            Entry::Folder => "Directory",
            _ => "File system entry",
        };
        let may_go = self.force || (self.atomic && *entry != Entry::Folder);
        let name = self.path.display();
        ensure!(may_go, "{kind} exists where the symlink {name} should be");
        Ok(())
    }

    fn plan_owner(self, host: &Host) -> Result<Plan> {
        let (name, wanted) = (self.path.display().to_string(), self.wanted.label());
        let present = format!("The symlink {name} is present");
        let link = host
            .link_metadata(&self.path)?
            .context("the link is gone")?;
        if self.wanted.differences(&self.path, false, host)?.is_empty() {
            return Ok(Plan::predict(Outcome::ok(present), move |_| {
                Ok(Outcome::ok(format!(
                    "Symlink {name} is present and owned by {wanted}"
                )))
            }));
        }
        let current = format!(
            "{}:{}",
            host.user_name(link.uid()),
            host.group_name(link.gid())
        );
        let comment = format!(
            "{present}, but the ownership of the symlink would be changed from {current} to \
             {wanted}"
        );
        Ok(Plan::change(
            comment,
            map! {"ownership" => current},
            move |live| {
                self.wanted.enforce(&self.path, false, live)?;
                let outcome = self.wanted.confirm(Outcome::ok(format!(
                    "Set ownership of symlink {name} to {wanted}"
                )));
                Ok(if outcome.result == Some(true) {
                    outcome.with_changes(map! {"ownership" => wanted})
                } else {
                    outcome
                })
            },
        ))
    }
}

fn hardlink(
    Hardlink {
        name,
        target,
        owner,
        dir_mode,
        makedirs,
        force,
    }: Hardlink,
    host: &Host,
) -> Result<Plan> {
    let (path, wanted) = (
        host.state_path(&name)?,
        owner.wanted_or_own(dir_mode, host)?,
    );
    wanted.check_exist()?;
    ensure!(
        !host.is_folder(&path),
        "Unable to hard link to directory {name}"
    );
    let original = host
        .metadata(&target)?
        .with_context(|| format!("Target {target} for hard link does not exist"))?;
    ensure!(
        !original.is_dir(),
        "Unable to hard link from directory {target}"
    );
    let mut changes = map! {"new" => &name};
    let mut done = format!("Created new hard link {name} -> {target}");
    let prediction = match host.metadata(&path)?.or(host.link_metadata(&path)?) {
        None => Outcome::pending(format!("Hard link {name} to {target} is set for creation"))
            .with_changes(changes.clone()),
        Some(found) if (found.dev(), found.ino()) == (original.dev(), original.ino()) => {
            let prediction = Outcome::ok(format!(
                "The hard link {name} is presently targetting {target}"
            ));
            return Ok(Plan::predict(prediction, move |_| {
                Ok(Outcome::ok(format!(
                    "Target of hard link {name} is already pointing to {target}"
                )))
            }));
        }
        Some(found) if found.nlink() > 1 => {
            done = format!("Set target of hard link {name} -> {target}");
            Outcome::pending(format!(
                "Link {name} target is set to be changed to {target}"
            ))
            .with_changes(map! {"change" => &name})
        }
        Some(_) if force => {
            changes.insert("forced", "File for hard link was forcibly replaced");
            Outcome::pending(format!(
                "The file or directory {name} is set for removal to make way for a new hard \
                 link targeting {target}"
            ))
        }
        Some(_) => {
            let prediction = format!(
                "File or directory exists where the hard link {name} should be. Did you mean \
                 to use force?"
            );
            return Ok(Plan::predict(Outcome::failed(prediction), move |_| {
                bail!("File exists where the hard link {name} should be")
            }));
        }
    };
    let _checked = host.removal([&path], &[&target])?;
    Ok(Plan::predict(prediction, move |live| {
        let parent = path.parent().unwrap_or(&path);
        ensure!(
            makedirs || live.is_folder(parent),
            "Directory {} for hard link is not present",
            parent.display()
        );
        live.create_folders(parent, wanted.attributes())?;
        live.replace_hard_link(&path, &target)?;
        Ok(Outcome::ok(done).with_changes(changes))
    }))
}
