//! The functions of `aliases`.

use crate::runtime::prelude::*;

arguments! {
    pub struct Alias {
        /// The mail alias.
        alias: String,
    }
    pub struct Pair {
        alias: Alias,
        /// One recipient or several.
        target: Vec<String>,
    }
}

exec! {
    /// The recipients of every mail alias.
    "aliases.list_aliases" strict => list_aliases(NoArguments),
    /// The recipients of one; empty if there is no such alias.
    "aliases.get_target" strict => get_target(Alias),
    /// Whether an alias has just these recipients.
    "aliases.has_target" strict => has_target(Pair),
    /// Add or change an alias.
    "aliases.set_target" strict => set_target(Pair),
    /// Remove an alias.
    "aliases.rm_alias" strict => rm_alias(Alias),
}

fn list_aliases(_: NoArguments, host: &Host) -> Result<Map> {
    host.aliases()
}

fn get_target(Alias { alias }: Alias, host: &Host) -> Result<String> {
    Ok(host.aliases()?.get_str(&alias).unwrap_or("").to_owned())
}

fn has_target(Pair { alias, target }: Pair, host: &Host) -> Result<bool> {
    Ok(host.aliases()?.get_str(&alias.alias) == Some(&target.join(", ")))
}

fn set_target(Pair { alias, target }: Pair, live: &Live) -> Result<bool> {
    live.set_alias(&alias.alias, Some(&target.join(", ")))
        .map(|()| true)
}

fn rm_alias(Alias { alias }: Alias, live: &Live) -> Result<bool> {
    live.set_alias(&alias, None).map(|()| true)
}
