//! The functions of `iptables`.

use super::rules::{self, Table};
use crate::runtime::prelude::*;

arguments! {
    pub struct Chain {
        /// The table.
        table: String = "filter",
        /// The chain.
        chain: String = "",
    }
    pub struct Whole {
        chain: Chain,
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
    }
    pub struct Rule {
        chain: Chain,
        /// The rule, as on iptables' command line.
        rule: String,
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
    }
    pub struct Placed {
        chain: Chain,
        /// The rule's place in the chain, from 1.
        position: Option<i64>,
        /// The rule, as on iptables' command line.
        rule: String = "",
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
    }
}

exec! {
    /// A rule as text, from the arguments that the states take.
    "iptables.build_rule" => build_rule(Build {
        chain: Chain,
        /// With `full`, such as `A`.
        command: String = "A",
        /// With `full`, the rule's place.
        position: String = "",
        /// Give the whole command.
        full: bool,
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
        /// The rule's options.
        options: Rest,
    }),
    /// Whether a chain has a rule.
    "iptables.check" strict => check(Rule),
    /// Add a rule at the end; `False` if it is there already.
    "iptables.append" strict => append(Rule),
    /// Add a rule at a position.
    "iptables.insert" strict => insert(Placed),
    /// Delete a rule, by its text or its position.
    "iptables.delete" strict => delete(Placed),
    /// Whether a table has a chain.
    "iptables.check_chain" strict => check_chain(Whole),
    /// Make a chain.
    "iptables.new_chain" strict => new_chain(Whole),
    /// Delete an empty chain.
    "iptables.delete_chain" strict => delete_chain(Whole),
    /// Delete the rules of a chain, or of a whole table.
    "iptables.flush" strict => flush(Whole),
    /// A chain's policy.
    "iptables.get_policy" strict => get_policy(Whole),
    /// Set a chain's policy.
    "iptables.set_policy" strict => set_policy(Policy {
        chain: Chain,
        /// Such as `DROP`.
        policy: String,
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
    }),
    /// Save all rules.
    "iptables.save" strict => save(Save {
        /// The file; by default the one that the host loads at boot.
        filename: Option<String>,
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
    }),
}

impl Chain {
    fn table(&self, family: String) -> Table {
        Table {
            table: self.table.clone(),
            family,
        }
    }
}

fn build_rule(
    Build {
        chain,
        command,
        position,
        full,
        family,
        options,
    }: Build,
    host: &Host,
) -> Result<String> {
    let (rule, verb) = (
        rules::build_rule(options.0)?,
        format!("{}{command}", if command.len() == 1 { "-" } else { "--" }),
    );
    Ok(if full {
        chain
            .table(family)
            .spelt(host, &verb, &chain.chain, &position, &rule)
    } else {
        rule
    })
}

fn check(
    Rule {
        chain,
        rule,
        family,
    }: Rule,
    host: &Host,
) -> Result<bool> {
    chain.table(family).has_rule(host, &chain.chain, &rule)
}

fn append(
    Rule {
        chain,
        rule,
        family,
    }: Rule,
    live: &Live,
) -> Result<bool> {
    let table = chain.table(family);
    Ok(!table.has_rule(live, &chain.chain, &rule)?
        && table
            .change(live, "-A", &chain.chain, &rule)
            .map(|()| true)?)
}

fn insert(
    Placed {
        chain,
        position,
        rule,
        family,
    }: Placed,
    live: &Live,
) -> Result<Value> {
    let (table, position) = (
        chain.table(family),
        position.context("Position needs to be specified or use append (-A)")?,
    );
    if table.has_rule(live, &chain.chain, &rule)? {
        Ok(false.into())
    } else {
        table
            .insert(live, &chain.chain, position, &rule)
            .map(|()| "".into())
    }
}

fn delete(
    Placed {
        chain,
        position,
        rule,
        family,
    }: Placed,
    live: &Live,
) -> Result<&'static str> {
    ensure!(
        position.is_some() == rule.is_empty(),
        "Only specify a position or a rule, not both"
    );
    chain
        .table(family)
        .change(
            live,
            "-D",
            &chain.chain,
            &position.map_or(rule, |at| at.to_string()),
        )
        .map(|()| "")
}

fn check_chain(Whole { chain, family }: Whole, host: &Host) -> Result<bool> {
    chain.table(family).has_chain(host, &chain.chain)
}

fn new_chain(Whole { chain, family }: Whole, live: &Live) -> Result<bool> {
    chain
        .table(family)
        .change(live, "-N", &chain.chain, "")
        .map(|()| true)
}

fn delete_chain(Whole { chain, family }: Whole, live: &Live) -> Result<bool> {
    ensure!(!chain.chain.is_empty(), "Chain needs to be specified");
    chain
        .table(family)
        .change(live, "-X", &chain.chain, "")
        .map(|()| true)
}

fn flush(Whole { chain, family }: Whole, live: &Live) -> Result<&'static str> {
    chain
        .table(family)
        .change(live, "-F", &chain.chain, "")
        .map(|()| "")
}

fn get_policy(Whole { chain, family }: Whole, host: &Host) -> Result<Option<String>> {
    chain.table(family).policy(host, &chain.chain)
}

fn set_policy(
    Policy {
        chain,
        policy,
        family,
    }: Policy,
    live: &Live,
) -> Result<&'static str> {
    chain
        .table(family)
        .change(live, "-P", &chain.chain, &policy)
        .map(|()| "")
}

fn save(Save { filename, family }: Save, live: &Live) -> Result<Option<String>> {
    Table {
        table: String::new(),
        family,
    }
    .save(live, filename.as_deref(), true)
}
