//! Target expressions, as top files, `match.*` and the command line use them.

#[cfg(any(test, fuzzing))]
mod fuzz;

use std::collections::VecDeque;
use std::net::IpAddr;

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;

use super::pattern::{Pattern, fnmatch};
use super::{Map, Value};

const MAX_DEPTH: usize = 100;

/// The host that an expression is tried on.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub id: &'a str,
    pub grains: &'a Map,
    pub pillar: &'a Map,
}

#[derive(Clone, Debug)]
pub enum Matcher {
    Glob(String),
    Pcre(Pattern),
    List(Vec<String>),
    Grain(Query),
    Pillar(Query),
    Subnet(IpNet),
    Not(Box<Matcher>),
    All(Vec<Matcher>),
    Any(Vec<Matcher>),
}

impl Matcher {
    /// `kind` is Salt's name for the matcher: `glob`, `grain_pcre`, `compound`…
    pub fn parse(kind: &str, expression: &str, nodegroups: &Map) -> Result<Matcher> {
        Matcher::with_delimiter(kind, expression, ":", nodegroups)
    }

    pub fn with_delimiter(
        kind: &str,
        expression: &str,
        delimiter: &str,
        nodegroups: &Map,
    ) -> Result<Matcher> {
        let query = |comparison| Query {
            expression: expression.into(),
            delimiter: delimiter.into(),
            comparison,
        };
        Ok(match kind {
            "glob" => Matcher::Glob(expression.into()),
            "pcre" => Matcher::Pcre(Pattern::new(expression, 0)?),
            "list" => Matcher::List(
                expression
                    .split(',')
                    .map(|id| id.trim().to_owned())
                    .collect(),
            ),
            "grain" => Matcher::Grain(query(Comparison::Glob)),
            "grain_pcre" => Matcher::Grain(query(Comparison::Pcre)),
            "pillar" => Matcher::Pillar(query(Comparison::Glob)),
            "pillar_pcre" => Matcher::Pillar(query(Comparison::Pcre)),
            "pillar_exact" => Matcher::Pillar(query(Comparison::Exact)),
            "ipcidr" => {
                let subnet = expression
                    .parse()
                    .or_else(|_| expression.parse::<IpAddr>().map(IpNet::from));
                Matcher::Subnet(
                    subnet
                        .with_context(|| format!("'{expression}' is not an address or a subnet"))?,
                )
            }
            "compound" => Compound::parse(expression, nodegroups, 0)
                .with_context(|| format!("the compound target '{expression}' is not valid"))?,
            "nodegroup" => nodegroup(expression, nodegroups, 0)?,
            _ => bail!(
                "'{kind}' is not a matcher; use glob, pcre, list, grain, grain_pcre, pillar, \
                 pillar_pcre, pillar_exact, ipcidr, compound or nodegroup"
            ),
        })
    }

    pub fn matches(&self, subject: Subject) -> bool {
        match self {
            Matcher::Glob(pattern) => fnmatch(subject.id, pattern),
            Matcher::Pcre(pattern) => matches!(pattern.match_start(subject.id), Ok(Some(_))),
            Matcher::List(ids) => ids.iter().any(|id| id == subject.id),
            Matcher::Grain(query) => query.search(subject.grains, &query.expression),
            Matcher::Pillar(query) => query.search(subject.pillar, &query.expression),
            Matcher::Subnet(subnet) => {
                let addresses = self
                    .grains_read()
                    .into_iter()
                    .filter_map(|grain| subject.grains.get(grain));
                addresses.flat_map(Value::items).any(|address| {
                    address
                        .to_string()
                        .parse::<IpAddr>()
                        .is_ok_and(|address| subnet.contains(&address))
                })
            }
            Matcher::Not(inner) => !inner.matches(subject),
            Matcher::All(parts) => parts.iter().all(|part| part.matches(subject)),
            Matcher::Any(parts) => parts.iter().any(|part| part.matches(subject)),
        }
    }

    /// The top-level grains that the answer depends on. If there are none, the host need not be
    /// asked.
    pub fn grains_read(&self) -> Vec<&str> {
        match self {
            Matcher::Grain(query) => query.expression.split(&query.delimiter).take(1).collect(),
            Matcher::Subnet(IpNet::V4(_)) => vec!["ipv4"],
            Matcher::Subnet(IpNet::V6(_)) => vec!["ipv6"],
            other => other
                .parts()
                .iter()
                .flat_map(Matcher::grains_read)
                .collect(),
        }
    }

