//! iptables' chains, rules and policies. Salt names every change here `locale`.

use super::rules::{Table, build_rule};
use crate::runtime::prelude::*;

arguments! {
    pub struct Chain {
        /// The chain.
        name: String,
        table: Table,
    }
    pub struct Rule {
        /// A name for the rule in comments.
        name: String,
        table: Table,
        /// The chain.
        chain: String,
        /// Its place in the chain, from 1; below 0 counts from the end.
        position: Option<i64>,
        /// Save all rules afterwards: `True`, or a file.
        save: Value = false,
        /// Several rules in one state.
        _rules: Unsupported,
        /// The rule's options without their dashes, such as `jump`, `dport` and `source`. `!`
        /// before a value negates it.
        options: Rest,
    }
}

state! {
    /// Keep a chain.
    #[needs(super::is_usable)]
    "iptables.chain_present" strict => chain_present(Chain),
    /// Keep a chain out of a table.
    #[needs(super::is_usable)]
    "iptables.chain_absent" strict => chain_absent(Chain),
    /// Keep a rule in a chain, adding it at the end.
    #[needs(super::is_usable)]
    "iptables.append" => append(Rule),
    /// Keep a rule in a chain, adding it at a position.
    #[needs(super::is_usable)]
    "iptables.insert" => insert(Rule),
    /// Keep a rule out of a chain, or delete the one at a position.
    #[needs(super::is_usable)]
    "iptables.delete" => delete(Rule),
    /// Keep a chain's policy.
    #[needs(super::is_usable)]
    "iptables.set_policy" => set_policy(Policy {
        named: Chain,
        /// The chain.
        chain: String,
        /// Such as `DROP`.
        policy: String,
        /// Save all rules afterwards: `True`, or a file.
        save: Value = false,
    }),
    /// Delete all rules, on every run.
    #[needs(super::is_usable)]
    "iptables.flush" => flush(Flush {
        named: Chain,
        /// Only those of this chain.
        chain: String = "",
    }),
}

fn chain_present(Chain { name, table }: Chain, host: &Host) -> Result<Plan> {
    let (place, family) = (format!("in {} table", table.table), &table.family);
    if table.has_chain(host, &name)? {
        return Ok(Plan::already_right(format!(
            "iptables {name} chain is already exist {place} for {family}"
        )));
    }
    let comment = |what| format!("iptables {name} chain {place} {what} for {family}");
    Ok(Plan::step(
        comment("needs to be set"),
        comment("create success"),
        map! {"locale" => &name},
        move |live| table.change(live, "-N", &name, ""),
    ))
}

fn chain_absent(Chain { name, table }: Chain, host: &Host) -> Result<Plan> {
    let (place, family) = (format!("in {} table", table.table), &table.family);
    if !table.has_chain(host, &name)? {
        return Ok(Plan::already_right(format!(
            "iptables {name} chain is already absent {place} for {family}"
        )));
    }
    let comment = |what| format!("iptables {name} chain {place} {what} {family}");
    Ok(Plan::step(
        comment("needs to be removed"),
        comment("delete success for"),
        map! {"locale" => &name},
        move |live| {
            ["-F", "-X"]
                .iter()
                .try_for_each(|verb| table.change(live, verb, &name, ""))
        },
    ))
}

fn save(live: &Live, table: &Table, save: &Value, always: bool) -> Result<Option<String>> {
    match save.as_flag() {
        Ok(false) => Ok(None),
        Ok(true) => table.save(live, None, always),
        Err(_) => table.save(
            live,
            Some(
                save.as_str()
                    .context("`save` must be True, False or a file")?,
            ),
            always,
        ),
    }
}

fn append(rule: Rule, host: &Host) -> Result<Plan> {
    add(
        Rule {
            position: None,
            ..rule
        },
        host,
    )
}

fn insert(rule: Rule, host: &Host) -> Result<Plan> {
    ensure!(
        rule.position.is_some(),
        "iptables.insert needs a position; add `- position: 1`"
    );
    add(rule, host)
}

