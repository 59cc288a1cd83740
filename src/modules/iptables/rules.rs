//! iptables, and Salt's way of spelling a rule as arguments.

use crate::data::words::split_words;
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

/// The options of targets, which must come after the target itself.
const TARGET_OPTIONS: &str = "j jump add-set and-mark and-tos checksum-fill clamp-mss-to-pmtu \
    clustermac ctevents ctmask del-set ecn-tcp-remove exist expevents gateway hash-init hashmode \
    helper label local-node log-ip-options log-level log-prefix log-tcp-options log-tcp-sequence \
    log-uid map-set mask mss new nfmask nflog-group nflog-prefix nflog-range nflog-threshold \
    nodst notrack on-ip on-port or-mark or-tos persistent queue-balance queue-bypass queue-num \
    random random-fully reject-with restore restore-mark sack-perm save-mark selctx set-class \
    set-dscp set-dscp-class set-mark set-mss set-tos set-xmark strip-options timeout timestamp \
    to to-destination to-ports to-source total-nodes tproxy-mark ttl-dec ttl-inc ttl-set type \
    wscale xor-mark xor-tos zone zone-orig zone-reply dst-pfx hl-dec hl-inc hl-set \
    queue-cpu-fanout src-pfx to-port";

/// `! ` if the value starts with `!` or `not`, and the value without that.
fn negation(value: &Value) -> (&'static str, String) {
    let items: Vec<_> = value.items().iter().map(Value::to_string).collect();
    let bare: Vec<_> = items
        .iter()
        .map(|item| {
            item.strip_prefix('!')
                .or(item.strip_prefix("not "))
                .map_or(&**item, str::trim_start)
        })
        .collect();
    (if bare == items { "" } else { "! " }, bare.join(","))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn option(flag: &str, value: &Value) -> String {
    let (not, value) = negation(value);
    format!("{not}{flag} {value}").trim_end().to_owned()
}

/// The rule as one line, in the order that Salt gives its parts.
pub fn build_rule(mut given: Map) -> Result<String> {
    let mut rule: Vec<String> = Vec::new();
    let matches = crate::function::CommaList::from_value(given.remove("match").into())?.0;
    for (old, new) in [
        ("target", "jump"),
        (
            "proto",
            if matches == ["policy"] {
                "proto"
            } else {
                "protocol"
            },
        ),
    ] {
        given.remove(old).map(|value| given.insert(new, value));
    }
    let has_protocol = given.contains_key("protocol");
    for (key, flag) in [("if", "-i"), ("of", "-o"), ("protocol", "-p")] {
        rule.extend(given.remove(key).map(|value| option(flag, &value)));
    }
    for module in matches {
        let name = ["pknock", "quota2", "recent"]
            .contains(&module.as_str())
            .then(|| given.remove("name_"))
            .flatten();
        rule.extend(
            [format!("-m {module}")]
                .into_iter()
                .chain(name.map(|name| option("--name", &name))),
        );
    }
    rule.extend(
        Value::from(given.remove("match-set"))
            .items()
            .iter()
            .map(|set| format!("-m set {}", option("--match-set", set))),
    );
    for (key, module) in [
        ("connstate", "state"),
        ("dport", ""),
        ("sport", ""),
        ("dports", "multiport"),
        ("sports", "multiport"),
        ("comment", "comment"),
        ("set", ""),
    ] {
        let Some(value) = given.remove(key) else {
            continue;
        };
        ensure!(
            module != "multiport" || has_protocol,
            "Error: protocol must be specified"
        );
        let loading = format!("-m {module}");
        rule.extend((!module.is_empty() && !rule.contains(&loading)).then_some(loading));
        rule.push(match key {
            "comment" => format!("--comment {}", quoted(&value.to_string())),
            "connstate" => option("--state", &value),
            "set" => option("--match-set", &value),
            _ => option(&format!("--{key}"), &value),
        });
    }
    let flag = |key: &str| format!("{}{key}", if key.len() == 1 { "-" } else { "--" });
    let mut last = Vec::new();
    for key in words(TARGET_OPTIONS) {
        last.extend(given.remove(key).map(|value| match value.as_str() {
            Some(text) if text.contains(char::is_whitespace) => {
                format!("{} {}", flag(key), quoted(text))
            }
            _ => option(&flag(key), &value),
        }));
    }
    rule.extend(
        given
            .iter()
            .map(|(key, value)| option(&flag(&key.to_string()), value))
            .chain(last),
    );
    Ok(rule.join(" "))
}

arguments! {
    #[derive(Clone)]
    pub struct Table {
        /// The table.
        table: String = "filter",
        /// `ipv4` or `ipv6`.
        family: String = "ipv4",
    }
}

impl Table {
    fn program(&self) -> &'static str {
        if self.family == "ipv6" {
            "ip6tables"
        } else {
            "iptables"
        }
    }

    fn command(&self, verb: &str, chain: &str, rest: &str) -> Result<Command> {
        let iptables = Command::new(self.program()).args(["--wait", "-t", &self.table, verb]);
        Ok(iptables
            .arg_if(!chain.is_empty(), chain)
            .args(split_words(rest)?))
    }

    /// The command as Salt's comments show it.
    pub fn spelt(
        &self,
        host: &Host,
        verb: &str,
        chain: &str,
        position: &str,
        rule: &str,
    ) -> String {
        let program = host.which(self.program()).unwrap_or(self.program().into());
        format!(
            "{} --wait -t {} {verb} {chain} {position} {rule}",
            program.display(),
            self.table
        )
        .trim_end()
        .to_owned()
    }

    pub fn change(&self, live: &Live, verb: &str, chain: &str, rest: &str) -> Result<()> {
        live.must(self.command(verb, chain, rest)?).map(drop)
    }

    /// No rule is there until iptables is, which a dry run has not installed.
    pub fn has_rule(&self, host: &Host, chain: &str, rule: &str) -> Result<bool> {
        // Nor is one that names a chain or a set that is still to be made.
        let unmade = ["does not exist", "doesn't exist", "Couldn't load target"];
        let missing = |output: &Output| {
            output.retcode == 1 || output.retcode == 2 && output.complains_of(&unmade)
        };
        Ok(host.has_program(self.program())
            && host
                .probe(&self.command("-C", chain, rule)?.only_reads())?
                .answer_unless(missing)?
                .is_some())
    }

    /// The table as commands, such as `-N CHAIN`.
    pub fn listing(&self, host: &Host) -> Result<String> {
        if host.has_program(self.program()) {
            host.ask(self.command("-S", "", "")?.only_reads())
        } else {
            Ok(String::new())
        }
    }

    pub fn has_chain(&self, host: &Host, chain: &str) -> Result<bool> {
        Ok(self
            .listing(host)?
            .lines()
            .any(|line| words(line).get(1) == Some(&chain)))
    }

    pub fn policy(&self, host: &Host, chain: &str) -> Result<Option<String>> {
        Ok(self
            .listing(host)?
            .lines()
            .find_map(|line| line.strip_prefix(&format!("-P {chain} ")))
            .map(String::from))
    }

    /// A position below 0 counts from the end.
    pub fn insert(&self, live: &Live, chain: &str, position: i64, rule: &str) -> Result<()> {
        let count = self
            .listing(live)?
            .lines()
            .filter(|line| line.starts_with(&format!("-A {chain} ")))
            .count() as i64;
        self.change(
            live,
            "-I",
            chain,
            &format!(
                "{} {rule}",
                if position < 0 {
                    (count + position + 1).max(1)
                } else {
                    position
                }
            ),
        )
    }

    /// Writes all tables to a file. Unless `always`, only if its rules differ; returns what it did.
    pub fn save(&self, live: &Live, file: Option<&str>, always: bool) -> Result<Option<String>> {
        let (program, six) = (self.program(), self.family == "ipv6");
        let file = match (file, live.family()?.as_str()) {
            (Some(file), _) => file.to_owned(),
            (_, "Debian") => format!("/etc/iptables/rules.v{}", if six { 6 } else { 4 }),
            (_, "RedHat") => format!("/etc/sysconfig/{program}"),
            (_, "Arch") => format!("/etc/iptables/{program}.rules"),
            (_, "Alpine") => format!("/etc/iptables/rules{}-save", if six { "6" } else { "" }),
            (_, family) => {
                bail!("{family} has no usual file for iptables' rules; name one with `save: PATH`")
            }
        };
        let new = without_filtered(live, &live.ask(Query::new(format!("{program}-save")))?)?;
        let old = live.read_text(&file)?.unwrap_or_default();
        let rules = |text| str::lines(text).filter(|line| line.starts_with("-A"));
        if !always && rules(&new).eq(rules(&old)) {
            return Ok(None);
        }
        live.write_lines(&file, &[new])
            .map(|()| Some(format!(r#"Wrote 1 lines to "{file}""#)))
    }
}

/// Leaves out the lines that match the setting `iptables.save_filters`, such as the rules that
/// Docker makes.
fn without_filtered(host: &Host, rules: &str) -> Result<String> {
    let filters = host.consult(
        "config.option",
        vec![Value::from("iptables.save_filters")].into(),
    )?;
    let filters = filters.items().iter().filter(|filter| filter.is_truthy());
    let filters = filters.map(|filter| crate::data::pattern::Pattern::new(&filter.to_string(), 0));
    let filters = filters
        .collect::<Result<Vec<_>, _>>()
        .context("`iptables.save_filters`")?;
    let mut kept = Vec::new();
    for line in rules.lines() {
        let found = filters
            .iter()
            .find_map(|filter| filter.search(line).transpose())
            .transpose()?;
        kept.extend(found.is_none().then_some(line));
    }
    Ok(kept.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_stays_one_word_and_a_targets_options_follow_it() {
        let rule = build_rule(map! {
            "log-prefix" => "no: ",
            "jump" => "LOG",
            "comment" => r#"a" -j "b"#,
            "s" => "! 10.0.0.1",
        })
        .unwrap();
        let expected = [
            "-m",
            "comment",
            "--comment",
            r#"a" -j "b"#,
            "!",
            "-s",
            "10.0.0.1",
            "--jump",
            "LOG",
            "--log-prefix",
            "no: ",
        ];
        assert_eq!(split_words(&rule).unwrap(), expected);
    }
}
