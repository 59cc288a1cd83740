//! One table, as `nft` reads and changes it.

use super::listing::{self, Chain, essence};
use crate::data::words::split_words;
use crate::runtime::fields::{one_line, one_word};
use crate::runtime::prelude::*;
use crate::runtime::tools::words;

const FAMILIES: [&str; 6] = ["ip", "ip6", "inet", "arp", "bridge", "netdev"];

#[derive(Clone)]
pub struct Family {
    pub given: String,
    pub nft: &'static str,
}

impl FromValue for Family {
    fn from_value(value: Value) -> Result<Family> {
        let given = String::from_value(value)?;
        let name = given.replace("ipv", "ip").replace("ip4", "ip");
        let nft = FAMILIES.into_iter().find(|known| *known == name);
        let nft = nft.context("must be ipv4, ipv6, inet, arp, bridge or netdev")?;
        Ok(Family { given, nft })
    }
}

impl Family {
    pub fn tables(&self, host: &Host) -> Result<Vec<String>> {
        let listing = host.ask(Query::new("nft").args(["list", "tables", self.nft]))?;
        Ok(listing
            .lines()
            .filter_map(|line| Some(words(line).get(2)?.to_string()))
            .collect())
    }

    /// The text of each table.
    pub fn rules(&self, host: &Host) -> Result<Vec<String>> {
        let list = |table: &String| {
            let query = Query::new("nft").args(["--numeric", "list", "table", self.nft, table]);
            Ok(host.ask(query)?.trim_end().to_owned())
        };
        self.tables(host)?.iter().map(list).collect()
    }
}

/// Writes the rules of all families, and returns them.
pub fn save(file: Option<&str>, live: &Live) -> Result<String> {
    let mut text = String::from("#! nft -f\n");
    for nft in FAMILIES {
        for table in (Family {
            given: nft.into(),
            nft,
        })
        .rules(live)?
        {
            text += &format!("\n{table}");
        }
    }
    text.push('\n');
    let mut path = PathBuf::from(file.unwrap_or("/etc/nftables"));
    if live.is_folder(&path) {
        path.push("salt-all-in-one.nft");
    }
    live.write_file(path, &text).map(|()| text)
}

/// `nft` joins its arguments and reads them as a script.
pub fn word(text: &str) -> Result<&str> {
    one_word("a name for nftables", text, &[';', '{', '}', '#', '"'])
}

fn statement(rule: &str) -> Result<String> {
    // Salt splits a rule as a shell would, so trees escape their quotes.
    let rule = match rule.contains(['\\', '\'']) {
        true => split_words(rule)?.join(" "),
        false => rule.to_owned(),
    };
    ensure!(
        !one_line("a rule", &rule)?.trim().is_empty(),
        "Rule needs to be specified"
    );
    let mut unquoted = rule.split('"').step_by(2);
    ensure!(
        !unquoted.any(|part| part.contains([';', '#'])),
        "a rule cannot hold ';' or '#'"
    );
    Ok(rule)
}

arguments! {
    pub struct Hook {
        /// For a chain on a hook: `filter`, `nat` or `route`.
        table_type: Option<String>,
        /// Such as `input`.
        hook: Option<String>,
        /// Its place on the hook; lower comes first.
        priority: Option<String>,
    }
}

impl Hook {
    pub fn clause(&self) -> Result<String> {
        match (&self.table_type, &self.hook, &self.priority) {
            (None, None, None) => Ok(String::new()),
            (Some(kind), Some(hook), Some(priority)) => Ok(format!(
                "{{ type {} hook {} priority {}; }}",
                word(kind)?,
                statement(hook)?,
                statement(priority)?
            )),
            _ => bail!("Table_type, hook, and priority required."),
        }
    }
}

pub struct Table {
    pub name: String,
    pub family: Family,
}

impl Table {
    pub fn exists(&self, host: &Host) -> Result<bool> {
        Ok(self.family.tables(host)?.contains(&self.name))
    }

