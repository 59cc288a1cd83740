//! Keeps what a host has said from becoming the structure of a file.
//!
//! The template runs on the real data. Afterwards a word of no meaning to YAML takes the place of
//! what each `{{ }}` printed, and is exchanged for it again once the file is parsed.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use anyhow::{Result, ensure};

use super::python::{Kind, Py, Python};
use super::{Piece, Rendered};
use crate::data::{Map, Value, json, yaml};

/// The option that asks for it: `True` for all that is printed, or a list of the texts to confine.
pub const OPTION: &str = "__confine__";
/// As that option's value: also print a word for what is undefined, to try a file without its data.
pub const TRIAL: &str = "trial";
/// As YAML knows them.
const LINE_ENDS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
const SERIALIZERS: [&str; 7] = [
    "json",
    "tojson",
    "yaml",
    "yaml_encode",
    "yaml_dquote",
    "yaml_squote",
    "dict_to_sls_yaml_params",
];

thread_local! {
    static NOTES: RefCell<Option<Notes>> = const { RefCell::new(None) };
}

/// What is learnt during a rendering about the texts that it prints.
pub struct Notes {
    wanted: Value,
    /// Lists and dicts, by how they print. Python's quotes are not YAML's.
    containers: HashMap<String, Value>,
    /// These two are kept without indentation, which a filter may add.
    serialized: HashSet<String>,
    /// What macros gave that printed nothing to confine.
    markup: HashSet<String>,
    confined_prints: usize,
    /// Those of them that YAML or JSON would read as more than words.
    marked_up_prints: HashSet<String>,
    undefined_prints: usize,
}

/// Whether YAML reads it as one word wherever it stands.
pub fn is_tame(text: &str) -> bool {
    let word = text.strip_prefix('-').unwrap_or(text);
    text.is_empty()
        || word.starts_with(|c: char| c.is_ascii_alphanumeric() || "_/".contains(c))
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_/.+@-".contains(c))
}

/// The texts in a value that are not, keys included.
pub fn wild_texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Map(map) => map
            .iter()
            .flat_map(|(key, value)| [key, value])
            .flat_map(wild_texts)
            .collect(),
        Value::List(items) => items.iter().flat_map(wild_texts).collect(),
        Value::Str(text) if !is_tame(text) => vec![text],
        _ => Vec::new(),
    }
}

fn unindented(text: &str) -> String {
    Vec::from_iter(text.trim().lines().map(str::trim)).join("\n")
}

fn with_notes<T>(work: impl FnOnce(&mut Notes) -> T) -> Option<T> {
    cfg!(feature = "controller").then(|| NOTES.with_borrow_mut(|notes| notes.as_mut().map(work)))?
}

/// Runs one rendering on this thread.
pub fn noting<T>(opts: &Map, render: impl FnOnce() -> T) -> (T, Option<Notes>) {
    let wanted = opts.get(OPTION).filter(|_| cfg!(feature = "controller"));
    let Some(wanted) = wanted.cloned() else {
        return (render(), None);
    };
    NOTES.set(Some(Notes {
        wanted,
        containers: HashMap::new(),
        serialized: HashSet::new(),
        markup: HashSet::new(),
        confined_prints: 0,
        marked_up_prints: HashSet::new(),
        undefined_prints: 0,
    }));
    (render(), NOTES.take())
}

/// What `{{ }}` shows of a value.
pub fn print(value: &Py) -> Result<String> {
    let is_undefined = matches!(value.view(), Kind::Undefined(_));
    let stand_in = |notes: &mut Notes| {
        notes.undefined_prints += 1;
        (notes.wanted == *TRIAL).then(|| format!("x{}", notes.undefined_prints))
    };
    if let Some(word) = is_undefined.then(|| with_notes(stand_in)?).flatten() {
        return Ok(word);
    }
    let text = value.printed()?;
    with_notes(|notes| {
        let is_container = matches!(value.view(), Kind::List(_) | Kind::Dict(_) | Kind::Tuple(_));
        if let Some(Ok(data)) = is_container.then(|| value.data())
            && (notes.wanted.as_list().is_none()
                || wild_texts(&data).iter().any(|text| notes.is_suspect(text)))
        {
            notes.containers.insert(text.clone(), data);
        }
        if notes.confines(&text) {
            notes.confined_prints += 1;
            if !text.split(' ').all(is_tame) && !notes.serialized.contains(&unindented(&text)) {
                notes.marked_up_prints.insert(text.clone());
            }
        }
    });
    Ok(text)
}

/// A text that the template parses for itself has no holes.
pub fn permit_loading(text: &str) -> Result<()> {
    let holds = |printed: &String| text.contains(printed) && text.trim() != printed.trim();
    ensure!(
        with_notes(|notes| notes.marked_up_prints.iter().any(holds)) != Some(true),
        "an event's text would become a part of what is loaded here; print it with `| json`"
    );
    Ok(())
}

pub fn note_filter(name: &str, input: &Py, output: &Py) {
    with_notes(|notes| {
        // What a filter makes of a host's text is the host's too.
        if input.as_str().is_some_and(|text| notes.is_suspect(text))
            && let (Value::List(said), Ok(made)) = (&mut notes.wanted, output.data())
        {
            said.extend(wild_texts(&made).into_iter().map(Value::from));
        }
        let text = output.as_str().filter(|_| SERIALIZERS.contains(&name));
        notes.serialized.extend(text.map(unindented));
    });
}

