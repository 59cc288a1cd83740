//! The states of `nftables`. Salt names every change here `locale`.

use super::functions::{self, OfFamily, Place, SetPolicy};
use super::rule::build;
use super::table::{Hook, apply, save};
use crate::runtime::prelude::*;

arguments! {
    pub struct Named {
        /// The table's or the chain's name; else a name for comments.
        name: String,
        of: OfFamily,
    }
    pub struct Chain {
        named: Named,
        /// The table.
        table: String = "filter",
    }
    pub struct Rule {
        named: Named,
        place: Place,
        /// The handle of a rule: the one to insert before, or the only one to delete.
        position: Option<u64>,
        /// After a change, save all rules to `/etc/nftables`.
        save: bool,
        /// The rule: `if`, `of`, `proto`, `connstate`, `icmp-type`, `icmpv6-type`, `pkttype`,
        /// `counter`, `source`, `destination`, `dport`, `sport`, `dports`, `sports`, `jump`,
        /// `to-port`, `to-source`, `to-destination` and `reject-with`.
        options: Rest,
    }
}

state! {
    /// Keep a table.
    #[needs(super::is_usable)]
    "nftables.table_present" => table_present(Named),
    /// Delete a table, with all that it holds.
    #[needs(super::is_usable)]
    "nftables.table_absent" => table_absent(Named),
    /// Keep a chain. The hook of one that exists is left as it is.
    #[needs(super::is_usable)]
    "nftables.chain_present" strict => chain_present(Hooked { chain: Chain, hook: Hook }),
    /// Delete a chain, with its rules.
    #[needs(super::is_usable)]
    "nftables.chain_absent" strict => chain_absent(Chain),
    /// Keep a rule in a chain, adding it at the end.
    #[needs(super::is_usable)]
    "nftables.append" => append(Rule),
    /// Keep a rule in a chain, adding it at the start or before another.
    #[needs(super::is_usable)]
    "nftables.insert" => insert(Rule),
    /// Keep a rule out of a chain.
    #[needs(super::is_usable)]
    "nftables.delete" => delete(Rule),
    /// Keep a chain's policy.
    #[needs(super::is_usable)]
    "nftables.set_policy" => set_policy(Policy {
        named: Named,
        place: Place,
        /// `accept` or `drop`.
        policy: String,
        /// After a change, save all rules.
        save: bool,
        /// Where; by default `/etc/nftables`.
        save_filename: Option<String>,
    }),
    /// Delete the rules of a table, on every run.
    #[needs(super::is_usable)]
    "nftables.flush" strict => flush(Flush {
        within: Chain,
        /// Only those of this chain.
        chain: Option<String>,
        /// Succeed where there is no such table or chain.
        ignore_absence: bool,
    }),
}

/// A plan that runs one script.
struct Step {
    name: String,
    script: String,
    predicted: String,
    done: String,
    failed: String,
}

impl Step {
    fn plan(self, saves: bool) -> Result<Plan> {
        let Step {
            name,
            script,
            predicted,
            done,
            failed,
        } = self;
        Ok(Plan::change(predicted, Map::new(), move |live| {
            apply(&script, live).context(failed)?;
            live.record("locale", name);
            if saves {
                save(None, live)?;
            }
            Ok(Outcome::ok(done))
        }))
    }
}

fn table_present(Named { name, of }: Named, host: &Host) -> Result<Plan> {
    let (table, family) = (of.table(&name), &of.family.given);
    let says = |words| format!("nftables table {name} {words} in family {family}");
    if table.exists(host)? {
        return Ok(Plan::already_right(says("already exists")));
    }
    let step = Step {
        script: table.line("add table", None)?,
        predicted: says("would be created"),
        done: says("successfully created"),
        failed: format!("Failed to create table {name} for family {family}"),
        name,
    };
    step.plan(false)
}

fn table_absent(Named { name, of }: Named, host: &Host) -> Result<Plan> {
    let (table, family) = (of.table(&name), &of.family.given);
    let says = |words| format!("nftables table {name} {words} from family {family}");
    if !table.exists(host)? {
        return Ok(Plan::already_right(says("is already absent")));
    }
    let step = Step {
        script: table.line("delete table", None)?,
        predicted: says("would be deleted"),
        done: says("successfully deleted"),
        failed: format!("Failed to delete table {name} from family {family}"),
        name,
    };
    step.plan(false)
}

fn chain_present(Hooked { chain, hook }: Hooked, host: &Host) -> Result<Plan> {
    let Chain {
        named: Named { name, of },
        table: place,
    } = chain;
    let (table, family) = (of.table(&place), &of.family.given);
    if table.chain(&name, host)?.is_some() {
        let comment =
            format!("nftables {name} chain is already exist in {place} table for {family}");
        return Ok(Plan::already_right(comment));
    }
    let step = Step {
        script: table.line("add chain", Some(&name))? + " " + &hook.clause()?,
        predicted: format!(
            "nftables chain {name} would be created in table {place} for family {family}"
        ),
        done: format!("nftables {name} chain in {place} table create success for {family}"),
        failed: format!("Failed to create {name} chain in {place} table"),
        name,
    };
    step.plan(false)
}

