//! INI files. They are written back in Salt's layout: `key = value`, and one blank line before each
//! section.

use crate::data::ini::{check_name, split_setting};
use crate::data::text::{line_ending, with_endings, without_ending};
use crate::modules::file::edit::Edit;
use crate::runtime::prelude::*;

arguments! {
    pub struct Dialect {
        /// What stands between a key and its value.
        separator: String = "=",
        /// The file's encoding, if not UTF-8.
        encoding: Option<String>,
        /// Write no spaces around the separator.
        no_spaces: bool,
    }
}

/// A setting, or with no key a comment or other line that is kept as it is.
struct Line {
    key: Option<String>,
    text: String,
}

struct Section {
    /// `None` for what comes before the first heading.
    name: Option<String>,
    lines: Vec<Line>,
}

pub struct Ini {
    sections: Vec<Section>,
    separator: String,
}

/// A value as it is written: one line, and any indented ones that no reader could take for a
/// setting or a heading.
fn value_text(key: &str, value: &Value, separator: &str) -> Result<String> {
    let text = with_endings(without_ending(&value.to_string()), "\n");
    let continues = |line: &str| {
        let bare = line.trim();
        // Many readers take either sign, whatever this file uses. A URL's colons part no setting.
        let is_url = bare.starts_with("http://") || bare.starts_with("https://");
        let has_separator =
            bare.contains(separator) || bare.contains('=') || (bare.contains(':') && !is_url);
        line.starts_with([' ', '\t'])
            && !bare.is_empty()
            && !bare.starts_with(['[', '#', ';'])
            && !has_separator
    };
    ensure!(
        !text.contains('\r') && text.split('\n').skip(1).all(continues),
        "The value of {key} has a line break, after which it could be read as another setting; \
         keep it on one line"
    );
    Ok(text)
}

impl Section {
    fn values(&self) -> Map {
        self.lines
            .iter()
            .filter_map(|line| Some((line.key.as_ref()?, &line.text)))
            .collect()
    }

    fn trim(&mut self) {
        while self
            .lines
            .pop_if(|line| line.key.is_none() && line.text.trim().is_empty())
            .is_some()
        {}
    }
}

