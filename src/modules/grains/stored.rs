//! The grains that a host keeps in its own file.

use crate::data::yaml;
use crate::runtime::grains::CUSTOM_FILE;
use crate::runtime::prelude::*;

arguments! {
    pub struct Nesting {
        /// What stands between the levels of a nested grain's name.
        delimiter: String = ":",
    }
}

impl Nesting {
    /// The name with colons between its levels.
    pub fn path(&self, name: &str) -> String {
        name.replace(&self.delimiter, ":")
    }
}

fn is_compound(value: &Value) -> bool {
    matches!(value, Value::Map(_) | Value::List(_))
}

impl Host {
    pub fn nested_grain(&self, path: &str) -> Result<Option<Value>> {
        let top = path.split(':').next().unwrap_or(path);
        Ok(self
            .grain(top)?
            .and_then(|value| map! {top => value}.traverse(path, ":").cloned()))
    }

    /// The top-level grain, as a dict of one, once the one at `path` is set. `None` deletes that.
    pub fn grain_with(&self, path: &str, value: Option<Value>, force: bool) -> Result<Map> {
        let Some((parent, key)) = path.rsplit_once(':') else {
            return Ok(map! {path => value});
        };
        let mut holder = self.nested_grain(parent)?.unwrap_or(Map::new().into());
        match (&mut holder, value) {
            (Value::Map(holder), Some(value)) => drop(holder.insert(key, value)),
            (Value::Map(holder), None) => drop(holder.remove(key)),
            (Value::List(items), value) => {
                match items
                    .iter_mut()
                    .find(|item| **item == *key || item.get(key).is_some())
                {
                    Some(Value::Map(item)) => drop(item.insert(key, value)),
                    Some(item) => *item = map! {key => value}.into(),
                    None => items.push(map! {key => value}.into()),
                }
            }
            (other, value) if force || *other == *key => *other = map! {key => value}.into(),
            (other, _) => bail!(
                "The key '{parent}' value is '{other}', which is different from the provided \
                 key '{key}'. Use 'force=True' to overwrite."
            ),
        }
        self.grain_with(parent, Some(holder), force)
    }

    /// Like `grain_with`, but only by force does a dict or list replace a value, or get replaced.
    pub fn grain_set_to(&self, path: &str, value: Option<Value>, force: bool) -> Result<Map> {
        if let Some(old) = self
            .nested_grain(path)?
            .filter(|old| !force && !old.is_null())
        {
            ensure!(
                !is_compound(&old),
                "The key '{path}' exists but is a dict or a list. Use 'force=True' to overwrite."
            );
            ensure!(
                !value.as_ref().is_some_and(is_compound),
                "The key '{path}' exists and the given value is a dict or a list. Use \
                 'force=True' to overwrite."
            );
        }
        self.grain_with(path, value, force)
    }
}

impl Live {
    /// Saves top-level grains, and returns them. If `destructive`, those that are `None` are
    /// deleted.
    pub fn save_grains(&self, grains: Map, destructive: bool) -> Result<Map> {
        let kept =
            yaml::load(&self.read_text(CUSTOM_FILE)?.unwrap_or_default()).context(CUSTOM_FILE)?;
        let mut kept = Map::from_value(kept).context(CUSTOM_FILE)?;
        kept.extend(grains.clone());
        kept.retain(|name, value| {
            !(destructive && value.is_null() && (*grains).contains_key(name))
        });
        self.create_parents(CUSTOM_FILE, Attributes::default())?;
        self.write_file(
            CUSTOM_FILE,
            yaml::dump(&Value::from(kept).sorted(), yaml::Flow::Never),
        )?;
        self.reload_grains();
        Ok(grains)
    }

    pub fn save_list_grain(&self, path: &str, items: Vec<Value>) -> Result<Map> {
        self.save_grains(self.grain_with(path, Some(items.into()), false)?, false)
    }
}
