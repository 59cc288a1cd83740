//! Builds values from libyaml's events.

use std::collections::HashMap;

use base64::Engine;

use super::libyaml::{Event, EventData, Mark, Parser, SyntaxError};
use super::scalar;
use crate::data::{Map, Mistake, Value};

const MAX_DEPTH: usize = 100;
/// How much aliases may add to a document. A value weighs 1, and 1 more for every 64 bytes of its
/// text.
const MAX_ALIAS_WEIGHT: usize = 1_000_000;

/// Where a document's parts were written. It has one child per list item or map entry, in the
/// value's order.
#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// For an entry of a map, the line of its key.
    pub line: usize,
    pub children: Vec<Outline>,
}

#[derive(Clone, Default)]
struct Node {
    value: Value,
    outline: Outline,
    weight: usize,
    height: usize,
}

impl Node {
    fn adopt(&mut self, child: &Node) {
        self.weight += child.weight;
        self.height = self.height.max(child.height + 1);
    }
}

/// Reads one document. An empty one is `Null`.
pub fn load(text: &str) -> Result<Value, Mistake> {
    Ok(load_outlined(text, &mut |_| None)?.0)
}

/// Gives the value of a scalar without quotes or tag, or `None` to have it read as usual.
type ReadPlain<'a> = &'a mut dyn FnMut(&str) -> Option<Value>;

pub fn load_with(text: &str, read_plain: ReadPlain) -> Result<Value, Mistake> {
    Ok(load_document(text, read_plain, false)?.0)
}

/// The one key of the dict that stands for a `!vault` value, as `ansible-inventory` prints it.
pub const ANSIBLE_VAULT: &str = "__ansible_vault";

/// Also takes `!vault` and `!unsafe`, and a key that is written twice.
pub fn load_as_ansible(text: &str) -> Result<Value, Mistake> {
    Ok(load_document(text, &mut |_| None, true)?.0)
}

pub fn load_outlined(text: &str, read_plain: ReadPlain) -> Result<(Value, Outline), Mistake> {
    load_document(text, read_plain, false).map_err(|mut mistake| {
        // It looks like a space but is text to YAML, and the parser may stumble only a few lines
        // later.
        let mut nearby = text
            .lines()
            .enumerate()
            .take(mistake.line)
            .skip(mistake.line.saturating_sub(3));
        if let Some((index, _)) = nearby.find(|(_, line)| line.contains('\u{a0}')) {
            mistake.message += &format!(
                " (line {} has a no-break space, which is no space to YAML)",
                index + 1
            );
        }
        mistake
    })
}

fn load_document(
    text: &str,
    read_plain: ReadPlain,
    is_ansibles: bool,
) -> Result<(Value, Outline), Mistake> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    if let Some(at) = text.find(is_forbidden) {
        let line = text[..at].matches('\n').count() + 1;
        return Err(Mistake {
            line,
            column: 1,
            message: "control characters are not allowed".into(),
        });
    }
    let mut loader = Loader {
        parser: Parser::new(text),
        anchors: HashMap::new(),
        alias_weight: 0,
        read_plain,
        is_ansibles,
    };
    let mut document = None;
    loop {
        let event = loader.next()?;
        match event.data {
            EventData::StreamEnd => break,
            EventData::DocumentStart if document.is_some() => {
                return Err(mistake(
                    event.start,
                    "expected a single document, but found another",
                ));
            }
            EventData::DocumentStart => {
                let first = loader.next()?;
                document = Some(loader.node(first, 0)?);
            }
            _ => {}
        }
    }
    let node = document.unwrap_or_default();
    Ok((node.value, node.outline))
}

/// libyaml refuses these too, but without a line.
fn is_forbidden(c: char) -> bool {
    (c.is_control() && !"\t\n\r\u{85}".contains(c)) || matches!(c, '\u{fffe}' | '\u{ffff}')
}

fn mistake(mark: Mark, message: impl Into<String>) -> Mistake {
    Mistake {
        line: mark.line + 1,
        column: mark.column + 1,
        message: message.into(),
    }
}

fn syntax_mistake(error: SyntaxError) -> Mistake {
    let message = [error.problem, error.context].join(" ");
    let hint = if message.contains("cannot start any token") {
        " (a tab, or an unquoted %, @ or `)"
    } else if message.ends_with("line break while scanning a tag") {
        " (text that starts with ! needs quotes)"
    } else {
        ""
    };
    mistake(error.mark, format!("{}{hint}", message.trim_end()))
}

struct Loader<'text, 'a> {
    parser: Parser<'text>,
    anchors: HashMap<String, Node>,
    alias_weight: usize,
    read_plain: ReadPlain<'a>,
    is_ansibles: bool,
}

impl Loader<'_, '_> {
    fn next(&mut self) -> Result<Event, Mistake> {
        self.parser.next().map_err(syntax_mistake)
    }

