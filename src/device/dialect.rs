//! What brine knows of one kind of device. All of it comes from a data file.

use anyhow::{Context, Result, ensure};
use fancy_regex::{Captures, Regex};
use serde::Deserialize;

use crate::data::{Value, yaml};
use crate::secrets::MASK;

const BUILT_IN: [(&str, &str); 1] = [("frr", include_str!("dialects/frr.yaml"))];
/// Below `salt://`.
const FOLDER: &str = "_dialects";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dialect {
    pub prompt: Patterns,
    #[serde(default)]
    pub pager: Patterns,
    #[serde(default)]
    pub pager_end: Patterns,
    pub errors: Patterns,
    pub enable: Option<Enable>,
    #[serde(default)]
    pub setup: Vec<String>,
    pub literal: Option<char>,
    #[serde(default)]
    pub joins_words: bool,
    #[serde(default)]
    pub grains: Value,
    #[serde(default)]
    pub facts: std::collections::BTreeMap<String, Patterns>,
    pub running: String,
    pub startup: Option<String>,
    pub last_line: String,
    pub comments: Patterns,
    pub closers: Patterns,
    pub configure: String,
    pub leave_section: String,
    pub leave_configuration: String,
    negation: String,
    #[serde(default)]
    pub notices: Patterns,
    #[serde(default)]
    pub already_absent: Patterns,
    #[serde(default)]
    settings: Patterns,
    #[serde(default)]
    pub always_shown: Patterns,
    #[serde(default)]
    secrets: Patterns,
    #[serde(default)]
    pub save: Vec<SavingStep>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enable {
    /// The prompt of an account that has yet to do it.
    pub when: Patterns,
    pub send: String,
    pub question: Patterns,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavingStep {
    pub send: String,
    pub expect: Option<Patterns>,
    #[serde(default)]
    pub never: Patterns,
}

/// One regular expression or a list of them, each for a single line.
#[derive(Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Patterns(Vec<Regex>);

impl TryFrom<Value> for Patterns {
    type Error = String;

    fn try_from(written: Value) -> Result<Patterns, String> {
        let compile = |source: &Value| {
            let text = source
                .as_str()
                .ok_or_else(|| format!("the pattern {source} must be in quotes"))?;
            Regex::new(text).map_err(|error| format!("the pattern {text}: {error}"))
        };
        let compiled = written.items().iter().map(compile);
        compiled.collect::<Result<_, _>>().map(Patterns)
    }
}

impl Patterns {
    pub fn find<'t>(&self, line: &'t str) -> Option<Captures<'t, str>> {
        self.0.iter().find_map(|it| it.captures(line).ok()?)
    }

    pub fn matches(&self, line: &str) -> bool {
        self.0.iter().any(|it| it.is_match(line).unwrap_or(false))
    }

    pub fn matches_a_line_of(&self, text: &str) -> bool {
        text.lines().any(|line| self.matches(line))
    }

    /// What each named group first finds in a text.
    pub fn named_parts<'t>(&self, text: &'t str) -> Vec<(&str, &'t str)> {
        let mut parts = Vec::new();
        for pattern in &self.0 {
            let found = text.lines().find_map(|line| pattern.captures(line).ok()?);
            let part = |name| Some((name, found.as_ref()?.name(name)?.as_str()));
            parts.extend(pattern.capture_names().flatten().filter_map(part));
        }
        parts
    }
}