fn add(
    Rule {
        name,
        table,
        chain,
        position,
        save: saving,
        options,
        ..
    }: Rule,
    host: &Host,
) -> Result<Plan> {
    let (rule, family) = (build_rule(options.0)?, table.family.clone());
    let spelt = position.map_or_else(
        || table.spelt(host, "-A", &chain, "", &rule),
        |at| table.spelt(host, "-I", &chain, &at.to_string(), &rule),
    );
    let ending = if position.is_some() {
        format!("for {family} ({spelt})")
    } else {
        format!("({spelt}) for {family}")
    };
    let saved = format!("iptables rule {name} for {family}\n{spelt}\n");
    if table.has_rule(host, &chain, &rule)? {
        let comment = format!("iptables rule for {name} already set {ending}");
        return Ok(Plan::predict(Outcome::ok(&comment), move |live| {
            let wrote =
                save(live, &table, &saving, false)?.map(|wrote| format!("\nSaved {saved}{wrote}"));
            Ok(Outcome::ok(comment + &wrote.unwrap_or_default()))
        }));
    }
    Ok(Plan::change(
        format!("iptables rule for {name} needs to be set {ending}"),
        Map::new(),
        move |live| {
            let added = position.map_or_else(
                || table.change(live, "-A", &chain, &rule),
                |at| table.insert(live, &chain, at, &rule),
            );
            added.with_context(|| {
                format!("Failed to set iptables rule for {name}.\nAttempted rule was {spelt}")
            })?;
            live.record("locale", &name);
            Ok(Outcome::ok(match save(live, &table, &saving, true)? {
                Some(wrote) => format!("Set and saved {saved}{wrote}"),
                None => format!("Set iptables rule for {name} to: {spelt} for {family}"),
            }))
        },
    ))
}

fn delete(
    Rule {
        name,
        table,
        chain,
        position,
        save: saving,
        options,
        ..
    }: Rule,
    host: &Host,
) -> Result<Plan> {
    let (rule, family, at) = (
        build_rule(options.0)?,
        table.family.clone(),
        position.map(|at| at.to_string()),
    );
    let spelt = table.spelt(host, "-D", &chain, at.as_deref().unwrap_or(""), &rule);
    if at.is_none() && !table.has_rule(host, &chain, &rule)? {
        return Ok(Plan::already_right(format!(
            "iptables rule for {name} already absent for {family} ({spelt})"
        )));
    }
    Ok(Plan::change(
        format!("iptables rule for {name} needs to be deleted for {family} ({spelt})"),
        Map::new(),
        move |live| {
            table.change(live, "-D", &chain, &at.unwrap_or(rule))?;
            live.record("locale", &name);
            Ok(Outcome::ok(match save(live, &table, &saving, true)? {
                Some(wrote) => {
                    format!("Deleted and saved iptables rule {name} for {family}\n{spelt}\n{wrote}")
                }
                None => format!("Delete iptables rule for {name} {spelt}"),
            }))
        },
    ))
}

fn set_policy(
    Policy {
        named: Chain { name, table },
        chain,
        policy,
        save: saving,
    }: Policy,
    host: &Host,
) -> Result<Plan> {
    let subject = format!(
        "iptables default policy for chain {chain} on table {} for {}",
        table.table, table.family
    );
    if table.policy(host, &chain)?.as_ref() == Some(&policy) {
        return Ok(Plan::already_right(format!(
            "{subject} already set to {policy}"
        )));
    }
    let verb = if saving.as_flag().unwrap_or(true) {
        "Set and saved"
    } else {
        "Set"
    };
    let done = format!(
        "{verb} default policy for {chain} to {policy} family {}",
        table.family
    );
    Ok(Plan::step(
        format!("{subject} needs to be set to {policy}"),
        done,
        map! {"locale" => name},
        move |live| {
            table.change(live, "-P", &chain, &policy)?;
            save(live, &table, &saving, true).map(drop)
        },
    ))
}

fn flush(
    Flush {
        named: Chain { name, table },
        chain,
    }: Flush,
    _: &Host,
) -> Result<Plan> {
    let predicted = format!(
        "iptables rules in {name} table {} chain {} family needs to be flushed",
        table.table, table.family
    );
    let done = format!(
        "Flush iptables rules in {} table {chain} chain {} family",
        table.table, table.family
    );
    Ok(Plan::step(
        predicted,
        done,
        map! {"locale" => name},
        move |live| table.change(live, "-F", &chain, ""),
    ))
}