    fn node(&mut self, event: Event, depth: usize) -> Result<Node, Mistake> {
        let mark = event.start;
        let too_deep = || {
            mistake(
                mark,
                format!("values are nested more than {MAX_DEPTH} deep"),
            )
        };
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let (mut node, anchor) = match event.data {
            EventData::Scalar {
                anchor,
                tag,
                value,
                is_plain,
            } => {
                let weight = 1 + value.len() / 64;
                let own = match tag.as_deref() {
                    None if is_plain => (self.read_plain)(&value),
                    Some("!vault") if self.is_ansibles => {
                        Some(Value::Map(Map::from_iter([(ANSIBLE_VAULT, &value)])))
                    }
                    Some("!unsafe") if self.is_ansibles => Some(value.as_str().into()),
                    _ => None,
                };
                let value = own.map_or_else(|| typed(value, tag.as_deref(), is_plain), Ok);
                let value = value.map_err(|message| mistake(mark, message))?;
                (
                    Node {
                        value,
                        weight,
                        ..Node::default()
                    },
                    anchor,
                )
            }
            EventData::SequenceStart { anchor, tag } => {
                check_tag(tag, &["seq", "omap", "pairs"], mark)?;
                (self.list(depth)?, anchor)
            }
            EventData::MappingStart { anchor, tag } => {
                check_tag(tag, &["map", "omap", "set"], mark)?;
                (self.map(depth)?, anchor)
            }
            EventData::Alias { anchor } => {
                let undefined = || {
                    mistake(
                        mark,
                        "found an undefined alias; text that starts with * needs quotes",
                    )
                };
                let node = self.anchors.get(&anchor).ok_or_else(undefined)?;
                self.alias_weight += node.weight;
                if self.alias_weight > MAX_ALIAS_WEIGHT {
                    return Err(mistake(
                        mark,
                        format!("aliases expand to more than {MAX_ALIAS_WEIGHT} values"),
                    ));
                } else if depth + node.height > MAX_DEPTH {
                    return Err(too_deep());
                }
                (node.clone(), None)
            }
            _ => return Err(mistake(mark, "expected a value")),
        };
        node.outline.line = mark.line + 1;
        if let Some(anchor) = anchor {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Node, Mistake> {
        let (mut list, mut items) = (
            Node {
                weight: 1,
                ..Node::default()
            },
            Vec::new(),
        );
        loop {
            let event = self.next()?;
            if event.data == EventData::SequenceEnd {
                return Ok(Node {
                    value: Value::List(items),
                    ..list
                });
            }
            let item = self.node(event, depth + 1)?;
            list.adopt(&item);
            items.push(item.value);
            list.outline.children.push(item.outline);
        }
    }

    fn map(&mut self, depth: usize) -> Result<Node, Mistake> {
        let mut node = Node {
            weight: 1,
            ..Node::default()
        };
        let (mut own, mut inherited) = (Map::new(), Map::new());
        let mut merge_line = 0;
        loop {
            let event = self.next()?;
            let mark = event.start;
            let is_merge = match &event.data {
                EventData::MappingEnd => break,
                EventData::Scalar {
                    value, is_plain, ..
                } => value == "<<" && *is_plain,
                _ => false,
            };
            let key = self.node(event, depth + 1)?;
            let event = self.next()?;
            let entry = self.node(event, depth + 1)?;
            node.adopt(&key);
            node.adopt(&entry);
            if is_merge {
                merge_line = key.outline.line;
                for source in entry.value.items().iter().rev() {
                    let source = source
                        .as_map()
                        .ok_or_else(|| mistake(mark, "<< takes a mapping, or a list of them"))?;
                    inherited.extend(source.clone());
                }
            } else if matches!(key.value, Value::List(_) | Value::Map(_)) {
                return Err(mistake(
                    mark,
                    "a list or mapping cannot be a key; is a {{ }} left unrendered?",
                ));
            } else if (*own).contains_key(&key.value) && !self.is_ansibles {
                return Err(mistake(
                    mark,
                    format!("found conflicting ID '{}'", key.value),
                ));
            } else {
                own.insert(key.value, entry.value);
                node.outline.children.push(Outline {
                    line: key.outline.line,
                    ..entry.outline
                });
            }
        }
        inherited.retain(|key, _| !(*own).contains_key(key));
        if !inherited.is_empty() {
            let outline = Outline {
                line: merge_line,
                children: Vec::new(),
            };
            node.outline
                .children
                .splice(0..0, vec![outline; inherited.len()]);
            inherited.extend(own);
            own = inherited;
        }
        Ok(Node {
            value: Value::Map(own),
            ..node
        })
    }
}

const STANDARD_TAG: &str = "tag:yaml.org,2002:";
const UNKNOWN_TAG: &str = "found an unknown tag; text that starts with ! needs quotes";

fn check_tag(tag: Option<String>, known: &[&str], mark: Mark) -> Result<(), Mistake> {
    match tag {
        Some(tag)
            if !tag
                .strip_prefix(STANDARD_TAG)
                .is_some_and(|name| known.contains(&name)) =>
        {
            Err(mistake(mark, UNKNOWN_TAG))
        }
        _ => Ok(()),
    }
}

fn typed(text: String, tag: Option<&str>, is_plain: bool) -> Result<Value, String> {
    let name = match tag {
        None if !is_plain => return Ok(Value::Str(text)),
        Some("!") if text.is_empty() => return Ok(Value::Str(text)),
        None | Some("!") => return Ok(scalar::resolve(&text).unwrap_or(Value::Str(text))),
        Some(tag) => tag.strip_prefix(STANDARD_TAG).ok_or(UNKNOWN_TAG)?,
    };
    let value = match name {
        "str" | "python/unicode" | "timestamp" => Some(Value::Str(text)),
        "null" => Some(Value::Null),
        "bool" => scalar::resolve(&text.to_lowercase()).filter(|value| value.as_bool().is_some()),
        "int" => scalar::resolve(&text).filter(|value| value.as_int().is_some()),
        "float" => text
            .parse()
            .ok()
            .or_else(|| scalar::resolve(&text)?.as_float())
            .map(Value::Float),
        "binary" => {
            let letters = text.replace(|c: char| c.is_whitespace() || c == '=', "");
            base64::engine::general_purpose::STANDARD_NO_PAD
                .decode(letters)
                .ok()
                .map(Value::Bytes)
        }
        _ => return Err(UNKNOWN_TAG.into()),
    };
    value.ok_or_else(|| format!("the value is not a valid !!{name}"))
}
