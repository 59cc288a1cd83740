//! The functions of `sysrc`: FreeBSD's `rc.conf`.

use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::plain_name;

arguments! {
    pub struct Variable {
        /// The variable.
        name: String,
        /// A file in place of the usual ones.
        file: Option<String>,
        /// A jail whose files are meant.
        jail: Option<String>,
    }
    pub struct Setting {
        variable: Variable,
        /// Its value.
        value: Value,
    }
}

exec! {
    /// A variable under the file that sets it, or `None`.
    "sysrc.get" => get(Variable),
    /// Set a variable.
    "sysrc.set" => set(Setting),
    /// Remove a variable.
    "sysrc.remove" => remove(Variable),
}

impl Variable {
    fn sysrc(&self, flag: &str) -> Command {
        Command::new("sysrc")
            .arg(flag)
            .option("-f", self.file.as_ref())
            .option("-j", self.jail.as_ref())
    }

    /// `sysrc` takes a word with `=` for an assignment, even where it was only to read.
    fn checked_name(&self) -> Result<&str> {
        one_word("a variable's name", plain_name(&self.name)?, &['=', '+'])
    }

    /// The file that sets it, and its value.
    pub fn find(&self, host: &Host) -> Result<Option<(String, String)>> {
        let said = host.look_up(
            self.sysrc("-v").arg(self.checked_name()?).only_reads(),
            &[1],
        )?;
        Ok(said
            .split_once(&format!(": {}:", self.name))
            .map(|(file, value)| (file.to_owned(), value.trim().to_owned())))
    }
}

impl Setting {
    /// YAML reads `YES` and `NO` as flags.
    pub fn text(&self) -> String {
        self.value.as_bool().map_or(self.value.to_string(), |flag| {
            if flag { "YES" } else { "NO" }.into()
        })
    }
}

pub fn get(variable: Variable, host: &Host) -> Result<Option<Map>> {
    Ok(variable
        .find(host)?
        .map(|(file, value)| map! {file => map! {variable.name => value}}))
}

pub fn set(setting: Setting, live: &Live) -> Result<Option<Map>> {
    let assignment = format!(
        "{}={}",
        setting.variable.checked_name()?,
        one_line("the value", &setting.text())?
    );
    live.must(setting.variable.sysrc("-v").arg(assignment))?;
    get(setting.variable, live)
}

pub fn remove(variable: Variable, live: &Live) -> Result<String> {
    live.must(variable.sysrc("-x").arg(variable.checked_name()?))
        .map(|_| format!("{} removed", variable.name))
}