    fn chains(&self, host: &Host) -> Result<Vec<Chain>> {
        if !self.exists(host)? {
            return Ok(Vec::new());
        }
        let list = Query::new("nft").args(["--handle", "list", "table", self.family.nft]);
        Ok(listing::chains(&host.ask(list.arg(&self.name))?))
    }

    pub fn chain(&self, name: &str, host: &Host) -> Result<Option<Chain>> {
        Ok(self
            .chains(host)?
            .into_iter()
            .find(|chain| chain.name == name))
    }

    /// The handles under which a chain has this rule.
    pub fn handles(&self, chain: &str, rule: &str, host: &Host) -> Result<Vec<String>> {
        let (rule, chains) = (statement(rule)?, self.chains(host)?);
        let own = chains
            .iter()
            .filter(|own| own.name == chain)
            .flat_map(|own| &own.rules);
        let matching = |rule: &str| -> Vec<String> {
            let same = own
                .clone()
                .filter(|(_, listed)| essence(listed) == essence(rule));
            same.map(|(handle, _)| handle.clone()).collect()
        };
        let found = matching(&rule);
        if !found.is_empty() || own.clone().next().is_none() {
            return Ok(found);
        }
        Ok(self
            .respelt(chain, &rule, &chains, host)?
            .map_or(found, |rule| matching(&rule)))
    }

    /// The rule as `nft` lists it, such as with `22` for `ssh`. It is tried in a network namespace
    /// that ends with the command. `None` where that cannot be done.
    fn respelt(
        &self,
        chain: &str,
        rule: &str,
        chains: &[Chain],
        host: &Host,
    ) -> Result<Option<String>> {
        if !host.has_program("unshare") {
            return Ok(None);
        }
        let table = format!("{} {}", self.family.nft, self.name);
        let mut script = format!("add table {table}\n");
        for other in chains {
            script += &format!("add chain {table} {}\n", other.name);
        }
        script += &format!("add rule {table} {chain} {rule}\n");
        let trial = Command::new("unshare").args([
            "--net",
            "sh",
            "-c",
            "nft \"$0\" && nft --handle list ruleset",
            &script,
        ]);
        let listed = listing::chains(&host.probe(&trial.only_reads())?.stdout);
        Ok(listed
            .into_iter()
            .flat_map(|chain| chain.rules)
            .next()
            .map(|(_, rule)| rule))
    }

    /// A line of `nft`'s script, such as `add chain FAMILY TABLE CHAIN`.
    pub fn line(&self, verb: &str, chain: Option<&str>) -> Result<String> {
        let chain = chain.map(word).transpose()?.unwrap_or_default();
        Ok(format!(
            "{verb} {} {} {chain}",
            self.family.nft,
            word(&self.name)?
        ))
    }

    /// `verb` is `add` or `insert`. As in Salt, a position is the handle of another rule.
    pub fn adding(
        &self,
        verb: &str,
        chain: &str,
        position: Option<u64>,
        rule: &str,
    ) -> Result<String> {
        let position = position
            .filter(|handle| *handle > 0)
            .map(|it| format!("position {it} "));
        let start = self.line(&format!("{verb} rule"), Some(chain))?;
        Ok(format!(
            "{start} {}{}",
            position.unwrap_or_default(),
            statement(rule)?
        ))
    }

    pub fn deleting(&self, chain: &str, handles: &[String]) -> Result<String> {
        let start = self.line("delete rule", Some(chain))?;
        Ok(handles
            .iter()
            .map(|handle| format!("{start} handle {handle}\n"))
            .collect())
    }

    pub fn flushing(&self, chain: Option<&str>) -> Result<String> {
        self.line(
            if chain.is_some() {
                "flush chain"
            } else {
                "flush table"
            },
            chain,
        )
    }

    pub fn setting_policy(&self, chain: &str, policy: &str) -> Result<String> {
        let policy = word(policy)?.to_lowercase();
        Ok(format!(
            "{} {{ policy {policy}; }}",
            self.line("add chain", Some(chain))?
        ))
    }
}

/// All the lines of a script take effect, or none.
pub fn apply(script: &str, live: &Live) -> Result<()> {
    live.must(Command::new("nft").arg(script)).map(drop)
}
