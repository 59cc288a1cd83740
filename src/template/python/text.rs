//! The methods of strings.

use anyhow::{Context, Result, ensure};

use super::{Args, Method, Py, Python, access, check_size, format, list, tuple};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Left,
    Right,
    Both,
}

pub const METHODS: &[(&str, Method)] = &[
    ("split", |value, args| split(value, args, Side::Left)),
    ("rsplit", |value, args| split(value, args, Side::Right)),
    ("splitlines", |value, args| {
        let [keep_ends] = args.bind(["keepends"])?;
        Ok(list(lines(value.expect_text()?, keep_ends.flag()?)))
    }),
    ("partition", |value, args| {
        partition(value, args, Side::Left)
    }),
    ("rpartition", |value, args| {
        partition(value, args, Side::Right)
    }),
    ("strip", |value, args| strip(value, args, Side::Both)),
    ("lstrip", |value, args| strip(value, args, Side::Left)),
    ("rstrip", |value, args| strip(value, args, Side::Right)),
    ("removeprefix", |value, args| {
        Ok(value
            .expect_text()?
            .strip_prefix(args.one("prefix")?.expect_text()?)
            .map_or(value.clone(), Py::from))
    }),
    ("removesuffix", |value, args| {
        Ok(value
            .expect_text()?
            .strip_suffix(args.one("suffix")?.expect_text()?)
            .map_or(value.clone(), Py::from))
    }),
    ("startswith", |value, args| {
        has_affix(value, args, |text, affix| text.starts_with(affix))
    }),
    ("endswith", |value, args| {
        has_affix(value, args, |text, affix| text.ends_with(affix))
    }),
    ("find", |value, args| {
        Ok(search(value, args, Side::Left)?.map_or(Py::from(-1), Py::from))
    }),
    ("rfind", |value, args| {
        Ok(search(value, args, Side::Right)?.map_or(Py::from(-1), Py::from))
    }),
    ("index", |value, args| {
        Ok(search(value, args, Side::Left)?
            .context("substring not found")?
            .into())
    }),
    ("rindex", |value, args| {
        Ok(search(value, args, Side::Right)?
            .context("substring not found")?
            .into())
    }),
    ("count", |value, args| {
        let (wanted, part, _) = within(value, args)?;
        Ok(part.matches(wanted.expect_text()?).count().into())
    }),
    ("replace", |value, args| {
        let [old, new, count] = args.bind(["old", "new", "count"])?;
        replace(
            value.expect_text()?,
            old.text()?,
            new.text()?,
            count.int_or(-1)?,
        )
    }),
    ("join", |value, args| {
        let items = args.one("iterable")?.elements()?;
        join(
            &items
                .iter()
                .map(|item| item.expect_text().map(str::to_owned))
                .collect::<Result<Vec<_>>>()?,
            value.expect_text()?,
        )
    }),
    ("format", |value, args| {
        Ok(format::braces(value.expect_text()?, &args)?.into())
    }),
    ("lower casefold", |value, _| {
        Ok(value.expect_text()?.to_lowercase().into())
    }),
    ("upper", |value, _| {
        Ok(value.expect_text()?.to_uppercase().into())
    }),
    ("capitalize", |value, _| {
        Ok(capitalize(value.expect_text()?).into())
    }),
    ("title", |value, _| {
        Ok(title(value.expect_text()?, |c| !is_cased(c)).into())
    }),
    ("swapcase", |value, _| {
        let swap = |c: char| {
            if c.is_uppercase() {
                c.to_lowercase().to_string()
            } else {
                c.to_uppercase().to_string()
            }
        };
        Ok(value
            .expect_text()?
            .chars()
            .map(swap)
            .collect::<String>()
            .into())
    }),
    ("ljust", |value, args| justify(value, args, Side::Right)),
    ("rjust", |value, args| justify(value, args, Side::Left)),
    ("center", |value, args| justify(value, args, Side::Both)),
    ("zfill", |value, args| {
        let ([width], text) = (args.bind(["width"])?, value.expect_text()?);
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        Ok(format!(
            "{sign}{}",
            pad(
                digits,
                width.size_or(0)?.saturating_sub(sign.len()),
                '0',
                Side::Left
            )
        )
        .into())
    }),
    ("isdigit isdecimal", |value, _| {
        consists_of(value, |c| c.is_ascii_digit())
    }),
    ("isnumeric", |value, _| consists_of(value, char::is_numeric)),
    ("isalpha", |value, _| {
        consists_of(value, char::is_alphabetic)
    }),
    ("isalnum", |value, _| {
        consists_of(value, char::is_alphanumeric)
    }),
    ("isspace", |value, _| {
        consists_of(value, char::is_whitespace)
    }),
    ("isascii", |value, _| {
        Ok(value.expect_text()?.is_ascii().into())
    }),
    ("islower", |value, _| {
        Ok(has_case(value.expect_text()?, str::to_lowercase).into())
    }),
    ("isupper", |value, _| {
        Ok(has_case(value.expect_text()?, str::to_uppercase).into())
    }),
    ("istitle", |value, _| {
        Ok(has_case(value.expect_text()?, |text| title(text, |c| !is_cased(c))).into())
    }),
    ("encode", |value, args| {
        check_encoding(value, args)?;
        Ok(Py::from_bytes(value.expect_text()?.into()))
    }),
];

