//! What a record keeps of a command line: enough to run it again, and no secret.

use crate::data::{Map, Value, map, yaml};
use crate::function::keyword;
use crate::secrets::{self, MASK, Mask};

use super::{Task, vet};

/// Flags that hold secrets, or that belong to one command alone.
const UNRECORDED_FLAGS: [&str; 8] = [
    "ssh_passwd",
    "ssh_priv_passwd",
    "jid",
    "retry_failed",
    "output_file",
    "output_file_append",
    "config_dir",
    "show_secrets",
];
/// Arguments that often carry a secret, though their names do not say so.
const CARRIERS: [&str; 7] = [
    "pillar", "stdin", "env", "env_vars", "environ", "contents", "context",
];

fn is_withheld(name: &str, value: &Value) -> bool {
    CARRIERS.contains(&name)
        || secrets::names_a_secret(name) && !secrets::texts_in(value).is_empty()
        || !secrets::named_below(value).is_empty()
        || secrets::texts_in(value)
            .iter()
            .any(|text| mentions_secret(text))
}

impl Task {
    pub fn mark_secrets(&self) {
        secrets::mark_named(&self.withheld());
    }

    /// The arguments that stay out of the record, by name.
    pub(super) fn withheld(&self) -> Map {
        let Task::Function { name, arguments } = self else {
            return Map::new();
        };
        vet::named(name, arguments)
            .into_iter()
            .filter(|(name, value)| is_withheld(name, value))
            .collect()
    }

    /// As Salt's events list them, with a mask for each that stays out of the record.
    pub(super) fn shown_arguments(&self) -> Vec<Value> {
        let (name, arguments) = match self {
            Task::Function { name, arguments } => (name, arguments),
            Task::Raw(line) => return vec![if mentions_secret(line) { MASK } else { line }.into()],
        };
        let shown = |(name, value): (String, &Value)| {
            let value = if is_withheld(&name, value) {
                MASK.into()
            } else {
                value.clone()
            };
            (name, value)
        };
        let mut named = vet::named(name, arguments).into_iter().map(shown);
        let positional = named.by_ref().take(arguments.positional.len());
        let mut listed = Vec::from_iter(positional.map(|(_, value)| value));
        let mut keywords = Map::from_iter(named);
        if !keywords.is_empty() {
            keywords.insert("__kwarg__", true);
            listed.push(keywords.into());
        }
        listed
    }

    /// The record of a task that nobody typed.
    pub fn described(&self, target: &str) -> Map {
        let mut words = vec![shown_target(target).to_owned(), self.function().into()];
        for argument in self.shown_arguments() {
            match argument.as_map().filter(|it| it.is_set("__kwarg__")) {
                Some(keywords) => {
                    let own = keywords.iter().filter(|(name, _)| *name != "__kwarg__");
                    words.extend(own.map(|(name, value)| format!("{name}={value}")));
                }
                None => words.push(argument.to_string()),
            }
        }
        // A schedule's arguments come from pillar.
        map! {"words" => secrets::job_mask().value(&words.into())}
    }

    /// `words` are the target, the function and its arguments. `withheld` names the keywords that a
    /// retry must be given again, and holds an empty name if a word without one had to be masked.
    pub fn to_record(&self, flags: &Map, words: &[String]) -> Map {
        let mut flags = flags.clone();
        flags.retain(|flag, _| {
            !UNRECORDED_FLAGS
                .iter()
                .any(|unrecorded| flag == *unrecorded)
        });
        let (target, rest) = words.split_at(words.len().min(1));
        let mut line = Line::default();
        line.add(&target.concat(), matches_a_secret(&target.concat()));
        match (self, rest) {
            (Task::Raw(command), _) => line.add(command, mentions_secret(command)),
            (Task::Function { .. }, [function, given @ ..]) => line.add_call(function, given),
            (Task::Function { .. }, []) => {}
        }
        let Line { kept, withheld } = line;
        map! {"flags" => flags, "words" => kept, "withheld" => withheld}
    }
}