impl Ini {
    pub fn parse(text: &str, separator: &str) -> Ini {
        let mut sections = Vec::new();
        let (mut section, mut indentation) = (
            Section {
                name: None,
                lines: Vec::new(),
            },
            0,
        );
        for line in text.trim_start_matches('\u{feff}').lines() {
            let bare = line.trim();
            let own_indentation = line[..line.len() - line.trim_start().len()]
                .replace('\t', "    ")
                .len();
            let is_comment = bare.starts_with(['#', ';']);
            if let Some(name) = bare
                .strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']'))
                .filter(|name| !name.is_empty())
            {
                sections.push(std::mem::replace(
                    &mut section,
                    Section {
                        name: Some(name.into()),
                        lines: Vec::new(),
                    },
                ));
                indentation = 0;
            } else if bare.is_empty() && section.lines.is_empty() {
                continue;
            } else if let Some(last) = section
                .lines
                .last_mut()
                .filter(|_| own_indentation > indentation && !is_comment && !bare.is_empty())
            {
                last.text.extend(["\n", line]);
            } else if let Some((key, value)) =
                split_setting(line, separator).filter(|_| !is_comment)
            {
                indentation = own_indentation;
                section.lines.push(Line {
                    key: Some(key.into()),
                    text: value.into(),
                });
            } else {
                // Keys lose their indentation, and a flag that kept its own would continue one.
                let is_flag = !is_comment && !bare.is_empty();
                section.lines.push(Line {
                    key: None,
                    text: if is_flag { line.trim_start() } else { line }.into(),
                });
            }
        }
        sections.push(section);
        sections.iter_mut().for_each(Section::trim);
        Ini {
            sections,
            separator: separator.into(),
        }
    }

    /// The settings before the first section, and each section as a dict.
    pub fn values(&self) -> Map {
        let mut values = Map::new();
        for section in &self.sections {
            match &section.name {
                Some(name) => values.child(name).extend(section.values()),
                None => values.extend(section.values()),
            }
        }
        values
    }

    /// Sets top-level keys, and keys of sections given as dicts. Returns `before` and `after` for
    /// each that changes.
    pub fn update(&mut self, given: &Map) -> Result<Map> {
        let mut changes = Map::new();
        for (name, value) in given {
            let Value::Map(settings) = value else {
                let text = self.checked(name, value)?;
                changes.extend(
                    self.set(None, &name.to_string(), text)
                        .map(|change| (name.clone(), change.into())),
                );
                continue;
            };
            check_name(name, None)?;
            let name = name.to_string();
            let is_new = !self
                .sections
                .iter()
                .any(|section| section.name.as_ref() == Some(&name));
            if is_new {
                self.sections.push(Section {
                    name: Some(name.clone()),
                    lines: Vec::new(),
                });
            }
            let mut changed = Map::new();
            for (key, value) in settings {
                let text = self.checked(key, value)?;
                changed.extend(
                    self.set(Some(&name), &key.to_string(), text)
                        .map(|change| (key.clone(), change.into())),
                );
            }
            if is_new {
                let after: Map = settings
                    .iter()
                    .map(|(key, value)| (key, value.to_string()))
                    .collect();
                changes.insert(name, map! {"before" => (), "after" => after});
            } else if !changed.is_empty() {
                changes.insert(name, changed);
            }
        }
        Ok(changes)
    }

    /// The text to write for a setting's value.
    fn checked(&self, key: &Value, value: &Value) -> Result<String> {
        let separator = Some(self.separator.trim())
            .filter(|bare| !bare.is_empty())
            .unwrap_or(&self.separator);
        check_name(key, Some(separator))?;
        value_text(&key.to_string(), value, separator)
    }

    fn set(&mut self, section: Option<&str>, key: &str, value: String) -> Option<Map> {
        let separator = self.separator.clone();
        let lines = &mut self
            .sections
            .iter_mut()
            .rfind(|it| it.name.as_deref() == section)?
            .lines;
        let line = Line {
            key: Some(key.into()),
            text: value.clone(),
        };
        if let Some(at) = lines
            .iter()
            .rposition(|line| line.key.as_deref() == Some(key))
        {
            let before = std::mem::replace(&mut lines[at], line).text;
            return (before != value).then(|| map! {"before" => before, "after" => value});
        }
        // A setting that is there as a comment takes its place, unless indented lines hang on it.
        let is_commented = |line: &Line| {
            let rest = line
                .text
                .strip_prefix('#')
                .filter(|rest| line.key.is_none() && !rest.contains('\n'));
            rest.and_then(|rest| split_setting(rest.trim_start_matches('#'), &separator))
                .is_some_and(|found| found.0 == key)
        };
        match lines.iter().position(is_commented) {
            Some(at) => lines[at] = line,
            None => lines.push(line),
        }
        Some(map! {"before" => (), "after" => value})
    }

    /// Returns the value that it had.
    pub fn remove(&mut self, section: Option<&str>, key: &str) -> Option<String> {
        let sections = self
            .sections
            .iter_mut()
            .filter(|it| it.name.as_deref() == section);
        sections
            .flat_map(|it| {
                it.lines
                    .extract_if(.., |line| line.key.as_deref() == Some(key))
            })
            .last()
            .map(|line| line.text)
    }

    pub fn remove_section(&mut self, name: &str) -> Option<Map> {
        self.sections
            .extract_if(.., |section| section.name.as_deref() == Some(name))
            .last()
            .map(|section| section.values())
    }

    pub fn text(&self, no_spaces: bool) -> String {
        let separator = match self.separator.trim() {
            "" => " ".to_owned(),
            bare if no_spaces => bare.to_owned(),
            bare => format!(" {bare} "),
        };
        let mut text = String::new();
        for section in &self.sections {
            text.extend(section.name.as_ref().map(|name| format!("\n[{name}]\n")));
            for line in &section.lines {
                text.extend(
                    line.key
                        .iter()
                        .flat_map(|key| [key.as_str(), &separator])
                        .chain([line.text.as_str(), "\n"]),
                );
            }
        }
        text.trim_start_matches('\n').to_owned()
    }
}

