//! The functions of `nftables`. Most answer with `result` and `comment`.

use super::rule::build;
use super::table::{self, Family, Hook, Table, apply};
use crate::runtime::prelude::*;

arguments! {
    pub struct OfFamily {
        /// `ipv4`, `ipv6`, `inet`, `arp`, `bridge` or `netdev`.
        family: Family = "ipv4",
    }
    pub struct OfTable {
        /// The table.
        table: String,
        of: OfFamily,
    }
    pub struct Place {
        /// The table.
        table: String = "filter",
        /// The chain.
        chain: String,
    }
    pub struct OfChain {
        place: Place,
        of: OfFamily,
    }
    pub struct OfRule {
        place: Place,
        /// The rule, as `nft` takes it.
        rule: String,
        of: OfFamily,
    }
    pub struct AtPosition {
        place: Place,
        /// The handle of a rule.
        position: Option<u64>,
        /// The rule, as `nft` takes it.
        rule: Option<String>,
        of: OfFamily,
    }
}

exec! {
    /// The version of `nft`.
    "nftables.version" strict => version(NoArguments),
    /// The text of a rule.
    "nftables.build_rule" => build_rule(BuildRule {
        /// With `full`, the table.
        table: Option<String>,
        /// With `full`, the chain.
        chain: Option<String>,
        /// With `full`, such as `add`.
        command: Option<String>,
        /// With `insert`, the handle of the rule to come after it.
        position: Value = "",
        /// Give the whole command line.
        full: bool,
        of: OfFamily,
        /// The rule's keywords, as for the state `nftables.append`.
        options: Rest,
    }),
    /// The text of each table.
    "nftables.get_rules" strict => get_rules(OfFamily),
    /// Write the rules of all families to a file.
    "nftables.save" strict => save(Save {
        /// By default `/etc/nftables`. In a folder, the file is `salt-all-in-one.nft`.
        filename: Option<String>,
        /// All are saved, as in Salt.
        _family: Needless,
    }),
    /// Whether a table exists.
    "nftables.check_table" strict => check_table(OfTable),
    /// Whether a chain exists.
    "nftables.check_chain" strict => check_chain(OfChain),
    /// Whether a chain has a rule.
    "nftables.check" strict => check(OfRule),
    /// Make a table.
    "nftables.new_table" strict => new_table(OfTable),
    /// Delete a table, with all that it holds.
    "nftables.delete_table" strict => delete_table(OfTable),
    /// Make a chain.
    "nftables.new_chain" strict => new_chain(NewChain { place: Place, hook: Hook, of: OfFamily }),
    /// Delete a chain.
    "nftables.delete_chain" strict => delete_chain(OfChain),
    /// Add a rule at the end of a chain.
    "nftables.append" strict => append(OfRule),
    /// Add a rule at the start of a chain, or before another.
    "nftables.insert" strict => insert(AtPosition),
    /// Delete a rule, given as text or by its handle.
    "nftables.delete" strict => delete(AtPosition),
    /// Delete the rules of a table.
    "nftables.flush" strict => flush(Flush {
        /// The table.
        table: String = "filter",
        /// Only those of this chain.
        chain: String = "",
        of: OfFamily,
    }),
    /// The policy of a chain, or `None`.
    "nftables.get_policy" strict => get_policy(OfChain),
    /// Set the policy of a chain.
    "nftables.set_policy" strict => set_policy(SetPolicy {
        place: Place,
        /// `accept` or `drop`.
        policy: String,
        of: OfFamily,
    }),
}

impl OfFamily {
    pub fn table(&self, name: &str) -> Table {
        Table {
            name: name.into(),
            family: self.family.clone(),
        }
    }
}

impl Table {
    /// Salt's words for where something is.
    fn place(&self) -> String {
        format!("table {} in family {}", self.name, self.family.given)
    }

    /// Says which of the table and the chain is missing.
    pub fn lack(&self, chain: Option<&str>, host: &Host) -> Result<Option<String>> {
        Ok(match chain {
            _ if !self.exists(host)? => Some(format!("T{} does not exist", &self.place()[1..])),
            Some(chain) if self.chain(chain, host)?.is_none() => {
                Some(format!("Chain {chain} in {} does not exist", self.place()))
            }
            _ => None,
        })
    }

    /// Runs a script, unless the table or the chain is missing.
    fn change(&self, chain: Option<&str>, script: &str, done: String, live: &Live) -> Result<Map> {
        match self.lack(chain, live)? {
            Some(lack) => Ok(verdict(false, lack)),
            None => apply(script, live).map(|()| verdict(true, done)),
        }
    }
}

fn verdict(result: bool, comment: String) -> Map {
    map! {"comment" => comment, "result" => result}
}

fn existence(what: String, exists: bool) -> Map {
    verdict(
        exists,
        what + if exists { " exists" } else { " does not exist" },
    )
}

fn version(_: NoArguments, host: &Host) -> Result<Option<String>> {
    let said = host.ask(Query::new("nft").arg("--version"))?;
    Ok(said.split_whitespace().nth(1).map(String::from))
}

fn build_rule(asked: BuildRule, _: &Scope) -> Result<Map> {
    let mut rule = build(asked.options.0, &asked.of.family)?;
    if asked.full {
        let table = asked
            .of
            .table(&asked.table.context("Table needs to be specified")?);
        let chain = asked.chain.context("Chain needs to be specified")?;
        let verb = asked
            .command
            .context("Command needs to be specified")?
            .to_lowercase();
        let position = Some(asked.position).filter(|it| it.is_truthy() && verb == "insert");
        let position = position.map(u64::from_value).transpose()?;
        rule = format!("nft {}", table.adding(&verb, &chain, position, &rule)?);
    }
    let comment = if rule.is_empty() {
        ""
    } else {
        "Successfully built rule"
    };
    Ok(map! {"comment" => comment, "rule" => rule, "result" => true})
}

