//! What a file has besides owner and mode: `chattr` flags and an SELinux context.

use crate::runtime::prelude::*;

/// The key of each part of a context, and its name in `changes`.
const PARTS: [(&str, &str); 4] = [
    ("seuser", "User"),
    ("serole", "Role"),
    ("setype", "Type"),
    ("serange", "Range"),
];

arguments! {
    #[derive(Clone, Default)]
    pub struct Labels {
        /// The flags that `lsattr` should show, such as `i`.
        attrs: Option<String>,
        /// Parts of the SELinux context: `seuser`, `serole`, `setype`, `serange`.
        selinux: Map,
    }
}

impl Host {
    pub fn file_flags(&self, path: &Path) -> Result<String> {
        let said = self
            .probe(&Query::new("lsattr").args(["-d", "--"]).arg(path))?
            .checked()?;
        Ok(said.split(' ').next().unwrap_or_default().replace('-', ""))
    }

    pub fn selinux_context(&self, path: &Path) -> Result<String> {
        let context = self
            .probe(&Query::new("stat").args(["-c", "%C", "--"]).arg(path))?
            .checked();
        context.context("Failed to get selinux attributes")
    }
}

impl Live {
    /// `change` is like `+i`.
    pub fn change_file_flags(&self, path: &Path, change: &str) -> Result<()> {
        self.run(&Command::new("chattr").arg(change).arg(path))?
            .checked()
            .map(drop)
    }

    /// `parts` has the keys of `selinux`. With `persist`, a relabelling keeps the context.
    pub fn set_selinux_context(&self, path: &Path, parts: &Map, persist: bool) -> Result<()> {
        let flagged = |command: Command, flags: [&str; 4]| {
            let given = flags
                .into_iter()
                .zip(PARTS)
                .filter(|(flag, _)| !flag.is_empty());
            given.fold(command, |command, (flag, (key, _))| {
                command.option(flag, parts.get(key))
            })
        };
        self.run(&flagged(Command::new("chcon"), ["-u", "-r", "-t", "-l"]).arg(path))?
            .checked()?;
        if persist {
            let context = self.selinux_context(path)?;
            let rule = |verb| {
                let semanage = flagged(
                    Command::new("semanage").args(["fcontext", verb]),
                    ["-s", "", "", "-r"],
                );
                self.run(&semanage.option("-t", context.split(':').nth(2)).arg(path))?
                    .checked()
            };
            rule("--add").or_else(|_| rule("--modify"))?;
        }
        Ok(())
    }
}

impl Labels {
    /// The flags to add and to remove. `e` tells how the file system stores the file, so it stays.
    fn flag_changes(&self, current: &str) -> Vec<String> {
        let Some(wanted) = &self.attrs else {
            return Vec::new();
        };
        let lacking = |flags: &str, others: &str| {
            flags
                .chars()
                .filter(|&flag| flag != 'e' && !others.contains(flag))
                .collect::<String>()
        };
        let changes = [
            format!("+{}", lacking(wanted, current)),
            format!("-{}", lacking(current, wanted)),
        ];
        changes
            .into_iter()
            .filter(|change| change.len() > 1)
            .collect()
    }

    pub fn differences(&self, path: &Path, host: &Host) -> Result<Map> {
        let mut changes = Map::new();
        if let Some(wanted) = &self.attrs {
            let current = host.file_flags(&host.real_path(path))?;
            if !self.flag_changes(&current).is_empty() {
                changes.insert("attrs", map! {"old" => current, "new" => wanted});
            }
        }
        if !self.selinux.is_empty() {
            let (context, mut old, mut new) = (host.selinux_context(path)?, Vec::new(), Vec::new());
            for ((key, label), current) in PARTS.into_iter().zip(context.splitn(4, ':')) {
                if let Some(wanted) = self.selinux.get(key).filter(|wanted| *wanted != current) {
                    old.push(format!("{label}: {current}"));
                    new.push(format!("{label}: {wanted}"));
                }
            }
            if !new.is_empty() {
                changes.insert(
                    "selinux",
                    map! {"Old" => old.join(" "), "New" => new.join(" ")},
                );
            }
        }
        Ok(changes)
    }

    /// Lifts the flags that forbid changes for as long as `change` takes, but only if `attrs`
    /// manages the flags.
    pub fn unlocking<T>(
        &self,
        path: &Path,
        live: &Live,
        change: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let file = live.real_path(path);
        let flags = if self.attrs.is_some() && live.is_file(&file) {
            live.file_flags(&file)?
        } else {
            String::new()
        };
        let locks: String = flags.matches(['i', 'a']).collect();
        if locks.is_empty() {
            return change();
        }
        live.change_file_flags(&file, &format!("-{locks}"))?;
        let changed = change();
        let locked = live.change_file_flags(&file, &format!("+{locks}"));
        changed.and_then(|changed| locked.map(|()| changed))
    }

    /// Returns what it changed.
    pub fn enforce(&self, path: &Path, live: &Live) -> Result<Map> {
        let changes = self.differences(path, live)?;
        if changes.contains_key("selinux") {
            live.set_selinux_context(path, &self.selinux, true)?;
        }
        if changes.contains_key("attrs") {
            let path = &live.real_path(path);
            self.flag_changes(&live.file_flags(path)?)
                .iter()
                .try_for_each(|change| live.change_file_flags(path, change))?;
        }
        Ok(changes)
    }
}
