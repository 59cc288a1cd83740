//! The functions of `environ`: the variables that the job's later commands get.

use crate::runtime::prelude::*;
use crate::sys::process::JobEnvironment;

arguments! {
    pub struct Manner {
        /// Let `False` remove a variable, rather than empty it.
        false_unsets: bool,
        /// Treat all other variables as `False`.
        clear_all: bool,
        /// There is no minion whose own environment could last.
        _update_minion: Needless,
        /// Only Windows uses it.
        _permanent: Needless,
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

pub fn apply(live: &Live, variables: Map) -> Map {
    let settings = variables
        .iter()
        .map(|(name, value)| (name.to_string(), value.as_str().map(String::from)));
    live.memo(|job: &mut JobEnvironment| job.0.extend(settings));
    variables
}

fn setval(SetVal { key, val, manner }: SetVal, live: &Live) -> Result<Option<Value>> {
    Ok(apply(live, manner.resolve(live, map! {&key => val})).remove(&key))
}

fn setenv(SetEnv { environ, manner }: SetEnv, live: &Live) -> Result<Map> {
    Ok(apply(live, manner.resolve(live, environ)))
}

fn get(Get { key, default }: Get, host: &Host) -> Result<Value> {
    Ok(current(host).remove(&key).unwrap_or(default))
}

fn has_value(HasValue { key, value }: HasValue, host: &Host) -> Result<bool> {
    Ok(current(host)
        .get_str(&key)
        .is_some_and(|own| value.is_none_or(|value| value == own)))
}

fn item(Item { keys, default }: Item, host: &Host) -> Result<Map> {
    let variables = current(host);
    Ok(keys
        .iter()
        .map(|key| (key, variables.get(key).unwrap_or(&default).clone()))
        .collect())
}

fn items(_: NoArguments, host: &Host) -> Result<Map> {
    Ok(current(host))
}
