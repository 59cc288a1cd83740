//! Salt's keywords as the text of a rule.

use super::table::Family;
use crate::function::CommaList;
use crate::runtime::prelude::*;

/// As Salt spells it, but that nothing is left out: without one of its conditions, a rule would let
/// more through than its writer meant.
pub fn build(mut options: Map, family: &Family) -> Result<String> {
    let mut take = |names: &[&str]| {
        let given: Vec<_> = names
            .iter()
            .filter_map(|name| options.remove(name))
            .collect();
        let items = given
            .first()
            .map(|value| value.items().iter().map(Value::to_string));
        items.map(|items| items.collect::<Vec<_>>().join(", "))
    };
    let mut parts = Vec::new();
    let protocol = take(&["proto", "protocol"]);
    let mut needs_protocol = protocol.is_some();
    for (name, words) in [("if", "meta iifname"), ("of", "meta oifname")] {
        parts.extend(take(&[name]).map(|value| format!("{words} {value}")));
    }
    for (name, words) in [
        ("connstate", "ct state"),
        ("icmp-type", "icmp type"),
        ("icmpv6-type", "icmpv6 type"),
        ("pkttype", "meta pkttype"),
    ] {
        if let Some(value) = take(&[name]) {
            needs_protocol &= !name.starts_with("icmp");
            parts.push(format!("{words} {{ {value} }}"));
        }
    }
    if take(&["counter"]).is_some_and(|value| value != "False") {
        parts.push("counter".into());
    }
    for names in [["saddr", "source"], ["daddr", "destination"]] {
        parts.extend(take(&names).map(|address| {
            let is_v6 = family.nft == "ip6" || address.contains(':');
            format!(
                "{} {} {address}",
                if is_v6 { "ip6" } else { "ip" },
                names[0]
            )
        }));
    }
    for name in ["dport", "sport", "dports", "sports"] {
        let Some(mut ports) = take(&[name]).map(|ports| ports.replace(':', "-")) else {
            continue;
        };
        if name.ends_with('s') {
            let mut each = CommaList::from_value(ports.into())?.0;
            each.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
            ports = each.join(", ");
        }
        let protocol = protocol
            .as_ref()
            .with_context(|| format!("`{name}` needs `proto`"))?;
        parts.push(format!("{protocol} {} {{ {ports} }}", &name[..5]));
        needs_protocol = false;
    }
    parts.extend(
        protocol
            .filter(|_| needs_protocol)
            .map(|it| format!("meta l4proto {it}")),
    );
    for (names, words) in [
        (&["target", "jump"][..], ""),
        (&["j"], ""),
        (&["redirect-to", "to-port"], "redirect to "),
        (&["to-source"], ""),
        (&["to-destination"], ""),
        (&["reject-with"], "reject with "),
    ] {
        parts.extend(take(names).map(|value| format!("{words}{value}")));
    }
    // Salt's examples carry these over from iptables. Neither is a condition.
    take(&["match", "comment"]);
    if let Some(name) = options.keys().next() {
        bail!("'{name}' is not a keyword of a rule, and without it the rule would match more");
    }
    Ok(parts.join(" "))
}
