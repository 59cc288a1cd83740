//! Windows' registry. The controller has this file too, since it knows the functions that use it.

use std::fmt;
use std::io::{self, ErrorKind};

use anyhow::{Context, Result, bail};

use super::{Caller, Host, Live};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hive {
    Machine,
    User,
    Users,
    Classes,
    Config,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub hive: Hive,
    /// As it was written.
    pub hive_name: String,
    pub path: String,
    /// In the view that 32-bit programs have.
    pub is_32bit: bool,
}

/// A value as the registry holds it.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub kind: u32,
    pub bytes: Vec<u8>,
}

pub(super) trait Hives {
    fn subkeys(&self, key: &Key) -> io::Result<Vec<String>>;
    fn values(&self, key: &Key) -> io::Result<Vec<(String, Stored)>>;
    fn value(&self, key: &Key, name: &str) -> io::Result<Stored>;
    /// Makes the key if it is missing.
    fn set(&self, key: &Key, value: Option<(&str, &Stored)>) -> io::Result<()>;
    fn remove_value(&self, key: &Key, name: &str) -> io::Result<()>;
    /// Of a link, the link itself.
    fn remove_tree(&self, key: &Key) -> io::Result<()>;
    fn announce_environment(&self) -> bool;
}

fn hives() -> Result<&'static dyn Hives> {
    #[cfg(windows)]
    return Ok(&super::native::Native);
    #[cfg(not(windows))]
    bail!("only a Windows host has a registry")
}

impl Key {
    pub fn new(hive_name: &str, path: &str, is_32bit: bool) -> Result<Key> {
        let hive = match hive_name {
            "HKLM" | "HKEY_LOCAL_MACHINE" => Hive::Machine,
            "HKCU" | "HKEY_CURRENT_USER" => Hive::User,
            "HKU" | "HKEY_USERS" => Hive::Users,
            "HKCR" | "HKEY_CLASSES_ROOT" => Hive::Classes,
            "HKCC" | "HKEY_CURRENT_CONFIG" => Hive::Config,
            _ => bail!("Invalid Hive: {hive_name}; name HKLM, HKCU, HKU, HKCR or HKCC"),
        };
        // The system would read up to it, and so come to a key further up.
        anyhow::ensure!(!path.contains('\0'), "a key's name cannot hold a NUL");
        Ok(Key {
            hive,
            hive_name: hive_name.into(),
            path: path.into(),
            is_32bit,
        })
    }

    pub fn of_machine(path: &str) -> Key {
        Key {
            hive: Hive::Machine,
            hive_name: "HKLM".into(),
            path: path.into(),
            is_32bit: false,
        }
    }

    /// Where the variables that every login gets are kept.
    pub fn of_environment() -> Key {
        Key::of_machine(r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment")
    }

    #[cfg(windows)]
    pub fn child(&self, name: &str) -> Key {
        let path = format!(r"{}\{name}", self.path.trim_end_matches('\\'));
        Key {
            path,
            ..self.clone()
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, r"{}\{}", self.hive_name, self.path)
    }
}

impl Stored {
    pub const TEXT: u32 = 1;
    /// Text in which `%NAME%` stands for a variable.
    pub const EXPANDING_TEXT: u32 = 2;

    pub fn of_text(kind: u32, text: &str) -> Stored {
        let units = text.encode_utf16().chain([0]);
        let bytes = units.flat_map(u16::to_le_bytes).collect();
        Stored { kind, bytes }
    }

    /// With each NUL in it.
    pub fn characters(&self) -> String {
        let units = self.bytes.as_chunks().0.iter();
        String::from_utf16_lossy(&Vec::from_iter(units.map(|it| u16::from_le_bytes(*it))))
    }

    /// `None` for another kind of value.
    pub fn text(&self) -> Option<String> {
        let is_text = matches!(self.kind, Stored::TEXT | Stored::EXPANDING_TEXT);
        let characters = is_text.then(|| self.characters())?;
        characters.split('\0').next().map(String::from)
    }
}

fn unless_missing<T>(found: io::Result<T>, key: &Key) -> Result<Option<T>> {
    match found {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => (found.map(Some)).with_context(|| format!("cannot read {key}")),
    }
}

/// What is missing is `None`; what may not be read is an error.
impl<C> Host<C> {
    pub fn subkeys(&self, key: &Key) -> Result<Option<Vec<String>>> {
        unless_missing(hives()?.subkeys(key), key)
    }

    pub fn stored_values(&self, key: &Key) -> Result<Option<Vec<(String, Stored)>>> {
        unless_missing(hives()?.values(key), key)
    }

    /// The key's default value has the empty name.
    pub fn stored(&self, key: &Key, name: &str) -> Result<Option<Stored>> {
        unless_missing(hives()?.value(key, name), key)
    }
}

impl<C: Caller> Live<C> {
    /// Makes the key if it is missing.
    pub fn store(&self, key: &Key, value: Option<(&str, &Stored)>) -> Result<()> {
        (hives()?.set(key, value)).with_context(|| format!("cannot write to {key}"))
    }

    pub fn remove_stored(&self, key: &Key, name: &str) -> Result<()> {
        let removed = hives()?.remove_value(key, name);
        removed.with_context(|| format!("cannot remove '{name}' from {key}"))
    }

    /// With all below it.
    pub fn remove_key(&self, key: &Key) -> Result<()> {
        (hives()?.remove_tree(key)).with_context(|| format!("cannot remove {key}"))
    }

    /// Tells the programs of this desktop to read the variables again.
    pub fn announce_environment(&self) -> Result<bool> {
        Ok(hives()?.announce_environment())
    }
}
