//! apt's lists of sources, in the one-line form and in deb822's. What is not edited is written back
//! as it was.

use crate::runtime::prelude::*;
use crate::runtime::tools::{unlines, words};

pub const MAIN_LIST: &str = "/etc/apt/sources.list";
/// The options of a line, and their fields in a stanza.
const OPTIONS: [(&str, &str); 3] = [
    ("arch", "Architectures"),
    ("signed-by", "Signed-By"),
    ("trusted", "Trusted"),
];

/// A line or a stanza. A line has one type, one address and one suite.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub disabled: bool,
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub comps: Vec<String>,
    /// As a line spells them.
    pub options: Vec<(String, String)>,
    pub comment: String,
}

fn owned(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

/// A stanza's fields, each with its continuation lines, and its comments between them.
fn fields(stanza: &str) -> Vec<String> {
    let mut fields: Vec<String> = Vec::new();
    for line in stanza.lines() {
        match fields.last_mut() {
            Some(field) if line.starts_with([' ', '\t']) => *field += &format!("\n{line}"),
            _ => fields.push(line.to_owned()),
        }
    }
    fields
}

fn value_of<'a>(field: &'a str, name: &str) -> Option<&'a str> {
    field
        .split_once(':')
        .filter(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim())
}

impl Source {
    pub fn from_line(line: &str) -> Option<Source> {
        let (disabled, line) = line
            .trim()
            .strip_prefix('#')
            .map_or((false, line), |rest| (true, rest));
        let (line, comment) = line.split_once('#').unwrap_or((line, ""));
        let (kind, rest) = line
            .trim()
            .split_once([' ', '\t'])
            .filter(|(kind, _)| ["deb", "deb-src"].contains(kind))?;
        let (options, rest) = rest
            .trim_start()
            .strip_prefix('[')
            .map_or(Some(("", rest)), |rest| rest.split_once(']'))?;
        let [uri, suite, ref comps @ ..] = words(rest)[..] else {
            return None;
        };
        let options = options
            .split_whitespace()
            .filter_map(|option| option.split_once('='));
        Some(Source {
            disabled,
            types: owned(kind),
            uris: owned(uri),
            suites: owned(suite),
            comps: owned(&comps.join(" ")),
            options: options
                .map(|(name, value)| (name.to_owned(), value.to_owned()))
                .collect(),
            comment: comment.trim_end().to_owned(),
        })
    }

    fn from_stanza(stanza: &str) -> Option<Source> {
        let fields = fields(stanza);
        let field = |name| fields.iter().find_map(|field| value_of(field, name));
        let spelt = |option: &str, value: &str| {
            if option == "arch" {
                words(value).join(",")
            } else {
                value.to_owned()
            }
        };
        let source = Source {
            disabled: field("Enabled")
                .is_some_and(|it| ["no", "false", "off", "0"].contains(&&*it.to_lowercase())),
            types: owned(field("Types")?),
            uris: owned(field("URIs")?),
            suites: owned(field("Suites")?),
            comps: owned(field("Components").unwrap_or("")),
            options: OPTIONS
                .iter()
                .filter_map(|(option, name)| {
                    Some((option.to_string(), spelt(option, field(name)?)))
                })
                .collect(),
            comment: fields
                .first()
                .and_then(|first| first.strip_prefix('#'))
                .unwrap_or("")
                .to_owned(),
        };
        Some(source)
            .filter(|it| !it.types.is_empty() && !it.uris.is_empty() && !it.suites.is_empty())
    }

    pub fn option(&self, name: &str) -> &str {
        self.options
            .iter()
            .find(|(own, _)| own == name)
            .map_or("", |(_, value)| value)
    }

    pub fn set_option(&mut self, name: &str, value: &str) {
        match self.options.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => *old = value.to_owned(),
            None => self.options.push((name.to_owned(), value.to_owned())),
        }
        self.options.retain(|(_, value)| !value.is_empty());
    }

    pub fn line(&self) -> String {
        let options: Vec<_> = self
            .options
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        let mut parts = vec![
            self.types[0].clone(),
            self.uris[0].clone(),
            self.suites[0].clone(),
        ];
        parts.splice(
            1..1,
            (!options.is_empty()).then(|| format!("[{}]", options.join(" "))),
        );
        parts.splice(0..0, self.disabled.then(|| "#".to_owned()));
        parts.extend(
            self.comps
                .iter()
                .cloned()
                .chain((!self.comment.is_empty()).then(|| format!("#{}", self.comment))),
        );
        parts.join(" ")
    }

    fn stanza(&self, old: &str) -> String {
        let mut wanted = [
            ("Types", &self.types),
            ("URIs", &self.uris),
            ("Suites", &self.suites),
            ("Components", &self.comps),
        ]
        .map(|(name, values)| (name, values.join(" ")))
        .to_vec();
        wanted.extend(OPTIONS.map(|(option, name)| {
            (
                name,
                self.option(option)
                    .replace(',', if option == "arch" { " " } else { "," }),
            )
        }));
        wanted.push(("Enabled", if self.disabled { "no" } else { "" }.into()));
        let mut fields = fields(old);
        for (name, value) in wanted {
            let field = (!value.is_empty()).then(|| format!("{name}: {value}"));
            match fields
                .iter()
                .position(|field| value_of(field, name).is_some())
            {
                Some(place) if value_of(&fields[place], name) == Some(&value) => {}
                Some(place) => drop(fields.splice(place..=place, field)),
                None => fields.extend(field),
            }
        }
        let heading = format!("#{}", self.comment);
        fields.splice(
            0..0,
            Some(heading).filter(|heading| heading != "#" && !old.starts_with(heading)),
        );
        unlines(fields)
    }

    /// Whether it provides some of what a line names.
    pub fn covers(&self, line: &Source) -> bool {
        self.types.contains(&line.types[0])
            && self
                .uris
                .iter()
                .any(|uri| uri.trim_end_matches('/') == line.uris[0].trim_end_matches('/'))
            && self.suites.contains(&line.suites[0])
            && (line.comps.is_empty() || line.comps.iter().any(|comp| self.comps.contains(comp)))
    }
}