pub const BYTES_METHODS: &[(&str, Method)] = &[
    ("decode", |value, args| {
        check_encoding(value, args)?;
        Ok(str::from_utf8(value.as_bytes().unwrap_or_default())?.into())
    }),
    ("hex", |value, _| {
        Ok(hex::encode(value.as_bytes().unwrap_or_default()).into())
    }),
];

fn check_encoding(value: &Py, args: Args) -> Result<()> {
    let [encoding, _errors] = args.bind(["encoding", "errors"])?;
    let is_ascii = value.as_bytes().is_some_and(<[u8]>::is_ascii);
    let encoding = encoding.text_or("utf8")?.to_lowercase().replace('-', "");
    ensure!(
        encoding == "utf8" || (is_ascii && matches!(&*encoding, "ascii" | "latin1")),
        "templates know no encoding but UTF-8"
    );
    Ok(())
}

fn split(value: &Py, args: Args, from: Side) -> Result<Py> {
    let [separator, cuts] = args.bind(["sep", "maxsplit"])?;
    let count = usize::try_from(cuts.int_or(-1)?).map_or(usize::MAX, |cuts| cuts.saturating_add(1));
    let mut rest = value.expect_text()?;
    let mut parts = Vec::new();
    match separator.some_text()? {
        Some("") => anyhow::bail!("empty separator"),
        Some(separator) if from == Side::Left => parts.extend(rest.splitn(count, separator)),
        Some(separator) => parts.extend(rest.rsplitn(count, separator)),
        None => loop {
            rest = if from == Side::Left {
                rest.trim_start()
            } else {
                rest.trim_end()
            };
            let cut = match from {
                _ if parts.len() + 1 == count => None,
                Side::Left => rest.split_once(char::is_whitespace),
                _ => rest
                    .rsplit_once(char::is_whitespace)
                    .map(|(before, word)| (word, before)),
            };
            let Some((word, others)) = cut else {
                parts.extend((!rest.is_empty()).then_some(rest));
                break;
            };
            parts.push(word);
            rest = others;
        },
    }
    if from == Side::Right {
        parts.reverse();
    }
    Ok(list(parts))
}

pub fn lines(mut text: &str, keep_ends: bool) -> Vec<&str> {
    let mut lines = Vec::new();
    while let Some((at, ending)) = text
        .match_indices(|c| "\n\r\x0b\x0c\x1c\x1d\x1e\u{85}\u{2028}\u{2029}".contains(c))
        .next()
    {
        let end = at
            + if text[at..].starts_with("\r\n") {
                2
            } else {
                ending.len()
            };
        lines.push(&text[..if keep_ends { end } else { at }]);
        text = &text[end..];
    }
    lines.extend((!text.is_empty()).then_some(text));
    lines
}

fn partition(value: &Py, args: Args, from: Side) -> Result<Py> {
    let (text, separator) = (value.expect_text()?, args.one("sep")?);
    let separator = separator.expect_text()?;
    let found = if from == Side::Left {
        text.split_once(separator)
    } else {
        text.rsplit_once(separator)
    };
    let unsplit = if from == Side::Left {
        [text, "", ""]
    } else {
        ["", "", text]
    };
    Ok(tuple(found.map_or(unsplit, |(before, after)| {
        [before, separator, after]
    })))
}

pub fn strip(value: &Py, args: Args, side: Side) -> Result<Py> {
    let [chars] = args.bind(["chars"])?;
    let (mut text, chars) = (value.expect_text()?, chars.some_text()?);
    let unwanted = |c: char| chars.map_or(c.is_whitespace(), |chars| chars.contains(c));
    if side != Side::Right {
        text = text.trim_start_matches(unwanted);
    }
    if side != Side::Left {
        text = text.trim_end_matches(unwanted);
    }
    Ok(text.into())
}