#[derive(Default)]
struct Line {
    kept: Vec<String>,
    withheld: Vec<String>,
}

impl Line {
    fn add(&mut self, word: &str, is_secret: bool) {
        self.kept.push(if is_secret { MASK } else { word }.into());
        self.withheld.extend(is_secret.then(String::new));
    }

    fn add_call(&mut self, function: &str, given: &[String]) {
        self.add(function, false);
        let mut names = vet::positional_names(function).into_iter();
        for word in given {
            match keyword(word) {
                Some((name, text)) if is_withheld(name, &yaml::argument(text)) => {
                    self.withheld.push(name.into())
                }
                Some(_) => self.add(word, false),
                None => {
                    let name = names.next().unwrap_or_default();
                    self.add(
                        word,
                        is_withheld(name, &yaml::argument(word)) || mentions_secret(word),
                    );
                }
            }
        }
    }
}

pub fn shown_target(target: &str) -> &str {
    if matches_a_secret(target) {
        MASK
    } else {
        target
    }
}

/// As the target `db:password:x` does.
fn matches_a_secret(target: &str) -> bool {
    let keys = target
        .split_whitespace()
        .filter_map(|term| Some(term.rsplit_once(':')?.0));
    keys.flat_map(|keys| keys.split([':', '@']))
        .any(secrets::names_a_secret)
}

/// As `mysql --password x`, `TOKEN=x deploy`, a URL with a password, and a keyword of several lines
/// do.
fn mentions_secret(line: &str) -> bool {
    let name_before = |(at, _)| {
        line[..at]
            .rsplit(|c: char| c.is_whitespace() || "='\"?&".contains(c))
            .next()
    };
    let assigned = line.match_indices('=').filter_map(name_before);
    let flags = line
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('-')?.split('=').next());
    assigned.chain(flags).any(secrets::names_a_secret)
        || line
            .split_once('=')
            .is_some_and(|(name, _)| CARRIERS.contains(&name))
        || Mask::default().text(line) != line
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Arguments;

    fn recorded(line: &str) -> (Value, Value) {
        let words = shlex::split(line).unwrap();
        let task = Task::Function {
            name: words[1].clone(),
            arguments: Arguments::from_words(&words[2..], &[]),
        };
        let mut record = task.to_record(&Map::new(), &words);
        (
            record.remove("words").unwrap(),
            record.remove("withheld").unwrap(),
        )
    }

    #[test]
    fn keywords_that_hold_secrets_are_named_but_not_kept() {
        let line = "* mysql.query db q connection_pass=a stdin=b env={A:\\ c} kwarg={token:\\ d} \
             url=https://u:e@h/ user=f";
        let names = vec!["connection_pass", "stdin", "env", "kwarg", "url"];
        assert_eq!(
            recorded(line),
            (
                vec!["*", "mysql.query", "db", "q", "user=f"].into(),
                names.into()
            )
        );
    }

    #[test]
    fn a_secret_that_is_given_by_position_is_masked() {
        assert_eq!(
            recorded("* shadow.set_password ops hash").0,
            Value::from(vec!["*", "shadow.set_password", "ops", MASK])
        );
        assert_eq!(
            recorded("* cmd.run 'mysql --password=a'").0,
            Value::from(vec!["*", "cmd.run", MASK])
        );
    }

    #[test]
    fn a_secret_inside_another_word_is_not_kept() {
        for line in [
            "* cmd.run cmd='mysql --password=plum'",
            "* cmd.run 'login --token plum'",
            "* cmd.run cat 'stdin=plum\nplum'",
            "db:password:plum test.ping",
        ] {
            assert!(!recorded(line).0.repr().contains("plum"), "{line}");
        }
        let words = ["*", "TOKEN=plum deploy"].map(String::from);
        let record = Task::Raw(words[1].clone()).to_record(&Map::new(), &words);
        assert_eq!(record.get("words"), Some(&vec!["*", MASK].into()));
    }
}
