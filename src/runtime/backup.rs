//! What must outlast the thin's folder, which `--wipe` removes: the copies of `backup: minion`
//! above all.

use super::prelude::*;
use crate::sys::os;
use crate::sys::paths::with_suffix;

/// How the name of a backup ends, after the file's own name and `_`.
pub const BACKUP_STAMP: &str = match cfg!(windows) {
    true => "%a_%b_%d_%H-%M-%S_%6f_%Y",
    false => "%a_%b_%d_%H:%M:%S_%6f_%Y",
};
/// Where a Salt minion keeps them, so that one that takes the host over finds them.
const ROOTS_FOLDER: &str = "/var/cache/salt/minion";

impl Host {
    /// A folder of this account's own that no run removes. It may not exist yet.
    pub fn lasting_folder(&self, name: &str) -> Result<PathBuf> {
        if os::is_root() {
            return Ok(Path::new(ROOTS_FOLDER).join(name));
        }
        Ok(Path::new(&self.own_user()?.home)
            .join(".local/state/brine")
            .join(name))
    }

    /// What the names of a file's backups start with.
    pub fn backup_stem(&self, file: &Path) -> Result<PathBuf> {
        #[cfg(unix)]
        let below = file.strip_prefix("/").unwrap_or(file);
        #[cfg(windows)]
        let below = file
            .to_string_lossy()
            .replace([':', '?'], "_")
            .trim_start_matches(['\\', '/'])
            .to_owned();
        Ok(with_suffix(
            &self.lasting_folder("file_backup")?.join(below),
            "_",
        ))
    }
}

impl Live {
    /// Creates the `lasting_folder`, for its owner alone.
    pub fn create_lasting_folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.lasting_folder(name)?;
        self.create_parents(&folder, Attributes::default())?;
        self.create_folders(&folder, Attributes::mode(0o700))
            .map(|()| folder)
    }

    /// Keeps a copy for `backup: minion`.
    pub fn keep_backup(&self, file: &Path) -> Result<()> {
        let keep = || {
            self.create_lasting_folder("file_backup")?;
            let stamp = jiff::ZonedDateTime::now()
                .strftime(BACKUP_STAMP)
                .to_string();
            let backup = with_suffix(&self.backup_stem(file)?, &stamp);
            self.create_parents(&backup, Attributes::mode(0o700))?;
            self.duplicate(file, &backup, Attributes::default())
        };
        keep().with_context(|| {
            format!(
                "cannot keep a backup of {}, so it was left as it is",
                file.display()
            )
        })
    }
}