    pub fn needs_pillar(&self) -> bool {
        matches!(self, Matcher::Pillar(_)) || self.parts().iter().any(Matcher::needs_pillar)
    }

    fn parts(&self) -> &[Matcher] {
        match self {
            Matcher::Not(inner) => std::slice::from_ref(inner),
            Matcher::All(parts) | Matcher::Any(parts) => parts,
            _ => &[],
        }
    }
}

/// A nodegroup is a compound expression, or a plain list of IDs. One that is not defined has no
/// members.
fn nodegroup(name: &str, nodegroups: &Map, depth: usize) -> Result<Matcher> {
    ensure!(depth < MAX_DEPTH, "the nodegroup '{name}' contains itself");
    let words: Vec<String> = nodegroups
        .get(name)
        .map_or(&[][..], Value::items)
        .iter()
        .map(Value::to_string)
        .collect();
    let expression = words.join(" ");
    let is_id = |word: &str| !word.contains(['*', '@', '?', '[']) && !OPERATORS.contains(&word);
    if expression.split_whitespace().all(is_id) {
        return Ok(Matcher::List(
            expression
                .split([' ', ','])
                .filter(|id| !id.is_empty())
                .map(Into::into)
                .collect(),
        ));
    }
    Compound::parse(&expression, nodegroups, depth + 1)
}

const OPERATORS: [&str; 5] = ["and", "or", "not", "(", ")"];

struct Compound<'a> {
    words: VecDeque<&'a str>,
    nodegroups: &'a Map,
}

impl Compound<'_> {
    fn parse(expression: &str, nodegroups: &Map, depth: usize) -> Result<Matcher> {
        let mut compound = Compound {
            words: expression.split_whitespace().collect(),
            nodegroups,
        };
        let matcher = compound.any(depth)?;
        match compound.words.front() {
            Some(word) => bail!("expected 'and' or 'or' before '{word}'"),
            None => Ok(matcher),
        }
    }

    fn skip(&mut self, word: &str) -> bool {
        self.words.pop_front_if(|next| *next == word).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<Matcher> {
        let mut parts = vec![self.all(depth)?];
        while self.skip("or") {
            parts.push(self.all(depth)?);
        }
        Ok(Matcher::Any(parts))
    }

    fn all(&mut self, depth: usize) -> Result<Matcher> {
        let mut parts = vec![self.term(depth)?];
        // `a not b` means `a and not b`.
        while self.skip("and") || self.words.front() == Some(&"not") {
            parts.push(self.term(depth)?);
        }
        Ok(Matcher::All(parts))
    }

    fn term(&mut self, depth: usize) -> Result<Matcher> {
        ensure!(
            depth <= MAX_DEPTH,
            "it is nested more than {MAX_DEPTH} deep"
        );
        let word = self.words.pop_front().context("it ends too early")?;
        match word {
            "not" => return Ok(Matcher::Not(Box::new(self.term(depth + 1)?))),
            "(" => {
                let inner = self.any(depth + 1)?;
                ensure!(
                    self.skip(")"),
                    "a ')' is missing; brackets need spaces around them"
                );
                return Ok(inner);
            }
            "and" | "or" | ")" => bail!("expected a target before '{word}'"),
            _ => {}
        }
        let (prefix, expression) = word.split_once('@').unwrap_or_default();
        let (letter, delimiter) = prefix.split_at_checked(1).unwrap_or_default();
        let kind = match (letter, delimiter.chars().count()) {
            ("G", 0 | 1) => "grain",
            ("P", 0 | 1) => "grain_pcre",
            ("I", 0 | 1) => "pillar",
            ("J", 0 | 1) => "pillar_pcre",
            ("L", 0) => "list",
            ("S", 0) => "ipcidr",
            ("E", 0) => "pcre",
            ("N", 0) => return nodegroup(expression, self.nodegroups, depth),
            _ => return Ok(Matcher::Glob(word.into())),
        };
        Matcher::with_delimiter(
            kind,
            expression,
            if delimiter.is_empty() { ":" } else { delimiter },
            self.nodegroups,
        )
    }
}

/// `path:to:pattern`, tried on grains or pillar.
#[derive(Clone, Debug)]
pub struct Query {
    expression: String,
    delimiter: String,
    comparison: Comparison,
}

#[derive(Clone, Copy, Debug)]
enum Comparison {
    Glob,
    Pcre,
    Exact,
}