pub fn note_macro(call: impl FnOnce() -> Result<Py>) -> Result<Py> {
    let before = with_notes(|notes| notes.confined_prints);
    let output = call()?;
    with_notes(|notes| {
        let text = output
            .as_str()
            .filter(|_| before == Some(notes.confined_prints));
        notes.markup.extend(text.map(unindented));
    });
    Ok(output)
}

impl Notes {
    fn is_suspect(&self, text: &str) -> bool {
        // A function may have changed it beyond recognition, and only new lines can add a state.
        let has_lines = text.contains(LINE_ENDS) && !self.serialized.contains(&unindented(text));
        let may_be = |said: &str| text.contains(said) || has_lines && said.contains(LINE_ENDS);
        let holds = |said: &Value| said.as_str().is_some_and(may_be);
        !is_tame(text)
            && self
                .wanted
                .as_list()
                .is_none_or(|said| said.iter().any(holds))
    }

    fn confines(&self, text: &str) -> bool {
        self.containers.contains_key(text)
            || self.is_suspect(text) && !self.markup.contains(&unindented(text))
    }

    /// `indent` is that of a line which the text begins.
    fn filling(&self, printed: &str, indent: Option<&str>) -> Filling {
        let serialized = self.serialized.contains(&unindented(printed));
        let as_yaml = |_| yaml::load(&format!("{}{printed}", indent.unwrap_or_default()));
        let parsed = || json::load(printed).or_else(as_yaml).ok();
        // In a block scalar, YAML would have taken away what `| indent` added.
        let indent = format!("\n{}", indent.unwrap_or_default());
        let is_indented = printed
            .split_terminator('\n')
            .skip(1)
            .all(|line| line.is_empty() || line.starts_with(&indent[1..]));
        Filling {
            value: self
                .containers
                .get(printed)
                .cloned()
                .or_else(|| serialized.then(parsed)?),
            text: if is_indented {
                printed.replace(&indent, "\n")
            } else {
                printed.into()
            },
        }
    }

    pub fn cut_holes(&self, rendered: Rendered) -> (Rendered, Holes) {
        let mut holes = Holes {
            stem: format!("hole{:032x}", fastrand::u128(..)),
            fillings: Vec::new(),
        };
        let (mut text, mut pieces, mut done) = (String::new(), Vec::new(), 0);
        for piece in rendered.pieces {
            text += &rendered.text[done..piece.start];
            let (start, printed) = (text.len(), &rendered.text[piece.start..piece.end]);
            if piece.is_verbatim || !self.confines(printed) {
                text += printed;
            } else {
                let before = text.trim_end_matches(' ');
                let indent =
                    (before.is_empty() || before.ends_with('\n')).then(|| &text[before.len()..]);
                holes.fillings.push(self.filling(printed, indent));
                text += &format!("{}{}x", holes.stem, holes.fillings.len() - 1);
            }
            done = piece.end;
            pieces.push(Piece {
                start,
                end: text.len(),
                ..piece
            });
        }
        text += &rendered.text[done..];
        (
            Rendered {
                text,
                pieces,
                notes: None,
            },
            holes,
        )
    }
}

struct Filling {
    text: String,
    /// What it is where it stands alone and unquoted, if not that text.
    value: Option<Value>,
}

/// A hole is the stem, its number and `x`. Where it was a whole value, `v` ends it instead.
#[derive(Default)]
pub struct Holes {
    stem: String,
    fillings: Vec<Filling>,
}

impl Holes {
    pub fn is_empty(&self) -> bool {
        self.fillings.is_empty()
    }

    fn whole(&self, text: &str, end: char) -> Option<&Value> {
        let number = text.strip_prefix(&self.stem)?.strip_suffix(end)?;
        self.fillings
            .get(number.parse::<usize>().ok()?)?
            .value
            .as_ref()
    }

    /// For each unquoted scalar of the file.
    pub fn read_plain(&self, text: &str) -> Option<Value> {
        self.whole(text, 'x')
            .map(|_| format!("{}v", &text[..text.len() - 1]).into())
    }

    pub fn fill(&self, value: Value) -> Value {
        match value {
            _ if self.is_empty() => value,
            Value::List(items) => items.into_iter().map(|item| self.fill(item)).collect(),
            Value::Map(map) => {
                let is_ordered = map.is_ordered;
                let mut filled = Map::from_iter(
                    map.into_iter()
                        .map(|(key, item)| (self.fill(key), self.fill(item))),
                );
                filled.is_ordered = is_ordered;
                filled.into()
            }
            Value::Str(text) => self
                .whole(&text, 'v')
                .cloned()
                .unwrap_or_else(|| self.fill_text(&text).into()),
            other => other,
        }
    }

    pub fn fill_text(&self, text: &str) -> String {
        if self.is_empty() {
            return text.into();
        }
        let mut parts = text.split(&self.stem);
        let mut filled = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let hole = part.split_once(['x', 'v']).and_then(|(number, rest)| {
                Some([
                    &self.fillings.get(number.parse::<usize>().ok()?)?.text,
                    rest,
                ])
            });
            filled.extend(hole.unwrap_or([&self.stem, part]));
        }
        filled
    }
}
