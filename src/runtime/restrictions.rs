//! The settings with which an operator keeps functions and commands away from a host.

use super::prelude::*;
use crate::data::pattern::fnmatch;

/// salt-ssh answers these on its controller, out of reach of a minion's lists. brine needs them to
/// read any setting.
const ALWAYS_AVAILABLE: [&str; 5] = [
    "config.",
    "pillar.",
    "grains.get",
    "grains.item",
    "grains.filter_by",
];

/// `disable_modules` takes the names of Salt's files, which for these modules differ from the names
/// that are called.
const FILES: [(&str, &str); 8] = [
    ("cmd", "cmdmod"),
    (
        "pkg",
        "aptpkg yumpkg zypperpkg pacmanpkg apkpkg pkgng pkgin",
    ),
    (
        "service",
        "systemd_service linux_service debian_service rh_service freebsdservice",
    ),
    ("user", "useradd pw_user"),
    ("group", "groupadd pw_group"),
    ("shadow", "linux_shadow bsd_shadow"),
    ("sysctl", "linux_sysctl freebsd_sysctl"),
    ("sys", "sysmod"),
];

pub fn list(setting: Option<&Value>) -> Vec<String> {
    setting
        .filter(|value| value.is_truthy())
        .map_or(&[][..], Value::items)
        .iter()
        .map(Value::to_string)
        .collect()
}

fn is_disabled(opts: &Map, module: &str) -> bool {
    let files = FILES
        .iter()
        .filter(|(name, _)| *name == module)
        .flat_map(|(_, files)| files.split(' '));
    let disabled = list(opts.get("disable_modules"));
    files
        .chain([module])
        .any(|name| disabled.iter().any(|entry| entry == name))
}

fn is_left_out(opts: &Map, whitelist: &str, module: &str) -> bool {
    let listed = list(opts.get(whitelist));
    !listed.is_empty() && !listed.iter().any(|entry| entry == module)
}

/// `disable_modules` and `whitelist_modules`, for a function that is called by name.
pub fn permit_function(opts: &Map, function: &str) -> Result<()> {
    #[cfg(feature = "controller")]
    super::machineless::permit_function(opts, function)?;
    if ALWAYS_AVAILABLE
        .iter()
        .any(|start| function.starts_with(start))
    {
        return Ok(());
    }
    let module = function.split('.').next().unwrap_or(function);
    ensure!(
        !is_disabled(opts, module),
        "'{function}' is not available: disable_modules lists its module"
    );
    ensure!(
        !is_left_out(opts, "whitelist_modules", module),
        "'{function}' is not available: whitelist_modules does not list {module}"
    );
    Ok(())
}

/// `disable_states`, `whitelist_state_modules`, and `disable_modules` for the functions that Salt's
/// state would call.
pub fn permit_state(opts: &Map, module: &str) -> Result<()> {
    ensure!(
        !list(opts.get("disable_states"))
            .iter()
            .any(|entry| entry == module),
        "disable_states lists {module}"
    );
    ensure!(
        !is_left_out(opts, "whitelist_state_modules", module),
        "whitelist_state_modules does not list {module}"
    );
    let built_on = match module {
        "test" | "module" | "salt" => return Ok(()),
        "pkgrepo" => "pkg",
        "host" => "hosts",
        "alias" => "aliases",
        // As `postgres_user` and `ssh_auth` are.
        other => other.split('_').next().unwrap_or(other),
    };
    for needed in [module, built_on] {
        ensure!(!is_disabled(opts, needed), "disable_modules lists {needed}");
    }
    Ok(())
}

impl Scope {
    /// A setting from the options, else the grains, else the pillar. Outside a state run, salt-ssh
    /// gives a host no pillar, and a plain call must not wait for one.
    pub fn restriction(&self, name: &str, reads_pillar: bool) -> Result<Option<Value>> {
        if let Some(value) = self.opts().get(name).filter(|value| value.is_truthy()) {
            return Ok(Some(value.clone()));
        }
        match self.grain(name)? {
            None if reads_pillar => Ok(self.pillar()?.get(name).cloned()),
            found => Ok(found),
        }
    }

    /// `cmd_blacklist_glob` and `cmd_whitelist_glob`, for a line that the user wrote.
    pub fn permit_command(&self, line: &str) -> Result<()> {
        let is_in_state = self.invocation.chunk.is_some();
        let globs = |name| anyhow::Ok(list(self.restriction(name, is_in_state)?.as_ref()));
        let refusal = |option| anyhow!("The shell command \"{line}\" is not permitted by {option}");
        if globs("cmd_blacklist_glob")?
            .iter()
            .any(|glob| fnmatch(line, glob) || fnmatch(line.trim(), glob))
        {
            return Err(refusal("cmd_blacklist_glob"));
        }
        // A whitelist limits what can be typed. In Salt the tree's own commands need not be on it.
        let allowed = if self.invocation.from_operator {
            globs("cmd_whitelist_glob")?
        } else {
            Vec::new()
        };
        if !allowed.is_empty() && !allowed.iter().any(|glob| fnmatch(line, glob)) {
            return Err(refusal("cmd_whitelist_glob"));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_module_is_disabled_by_its_name_or_that_of_its_file() {
        let opts = map! {"disable_modules" => vec!["cmdmod", "postgres", "test"]};
        let calls = ["cmd.run", "postgres.db_list", "test.ping", "file.read"];
        assert_eq!(
            calls.map(|name| permit_function(&opts, name).is_ok()),
            [false, false, false, true]
        );
        let states = ["cmd", "postgres_user", "test", "file"];
        assert_eq!(
            states.map(|name| permit_state(&opts, name).is_ok()),
            [false, false, true, true]
        );
    }

    #[test]
    fn a_whitelist_of_modules_leaves_states_and_settings_alone() {
        let opts = map! {"whitelist_modules" => "test"};
        let calls = ["test.ping", "config.option", "cmd.run", "grains.setval"];
        assert_eq!(
            calls.map(|name| permit_function(&opts, name).is_ok()),
            [true, true, false, false]
        );
        assert!(permit_state(&opts, "cmd").is_ok());
    }
}
