//! A dict that is shared and changes in place.

use std::fmt::{self, Debug, Formatter};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, bail};
use indexmap::IndexMap;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::{Kind, Py, Python, from_data};
use crate::data::{Map, locked};

pub type Entries = IndexMap<Py, Py>;
/// Gives the entries that are left out until they are wanted: those for one key, or all.
type Supplier = Box<dyn Fn(Option<&str>) -> Map + Send + Sync>;

#[derive(Default)]
pub struct Dict {
    entries: Mutex<Entries>,
    /// While this is set it is the whole dict, and `entries` has only what was read of it. So a
    /// template pays for the part of a pillar that it uses.
    source: Mutex<Option<Map>>,
    supplier: Option<Supplier>,
    /// Made by `odict()`, or from a pillar file.
    pub is_ordered: bool,
}

impl Dict {
    pub fn new(entries: Entries) -> Dict {
        Dict {
            entries: Mutex::new(entries),
            ..Dict::default()
        }
    }

    pub fn ordered() -> Dict {
        Dict {
            is_ordered: true,
            ..Dict::default()
        }
    }

    pub fn over(source: &Map) -> Dict {
        Dict {
            source: Mutex::new(Some(source.clone())),
            ..Dict::default()
        }
    }

    pub fn partial(source: &Map, supplier: Supplier) -> Dict {
        Dict {
            supplier: Some(supplier),
            ..Dict::over(source)
        }
    }

    fn whole(&self) -> MutexGuard<'_, Entries> {
        let mut entries = locked(&self.entries);
        if let Some(source) = locked(&self.source).take() {
            let read = std::mem::take(&mut *entries);
            entries.extend(source.iter().map(|(key, value)| {
                let key = from_data(key);
                let value = read.get(&key).cloned().unwrap_or_else(|| from_data(value));
                (key, value)
            }));
        }
        entries
    }

    fn supplied(&self, key: Option<&str>) -> MutexGuard<'_, Entries> {
        let mut entries = self.whole();
        for (key, value) in self.supplier.iter().flat_map(|supplier| supplier(key)) {
            entries.entry(from_data(&key)).or_insert(from_data(&value));
        }
        entries
    }

    /// Let go of it before looking inside a value: a dict can hold itself.
    pub fn entries(&self) -> MutexGuard<'_, Entries> {
        self.supplied(None)
    }

    pub fn pairs(&self) -> Vec<(Py, Py)> {
        self.entries().clone().into_iter().collect()
    }

    pub fn len(&self) -> usize {
        let known = locked(&self.source).as_ref().map(|source| source.len());
        let known = known.filter(|_| self.supplier.is_none());
        known.unwrap_or_else(|| self.entries().len())
    }

    pub fn get(&self, key: &Py) -> Option<Py> {
        let source = locked(&self.source).clone();
        if let Some((source, name)) = source.zip(key.as_str()) {
            if let Some(value) = source.get(name) {
                let mut read = locked(&self.entries);
                return Some(
                    read.entry(key.clone())
                        .or_insert_with(|| from_data(value))
                        .clone(),
                );
            }
            self.supplier.as_ref()?;
        }
        self.supplied(Some(key.as_str().unwrap_or_default()))
            .get(key)
            .cloned()
    }

    pub fn insert(&self, key: Py, value: Py) -> Result<()> {
        if matches!(key.known()?.view(), Kind::List(_) | Kind::Dict(_)) {
            bail!("unhashable type: '{}'", key.type_name());
        }
        self.whole().insert(key, value);
        Ok(())
    }
}

impl Debug for Dict {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str("<Dict>")
    }
}

impl Object for Dict {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    /// For unpacking, which takes the keys.
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.entries().keys().cloned().collect())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.supplier.is_some() || self.len() > 0
    }
}
