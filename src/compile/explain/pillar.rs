//! Which source gave a pillar value, and which it overrode. The verdicts come from holding each
//! source against the result, so they are right for every way of merging.

use anyhow::{Result, bail};
use indexmap::IndexSet;

use super::as_error;
use crate::compile::Minion;
use crate::compile::pillar::Layer;
use crate::data::{Map, Value, map};
use crate::function::nearest;
use crate::secrets;

/// A source, and what it has at some key.
type Claim<'a> = (&'a Layer, &'a Value);

pub fn explain(minion: &Minion, key: &str, pillarenv: Option<String>) -> Result<Map> {
    let (pillar, layers) = minion.render_pillar(minion.pillarenv(pillarenv))?;
    if !pillar.errors.is_empty() {
        return Err(as_error(pillar.complaints()));
    }
    let sources = Vec::from_iter(layers.iter().map(Layer::data));
    // A password that was overridden is still one.
    sources
        .iter()
        .filter_map(Value::as_map)
        .for_each(secrets::mark_named);
    secrets::mark_named(&pillar.data);

    let whole = Value::from(Map::clone(&pillar.data));
    let mut at = Spot {
        path: Vec::new(),
        result: Some(&whole),
        claims: layers.iter().zip(&sources).collect(),
        ended_by: None,
    };
    for step in key.split(':') {
        let next = at.step(step);
        if next.result.is_none() && next.claims.is_empty() {
            let known = Vec::from_iter(at.keys());
            let hint = nearest(step, known.iter().map(String::as_str));
            let hint = hint.map(|near| format!("; did you mean '{near}'?"));
            bail!(
                "no source of its pillar sets {}{}",
                next.path.join(":"),
                hint.unwrap_or_default()
            );
        }
        at = next;
    }
    let mut answers = Map::new();
    at.explain_into(&mut answers);
    Ok(answers)
}

struct Spot<'a> {
    path: Vec<String>,
    result: Option<&'a Value>,
    /// In the order of merging.
    claims: Vec<Claim<'a>>,
    /// If there is no result: the last source of the nearest key above that has one.
    ended_by: Option<String>,
}

impl<'a> Spot<'a> {
    fn step(&self, key: &str) -> Spot<'a> {
        let inner = |&(layer, value): &Claim<'a>| Some((layer, value.step(key)?));
        let result = self.result.and_then(|value| value.step(key));
        let mut lacking = self.claims.iter().filter(|claim| inner(claim).is_none());
        let ended_by = match (self.result, result) {
            (_, Some(_)) => None,
            (Some(_), None) => lacking.next_back().map(|(it, _)| it.describe(&self.path)),
            (None, None) => self.ended_by.clone(),
        };
        Spot {
            path: [&self.path[..], &[key.into()]].concat(),
            result,
            claims: self.claims.iter().filter_map(inner).collect(),
            ended_by,
        }
    }

    fn keys(&self) -> IndexSet<String> {
        let values = self
            .result
            .into_iter()
            .chain(self.claims.iter().map(|it| it.1));
        let maps = values.filter_map(Value::as_map);
        maps.flat_map(|map| map.keys().map(Value::to_string))
            .collect()
    }

    /// A dict is explained key by key.
    fn explain_into(&self, answers: &mut Map) {
        let name = format!("pillar:{}", self.path.join(":"));
        if self
            .result
            .and_then(Value::as_map)
            .is_none_or(|it| it.is_empty())
        {
            answers.insert(name, self.verdict());
            return;
        }
        let replaced = self.claims.iter().filter(|it| it.1.as_map().is_none());
        if let replaced @ [_, ..] = &self.listed(replaced.rev())[..] {
            answers.insert(name, map! {"overrides" => replaced.to_vec()});
        }
        for key in self.keys() {
            self.step(&key).explain_into(answers);
        }
    }

    fn listed<'b>(&self, claims: impl Iterator<Item = &'b Claim<'b>>) -> Vec<String> {
        let line = |(layer, value): &Claim| {
            format!("{}: {}", layer.describe(&self.path), self.shown(value))
        };
        claims.map(line).collect()
    }

    /// On one line.
    fn shown(&self, value: &Value) -> String {
        if self.path.iter().any(|key| secrets::names_a_secret(key)) {
            secrets::mark(value);
        }
        value.repr()
    }

    fn verdict(&self) -> Map {
        let Some(result) = self.result else {
            let mut verdict = map! {"value" => "(not set)"};
            verdict.extend(
                self.ended_by
                    .iter()
                    .map(|by| ("replaced by".into(), by.into())),
            );
            verdict.insert("overrides", self.listed(self.claims.iter().rev()));
            return verdict;
        };
        let is_list = |value: &Value| value.as_list().is_some();
        let last = self.claims.len().saturating_sub(1);
        // Lists that were merged equal none of their sources; nor does a value that was decrypted.
        let winners = match self.claims.iter().rposition(|claim| claim.1 == result) {
            Some(winner) => winner..winner + 1,
            None if is_list(result) => {
                let before = self.claims.iter().rposition(|claim| !is_list(claim.1));
                before.map_or(0, |at| last.min(at + 1))..self.claims.len()
            }
            None => last..self.claims.len(),
        };
        let mut verdict = map! {"value" => self.shown(result)};
        match &self.claims[winners.clone()] {
            [(layer, _)] => verdict.insert("set by", layer.describe(&self.path)),
            several => verdict.insert("merged from", self.listed(several.iter())),
        };
        let losers = self.claims.iter().enumerate().rev();
        let losers = self.listed(losers.filter(|it| !winners.contains(&it.0)).map(|it| it.1));
        if !losers.is_empty() {
            verdict.insert("overrides", losers);
        }
        verdict
    }
}
