//! How a file is put in place: the arguments that its states share, with backups and `check_cmd`.

use crate::data::words::split_words;
use crate::modules::file::labels::Labels;
use crate::modules::file::ownership::Wanted;
use crate::runtime::prelude::*;
use crate::runtime::source::Content;
use crate::sys::os;
use crate::sys::scratch::ScratchFile;

arguments! {
    #[derive(Clone)]
    pub struct Manner {
        /// Create missing parent folders.
        makedirs: bool,
        /// The mode of the folders that are created.
        dir_mode: Option<Mode>,
        /// `minion`, to keep each replaced version on the host. The default is the option
        /// `backup_mode`.
        backup: Value = "",
        /// Show a diff. Turn it off for secrets.
        show_changes: bool = true,
        /// An old name for `show_changes`.
        show_diff: bool = true,
        /// Show a diff for a new file too.
        new_file_diff: bool,
        /// Write through a link at the path, rather than replace it.
        follow_symlinks: bool = true,
        /// A command that must accept the new file, whose path it is given, before that is put in
        /// place.
        check_cmd: Option<String>,
        /// Where to keep the file for `check_cmd`.
        tmp_dir: Option<PathBuf>,
        /// The suffix of the file for `check_cmd`.
        tmp_ext: String = "",
        /// Do not set off `onchanges` and `watch` if lines only move.
        ignore_ordering: bool,
        /// Nor if only white space around lines changes.
        ignore_whitespace: bool,
        /// Nor if only what follows these characters changes.
        ignore_comment_characters: Vec<String>,
        labels: Labels,
    }
}

impl Manner {
    pub fn shows_changes(&self) -> bool {
        self.show_changes && self.show_diff
    }

    pub fn keeps_backup(&self, scope: &Scope) -> Result<bool> {
        let is_given = !self.backup.is_null() && self.backup != *"";
        let mode = if is_given {
            &self.backup
        } else {
            scope.opts().get("backup_mode").unwrap_or(&Value::Null)
        };
        match mode.as_str() {
            Some("minion" | "both") => Ok(true),
            Some("master") => {
                bail!("Neither Salt nor brine keeps backups on the master; set `backup` to minion")
            }
            // Such as the suffix that file.replace takes. Whoever writes one wants a backup.
            _ => Ok(mode.as_flag().unwrap_or(true)),
        }
    }

    /// The failure of a state whose `check_cmd` refuses this content with these attributes.
    pub fn vet(
        &self,
        path: &Path,
        content: &Content,
        attributes: Attributes,
        live: &Live,
    ) -> Result<Option<Outcome>> {
        let Some(line) = self.check_cmd.as_ref().filter(|line| !line.is_empty()) else {
            return Ok(None);
        };
        let screen = if self.tmp_dir.is_none() {
            screen_like(path, live)?
        } else {
            None
        };
        let folder = screen
            .as_ref()
            .map(|screen| screen.path().to_owned())
            .or(self.tmp_dir.clone());
        let folder = folder.unwrap_or_else(os::temporary_folder);
        let trial = ScratchFile::new(&folder, &self.tmp_ext, &mut |file| {
            content.copy_to(file, live)
        });
        let trial = trial.context("Unable to check_cmd file; set `tmp_dir`")?;
        live.set_attributes(trial.path(), attributes)?;
        live.permit_command(&format!("{line} {}", trial.path().display()))?;
        #[cfg(unix)]
        let check = Command::default()
            .args(split_words(line)?)
            .arg(trial.path());
        #[cfg(windows)]
        let check = {
            let (program, rest) = crate::data::windows_words::program_and_rest(line);
            Command::new(program).verbatim(&format!(r#"{rest} "{}""#, trial.path().display()))
        };
        let said = live.run(&check)?;
        let parts = [
            "check_cmd execution failed",
            said.stdout.trim_end(),
            said.stderr.trim_end(),
        ];
        let complaint = parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n");
        Ok((!said.succeeded()).then(|| Outcome::failed(complaint).with_extra("skip_watch", true)))
    }

    /// Gives a file whose content stays its owner and mode. Returns the changes, or the refusal of
    /// `check_cmd`.
    pub fn enforce(
        &self,
        path: &Path,
        wanted: &Wanted,
        live: &Live,
    ) -> Result<Result<Map, Outcome>> {
        if wanted
            .differences(path, self.follow_symlinks, live)?
            .is_empty()
        {
            return Ok(Ok(Map::new()));
        }
        if let Some(found) = live.metadata(path)?.filter(|found| found.is_file()) {
            let attributes = wanted.attributes().or(Attributes::of(&found));
            if let Some(refusal) =
                self.vet(path, &Content::at(path.to_owned()), attributes, live)?
            {
                return Ok(Err(refusal));
            }
        }
        self.labels
            .unlocking(path, live, || {
                wanted.enforce(path, self.follow_symlinks, live)
            })
            .map(Ok)
    }
}

/// If a folder above `path` keeps others out, a temporary one that does too.
fn screen_like(path: &Path, live: &Live) -> Result<Option<Scratch>> {
    let real = live.real_path(path);
    let mut above = real
        .ancestors()
        .skip(1)
        .filter_map(|folder| live.metadata(folder).ok()?);
    let Some(closed) = above.find(|folder| folder.mode() & 0o001 == 0) else {
        return Ok(None);
    };
    let screen = Scratch::within_reach().context("Unable to check_cmd file; set `tmp_dir`")?;
    // A check may run as its owner or group. They can pass, but must not be able to swap the file.
    let owners_group = live
        .user_by_uid(closed.uid())
        .map(|owner| owner.gid)
        .filter(|_| closed.uid() != 0);
    let gid = if closed.mode() & 0o010 != 0 {
        Some(closed.gid())
    } else {
        owners_group
    };
    let passage = Attributes {
        uid: None,
        gid,
        mode: gid.map(|_| 0o710),
    };
    if os::is_root() {
        live.set_attributes(screen.path(), passage)?;
    }
    Ok(Some(screen))
}