fn get_rules(OfFamily { family }: OfFamily, host: &Host) -> Result<Vec<String>> {
    family.rules(host)
}

fn save(Save { filename, .. }: Save, live: &Live) -> Result<String> {
    table::save(filename.as_deref(), live)
}

fn check_table(OfTable { table, of }: OfTable, host: &Host) -> Result<Map> {
    let what = format!("Table {table} in family {}", of.family.given);
    Ok(existence(what, of.table(&table).exists(host)?))
}

fn check_chain(OfChain { place, of }: OfChain, host: &Host) -> Result<Map> {
    let table = of.table(&place.table);
    let what = format!("Chain {} in {}", place.chain, table.place());
    Ok(existence(what, table.chain(&place.chain, host)?.is_some()))
}

fn check(OfRule { place, rule, of }: OfRule, host: &Host) -> Result<Map> {
    let (table, chain) = (of.table(&place.table), &place.chain);
    if let Some(lack) = table.lack(Some(chain), host)? {
        return Ok(verdict(false, lack));
    }
    let what = format!("Rule {rule} in chain {chain} in {}", table.place());
    Ok(existence(
        what,
        !table.handles(chain, &rule, host)?.is_empty(),
    ))
}

fn new_table(OfTable { table, of }: OfTable, live: &Live) -> Result<Map> {
    let what = format!("Table {table} in family {}", of.family.given);
    let table = of.table(&table);
    if table.exists(live)? {
        return Ok(existence(what, true));
    }
    apply(&table.line("add table", None)?, live).map(|()| verdict(true, what + " created"))
}

fn delete_table(OfTable { table, of }: OfTable, live: &Live) -> Result<Map> {
    let done = format!("Table {table} in family {} deleted", of.family.given);
    let table = of.table(&table);
    table.change(None, &table.line("delete table", None)?, done, live)
}

fn new_chain(NewChain { place, hook, of }: NewChain, live: &Live) -> Result<Map> {
    let (table, chain) = (of.table(&place.table), &place.chain);
    let what = format!("Chain {chain} in {}", table.place());
    if table.chain(chain, live)?.is_some() {
        return Ok(verdict(false, what + " already exists"));
    }
    let script = table.line("add chain", Some(chain))? + " " + &hook.clause()?;
    table.change(None, &script, what + " created", live)
}

fn delete_chain(OfChain { place, of }: OfChain, live: &Live) -> Result<Map> {
    let (table, chain) = (of.table(&place.table), Some(place.chain.as_str()));
    let done = format!("Chain {} in {} deleted", place.chain, table.place());
    table.change(chain, &table.line("delete chain", chain)?, done, live)
}

fn add(verb: &str, asked: AtPosition, live: &Live) -> Result<Map> {
    let (table, chain) = (asked.of.table(&asked.place.table), &asked.place.chain);
    let (rule, place) = (asked.rule.unwrap_or_default(), table.place());
    if !table.handles(chain, &rule, live)?.is_empty() {
        return Ok(verdict(
            false,
            format!("Rule {rule} chain {chain} in {place} already exists"),
        ));
    }
    let done = format!("Added rule \"{rule}\" chain {chain} in {place}.");
    table.change(
        Some(chain),
        &table.adding(verb, chain, asked.position, &rule)?,
        done,
        live,
    )
}

fn append(OfRule { place, rule, of }: OfRule, live: &Live) -> Result<Map> {
    add(
        "add",
        AtPosition {
            place,
            position: None,
            rule: Some(rule),
            of,
        },
        live,
    )
}

fn insert(asked: AtPosition, live: &Live) -> Result<Map> {
    add("insert", asked, live)
}

fn delete(asked: AtPosition, live: &Live) -> Result<Map> {
    let (table, chain) = (asked.of.table(&asked.place.table), &asked.place.chain);
    let handles = match (asked.position, &asked.rule) {
        (Some(handle), None) => vec![handle.to_string()],
        (None, Some(rule)) => table.handles(chain, rule, live)?,
        _ => bail!("Only specify a position or a rule, not both"),
    };
    let (rule, place) = (Value::from(asked.rule), table.place());
    if handles.is_empty() {
        return Ok(existence(
            format!("Rule {rule} chain {chain} in {place}"),
            false,
        ));
    }
    let done = format!("Deleted rule \"{rule}\" in chain {chain} in {place}.");
    table.change(Some(chain), &table.deleting(chain, &handles)?, done, live)
}

fn flush(Flush { table, chain, of }: Flush, live: &Live) -> Result<Map> {
    let (table, chain) = (
        of.table(&table),
        Some(chain.as_str()).filter(|it| !it.is_empty()),
    );
    let part = chain
        .map(|chain| format!("chain {chain} in "))
        .unwrap_or_default();
    let done = format!("Flushed rules from {part}{}.", table.place());
    table.change(chain, &table.flushing(chain)?, done, live)
}

fn get_policy(OfChain { place, of }: OfChain, host: &Host) -> Result<Option<String>> {
    Ok(of
        .table(&place.table)
        .chain(&place.chain, host)?
        .and_then(|chain| chain.policy))
}

pub fn set_policy(SetPolicy { place, policy, of }: SetPolicy, live: &Live) -> Result<bool> {
    let table = of.table(&place.table);
    let is_hooked = table
        .chain(&place.chain, live)?
        .is_some_and(|it| it.policy.is_some());
    if is_hooked {
        apply(&table.setting_policy(&place.chain, &policy)?, live)?;
    }
    Ok(is_hooked)
}
