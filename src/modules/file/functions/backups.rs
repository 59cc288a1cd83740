//! The earlier versions that `backup: minion` has kept.

use jiff::civil::DateTime;

use super::absolute;
use crate::runtime::backup::BACKUP_STAMP;
use crate::runtime::prelude::*;
use crate::sys::paths;

exec! {
    /// A file's backups, by number from the newest.
    "file.list_backups" strict => list_backups(ListBackups {
        /// The file.
        path: String,
        /// How many at most.
        limit: Option<usize>,
    }),
    /// Put a backup in the file's place, after keeping a backup of that.
    "file.restore_backup" strict => restore_backup(Backup {
        /// The file.
        path: String,
        /// The number from `file.list_backups`.
        backup_id: usize,
    }),
    /// Remove a backup.
    "file.delete_backup" | "file.remove_backup" strict => delete_backup(Backup),
}

fn backups(path: &Path, host: &Host) -> Result<Vec<(DateTime, PathBuf)>> {
    let stem = host.backup_stem(&host.real_path(path))?;
    let prefix = paths::to_text(&stem);
    let time = |backup: &Path| {
        DateTime::strptime(BACKUP_STAMP, paths::to_text(backup).strip_prefix(&prefix)?).ok()
    };
    let kept = host.children(stem.parent().unwrap_or(&stem))?;
    let mut backups: Vec<_> = kept
        .into_iter()
        .filter_map(|backup| Some((time(&backup)?, backup)))
        .collect();
    backups.sort_by(|a, b| b.cmp(a));
    Ok(backups)
}

fn list_backups(ListBackups { path, limit }: ListBackups, host: &Host) -> Result<Map> {
    let describe = |(time, backup): (DateTime, PathBuf)| {
        let size = host
            .metadata(&backup)
            .ok()
            .flatten()
            .map(|found| found.len());
        map! {
            "Backup Time" => time.strftime("%a %b %d %Y %H:%M:%S%.6f").to_string(),
            "Size" => size,
            "Location" => backup,
        }
    };
    Ok(backups(&absolute(&path, host)?, host)?
        .into_iter()
        .take(limit.unwrap_or(usize::MAX))
        .map(describe)
        .enumerate()
        .collect())
}

impl Backup {
    fn find(&self, host: &Host) -> Result<(PathBuf, PathBuf)> {
        let path = absolute(&self.path, host)?;
        let backup = backups(&path, host)?.into_iter().nth(self.backup_id);
        Ok((
            backup
                .with_context(|| {
                    format!(
                        "backup_id '{}' does not exist for {}",
                        self.backup_id, self.path
                    )
                })?
                .1,
            path,
        ))
    }
}

fn restore_backup(args: Backup, live: &Live) -> Result<Map> {
    let (backup, path) = args.find(live)?;
    let path = live.real_path(path);
    if live.is_file(&path) {
        live.keep_backup(&path)?;
    }
    live.duplicate(&backup, &path, Attributes::default())?;
    Ok(map! {
        "result" => true,
        "comment" => format!("Successfully restored {} to {}", backup.display(), args.path),
    })
}

fn delete_backup(args: Backup, live: &Live) -> Result<Map> {
    let (backup, _) = args.find(live)?;
    live.remove(&backup)?;
    Ok(map! {"result" => true, "comment" => format!("Successfully removed {}", backup.display())})
}
