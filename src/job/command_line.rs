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
const CARRIERS: [&str; 7] = ["pillar", "stdin", "env", "env_vars", "environ", "contents", "context"];

fn is_withheld(name: &str, value: &Value) -> bool {
    let has_url_password = |text: &String| Mask::default().text(text) != *text;
    CARRIERS.contains(&name)
        || secrets::names_a_secret(name) && !secrets::texts_in(value).is_empty()
        || !secrets::named_below(value).is_empty()
        || secrets::texts_in(value).iter().any(has_url_password)
}

impl Task {
    pub fn mark_secrets(&self) {
        secrets::mark_named(&self.withheld());
    }

    /// The arguments that stay out of the record, by name.
    pub(super) fn withheld(&self) -> Map {
        let Task::Function { name, arguments } = self else { return Map::new() };
        vet::named(name, arguments).into_iter().filter(|(name, value)| is_withheld(name, value)).collect()
    }

    /// `words` are the target, the function and its arguments. `withheld` names the keywords that a retry must be given
    /// again, and holds an empty name if a word without one had to be masked.
    pub fn to_record(&self, flags: &Map, words: &[String]) -> Map {
        let mut flags = flags.clone();
        flags.retain(|flag, _| !UNRECORDED_FLAGS.iter().any(|unrecorded| flag == *unrecorded));
        let (leading, given) = words.split_at(words.len().min(2));
        let (mut kept, mut withheld) = (leading.to_vec(), Vec::new());
        let mut names = vet::positional_names(self.function()).into_iter();
        for word in given {
            match keyword(word).filter(|_| matches!(self, Task::Function { .. })) {
                Some((name, text)) if is_withheld(name, &yaml::argument(text)) => withheld.push(name),
                Some(_) => kept.push(word.clone()),
                None if is_withheld(names.next().unwrap_or_default(), &yaml::argument(word))
                    || assigns_secret(word) =>
                {
                    kept.push(MASK.into());
                    withheld.push("");
                }
                None => kept.push(word.clone()),
            }
        }
        map! {"flags" => flags, "words" => kept, "withheld" => withheld}
    }
}

/// As `mysql --password=x` and `TOKEN=x deploy` do, or a keyword of several lines.
fn assigns_secret(line: &str) -> bool {
    let name_before = |(at, _)| line[..at].rsplit(|c: char| c.is_whitespace() || "='\"?&".contains(c)).next();
    line.match_indices('=').filter_map(name_before).any(secrets::names_a_secret)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Arguments;

    fn recorded(line: &str) -> (Value, Value) {
        let words = shlex::split(line).unwrap();
        let task = Task::Function { name: words[1].clone(), arguments: Arguments::from_words(&words[2..], &[]) };
        let mut record = task.to_record(&Map::new(), &words);
        (record.remove("words").unwrap(), record.remove("withheld").unwrap())
    }

    #[test]
    fn keywords_that_hold_secrets_are_named_but_not_kept() {
        let line =
            "* mysql.query db q connection_pass=a stdin=b env={A:\\ c} kwarg={token:\\ d} url=https://u:e@h/ user=f";
        let names = vec!["connection_pass", "stdin", "env", "kwarg", "url"];
        assert_eq!(recorded(line), (vec!["*", "mysql.query", "db", "q", "user=f"].into(), names.into()));
    }

    #[test]
    fn a_secret_that_is_given_by_position_is_masked() {
        assert_eq!(
            recorded("* shadow.set_password ops hash").0,
            Value::from(vec!["*", "shadow.set_password", "ops", MASK])
        );
        assert_eq!(recorded("* cmd.run 'mysql --password=a'").0, Value::from(vec!["*", "cmd.run", MASK]));
    }
}
