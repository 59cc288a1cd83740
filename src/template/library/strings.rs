//! Filters of text.

use anyhow::{Result, ensure};

use crate::data::pattern::{self, Captures, IGNORECASE, MULTILINE, Pattern};
use crate::template::python::text::{self, Side};
use crate::template::python::{
    Args, Kind, Method, Py, Python, check_size, dict, format, none, tuple,
};

pub const FILTERS: &[(&str, Method)] =
    &[
        ("string safe", |value, _| Ok(value.text()?.into())),
        ("lower", |value, _| Ok(value.text()?.to_lowercase().into())),
        ("upper", |value, _| Ok(value.text()?.to_uppercase().into())),
        ("capitalize", |value, _| {
            Ok(text::capitalize(&value.text()?).into())
        }),
        ("title", |value, _| {
            Ok(text::title(&value.text()?, |c| c.is_whitespace() || "-({[<".contains(c)).into())
        }),
        ("trim", |value, args| {
            text::strip(&value.text()?.into(), args, Side::Both)
        }),
        ("center", |value, args| {
            let [width] = args.bind(["width"])?;
            Ok(text::pad(&value.text()?, width.size_or(80)?, ' ', Side::Both).into())
        }),
        ("replace", |value, args| {
            let [old, new, count] = args.bind(["old", "new", "count"])?;
            text::replace(
                &value.text()?,
                &old.required()?.text()?,
                &new.required()?.text()?,
                count.int_or(-1)?,
            )
        }),
        ("format", |value, args| {
            let values = if args.keywords.is_empty() {
                tuple(args.positional)
            } else {
                dict(args.keywords)
            };
            Ok(format::printf(&value.text()?, &values)?.into())
        }),
        ("indent", indent),
        ("truncate", truncate),
        ("wordwrap", wordwrap),
        ("wordcount", |value, _| {
            let text = value.text()?;
            Ok(text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty())
                .count()
                .into())
        }),
        ("skip", |_, _| Ok("".into())),
        ("contains_whitespace", |value, _| {
            Ok(value.expect_text()?.contains(char::is_whitespace).into())
        }),
        ("to_snake_case", |value, _| {
            Ok(snake_case(value.expect_text()?).into())
        }),
        ("to_camelcase", |value, args| {
            let [upper] = args.bind(["uppercamel"])?;
            let kept = usize::from(!upper.flag()?);
            let words = value.expect_text()?.split('_').enumerate();
            Ok(words
                .map(|(index, word)| {
                    if index < kept {
                        word.into()
                    } else {
                        text::capitalize(word)
                    }
                })
                .collect::<String>()
                .into())
        }),
        ("path_join", |value, args| {
            let parts = [value]
                .into_iter()
                .chain(&args.positional)
                .map(Py::text)
                .collect::<Result<Vec<_>>>()?;
            Ok(normal_path(
                &(if parts[0].is_empty() { "." } else { "" }.to_owned() + &parts.join("/")),
            )
            .into())
        }),
        ("check_whitelist_blacklist", |value, args| {
            let ([allowed, denied], text) =
                (args.bind(["whitelist", "blacklist"])?, value.expect_text()?);
            Ok((is_listed(text, &allowed.or(()))? != Some(false)
                && is_listed(text, &denied.or(()))? != Some(true))
            .into())
        }),
        ("regex_escape", |value, _| {
            Ok(pattern::escape(value.expect_text()?).into())
        }),
        ("regex_search", |value, args| {
            Ok(groups(pattern(args)?.search(value.expect_text()?)?))
        }),
        ("regex_match", |value, args| {
            Ok(groups(pattern(args)?.match_start(value.expect_text()?)?))
        }),
        ("regex_replace", |value, mut args| {
            let by_position = (args.positional.len() > 1).then(|| args.positional.remove(1));
            let replacement = by_position
                .or_else(|| args.keyword("val"))
                .unwrap_or_else(none);
            Ok(pattern(args)?
                .replace(value.expect_text()?, replacement.expect_text()?, 0)?
                .0
                .into())
        }),
    ];

pub fn pattern(args: Args) -> Result<Pattern> {
    let [source, ignorecase, multiline] = args.bind(["rgx", "ignorecase", "multiline"])?;
    Pattern::new(
        source.text()?,
        (i64::from(ignorecase.flag()?) * IGNORECASE) | (i64::from(multiline.flag()?) * MULTILINE),
    )
}