/// For methods that take `(sub, start, end)`: what is sought, the part to search, and where that
/// begins.
fn within(value: &Py, args: Args) -> Result<(Py, String, usize)> {
    let [wanted, start, end] = args.bind(["sub", "start", "end"])?;
    let (part, skipped) = match start.given.is_some() {
        true => {
            let skipped = access::slice(value, &[0.into(), start.int_or(0)?.into()])?.length()?;
            (access::slice(value, &[start.or(()), end.or(())])?, skipped)
        }
        false => (value.clone(), 0),
    };
    Ok((wanted.required()?.clone(), part.text()?, skipped))
}

fn has_affix(value: &Py, args: Args, has: fn(&str, &str) -> bool) -> Result<Py> {
    let (wanted, part, _) = within(value, args)?;
    let affixes = if wanted.is_tuple() {
        wanted.elements()?
    } else {
        vec![wanted]
    };
    let affixes = affixes
        .iter()
        .map(Py::expect_text)
        .collect::<Result<Vec<_>>>()?;
    Ok(affixes.into_iter().any(|affix| has(&part, affix)).into())
}

fn search(value: &Py, args: Args, from: Side) -> Result<Option<usize>> {
    let (wanted, part, skipped) = within(value, args)?;
    let wanted = wanted.expect_text()?;
    let found = if from == Side::Left {
        part.find(wanted)
    } else {
        part.rfind(wanted)
    };
    Ok(found.map(|at| skipped + part[..at].chars().count()))
}

/// A negative count means all.
pub fn replace(text: &str, old: &str, new: &str, count: i128) -> Result<Py> {
    let count = usize::try_from(count).unwrap_or(usize::MAX);
    check_size(
        text.matches(old)
            .take(count)
            .count()
            .saturating_mul(new.len()),
    )?;
    Ok(text.replacen(old, new, count).into())
}

pub fn join(parts: &[String], separator: &str) -> Result<Py> {
    check_size(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    Ok(parts.join(separator).into())
}

pub fn capitalize(text: &str) -> String {
    title(text, |_| false)
}

/// Raises the first character and each that follows a break; lowers the others.
pub fn title(text: &str, is_break: fn(char) -> bool) -> String {
    let (mut titled, mut at_start) = (String::new(), true);
    for c in text.chars() {
        if at_start {
            titled.extend(c.to_uppercase())
        } else {
            titled.extend(c.to_lowercase())
        }
        at_start = is_break(c);
    }
    titled
}

fn is_cased(c: char) -> bool {
    c.is_lowercase() || c.is_uppercase()
}

pub fn has_case(text: &str, convert: fn(&str) -> String) -> bool {
    text.contains(is_cased) && convert(text) == text
}

fn consists_of(value: &Py, accepts: fn(char) -> bool) -> Result<Py> {
    let text = value.expect_text()?;
    Ok((!text.is_empty() && text.chars().all(accepts)).into())
}

fn justify(value: &Py, args: Args, side: Side) -> Result<Py> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let fill = fill
        .text_or(" ")?
        .parse()
        .context("the fill must be one character")?;
    Ok(pad(value.expect_text()?, width.size_or(0)?, fill, side).into())
}

pub fn pad(text: &str, width: usize, fill: char, side: Side) -> String {
    let spare = width.saturating_sub(text.chars().count());
    let before = match side {
        Side::Left => spare,
        Side::Right => 0,
        Side::Both => spare / 2 + (spare & width & 1),
    };
    let fill = fill.to_string();
    fill.repeat(before) + text + &fill.repeat(spare - before)
}

/// Python's `textwrap.wrap`.
pub fn wrap(paragraph: &str, width: usize, break_words: bool, on_hyphens: bool) -> Vec<String> {
    let chars: Vec<char> = paragraph.chars().collect();
    let is_letter = |at: usize| chars.get(at).is_some_and(|c| c.is_alphabetic());
    let may_break = |at: usize| {
        let after_hyphen = on_hyphens
            && at > 2
            && chars[at - 1] == '-'
            && [at - 3, at - 2, at, at + 1].into_iter().all(is_letter);
        at == chars.len()
            || chars[at].is_whitespace() != chars[at - 1].is_whitespace()
            || after_hyphen
    };
    let next_break = |from: usize| {
        (from + 1..chars.len())
            .find(|&at| may_break(at))
            .unwrap_or(chars.len())
    };
    let (mut lines, mut start) = (Vec::new(), 0);
    while start < chars.len() {
        let limit = chars.len().min(start + width);
        let mut end = (start + 1..=limit)
            .rfind(|&at| may_break(at))
            .unwrap_or(start);
        if next_break(end) - end > width && break_words {
            end = limit;
        } else if end == start {
            end = next_break(end);
        }
        let line = String::from_iter(&chars[start..end]);
        lines.extend((!line.trim().is_empty()).then(|| line.trim_end().to_owned()));
        start = (end..chars.len())
            .find(|&at| !chars[at].is_whitespace())
            .unwrap_or(chars.len());
    }
    lines
}
