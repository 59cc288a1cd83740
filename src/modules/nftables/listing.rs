//! What `nft --handle list table` prints.

use std::collections::BTreeSet;

use crate::runtime::tools::words;

#[derive(Debug, Default, PartialEq)]
pub struct Chain {
    pub name: String,
    /// Only a chain on a hook has one.
    pub policy: Option<String>,
    /// Each handle, and its rule.
    pub rules: Vec<(String, String)>,
}

pub fn chains(listing: &str) -> Vec<Chain> {
    let (mut chains, mut is_inside) = (Vec::<Chain>::new(), false);
    for line in listing.lines() {
        match (&words(line)[..], chains.last_mut().filter(|_| is_inside)) {
            (["chain", name, "{", ..], None) => {
                chains.push(Chain {
                    name: name.to_string(),
                    ..Chain::default()
                });
                is_inside = true;
            }
            (["}"], _) if line == "\t}" => is_inside = false,
            (["type", .., "policy", policy], Some(chain)) => {
                chain.policy = Some(policy.trim_end_matches(';').to_owned());
            }
            (_, Some(chain)) => chain.rules.extend(
                (line.trim().rsplit_once(" # handle "))
                    .map(|(rule, handle)| (handle.to_owned(), rule.to_owned())),
            ),
            _ => {}
        }
    }
    chains
}

/// A rule without what `nft` may add or leave out when it lists one: quotes, what a counter has
/// counted, braces, and the order within a set.
pub fn essence(rule: &str) -> Vec<BTreeSet<String>> {
    let bare = rule.replace(['"', '{', '}'], " ").replace(',', " , ");
    let (mut parts, mut rest) = (Vec::<BTreeSet<String>>::new(), &words(&bare)[..]);
    loop {
        rest = match (rest, parts.last_mut()) {
            ([], _) => return parts,
            ([",", item, rest @ ..], Some(set)) => {
                set.insert(item.to_string());
                rest
            }
            (["meta", rest @ ..], _) => rest,
            ([word @ "counter", "packets", _, "bytes", _, rest @ ..] | [word, rest @ ..], _) => {
                parts.push([word.to_string()].into());
                rest
            }
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_is_known_in_any_order_of_its_set_and_never_by_its_end() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..100 {
            let mut ports: Vec<_> = (0..random.usize(1..5))
                .map(|_| random.u16(..).to_string())
                .collect();
            let listed = format!(
                "table ip t {{ # handle 1\n\tset s {{ # handle 9\n\t}}\n\tchain c {{ # handle 2\n\
                 \t\ttype filter hook input priority filter; policy drop;\n\t\tiifname \"lo\" \
                 tcp dport {{ {} }} counter packets 3 bytes 9 accept # handle 4\n\t}}\n}}\n",
                ports.join(", ")
            );
            let [chain] = &chains(&listed)[..] else {
                panic!("{listed}")
            };
            assert_eq!(chain.policy.as_deref(), Some("drop"));
            random.shuffle(&mut ports);
            let end = format!("tcp dport {{ {} }} counter accept", ports.join(","));
            assert_eq!(
                essence(&chain.rules[0].1),
                essence(&format!("meta iifname lo {end}"))
            );
            assert_ne!(essence(&chain.rules[0].1), essence(&end));
        }
    }
}
