//! States for the settings and sections of INI files.

use super::document::{Dialect, Ini};
use crate::modules::file::edit::Edit;
use crate::runtime::prelude::*;

arguments! {
    pub struct Sections {
        /// The file.
        name: PathBuf,
        /// The names of the sections.
        sections: Vec<String>,
        dialect: Dialect,
    }
}

state! {
    /// Keep settings in an INI file, which is created if it is missing.
    "ini.options_present" strict => options_present(OptionsPresent {
        /// The file.
        name: PathBuf,
        /// A dict of settings for each section. Other values are settings before the first section.
        sections: Map,
        /// Remove all other settings and sections.
        strict: bool,
        dialect: Dialect,
    }),
    /// Remove settings from an INI file.
    "ini.options_absent" strict => options_absent(OptionsAbsent {
        /// The file.
        name: PathBuf,
        /// A list of keys for each section. Other entries name settings before the first section.
        sections: Map,
        dialect: Dialect,
    }),
    /// Keep sections in an INI file.
    "ini.sections_present" strict => sections_present(Sections),
    /// Remove sections from an INI file.
    "ini.sections_absent" strict => sections_absent(Sections),
}

/// `forecast` is a sentence for each thing looked at; Salt predicts no `changes` here.
fn plan(ini: Ini, edit: Edit, dialect: Dialect, forecast: Vec<String>, changes: Map) -> Plan {
    let forecast: String = forecast
        .into_iter()
        .map(|sentence| sentence + ".\n")
        .collect();
    Plan::predict(
        Outcome::new(changes.is_empty().then_some(true), forecast),
        move |live| {
            dialect.save(&ini, edit, live)?;
            Ok(Outcome::ok(if changes.is_empty() {
                "No anomaly detected"
            } else {
                "Changes take effect"
            })
            .with_changes(changes))
        },
    )
}

fn options_present(
    OptionsPresent {
        name,
        sections,
        strict,
        dialect,
    }: OptionsPresent,
    host: &Host,
) -> Result<Plan> {
    let (mut ini, edit) = dialect.open(&name, host)?;
    let (current, mut forecast, mut removed) = (ini.values(), Vec::new(), Map::new());
    let verdict = |held: Option<&Value>, value: &Value| {
        if held == Some(&value.to_string().into()) {
            "Unchanged"
        } else {
            "Changed"
        }
    };
    let gone = |before: &Value| map! {"before" => before, "after" => ()};
    for (key, value) in sections
        .iter()
        .filter(|(_, value)| value.as_map().is_none())
    {
        forecast.push(format!("{} key {key}", verdict((*current).get(key), value)));
    }
    for (key, value) in current
        .iter()
        .filter(|(key, _)| strict && !sections.is_empty() && !(*sections).contains_key(*key))
    {
        let was_section = ini.remove_section(&key.to_string()).is_some();
        ini.remove(None, &key.to_string());
        forecast.push(format!(
            "Removed {} {key}",
            if was_section { "section" } else { "key" }
        ));
        removed.insert(key, gone(value));
    }
    for (section, settings) in sections
        .iter()
        .filter_map(|(name, value)| Some((name.to_string(), value.as_map()?)))
    {
        let held = current
            .get(&section)
            .and_then(Value::as_map)
            .cloned()
            .unwrap_or_default();
        for (key, value) in held.iter().filter(|(key, _)| {
            strict
                && !settings
                    .keys()
                    .any(|given| given.to_string() == key.to_string())
        }) {
            ini.remove(Some(&section), &key.to_string());
            forecast.push(format!("Deleted key {key} in section {section}"));
            removed.child(&section).insert(key, gone(value));
        }
        forecast.extend(settings.iter().map(|(key, value)| {
            format!(
                "{} key {key} in section {section}",
                verdict(held.get(&key.to_string()), value)
            )
        }));
    }
    crate::data::merge::update(&mut removed, ini.update(&sections)?, false);
    Ok(plan(ini, edit, dialect, forecast, removed))
}

fn options_absent(
    OptionsAbsent {
        name,
        sections,
        dialect,
    }: OptionsAbsent,
    host: &Host,
) -> Result<Plan> {
    let (mut ini, edit) = dialect.open(&name, host)?;
    let (mut forecast, mut changes) = (Vec::new(), Map::new());
    for (name, keys) in &sections {
        let section = keys.as_list().map(|_| name.to_string());
        let place = section
            .as_ref()
            .map(|section| format!(" in section {section}"))
            .unwrap_or_default();
        for key in keys.as_list().unwrap_or(std::slice::from_ref(name)) {
            let Some(value) = ini.remove(section.as_deref(), &key.to_string()) else {
                forecast.push(format!("Key {key}{place} does not exist"));
                continue;
            };
            forecast.push(format!("Deleted key {key}{place}"));
            if section.is_some() {
                changes.child(name)
            } else {
                &mut changes
            }
            .insert(key, value);
        }
    }
    Ok(plan(ini, edit, dialect, forecast, changes))
}

fn sections_present(
    Sections {
        name,
        sections,
        dialect,
    }: Sections,
    host: &Host,
) -> Result<Plan> {
    let (mut ini, edit) = dialect.open(&name, host)?;
    let changes = ini.update(&sections.iter().map(|name| (name, Map::new())).collect())?;
    let sentence = |name: &String| {
        if changes.contains_key(name) {
            format!("Created new section {name}")
        } else {
            format!("Section unchanged {name}")
        }
    };
    Ok(plan(
        ini,
        edit,
        dialect,
        sections.iter().map(sentence).collect(),
        changes,
    ))
}

fn sections_absent(
    Sections {
        name,
        sections,
        dialect,
    }: Sections,
    host: &Host,
) -> Result<Plan> {
    let (mut ini, edit) = dialect.open(&name, host)?;
    let changes: Map = sections
        .iter()
        .filter_map(|name| Some((name, ini.remove_section(name)?)))
        .collect();
    let sentence = |name: &String| {
        if changes.contains_key(name) {
            format!("Deleted section {name}")
        } else {
            format!("Section {name} does not exist")
        }
    };
    if changes.is_empty() {
        // Unlike the other states, Salt's does not lay the file out anew here.
        let forecast: String = sections.iter().map(|name| sentence(name) + ".\n").collect();
        return Ok(Plan::predict(Outcome::ok(forecast), |_| {
            Ok(Outcome::ok("No anomaly detected"))
        }));
    }
    Ok(plan(
        ini,
        edit,
        dialect,
        sections.iter().map(sentence).collect(),
        changes,
    ))
}
