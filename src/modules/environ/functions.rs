//! The functions of `environ`: the variables that the job's later commands get.

use crate::runtime::prelude::*;
use crate::sys::process::JobEnvironment;

arguments! {
    #[cfg_attr(unix, allow(dead_code, reason = "only Windows reads `permanent`"))]
pub struct Manner {
        /// Let `False` remove a variable, rather than empty it.
        false_unsets: bool,
        /// Treat all other variables as `False`.
        clear_all: bool,
        /// There is no minion whose own environment could last.
        _update_minion: Needless,
        /// On Windows, keep it for later logins too: True for the account, `HKLM` for the machine.
permanent: Value = false,
    }
}

exec! {
    /// Set a variable for the rest of the job.
    #[positions(3, "permanent")]
    "environ.setval" strict => setval(SetVal {
        /// The variable.
        key: String,
        /// Its value, or `False`.
        val: Value,
        manner: Manner,
    }),
    /// Set several variables for the rest of the job.
    "environ.setenv" strict => setenv(SetEnv {
        /// The variables.
        environ: Map,
        manner: Manner,
    }),
    /// A variable's value.
    "environ.get" strict => get(Get {
        /// The variable.
        key: String,
        /// The answer if it is not set.
        default: Value = "",
    }),
    /// Whether a variable is set.
    "environ.has_value" strict => has_value(HasValue {
        /// The variable.
        key: String,
        /// Only if it has this value.
        value: Option<String>,
    }),
    /// Some variables.
    "environ.item" strict => item(Item {
        /// Their names.
        keys: Vec<String>,
        /// The answer for those that are not set.
        default: Value = "",
    }),
    /// All variables.
    "environ.items" strict => items(NoArguments),
}

pub fn current(host: &Host) -> Map {
    host.environment()
        .iter()
        .map(|(name, value)| {
            (
                name.to_string_lossy().into_owned(),
                value.to_string_lossy().into_owned(),
            )
        })
        .collect()
}

impl Manner {
    /// The registry's key for these variables, if they are to last.
    #[cfg(windows)]
    pub fn lasting_key(&self) -> Result<Option<crate::sys::hives::Key>> {
        let key = super::permanent::key(&self.permanent)?;
        ensure!(
            key.is_none() || !self.clear_all,
            "`clear_all` with `permanent` would leave Windows without its PATH; name the variables to clear"
        );
        Ok(key)
    }

    /// Sets variables that have been resolved, and returns them.
    pub fn apply(&self, live: &Live, variables: Map) -> Result<Map> {
        #[cfg(windows)]
        if let Some(key) = self.lasting_key()? {
            super::permanent::write(live, &key, &variables)?;
        }
        Ok(apply(live, variables))
    }

    /// Each variable's new value, with `None` for one that goes.
    pub fn resolve(&self, host: &Host, wanted: Map) -> Map {
        let others = current(host)
            .into_iter()
            .filter(|_| self.clear_all)
            .map(|(name, _)| (name, false.into()));
        let resolve = |value: Value| match value {
            Value::Bool(false) => (!self.false_unsets).then(String::new),
            value => Some(value.to_string()),
        };
        others
            .chain(wanted)
            .map(|(name, value)| (name, resolve(value)))
            .collect()
    }
}

fn apply(live: &Live, variables: Map) -> Map {
    let settings = variables.iter().map(|(name, value)| {
        (
            known_as(&name.to_string()),
            value.as_str().map(String::from),
        )
    });
    live.memo(|job: &mut JobEnvironment| job.0.extend(settings));
    variables
}

fn setval(SetVal { key, val, manner }: SetVal, live: &Live) -> Result<Option<Value>> {
    Ok(manner
        .apply(live, manner.resolve(live, map! {&key => val}))?
        .remove(&key))
}

fn setenv(SetEnv { environ, manner }: SetEnv, live: &Live) -> Result<Map> {
    manner.apply(live, manner.resolve(live, environ))
}

fn get(Get { key, default }: Get, host: &Host) -> Result<Value> {
    Ok(current(host).remove(&known_as(&key)).unwrap_or(default))
}

fn has_value(HasValue { key, value }: HasValue, host: &Host) -> Result<bool> {
    Ok(current(host)
        .get_str(&known_as(&key))
        .is_some_and(|own| value.is_none_or(|value| value == own)))
}

fn item(Item { keys, default }: Item, host: &Host) -> Result<Map> {
    let variables = current(host);
    Ok(keys
        .iter()
        .map(|key| {
            (
                key,
                variables.get(&known_as(key)).unwrap_or(&default).clone(),
            )
        })
        .collect())
}

fn items(_: NoArguments, host: &Host) -> Result<Map> {
    Ok(current(host))
}

/// On Windows a name has no letter case.
pub fn known_as(name: &str) -> String {
    match cfg!(windows) {
        true => name.to_ascii_uppercase(),
        false => name.to_owned(),
    }
}
