//! The functions of `selinux`.

use super::policy::{Relabel, Rule};
use crate::runtime::prelude::*;

exec! {
    /// A rule for labelling files, or `None`.
    "selinux.fcontext_get_policy" strict => get_policy(Rule),
    /// Add or change a rule, and return what `cmd.run_all` would.
    "selinux.fcontext_add_policy" strict => add_policy(Rule),
    /// Delete a rule, and return what `cmd.run_all` would.
    "selinux.fcontext_delete_policy" strict => delete_policy(Rule),
    /// The labels that differ from the policy, as text; empty if none does.
    "selinux.fcontext_policy_is_applied" strict => is_applied(Relabel),
    /// Label files as the policy says.
    "selinux.fcontext_apply_policy" strict => apply_policy(Relabel),
}

fn get_policy(rule: Rule, host: &Host) -> Result<Option<Map>> {
    Ok(rule.find(host)?.filter(|policy| rule.is_met_by(policy)))
}

fn add_policy(rule: Rule, live: &Live) -> Result<Map> {
    Ok(live.reported(live.run(&rule.command(live, true)?)?))
}

fn delete_policy(rule: Rule, live: &Live) -> Result<Map> {
    Ok(live.reported(live.run(&rule.command(live, false)?)?))
}

fn is_applied(files: Relabel, host: &Host) -> Result<String> {
    files.pending(host)
}

fn apply_policy(files: Relabel, live: &Live) -> Result<Map> {
    Ok(map! {"retcode" => 0, "changes" => files.apply(live)?})
}