/// Whether one of some globs or regular expressions matches all of the text. `None` if there are
/// none.
fn is_listed(text: &str, patterns: &Py) -> Result<Option<bool>> {
    if !patterns.truth()? {
        return Ok(None);
    }
    let patterns = if patterns.as_str().is_some() {
        vec![patterns.clone()]
    } else {
        patterns.elements()?
    };
    let matches = |source: &str| {
        let as_regex = Pattern::new(&format!(r"\A{source}\Z"), 0)
            .and_then(|it| Ok(it.match_start(text)?.is_some()));
        pattern::fnmatch(text, source) || as_regex.unwrap_or(false)
    };
    Ok(Some(patterns.iter().filter_map(Py::as_str).any(matches)))
}

/// The groups of a match, or the whole of it if the pattern has none.
fn groups(found: Option<Captures>) -> Py {
    found.map_or_else(none, |found| {
        tuple(
            found
                .iter()
                .skip(usize::from(found.len() > 1))
                .map(|group| group.map(|group| group.as_str())),
        )
    })
}

fn indent(value: &Py, args: Args) -> Result<Py> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let margin = match width.some().map(Py::view) {
        Some(Kind::Text(margin)) => margin.to_owned(),
        _ => " ".repeat(width.size_or(4)?),
    };
    let (text, first, blank) = (
        format!("{}\n", value.expect_text()?),
        first.flag()?,
        blank.flag()?,
    );
    let lines = text::lines(&text, false);
    check_size(lines.len().saturating_mul(margin.len()))?;
    let indented = lines.iter().enumerate().map(|(index, line)| {
        let moves = if index == 0 {
            first
        } else {
            blank || !line.is_empty()
        };
        format!("{}{line}", if moves { &margin } else { "" })
    });
    Ok(indented.collect::<Vec<_>>().join("\n").into())
}

fn truncate(value: &Py, args: Args) -> Result<Py> {
    let [length, kill_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.text_or("...")?);
    ensure!(
        length >= end.chars().count(),
        "the length is less than that of the ending"
    );
    if value.length()? <= length + leeway.size_or(5)? {
        return Ok(value.clone());
    }
    let kept: String = value
        .expect_text()?
        .chars()
        .take(length - end.chars().count())
        .collect();
    let whole_words = kept.rsplit_once(' ').map_or(&*kept, |(before, _)| before);
    Ok(format!(
        "{}{end}",
        if kill_words.flag()? {
            &kept
        } else {
            whole_words
        }
    )
    .into())
}

fn wordwrap(value: &Py, args: Args) -> Result<Py> {
    let [width, break_words, separator, hyphens] = args.bind([
        "width",
        "break_long_words",
        "wrapstring",
        "break_on_hyphens",
    ])?;
    let (width, break_words, hyphens) = (
        width.size_or(79)?,
        break_words.flag_or(true)?,
        hyphens.flag_or(true)?,
    );
    ensure!(width > 0, "the width must be above zero");
    let separator = separator.text_or("\n")?;
    let paragraphs = text::lines(value.expect_text()?, false).into_iter();
    let wrapped = paragraphs
        .map(|line| text::join(&text::wrap(line, width, break_words, hyphens), separator)?.text());
    text::join(&wrapped.collect::<Result<Vec<_>>>()?, separator)
}

fn snake_case(camel: &str) -> String {
    let chars: Vec<char> = camel.chars().collect();
    let begins_word = |at: usize| {
        at > 0
            && chars[at].is_uppercase()
            && [at - 1, at + 1]
                .iter()
                .any(|&near| chars.get(near).is_some_and(|c| c.is_lowercase()))
    };
    (0..chars.len())
        .flat_map(|at| {
            begins_word(at)
                .then_some('_')
                .into_iter()
                .chain(chars[at].to_lowercase())
        })
        .collect()
}

/// `os.path.normpath`
fn normal_path(path: &str) -> String {
    let (root, mut parts) = (if path.starts_with('/') { "/" } else { "" }, Vec::new());
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let cancels =
            part == ".." && (parts.pop_if(|last| *last != "..").is_some() || !root.is_empty());
        parts.extend((!cancels).then_some(part));
    }
    if root.is_empty() && parts.is_empty() {
        ".".into()
    } else {
        root.to_owned() + &parts.join("/")
    }
}