fn chain_absent(chain: Chain, host: &Host) -> Result<Plan> {
    let Chain {
        named: Named { name, of },
        table: place,
    } = chain;
    let (table, family) = (of.table(&place), &of.family.given);
    if table.chain(&name, host)?.is_none() {
        let comment =
            format!("nftables {name} chain is already absent in {place} table for {family}");
        return Ok(Plan::already_right(comment));
    }
    let step = Step {
        // In one script, so that a chain which is still jumped to keeps its rules.
        script: table.flushing(Some(&name))? + "\n" + &table.line("delete chain", Some(&name))?,
        predicted: format!(
            "nftables chain {name} would be deleted from table {place} for family {family}"
        ),
        done: format!("nftables {name} chain in {place} table delete success for {family}"),
        failed: format!("Failed to delete {name} chain in {place} table"),
        name,
    };
    step.plan(false)
}

fn add(verb: &str, wanted: Rule, host: &Host) -> Result<Plan> {
    let Rule {
        named: Named { name, of },
        place,
        position,
        save,
        options,
    } = wanted;
    let (table, family) = (of.table(&place.table), &of.family.given);
    let rule = build(options.0, &of.family)?;
    let says = |words| match verb {
        "add" => format!("nftables rule for {name} {words} ({rule}) for {family}"),
        _ => format!("nftables rule for {name} {words} for {family} ({rule})"),
    };
    if !table.handles(&place.chain, &rule, host)?.is_empty() {
        return Ok(Plan::already_right(says("already set")));
    }
    let saved = if save { " and Saved" } else { "" };
    let step = Step {
        script: table.adding(verb, &place.chain, position, &rule)?,
        predicted: says("needs to be set"),
        done: format!("Set{saved} nftables rule for {name} to: {rule} for {family}"),
        failed: format!("Failed to set nftables rule for {name}.\nAttempted rule was {rule}"),
        name,
    };
    step.plan(save)
}

fn append(rule: Rule, host: &Host) -> Result<Plan> {
    ensure!(rule.position.is_none(), "`position` is for nftables.insert");
    add("add", rule, host)
}

fn insert(rule: Rule, host: &Host) -> Result<Plan> {
    add("insert", rule, host)
}

fn delete(unwanted: Rule, host: &Host) -> Result<Plan> {
    let Rule {
        named: Named { name, of },
        place,
        position,
        save,
        options,
    } = unwanted;
    let (table, family) = (of.table(&place.table), &of.family.given);
    let rule = build(options.0, &of.family)?;
    let says = |words| format!("nftables rule for {name} {words} for {family} ({rule})");
    let mut handles = table.handles(&place.chain, &rule, host)?;
    if handles.is_empty() {
        return Ok(Plan::already_right(says("already absent")));
    }
    handles.retain(|handle| position.is_none_or(|wanted| wanted.to_string() == *handle));
    ensure!(
        !handles.is_empty(),
        "the rule ({rule}) has another handle; leave `position` out"
    );
    let step = Step {
        script: table.deleting(&place.chain, &handles)?,
        predicted: says("needs to be deleted"),
        done: match save {
            true => format!("Deleted and Saved nftables rule for {name} for {rule}{family}"),
            false => format!("Delete nftables rule for {name} {rule}"),
        },
        failed: format!("Failed to delete nftables rule for {name}.\nAttempted rule was {rule}"),
        name,
    };
    step.plan(save)
}

fn set_policy(wanted: Policy, host: &Host) -> Result<Plan> {
    let Policy {
        named: Named { name, of },
        place,
        policy,
        ..
    } = wanted;
    let (chain, family) = (&place.chain, &of.family.given);
    let subject = format!(
        "nftables default policy for chain {chain} on table {} for {family}",
        place.table
    );
    let current = of
        .table(&place.table)
        .chain(chain, host)?
        .and_then(|it| it.policy);
    if current == Some(policy.to_lowercase()) {
        return Ok(Plan::already_right(format!(
            "{subject} already set to {policy}"
        )));
    }
    let saved = if wanted.save { " and saved" } else { "" };
    let done = format!("Set{saved} default policy for {chain} to {policy} family {family}");
    let predicted = format!("{subject} needs to be set to {policy}");
    Ok(Plan::change(predicted, Map::new(), move |live| {
        ensure!(
            functions::set_policy(SetPolicy { place, policy, of }, live)?,
            "Failed to set nftables default policy: the table has no such chain on a hook"
        );
        live.record("locale", name);
        if wanted.save {
            save(wanted.save_filename.as_deref(), live)?;
        }
        Ok(Outcome::ok(done))
    }))
}

fn flush(
    Flush {
        within,
        chain,
        ignore_absence,
    }: Flush,
    _: &Host,
) -> Result<Plan> {
    let Chain {
        named: Named { name, of },
        table: place,
    } = within;
    let (table, chain) = (of.table(&place), chain.filter(|chain| !chain.is_empty()));
    let (part, family) = (chain.as_deref().unwrap_or_default(), &of.family.given);
    Ok(Plan::step(
        "nftables flush not performed in test mode.",
        format!("Flush nftables rules in {place} table {part} chain {family} family"),
        map! {"locale" => name},
        move |live| match table.lack(chain.as_deref(), live)? {
            Some(_) if ignore_absence => Ok(()),
            Some(lack) => bail!("Failed to flush: {lack}"),
            None => apply(&table.flushing(chain.as_deref())?, live),
        },
    ))
}