/// A file as pieces of text, each with the source that it declares, if any.
pub struct SourceFile {
    pub path: PathBuf,
    pub pieces: Vec<(String, Option<Source>)>,
}

impl SourceFile {
    pub fn parse(path: PathBuf, text: &str) -> SourceFile {
        let mut file = SourceFile {
            path,
            pieces: Vec::new(),
        };
        let (stanzas, mut pieces) = (file.has_stanzas(), Vec::<String>::new());
        for line in text.lines() {
            match pieces.last_mut() {
                Some(piece) if stanzas && !line.trim().is_empty() && !piece.trim().is_empty() => {
                    *piece += &format!("{line}\n")
                }
                _ => pieces.push(format!("{line}\n")),
            }
        }
        let read = if stanzas {
            Source::from_stanza
        } else {
            Source::from_line
        };
        file.pieces = pieces
            .into_iter()
            .map(|piece| (read(&piece), piece))
            .map(|(source, piece)| (piece, source))
            .collect();
        file
    }

    pub fn all(host: &Host) -> Result<Vec<SourceFile>> {
        let mut parts = host.children("/etc/apt/sources.list.d")?;
        parts.retain(|path| {
            path.extension()
                .is_some_and(|ending| ending == "list" || ending == "sources")
        });
        [MAIN_LIST.into()]
            .into_iter()
            .chain(parts)
            .map(|path| SourceFile::read(host, path))
            .collect()
    }

    pub fn read(host: &Host, path: PathBuf) -> Result<SourceFile> {
        let text = host.read_text(&path)?.unwrap_or_default();
        Ok(SourceFile::parse(path, &text))
    }

    pub fn has_stanzas(&self) -> bool {
        self.path
            .extension()
            .is_some_and(|ending| ending == "sources")
    }

    pub fn sources(&self) -> impl Iterator<Item = (usize, &Source)> {
        self.pieces
            .iter()
            .enumerate()
            .filter_map(|(place, (_, source))| Some((place, source.as_ref()?)))
    }

    /// Replaces the source at `place`, or adds one.
    pub fn put(&mut self, place: Option<usize>, source: Source) {
        let place = place.unwrap_or_else(|| {
            let gap = self.has_stanzas()
                && self
                    .pieces
                    .last()
                    .is_some_and(|(text, _)| !text.trim().is_empty());
            self.pieces.extend(
                gap.then(|| ("\n".to_owned(), None))
                    .into_iter()
                    .chain([Default::default()]),
            );
            self.pieces.len() - 1
        });
        let text = if self.has_stanzas() {
            source.stanza(&self.pieces[place].0)
        } else {
            source.line() + "\n"
        };
        self.pieces[place] = (text, Some(source));
    }

    pub fn text(&self) -> String {
        self.pieces.iter().map(|(text, _)| text.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_reads_back_as_it_was_written() {
        for line in [
            "deb file:/srv ./",
            "# deb-src [arch=amd64,i386 signed-by=/k] http://a/b c main extra #why",
        ] {
            assert_eq!(Source::from_line(line).unwrap().line(), line);
        }
        assert!(
            ["", "# a comment", "deb [arch=x http://a b", "deb http://a"]
                .iter()
                .all(|it| Source::from_line(it).is_none())
        );
    }

    #[test]
    fn editing_a_stanza_keeps_all_else() {
        let text = "# ours\nTypes: deb\nURIs: http://a\nSuites: x y\nX-Own: 1\nSigned-By:\n KEY\n \
            .\n MORE\n\nTypes: deb\n";
        let mut file = SourceFile::parse("a.sources".into(), text);
        let source = Source {
            disabled: true,
            ..file.pieces[0].1.clone().unwrap()
        };
        file.put(Some(0), source);
        assert_eq!(file.text(), text.replace("MORE\n", "MORE\nEnabled: no\n"));
    }
}
