//! Secrets from HashiCorp Vault. The controller reads them; a host can only ask it to.

use crate::runtime::prelude::*;

pub const READ: &str = "vault.read_secret";
pub const LIST: &str = "vault.list_secrets";
/// Stands for no default, since `None` can be one.
const NOT_SET: &str = "__not_set__";

exec! {
    /// A secret from a KV engine, as the host's policies allow.
    "vault.read_secret" strict => read(Read {
        /// Its path, with the mount.
        path: String,
        /// Only this key of it.
        key: Option<String>,
        /// KV 2: return `data` and `metadata`.
        metadata: bool,
        /// What to return if it is missing or denied, instead of failing.
        default: Value = NOT_SET,
        /// KV 2: an earlier version.
        version: Option<u64>,
    }),
    /// The names below a path of a KV engine.
    "vault.list_secrets" strict => list(List {
        /// The path, with the mount.
        path: String,
        /// What to return if it is missing or denied, instead of failing.
        default: Value = NOT_SET,
        /// Return the list itself, and not a dict with `keys`.
        keys_only: bool,
    }),
}

fn read(args: Read, scope: &Scope) -> Result<Value> {
    #[cfg(feature = "controller")]
    if scope.masters_opts().is_some() {
        return here::read(args, scope);
    }
    let question = map! {
        "path" => args.path,
        "key" => args.key,
        "metadata" => args.metadata,
        "default" => args.default,
        "version" => args.version,
    };
    scope.ask_controller(READ, question.into())
}

fn list(args: List, scope: &Scope) -> Result<Value> {
    #[cfg(feature = "controller")]
    if scope.masters_opts().is_some() {
        return here::list(args, scope);
    }
    let question =
        map! {"path" => args.path, "default" => args.default, "keys_only" => args.keys_only};
    scope.ask_controller(LIST, question.into())
}

#[cfg(feature = "controller")]
mod here {
    use super::*;
    use crate::runtime::Lack;
    use crate::runtime::vault::{Vault, Withheld};
    use crate::wire::Level;

    /// Unlike in Salt, a server that is down or a login that fails does not give the default.
    fn or_default(found: Result<Value>, default: Value, scope: &Scope) -> Result<Value> {
        let error = match found {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        let instead = match error.is::<Withheld>() {
            true => Some(default).filter(|default| default != NOT_SET),
            false => scope.make_up(Lack::Function(READ)),
        };
        // The error of a pillar file is kept from the operator, and this one holds no secret.
        if instead.is_none() && scope.calls_stay_here() {
            scope.log(Level::Error, format!("{error:#}"));
        }
        instead.ok_or(error)
    }

    pub fn read(args: Read, scope: &Scope) -> Result<Value> {
        let metadata = args.metadata && args.key.is_none();
        let secret =
            Vault::of_scope(scope).and_then(|it| it.read(&args.path, metadata, args.version));
        let found = secret.and_then(|secret| match &args.key {
            None => Ok(secret),
            Some(key) => {
                let missing = || Withheld::Missing(format!("key {key} in {}", args.path));
                Ok(secret.get(key).ok_or_else(missing)?.clone())
            }
        });
        or_default(found, args.default, scope).context("Failed to read secret")
    }

    pub fn list(args: List, scope: &Scope) -> Result<Value> {
        let found = Vault::of_scope(scope).and_then(|vault| vault.list(&args.path));
        let found = found.map(|keys| match args.keys_only {
            true => keys,
            false => map! {"keys" => keys}.into(),
        });
        or_default(found, args.default, scope).context("Failed to list secrets")
    }
}
