//! The registry's calls.

use std::io;
use std::ptr::null_mut;

use windows_sys::Wdk::System::Registry::NtDeleteKey;
use windows_sys::Win32::Foundation::RtlNtStatusToDosError;
use windows_sys::Win32::Storage::FileSystem::DELETE;
use windows_sys::Win32::System::Registry::RegSetValueExW;
use windows_sys::Win32::UI::WindowsAndMessaging::*;
use winreg::enums::*;
use winreg::{RegKey, RegValue};

use super::{Native, wide};
use crate::sys::hives::{Hive, Hives, Key, Stored};

fn root(key: &Key) -> RegKey {
    RegKey::predef(match key.hive {
        Hive::Machine => HKEY_LOCAL_MACHINE,
        Hive::User => HKEY_CURRENT_USER,
        Hive::Users => HKEY_USERS,
        Hive::Classes => HKEY_CLASSES_ROOT,
        Hive::Config => HKEY_CURRENT_CONFIG,
    })
}

fn view(key: &Key) -> u32 {
    match key.is_32bit {
        true => KEY_WOW64_32KEY,
        false => KEY_WOW64_64KEY,
    }
}

fn open(key: &Key, access: u32) -> io::Result<RegKey> {
    root(key).open_subkey_with_flags(&key.path, access | view(key))
}

fn stored(value: RegValue) -> Stored {
    Stored {
        kind: value.vtype as u32,
        bytes: value.bytes.into(),
    }
}

fn succeeded(code: u32) -> io::Result<()> {
    match code {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code as i32)),
    }
}

/// `RegDeleteTree` would empty the key that a link leads to.
fn remove_below(parent: &RegKey, name: &str, view: u32) -> io::Result<()> {
    let access = KEY_READ | DELETE | view;
    let key = parent.open_subkey_with_options_flags(name, REG_OPTION_OPEN_LINK, access)?;
    for child in key.enum_keys().collect::<io::Result<Vec<_>>>()? {
        remove_below(&key, &child, view)?;
    }
    // SAFETY: the handle is open.
    succeeded(unsafe { RtlNtStatusToDosError(NtDeleteKey(key.raw_handle())) })
}

impl Hives for Native {
    fn subkeys(&self, key: &Key) -> io::Result<Vec<String>> {
        open(key, KEY_READ)?.enum_keys().collect()
    }

    fn values(&self, key: &Key) -> io::Result<Vec<(String, Stored)>> {
        let key = open(key, KEY_READ)?;
        let values = key.enum_values();
        values
            .map(|it| it.map(|(name, value)| (name, stored(value))))
            .collect()
    }

    fn value(&self, key: &Key, name: &str) -> io::Result<Stored> {
        wide(name)?;
        open(key, KEY_QUERY_VALUE)?.get_raw_value(name).map(stored)
    }

    fn set(&self, key: &Key, value: Option<(&str, &Stored)>) -> io::Result<()> {
        let (key, _) = root(key).create_subkey_with_flags(&key.path, KEY_SET_VALUE | view(key))?;
        let Some((name, Stored { kind, bytes })) = value else {
            return Ok(());
        };
        let (name, size) = (wide(name)?, bytes.len() as u32);
        // SAFETY: the handle is open, the name ends with a NUL, and `size` bytes are there.
        succeeded(unsafe {
            RegSetValueExW(
                key.raw_handle(),
                name.as_ptr(),
                0,
                *kind,
                bytes.as_ptr(),
                size,
            )
        })
    }

    fn remove_value(&self, key: &Key, name: &str) -> io::Result<()> {
        wide(name)?;
        open(key, KEY_SET_VALUE)?.delete_value(name)
    }

    fn remove_tree(&self, key: &Key) -> io::Result<()> {
        remove_below(&root(key), &key.path, view(key))
    }

    fn announce_environment(&self) -> bool {
        const PATIENCE_MILLISECONDS: u32 = 5000;
        // SAFETY: the text is static, and ends with a NUL.
        let sent = unsafe {
            SendMessageTimeoutW(
                HWND_BROADCAST,
                WM_SETTINGCHANGE,
                0,
                windows_sys::w!("Environment") as isize,
                SMTO_ABORTIFHUNG,
                PATIENCE_MILLISECONDS,
                null_mut(),
            )
        };
        sent != 0
    }
}
