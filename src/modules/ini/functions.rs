//! Reading and changing INI files.

use super::document::{Dialect, Ini};
use crate::runtime::prelude::*;

exec! {
    /// All settings of an INI file, by section.
    "ini.get_ini" strict => get_ini(InFile {
        /// The file.
        file_name: PathBuf,
        dialect: Dialect,
    }),
    /// The settings of one section.
    "ini.get_section" strict => get_section(InSection {
        /// The file.
        file_name: PathBuf,
        /// The section.
        section: String,
        dialect: Dialect,
    }),
    /// Remove a section, and return its settings.
    "ini.remove_section" strict => remove_section(InSection),
    /// The value of one setting.
    "ini.get_option" strict => get_option(Setting {
        /// The file.
        file_name: PathBuf,
        /// The section; none for what comes before the first.
        section: Option<String>,
        /// The key.
        option: String,
        dialect: Dialect,
    }),
    /// Remove a setting, and return its value.
    "ini.remove_option" strict => remove_option(Setting),
    /// Change settings, and return what changed.
    "ini.set_option" strict => set_option(Settings {
        /// The file.
        file_name: PathBuf,
        /// A dict of settings for each section.
        sections: Map,
        dialect: Dialect,
    }),
}

fn get_ini(InFile { file_name, dialect }: InFile, host: &Host) -> Result<Map> {
    Ok(dialect.open(&file_name, host)?.0.values())
}

fn get_section(
    InSection {
        file_name,
        section,
        dialect,
    }: InSection,
    host: &Host,
) -> Result<Value> {
    Ok(get_ini(InFile { file_name, dialect }, host)?
        .remove(&section)
        .unwrap_or(Map::new().into()))
}

fn get_option(
    Setting {
        file_name,
        section,
        option,
        dialect,
    }: Setting,
    host: &Host,
) -> Result<Option<String>> {
    let section = section.as_deref().filter(|name| !name.is_empty());
    Ok(dialect.open(&file_name, host)?.0.remove(section, &option))
}

fn edit<T>(
    path: &Path,
    dialect: &Dialect,
    live: &Live,
    change: impl FnOnce(&mut Ini) -> Result<T>,
) -> Result<T> {
    let (mut ini, edit) = dialect.open(path, live)?;
    let returned = change(&mut ini)?;
    dialect.save(&ini, edit, live).map(|()| returned)
}

fn remove_section(
    InSection {
        file_name,
        section,
        dialect,
    }: InSection,
    live: &Live,
) -> Result<Option<Map>> {
    edit(&file_name, &dialect, live, |ini| {
        Ok(ini.remove_section(&section))
    })
}

fn remove_option(
    Setting {
        file_name,
        section,
        option,
        dialect,
    }: Setting,
    live: &Live,
) -> Result<Option<String>> {
    edit(&file_name, &dialect, live, |ini| {
        Ok(ini.remove(section.as_deref(), &option))
    })
}

fn set_option(
    Settings {
        file_name,
        sections,
        dialect,
    }: Settings,
    live: &Live,
) -> Result<Map> {
    edit(&file_name, &dialect, live, |ini| ini.update(&sections))
}
