//! The files of `group_vars` and `host_vars`, and what brine cannot read in them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result, bail, ensure};

use super::roster_key;
use crate::data::{Map, Value, locked, yaml};

const ENDINGS: [&str; 4] = ["", ".yml", ".yaml", ".json"];
/// How often one variable may stand for another.
const MOST_STEPS: usize = 20;

#[derive(Clone, Default)]
pub struct Doubts {
    warnings: Vec<String>,
    errors: Vec<String>,
}

impl Doubts {
    /// Many hosts share a file, and it is mentioned once.
    pub fn raise(&self) -> Result<()> {
        static WARNED: LazyLock<Mutex<HashSet<String>>> = LazyLock::new(Mutex::default);
        for warning in &self.warnings {
            if locked(&WARNED).insert(warning.clone()) {
                log::warn!("{warning}");
            }
        }
        ensure!(self.errors.is_empty(), "{}", self.errors.join("; "));
        Ok(())
    }
}

#[derive(Default)]
pub struct Variables {
    values: Map,
    doubts: Doubts,
}

impl Variables {
    /// Of `NAME` and `NAME.yml` with its kin, the first that is there. It may be a folder.
    pub fn read(folder: &Path, name: &str) -> Variables {
        let mut variables = Variables::default();
        let paths = ENDINGS.map(|ending| folder.join(format!("{name}{ending}")));
        let found = paths.iter().find(|it| !name.contains('/') && it.exists());
        let read = found.map_or(Ok(()), |path| {
            let files = files_at(path)?;
            files.iter().try_for_each(|file| variables.read_file(file))
        });
        let errors = read.err().map(|error| format!("{error:#}"));
        variables.doubts.errors.extend(errors);
        variables
    }

    fn read_file(&mut self, file: &Path) -> Result<()> {
        let shown = file.display();
        let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {shown}"))?;
        if text.starts_with("$ANSIBLE_VAULT;") {
            self.doubts.warnings.push(format!(
                "{shown} is encrypted by ansible-vault, so its variables are left out"
            ));
            return Ok(());
        }
        match yaml::load_as_ansible(&text) {
            Ok(Value::Map(values)) => self.values.extend(values),
            Ok(Value::Null) => {}
            Ok(other) => bail!("{shown} holds a {}, not variables", other.type_name()),
            Err(mistake) => bail!("{shown}:{}: {}", mistake.line, mistake.message),
        }
        Ok(())
    }

    pub fn set(&mut self, values: &Map) {
        for (name, value) in values {
            // Of two spellings of one setting, the last that was set wins.
            self.values.shift_remove(name);
            self.values.insert(name, value);
        }
    }

    pub fn add(&mut self, over: &Variables) {
        self.set(&over.values);
        let Doubts { warnings, errors } = over.doubts.clone();
        self.doubts.warnings.extend(warnings);
        self.doubts.errors.extend(errors);
    }

    /// Fills in the `{{ NAME }}` of the variables that say how to log in. A password that cannot be
    /// had is left out, since a key may do; any other such variable is an error.
    pub fn for_login(mut self, host: &str) -> (Map, Doubts) {
        let mut known = self.values.clone();
        known.insert("inventory_hostname", host);
        self.values.retain(|name, value| {
            let Some(key) = name.as_str().and_then(roster_key) else {
                return true;
            };
            match filled(value, &known, &mut { MOST_STEPS }) {
                Ok(whole) => *value = whole,
                Err(error) if key == "passwd" => {
                    let warning = format!("`{name}` is left out: {error}; use a key or --askpass");
                    self.doubts.warnings.push(warning);
                    return false;
                }
                // sudo is tried, and doas where there is none.
                Err(_) if key == "become_method" => return false,
                Err(error) => {
                    let advice = "write its value in the inventory or in host_vars";
                    let error = format!("`{name}`: {error}; {advice}");
                    self.doubts.errors.push(error);
                }
            }
            true
        });
        (self.values, self.doubts)
    }
}

fn filled(value: &Value, known: &Map, steps: &mut usize) -> Result<Value> {
    ensure!(
        value.get(yaml::ANSIBLE_VAULT).is_none(),
        "it is encrypted by ansible-vault, which brine cannot read"
    );
    let Some(mut rest) = value.as_str() else {
        return Ok(value.clone());
    };
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once("{{")
        && let Some((name, after)) = after.split_once("}}")
    {
        let name = name.trim();
        ensure!(
            name.chars().all(|c| c.is_alphanumeric() || c == '_'),
            "it is a template, and brine fills in only {{{{ NAME }}}}"
        );
        let found = known.get(name);
        let found = found.with_context(|| format!("`{name}` is in no file that brine can read"))?;
        *steps = steps.checked_sub(1).context("it stands for itself")?;
        text += &format!("{before}{}", filled(found, known, steps)?);
        rest = after;
    }
    Ok((text + rest).into())
}

/// A file, or those in a folder that Ansible reads, in its order.
fn files_at(path: &Path) -> Result<Vec<PathBuf>> {
    let is_read = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let ending = name.rfind('.').map_or("", |at| &name[at..]);
        let fits = ending.is_empty() || ENDINGS.contains(&ending) && entry.file_type().is_file();
        entry.depth() == 0 || fits && !name.starts_with('.') && !name.ends_with('~')
    };
    let walk = walkdir::WalkDir::new(path).follow_links(true);
    let entries = walk.sort_by_file_name().into_iter().filter_entry(is_read);
    let entries = entries.collect::<Result<Vec<_>, _>>()?.into_iter();
    let files = entries.filter(|entry| entry.file_type().is_file());
    Ok(files.map(walkdir::DirEntry::into_path).collect())
}
