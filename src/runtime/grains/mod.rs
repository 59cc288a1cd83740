//! Facts about this machine, under Salt's names. The quick ones start no process and ask no name
//! server.

mod distribution;
mod hardware;
mod network;
mod system;
#[cfg(windows)]
mod windows;

use anyhow::{Context, Result, bail};

use crate::data::{Map, Value, map, yaml};
use crate::sys::{Query, READER};

/// The release of Salt that brine answers as.
pub const SALT_VERSION: [i64; 2] = [3008, 4];

/// Where an operator, or `grains.setval`, keeps a host's own grains.
pub const CUSTOM_FILE: &str = match cfg!(windows) {
    true => r"C:\ProgramData\Salt Project\Salt\conf\grains",
    false => "/etc/salt/grains",
};

/// Grains that take DNS or a command, and are computed only when read.
pub const SLOW: &[&str] = &[
    "fqdn",
    "domain",
    "fqdn_ip4",
    "fqdn_ip6",
    "fqdns",
    "virtual",
    "virtual_subtype",
    "systemd",
    "pythonversion",
    "pythonexecutable",
];

/// The built-in grains, under those of `_grains`, the host's own file and the roster. The ID is
/// always the roster's.
pub fn quick(scope: &super::Scope, overrides: &Map) -> Result<Map> {
    let id = scope.id();
    let mut grains = map! {"id" => id};
    if cfg!(unix) {
        system::add(&mut grains);
    }
    system::add_salt(id, &mut grains);
    if cfg!(unix) {
        hardware::add(&mut grains);
    }
    network::add(&mut grains);
    #[cfg(windows)]
    windows::add(&mut grains);
    let from_python = super::python::plugins::grains(scope, &grains)?;
    grains.extend(from_python);
    grains.extend(custom().with_context(|| format!("mend {CUSTOM_FILE} on the host"))?);
    grains.extend(overrides.clone());
    grains.insert("id", id);
    Ok(grains)
}

fn custom() -> Result<Map> {
    if !READER.may_access(CUSTOM_FILE.as_ref(), "r") {
        return Ok(Map::new());
    }
    #[cfg(windows)]
    crate::sys::native::security::ensure_trusted(CUSTOM_FILE.as_ref())?;
    let text = READER.read_text(CUSTOM_FILE)?.unwrap_or_default();
    match yaml::load(&text)? {
        Value::Map(grains) => Ok(grains),
        Value::Null => Ok(Map::new()),
        other => bail!("it must hold a dict, not a {}", other.type_name()),
    }
}

/// Computes a slow grain, and any that come with it.
pub fn add_slow(name: &str, known: &mut Map) {
    match name {
        _ if known.contains_key(name) => {}
        #[cfg(windows)]
        _ if cfg!(windows) => windows::add_slow(name, known),
        "virtual" | "virtual_subtype" if known.contains_key("virtual") => {}
        "virtual" | "virtual_subtype" => hardware::add_virtual(known),
        "systemd" => system::add_systemd(known),
        "pythonversion" | "pythonexecutable" => system::add_python(known),
        _ => network::add_named(name, known),
    }
}

/// A small file without its trailing white space; empty if it cannot be read.
fn read(path: &str) -> String {
    String::from_utf8_lossy(&READER.read(path).ok().flatten().unwrap_or_default())
        .trim_end()
        .to_owned()
}

/// What a command prints, if it exists and succeeds.
fn ask(program: &str, arguments: &[&str]) -> Option<String> {
    Query::new(program)
        .args(arguments)
        .run_plainly()
        .ok()?
        .checked()
        .ok()
}