impl Query {
    /// The pattern may hold the delimiter too, so every place to split is tried.
    fn search(&self, data: &Map, expression: &str) -> bool {
        expression
            .rmatch_indices(&self.delimiter)
            .any(|(at, delimiter)| {
                let (path, pattern) = (&expression[..at], &expression[at + delimiter.len()..]);
                match data.traverse(path, delimiter) {
                    _ if path == "*" => self.search_map(data, expression),
                    Some(Value::Map(map)) => !map.is_empty() && self.search_map(map, pattern),
                    Some(Value::List(items)) => items.iter().any(|item| {
                        item.as_map()
                            .is_some_and(|map| self.search_map(map, pattern))
                            || self.compare(item, pattern)
                    }),
                    Some(scalar) => self.compare(scalar, pattern),
                    None => false,
                }
            })
    }

    fn search_map(&self, map: &Map, pattern: &str) -> bool {
        let (any_key, pattern) = pattern
            .strip_prefix("*:")
            .or(pattern.strip_prefix(&format!("*{}", self.delimiter)))
            .map_or((false, pattern), |rest| (true, rest));
        let under_any_key = |value: &Value| match value {
            Value::Map(inner) => self.search_map(inner, pattern),
            other => other.items().iter().any(|item| self.compare(item, pattern)),
        };
        pattern == "*"
            || map
                .keys()
                .any(|key| key == pattern || self.compare(key, pattern))
            || self.search(map, pattern)
            || (any_key && map.values().any(under_any_key))
    }

    fn compare(&self, value: &Value, pattern: &str) -> bool {
        let (text, pattern) = (value.to_string().to_lowercase(), pattern.to_lowercase());
        match self.comparison {
            Comparison::Glob => fnmatch(&text, &pattern),
            Comparison::Exact => text == pattern,
            Comparison::Pcre => Pattern::new(&pattern, 0)
                .is_ok_and(|pattern| matches!(pattern.match_start(&text), Ok(Some(_)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml;

    fn compound(expression: &str) -> Result<bool> {
        let [grains, pillar, groups] = [
            "{os: Debian, ipv4: [10.0.0.5], roles: [web, {db: main}], url: 'http://x'}",
            "{site: {zones: [north, south]}}",
            "{ids: [web1, web2], nested: 'N@ids and G@os:deb*', endless: N@endless}",
        ]
        .map(|text| yaml::load(text).unwrap().as_map().unwrap().clone());
        let subject = Subject {
            id: "web1",
            grains: &grains,
            pillar: &pillar,
        };
        Ok(Matcher::parse("compound", expression, &groups)?.matches(subject))
    }

    #[test]
    fn a_star_stands_for_any_key_with_any_delimiter() {
        assert!(compound("G;@*;debian").unwrap());
        assert!(!compound("G;@*;arch").unwrap());
    }

    #[test]
    fn every_kind_of_term_selects_the_host() {
        for expression in [
            "web*",
            "E@w.b",
            "L@a,web1",
            "G@os:deb*",
            "G@roles:web",
            "G@roles:db:main",
            "G@url:http://*",
            "G;@os;Debian",
            "P@os:(debian|ubuntu)",
            "I@site:zones:south",
            "I@site:*:north",
            "S@10.0.0.0/8",
            "S@10.0.0.5",
            "N@nested",
            "a or web1 and not ( b or c )",
            "web* not db*",
        ] {
            assert!(compound(expression).unwrap(), "{expression}");
        }
    }

    #[test]
    fn near_misses_do_not() {
        for expression in [
            "web",
            "E@eb",
            "L@web",
            "G@os",
            "G@os:Deb",
            "I@os:Debian",
            "S@10.1.0.0/16",
            "N@none",
            "not *",
        ] {
            assert!(!compound(expression).unwrap(), "{expression}");
        }
    }

    #[test]
    fn malformed_expressions_are_errors() {
        for expression in [
            "",
            "a b",
            "a and",
            "or a",
            "( a",
            "S@x",
            "E@(",
            "N@endless",
            &"( ".repeat(9999),
        ] {
            assert!(compound(expression).is_err(), "{expression}");
        }
    }

    #[test]
    fn an_expression_says_what_it_reads() {
        let matcher = Matcher::parse("compound", "a or not G@os:x and S@::1", &Map::new()).unwrap();
        assert_eq!(
            (matcher.grains_read(), matcher.needs_pillar()),
            (vec!["os", "ipv6"], false)
        );
    }
}
