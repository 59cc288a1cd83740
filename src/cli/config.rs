//! Gathers the options: the master config, under the Saltfile, under the flags.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::flags::TARGET_KINDS;
use crate::data::{Map, Value, merge, yaml};
use crate::roster::Fields;
use crate::settings::{self, Side};
use crate::ssh::expand_home;

const INCLUDE_DEPTH: usize = 16;

pub fn gather(mut flags: Map) -> Result<Map> {
    // `-I` must not take the place of the master's `pillar`.
    flags.retain(|name, _| !TARGET_KINDS.iter().any(|kind| name == *kind));
    let mut given = saltfile(Fields(&flags), &["salt-ssh", "brine"])?;
    given.extend(flags);
    let folder = folder(Fields(&given))?;
    let master = folder.join("master");
    let mut opts = with_includes(&folder, "master")?;
    opts.extend(given);
    let sources = || format!("{}, its includes or the Saltfile", master.display());
    opts.insert("config_dir", folder.display().to_string());
    let opts = crate::runtime::sdb::resolve_config(opts).with_context(sources)?;
    let mut opts = settings::read(opts, Side::Master).with_context(sources)?;
    settings::read(Fields(&opts).map("ssh_minion_opts")?, Side::Minion)
        .context("ssh_minion_opts")?;

    if opts.is_set("disable_keepalive") {
        opts.insert("ssh_keepalive", false);
    }
    if let Some(name) = Fields(&opts).text("roster_file")? {
        opts.insert(
            "roster_file",
            std::path::absolute(expand_home(&name))?
                .display()
                .to_string(),
        );
    }
    for (key, default) in [
        ("cachedir", "var/cache/salt/master"),
        ("pki_dir", "etc/salt/pki/master"),
    ] {
        let path = under_root(Fields(&opts), key, default)?;
        opts.insert(key, path.display().to_string());
    }
    opts.insert("conf_file", master.display().to_string());
    Ok(opts)
}

pub fn folder(given: Fields) -> Result<PathBuf> {
    let named = given.text("config_dir")?;
    let named = named.or(std::env::var("SALT_CONFIG_DIR").ok());
    let folder = std::path::absolute(expand_home(named.as_deref().unwrap_or("/etc/salt")))?;
    if named.is_some() && !folder.is_dir() {
        bail!("the config folder {} does not exist", folder.display());
    }
    Ok(folder)
}

/// `name` is `master` or `minion`.
pub fn with_includes(folder: &Path, name: &str) -> Result<Map> {
    let file = folder.join(name);
    let mut opts = if file.exists() {
        read(&file)?
    } else {
        Map::new()
    };
    let usual = Fields(&opts).text("default_include")?;
    let mut patterns = vec![usual.unwrap_or(format!("{name}.d/*.conf"))];
    patterns.extend(Fields(&opts).list("include"));
    opts.extend(included(folder, &patterns, 0)?);
    Ok(opts)
}

/// Salt's folder if this user can use it, and else one in their home, so that no root is needed.
pub fn under_root(opts: Fields, key: &str, default: &str) -> Result<PathBuf> {
    let (root, named) = (
        opts.text("root_dir")?.map(|root| expand_home(&root)),
        opts.text(key)?,
    );
    let path = expand_home(named.as_deref().unwrap_or(default));
    let placed = std::path::absolute(match &root {
        Some(root) if !path.starts_with(root) => root.join(path.strip_prefix("/").unwrap_or(&path)),
        None if named.is_none() => Path::new("/").join(path),
        _ => path,
    })?;
    let existing = placed
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(&placed);
    if root.is_some()
        || named.is_some()
        || nix::unistd::access(existing, nix::unistd::AccessFlags::W_OK).is_ok()
    {
        return Ok(placed);
    }
    Ok(expand_home(if key == "cachedir" {
        "~/.cache/brine"
    } else {
        "~/.local/share/brine/pki"
    }))
}

/// Each of the `wanted` sections overrides those before it.
pub fn saltfile(flags: Fields, wanted: &[&str]) -> Result<Map> {
    let named = flags
        .text("saltfile")?
        .or(std::env::var("SALT_SALTFILE").ok())
        .map(PathBuf::from);
    let found = || {
        ["Saltfile".into(), expand_home("~/.salt/Saltfile")]
            .into_iter()
            .find(|path| path.is_file())
    };
    let Some(path) = named.or_else(found) else {
        return Ok(Map::new());
    };
    let sections = read(&path)?;
    for written in sections.keys().map(Value::to_string) {
        let meant = written.to_lowercase();
        if written != meant && wanted.contains(&meant.as_str()) {
            bail!(
                "{}: `{written}` would be ignored; write it as `{meant}`",
                path.display()
            );
        }
    }
    let mut options = Map::new();
    for name in wanted {
        let section = Fields(&sections).map(name);
        options.extend(section.with_context(|| path.display().to_string())?);
    }
    Ok(options)
}

fn read(path: &Path) -> Result<Map> {
    let text =
        std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    match yaml::load(&text) {
        Ok(Value::Null) => Ok(Map::new()),
        Ok(Value::Map(options)) => Ok(options),
        Ok(other) => bail!(
            "{}: expected lines of `option: value`, found a {}",
            path.display(),
            other.type_name()
        ),
        Err(mistake) => bail!("{}:{}: {}", path.display(), mistake.line, mistake.message),
    }
}

/// Included files are merged with each other, and then replace the options of the file that names
/// them.
fn included(folder: &Path, patterns: &[String], depth: usize) -> Result<Map> {
    let mut merged = Map::new();
    for pattern in patterns {
        let escaped_folder = PathBuf::from(glob::Pattern::escape(&folder.to_string_lossy()));
        let found = glob::glob(&escaped_folder.join(expand_home(pattern)).to_string_lossy());
        for path in found.with_context(|| format!("cannot include {pattern}"))? {
            let path = path?;
            if depth == INCLUDE_DEPTH {
                bail!("{}: `include` is nested too deeply", path.display());
            }
            let mut options = read(&path)?;
            let patterns = Fields(&options).list("include");
            options.extend(included(
                path.parent().unwrap_or(folder),
                &patterns,
                depth + 1,
            )?);
            merge::update(&mut merged, options, true);
        }
    }
    Ok(merged)
}
