//! The labels that SELinux gives files.

use super::policy::{Relabel, Rule};
use crate::runtime::prelude::*;
use crate::runtime::tools::old_new;

state! {
    /// Keep a rule for labelling files in the policy.
    "selinux.fcontext_policy_present" strict => present(Rule),
    /// Keep such a rule out of the policy.
    "selinux.fcontext_policy_absent" strict => absent(Rule),
    /// Keep files labelled as the policy says.
    "selinux.fcontext_policy_applied" strict => applied(Relabel),
}

fn present(rule: Rule, host: &Host) -> Result<Plan> {
    let (name, kind) = (&rule.name, rule.kind()?);
    let label = rule
        .sel_type
        .as_ref()
        .context("selinux.fcontext_policy_present needs `sel_type`")?;
    let changes = match rule.find(host)? {
        Some(policy) if rule.is_met_by(&policy) => {
            return Ok(Plan::already_right(format!(
                "SELinux policy for \"{name}\" already present with specified filetype \
                 \"{kind}\" and sel_type \"{label}\"."
            )));
        }
        _ => old_new(
            Map::new(),
            map! {name => map! {"filetype" => kind, "sel_type" => label}},
        ),
    };
    Ok(Plan::step("", "", changes, move |live| {
        live.must(rule.command(live, true)?)
            .context("Error adding new rule")
            .map(drop)
    }))
}

fn absent(rule: Rule, host: &Host) -> Result<Plan> {
    let Rule {
        name,
        filetype,
        sel_type,
        ..
    } = &rule;
    let Some(policy) = rule.find(host)?.filter(|policy| rule.is_met_by(policy)) else {
        return Ok(Plan::already_right(format!(
            "SELinux policy for \"{name}\" already absent with specified filetype \
             \"{filetype}\" and sel_type \"{}\".",
            Value::from(sel_type.clone())
        )));
    };
    let changes = old_new(map! {name => policy}, Map::new());
    Ok(Plan::change("", changes.clone(), move |live| {
        live.must(rule.command(live, false)?)
            .context("Error removing policy")
            .map(|_| Outcome::ok("").with_changes(changes))
    }))
}

fn applied(files: Relabel, host: &Host) -> Result<Plan> {
    if files.pending(host)?.is_empty() {
        return Ok(Plan::already_right(format!(
            r#"SElinux policies are already applied for filespec "{}""#,
            files.name
        )));
    }
    Ok(Plan::change("", Map::new(), move |live| {
        Ok(Outcome::ok("").with_changes(files.apply(live)?))
    }))
}