impl Dialect {
    /// A missing file is an empty one.
    pub fn open(&self, path: &Path, host: &Host) -> Result<(Ini, Edit)> {
        let edit = Edit::open_or_new(path, self.encoding.clone(), host)?;
        Ok((Ini::parse(&edit.old, &self.separator), edit))
    }

    pub fn save(&self, ini: &Ini, mut edit: Edit, live: &Live) -> Result<()> {
        edit.new = with_endings(&ini.text(self.no_spaces), line_ending(&edit.old));
        if edit.changes() {
            edit.commit(None, live)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_port(text: &str, port: i64) -> String {
        let mut ini = Ini::parse(text, "=");
        ini.update(&map! {"db" => map! {"port" => port}}).unwrap();
        ini.text(false)
    }

    #[test]
    fn an_indented_flag_outlives_two_edits_of_the_key_above_it() {
        let once = with_port("[db]\n  port = 1\n  skip-networking\n", 2);
        assert_eq!(with_port(&once, 3), "[db]\nport = 3\nskip-networking\n");
    }

    #[test]
    fn indented_lines_below_a_commented_key_stay_when_it_is_set() {
        let text = "[db]\n#port = 1\n  user = app\n";
        assert_eq!(with_port(text, 2), format!("{text}port = 2\n"));
    }

    #[test]
    fn any_setting_is_refused_or_reads_back_as_the_only_one() {
        let mut random = fastrand::Rng::with_seed(7);
        let pieces = ["a", "b", "c", "d", "\n", "\r", "\n ", "=", "[", "]"];
        let mut accepted = 0;
        for _ in 0..5000 {
            let [section, key, value] = [(); 3].map(|()| {
                (0..random.usize(1..5))
                    .map(|_| pieces[random.usize(..10)])
                    .collect::<String>()
            });
            let mut ini = Ini::parse("", "=");
            if ini
                .update(&map! {&section => map! {&key => &value}})
                .is_ok()
            {
                accepted += 1;
                let expected =
                    map! {section => map! {key => with_endings(without_ending(&value), "\n")}};
                assert_eq!(Ini::parse(&ini.text(false), "=").values(), expected);
            }
        }
        assert!(accepted > 100);
    }

    #[test]
    fn a_further_line_may_hold_neither_usual_separator_but_in_a_url() {
        let is_taken = |value: &str, separator| value_text("key", &value.into(), separator).is_ok();
        assert!(!is_taken("1\n  admin: yes", "=") && !is_taken("1\n  admin = yes", ":"));
        assert!(is_taken(
            "https://a.example\n  https://b.example:8080/simple\n  word",
            "="
        ));
    }

    #[test]
    fn a_key_that_is_repeated_keeps_all_its_lines() {
        let mut ini = Ini::parse(
            "[Service]\r\nExecStart=\r\nExecStart=/bin/app\r\n\r\n#User=www\r\n\r\n",
            "=",
        );
        ini.update(&map! {"Service" => map! {"User" => "app"}})
            .unwrap();
        assert_eq!(
            ini.text(true),
            "[Service]\nExecStart=\nExecStart=/bin/app\n\nUser=app\n"
        );
    }

    #[test]
    fn what_is_set_reads_back_and_setting_it_again_changes_nothing() {
        let mut random = fastrand::Rng::with_seed(6);
        let lines = [
            "[a]",
            "[b]",
            "x=1",
            "y = two words",
            "#x=0",
            "; note",
            "",
            "stray",
        ];
        for _ in 0..500 {
            let text: Vec<_> = (0..random.usize(0..10))
                .map(|_| lines[random.usize(0..lines.len())])
                .collect();
            let (mut ini, given) = (
                Ini::parse(&text.join("\n"), "="),
                map! {"a" => map! {"x" => "new"}, "top" => "level"},
            );
            ini.update(&given).unwrap();
            let mut again = Ini::parse(&ini.text(false), "=");
            assert_eq!(
                again.values().traverse("a:x", ":"),
                Some(&Value::from("new")),
                "{text:?}"
            );
            assert_eq!(again.update(&given).unwrap(), Map::new(), "{text:?}");
        }
    }
}