impl Dialect {
    /// `read` gives a file below `salt://`. The operator's dialect wins over brine's.
    pub fn named(
        name: &str,
        read: impl FnOnce(&str) -> Result<Option<Vec<u8>>>,
    ) -> Result<Dialect> {
        ensure!(
            (name.chars()).all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)),
            "a dialect's name has only letters, digits, `_` and `-`, unlike {name:?}"
        );
        let path = format!("{FOLDER}/{name}.yaml");
        if let Some(own) = read(&path)? {
            let parsed = Dialect::parse(&String::from_utf8_lossy(&own));
            return parsed.with_context(|| format!("salt://{path}"));
        }
        let built_in = BUILT_IN.iter().find(|(known, _)| *known == name);
        let (_, text) = built_in.with_context(|| {
            let known = BUILT_IN.map(|(known, _)| known).join(", ");
            format!("brine has no dialect `{name}`, only {known}; describe it in salt://{path}")
        })?;
        Dialect::parse(text)
    }

    pub fn parse(text: &str) -> Result<Dialect> {
        let dialect: Dialect = serde_json::from_value(serde_json::to_value(yaml::load(text)?)?)?;
        let has_mode = |it: &Regex| it.capture_names().any(|name| name == Some("mode"));
        ensure!(
            dialect.prompt.0.iter().any(has_mode),
            "`prompt` needs a group (?<mode>…) for the part that names the configuration mode"
        );
        ensure!(
            dialect.grains.is_null() || dialect.grains.as_map().is_some(),
            "`grains` must be a dict"
        );
        ensure!(
            dialect.secrets.0.iter().all(|it| it.captures_len() == 2),
            "each of `secrets` needs exactly one group, around the secret"
        );
        Ok(dialect)
    }

    /// What a line takes away, if it is a negation.
    pub fn negated<'a>(&self, line: &'a str) -> Option<&'a str> {
        line.strip_prefix(&self.negation)?.strip_prefix(' ')
    }

    pub fn opposite(&self, line: &str) -> String {
        match self.negated(line) {
            Some(positive) => positive.to_owned(),
            None => format!("{} {line}", self.negation),
        }
    }

    /// The start of a line that names a setting, where the setting has only one value.
    pub fn setting_of<'a>(&self, line: &'a str) -> Option<&'a str> {
        Some(&line[..self.settings.find(line)?.get(0)?.end()])
    }

    /// Masks the secrets that the job cannot know of, since they come from the device or stand in
    /// a template.
    pub fn conceal(&self, text: &str) -> String {
        let conceal = |line: &str| match self.secrets.find(line).and_then(|it| it.get(1)) {
            Some(secret) => [&line[..secret.start()], MASK, &line[secret.end()..]].concat(),
            None => line.to_owned(),
        };
        Vec::from_iter(text.split('\n').map(conceal)).join("\n")
    }

    /// The keys that enter a line as text, without help, completion or editing being set off.
    pub fn keystrokes(&self, line: &str) -> Result<Vec<u8>> {
        const LONGEST: usize = 2000;
        ensure!(line.len() <= LONGEST, "it is longer than {LONGEST} bytes");
        if let Some(control) = line.chars().find(|c| c.is_control()) {
            anyhow::bail!("it has the control character {control:?}; remove that");
        }
        let mut keys = Vec::new();
        for byte in line.bytes() {
            if byte == b'?' || !byte.is_ascii() {
                let literal = self.literal.context(
                    "it has a `?` or a character beyond ASCII, and the dialect has no `literal` \
                     key to type one with",
                )?;
                keys.extend(literal.to_string().bytes());
            }
            keys.push(byte);
        }
        keys.push(b'\n');
        Ok(keys)
    }
}

#[cfg(test)]
pub fn frr() -> Dialect {
    Dialect::named("frr", |_| Ok(None)).unwrap()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_question_mark_is_typed_as_text_or_refused() {
        let mut dialect = frr();
        assert_eq!(
            dialect.keystrokes("a?é").unwrap(),
            b"a\x16?\x16\xc3\x16\xa9\n"
        );
        dialect.literal = None;
        assert!(dialect.keystrokes("a?").is_err() && dialect.keystrokes("é").is_err());
    }

    #[test]
    fn no_control_character_is_typed() {
        let dialect = frr();
        for control in ('\0'..' ').chain('\x7f'..'\u{a0}') {
            assert!(dialect.keystrokes(&format!("a{control}b")).is_err());
        }
    }

    #[test]
    fn a_faulty_dialect_is_named_with_its_fault() {
        let error = |from, to| {
            let text = BUILT_IN[0].1.replace(from, to).into_bytes();
            format!(
                "{:#}",
                Dialect::named("x", |_| Ok(Some(text))).err().unwrap()
            )
        };
        let unknown = error("pager:", "pagr:");
        assert!(unknown.starts_with("salt://_dialects/x.yaml: unknown field `pagr`"));
        assert!(error("^--More--", "(").contains("the pattern (:"));
        assert!(error("?<mode>", "").contains("`prompt` needs a group"));
        assert!(Dialect::named("../x", |_| unreachable!()).is_err());
    }

    #[test]
    fn a_route_in_a_table_is_no_prompt() {
        let is_prompt = |line| frr().prompt.matches(line);
        assert_eq!(
            ["r1# ", "r1(config-router-af)# ", "*> ", " description r1# "].map(is_prompt),
            [true, true, false, false]
        );
    }
}
