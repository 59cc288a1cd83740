//! Filters for HTML and XML.

use anyhow::{Context, Result, bail, ensure};

use super::encodings::escape_html;
use super::machine::surroundings;
use crate::data::pattern::Pattern;
use crate::data::{Map, Value};
use crate::template::python::{Args, Method, Py, Python};

/// What Jinja takes for the address of a page, with or without its scheme.
const PAGE: &str = concat!(
    r"(?i)^(?:(?:https?://|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})",
    r"|(?:[\w%-]{2,63}\.)+(?:com|edu|gov|info|int|mil|net|org)",
    r"|https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f]{0,4}:[\da-f]{0,4}:[\da-f:]{0,30}\]))",
    r"(?::\d{1,5})?(?:[/?#].*)?$",
);
const MAILBOX: &str = r"^.+@\w[\w.-]*\.\w+$";

pub const FILTERS: &[(&str, Method)] = &[
    ("striptags", |value, _| {
        let words = without_tags(&value.text()?);
        let text = Vec::from_iter(words.split_whitespace()).join(" ");
        if !text.contains('&') {
            return Ok(text.into());
        }
        let plain = surroundings()?.compute("unescape_html", &[text.into()])?;
        Ok(plain.to_string().into())
    }),
    ("urlize", urlize),
    ("xml", |value, _| {
        let data = value.data()?;
        let top = data.as_map().context("it takes a dict")?;
        // As in Salt, the last of several is the root.
        let (tag, content) = top.last().context("the dict is empty")?;
        ensure!(content.as_list().is_none(), "XML has only one root");
        let mut text = "<?xml version=\"1.0\" ?>\n".to_owned();
        element(tag, content, 0, &mut text)?;
        Ok(text.into())
    }),
];

fn without_tags(mut rest: &str) -> String {
    let mut text = String::new();
    while let Some((before, tag)) = rest.split_once('<') {
        let after = match tag.strip_prefix("!--") {
            Some(comment) => comment.split_once("-->"),
            None => tag.split_once('>'),
        };
        let Some((_, after)) = after else { break };
        text += before;
        rest = after;
    }
    text + rest
}

/// Splits off the brackets before a word and the punctuation after it, but for brackets that close
/// one inside it.
fn core_of(word: &str) -> (&str, &str, &str) {
    let mut rest = word;
    while let Some(shorter) = ["(", "&lt;"].iter().find_map(|it| rest.strip_prefix(it)) {
        rest = shorter;
    }
    let mut core = rest;
    while let Some(shorter) = [")", ".", ",", "&gt;"]
        .iter()
        .find_map(|it| core.strip_suffix(it))
    {
        core = shorter;
    }
    for (open, close) in [("(", ")"), ("&lt;", "&gt;")] {
        let opened = core.matches(open).count();
        if opened > core.matches(close).count() {
            let closing = rest[core.len()..].match_indices(close).take(opened).last();
            core = closing.map_or(core, |(at, _)| &rest[..core.len() + at + close.len()]);
        }
    }
    (&word[..word.len() - rest.len()], core, &rest[core.len()..])
}

fn urlize(value: &Py, args: Args) -> Result<Py> {
    let [limit, nofollow, target, rel, schemes] = args.bind([
        "trim_url_limit",
        "nofollow",
        "target",
        "rel",
        "extra_schemes",
    ])?;
    let mut relations = std::collections::BTreeSet::from(["noopener"]);
    relations.extend(rel.text_or("")?.split_whitespace());
    relations.extend(nofollow.flag()?.then_some("nofollow"));
    let relations = Vec::from_iter(relations).join(" ");
    let mut attributes = format!(" rel=\"{}\"", escape_html(&relations));
    if let Some(target) = target.some_text()?.filter(|it| !it.is_empty()) {
        attributes += &format!(" target=\"{}\"", escape_html(target));
    }
    let schemes = schemes.some().map_or(Ok(Vec::new()), Py::elements)?;
    let limit = limit.some().map_or(Ok(usize::MAX), |_| limit.size_or(0))?;
    let (page, mailbox) = (Pattern::new(PAGE, 0)?, Pattern::new(MAILBOX, 0)?);
    let link = |word: &str| -> Result<String> {
        let mail = word.strip_prefix("mailto:").or(Some(word)
            .filter(|it| !it.starts_with("www.") && !it.starts_with('@') && !it.contains(':')));
        let has_scheme = |it: &str| word != it && word.starts_with(it);
        Ok(if page.search(word)?.is_some() {
            let is_whole = word.starts_with("http://") || word.starts_with("https://");
            let scheme = if is_whole { "" } else { "https://" };
            let shown = match word.char_indices().nth(limit) {
                Some((end, _)) => format!("{}...", &word[..end]),
                None => word.into(),
            };
            format!("<a href=\"{scheme}{word}\"{attributes}>{shown}</a>")
        } else if let Some(mail) = mail
            && mailbox.search(mail)?.is_some()
        {
            format!("<a href=\"mailto:{mail}\">{mail}</a>")
        } else if schemes.iter().filter_map(Py::as_str).any(has_scheme) {
            format!("<a href=\"{word}\"{attributes}>{word}</a>")
        } else {
            word.into()
        })
    };
    let mut text = String::new();
    for piece in escape_html(&value.text()?).split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let (before, core, after) = core_of(word);
        text.extend([before, &link(core)?, after, &piece[word.len()..]]);
    }
    Ok(text.into())
}

fn xml_text(value: &Value) -> String {
    let escaped = escape_html(&value.to_string());
    escaped.replace("&#39;", "'").replace("&#34;", "&quot;")
}

fn xml_name(name: &Value) -> Result<String> {
    let name = name.to_string();
    let fits = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.:".contains(c));
    ensure!(fits, "'{name}' cannot be a name in XML");
    Ok(name)
}

/// A dict's scalars are attributes and the rest are children. A list repeats its tag.
fn element(tag: &Value, content: &Value, depth: usize, text: &mut String) -> Result<()> {
    let (name, margin, nothing) = (xml_name(tag)?, " ".repeat(depth), Map::new());
    let entries = match content {
        Value::List(items) => {
            return items
                .iter()
                .try_for_each(|it| element(tag, it, depth, text));
        }
        Value::Map(entries) => entries,
        Value::Null => bail!("<{name}> would hold None"),
        scalar if scalar == "" => &nothing,
        scalar => {
            *text += &format!("{margin}<{name}>{}</{name}>\n", xml_text(scalar));
            return Ok(());
        }
    };
    let mut children = String::new();
    *text += &format!("{margin}<{name}");
    for (key, value) in entries {
        match value {
            Value::List(_) | Value::Map(_) => element(key, value, depth + 1, &mut children)?,
            scalar => *text += &format!(" {}=\"{}\"", xml_name(key)?, xml_text(scalar)),
        }
    }
    *text += &match children.is_empty() {
        true => "/>\n".into(),
        false => format!(">\n{children}{margin}</{name}>\n"),
    };
    Ok(())
}
