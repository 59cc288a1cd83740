//! Typed reading of settings, whether they come from a flag, the master config or a roster entry.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};

use crate::data::{Map, Value, yaml};

/// Errors name the key and never quote its value, which may be a password.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a Map);

impl<'a> Fields<'a> {
    fn get(self, key: &str) -> Option<&'a Value> {
        self.0
            .get(key)
            .filter(|value| !value.is_null() && value.as_str() != Some(""))
    }

    /// Flags give text, so `"5"` is read as YAML would.
    fn scalar(self, key: &str) -> Option<Value> {
        self.get(key)
            .map(|value| value.as_str().map_or_else(|| value.clone(), yaml::argument))
    }

    pub fn text(self, key: &str) -> Result<Option<String>> {
        match self.get(key) {
            Some(Value::List(_) | Value::Map(_)) => bail!("`{key}` must be a single value"),
            value => Ok(value.map(Value::to_string)),
        }
    }

    pub fn switch(self, key: &str) -> Result<Option<bool>> {
        self.get(key)
            .map(|value| value.as_flag().map_err(|error| anyhow!("`{key}` {error}")))
            .transpose()
    }

    pub fn is_on(self, key: &str) -> Result<bool> {
        Ok(self.switch(key)?.unwrap_or(false))
    }

    pub fn number<T: TryFrom<i64>>(self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.scalar(key) else {
            return Ok(None);
        };
        match value.as_int().map(T::try_from) {
            Some(Ok(number)) => Ok(Some(number)),
            _ => bail!("`{key}` must be a whole number within its range"),
        }
    }

    pub fn seconds(self, key: &str) -> Result<Option<Duration>> {
        const YEAR: f64 = 365.0 * 86_400.0;
        match self.scalar(key).map(|value| value.as_float()) {
            None => Ok(None),
            Some(Some(seconds @ 0.0..=YEAR)) => Ok(Some(Duration::from_secs_f64(seconds))),
            Some(_) => bail!("`{key}` must be a number of seconds"),
        }
    }

    /// A list, or one value that stands for a list of one.
    pub fn list(self, key: &str) -> Vec<String> {
        self.get(key)
            .map_or(&[][..], Value::items)
            .iter()
            .map(Value::to_string)
            .collect()
    }

    /// Like `list`, with items also split at commas.
    pub fn comma_list(self, key: &str) -> Vec<String> {
        self.list(key)
            .iter()
            .flat_map(|item| item.split(','))
            .map(|item| item.trim().to_owned())
            .collect()
    }

    pub fn map(self, key: &str) -> Result<Map> {
        match self.get(key) {
            None => Ok(Map::new()),
            Some(Value::Map(map)) => Ok(map.clone()),
            Some(_) => bail!("`{key}` must be a mapping"),
        }
    }
}
