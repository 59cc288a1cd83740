//! Kernel modules. Their names are compared with `_` for `-`, as the kernel compares them.

use std::collections::BTreeSet;

use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

pub fn normal(module: &str) -> String {
    module
        .split_whitespace()
        .next()
        .unwrap_or_default()
        .replace('-', "_")
}

/// A module's name, then its parameters as `NAME=VALUE`.
pub fn check_module(module: &str) -> Result<&str> {
    let is_parameter = |word: &str| word.contains('=') && !word.starts_with('-');
    let is_one = plain_name(module)?
        .split_whitespace()
        .skip(1)
        .all(is_parameter);
    ensure!(
        is_one,
        "'{module}' is not one module; list several in `mods`"
    );
    Ok(module)
}

impl Host {
    pub fn loaded_modules(&self) -> Result<BTreeSet<String>> {
        Ok(self
            .ask(Query::new("lsmod"))?
            .lines()
            .skip(1)
            .map(normal)
            .collect())
    }

    fn modules_file(&self) -> &'static str {
        if self.has_program("systemctl") {
            "/etc/modules-load.d/salt_managed.conf"
        } else {
            "/etc/modules"
        }
    }

    /// Those that are loaded at boot.
    pub fn saved_modules(&self) -> Result<BTreeSet<String>> {
        let lines = self.lines_of(self.modules_file())?;
        Ok(lines
            .iter()
            .map(|line| normal(line))
            .filter(|name| !name.is_empty() && !name.starts_with('#'))
            .collect())
    }
}

impl Live {
    /// Returns the modules that it loaded or saved.
    pub fn load_module(&self, module: &str, persist: bool) -> Result<BTreeSet<String>> {
        let before = self.loaded_modules()?;
        self.must(Command::new("modprobe").args(check_module(module)?.split_whitespace()))?;
        let mut changed = &self.loaded_modules()? - &before;
        if persist && !self.saved_modules()?.contains(&normal(module)) {
            self.set_line(
                self.modules_file(),
                &|line| line.trim_start_matches(['#', ' ']) == module,
                module,
            )?;
            changed.insert(normal(module));
        }
        Ok(changed)
    }

    /// Returns the modules that it unloaded or took out of the file.
    pub fn remove_module(
        &self,
        module: &str,
        persist: bool,
        comment: bool,
    ) -> Result<BTreeSet<String>> {
        let (before, name) = (self.loaded_modules()?, normal(check_module(module)?));
        if before.contains(&name) {
            self.must(Command::new("rmmod").arg(&name))?;
        }
        let mut changed = &before - &self.loaded_modules()?;
        if persist && self.saved_modules()?.contains(&name) {
            let edit = |line: String| {
                if normal(&line) == name {
                    comment.then(|| format!("#{line}"))
                } else {
                    Some(line)
                }
            };
            self.write_lines(
                self.modules_file(),
                &self
                    .lines_of(self.modules_file())?
                    .into_iter()
                    .filter_map(edit)
                    .collect::<Vec<_>>(),
            )?;
            changed.insert(name);
        }
        Ok(changed)
    }
}
