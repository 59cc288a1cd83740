//! `%` and `str.format`. Which value goes where, and how it prints, is settled here; minijinja lays
//! out each field.

use anyhow::{Context, Result, anyhow, bail, ensure};
use minijinja::formatting::{FormatStyle, format};

use super::{Args, Kind, Py, Python, access, check_size};

fn field(style: FormatStyle, specification: &str, value: Py) -> Result<String> {
    for number in specification
        .split(|c: char| !c.is_ascii_digit())
        .filter(|number| !number.is_empty())
    {
        check_size(number.parse()?)?;
    }
    if let Some(text) = value.as_str().filter(|text| !text.is_ascii()) {
        // minijinja measures widths in bytes, so it lays out a stand-in with one byte for each
        // character.
        let laid_out = field(
            style,
            specification,
            "\0".repeat(text.chars().count()).into(),
        )?;
        let mut chars = text.chars();
        return Ok(laid_out
            .chars()
            .filter_map(|c| if c == '\0' { chars.next() } else { Some(c) })
            .collect());
    }
    format(style, specification, &[value])
        .map_err(|error| anyhow!("{}", error.detail().unwrap_or("bad format")))
}

pub fn printf(template: &str, values: &Py) -> Result<String> {
    let mut positional = if values.is_tuple() {
        values.elements()?
    } else {
        vec![values.clone()]
    }
    .into_iter();
    let mut next = || {
        positional
            .next()
            .context("not enough arguments for format string")
    };
    let (mut out, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        let (key, after) = after
            .strip_prefix('(')
            .and_then(|keyed| keyed.split_once(')'))
            .map_or((None, after), |(key, after)| (Some(key), after));
        let length = after
            .find(|c: char| !c.is_ascii_digit() && !"#- +.*l".contains(c))
            .context("incomplete format")?;
        let conversion = after[length..].chars().next().unwrap_or_default();
        rest = &after[length + conversion.len_utf8()..];
        if conversion == '%' {
            out.push('%');
            continue;
        }
        let mut flags = after[..length].replace('l', "");
        while flags.contains('*') {
            flags = flags.replacen('*', &next()?.expect_int()?.to_string(), 1);
        }
        let value = match key {
            Some(key) => values
                .expect_dict()?
                .get(&key.into())
                .with_context(|| format!("the dict has no key '{key}'"))?,
            None => next()?,
        };
        if let Some(("", digits)) = flags
            .split_once('.')
            .filter(|_| "diuxXo".contains(conversion))
        {
            flags = format!(
                "0{}",
                digits.parse::<usize>()? + usize::from(value.expect_number()? < 0.0)
            );
        }
        let (conversion, value) = match (conversion, value.view()) {
            ('s', _) => ('s', value.text()?.into()),
            ('r' | 'a', _) => ('s', value.repr()?.into()),
            ('d' | 'i' | 'u', Kind::Float(number)) => ('d', Py::from(number as i128)),
            ('d' | 'i' | 'u', _) => ('d', value.expect_int()?.into()),
            ('x' | 'X' | 'o', _) => (conversion, value.expect_int()?.into()),
            ('e' | 'E' | 'f' | 'F' | 'g' | 'G', _) => (conversion, value.expect_number()?.into()),
            ('c', _) => ('c', value),
            _ => bail!("unsupported format character '{conversion}'"),
        };
        out.push_str(&field(
            FormatStyle::Printf,
            &format!("%{flags}{conversion}"),
            value,
        )?);
        check_size(out.len())?;
    }
    let may_go_unused = matches!(values.view(), Kind::Dict(_) | Kind::List(_));
    ensure!(
        may_go_unused || next().is_err(),
        "not all arguments converted during string formatting"
    );
    Ok(out + rest)
}

pub fn braces(template: &str, args: &Args) -> Result<String> {
    Fields {
        args,
        unnumbered: 0,
    }
    .fill(template, 0)
}

struct Fields<'a> {
    args: &'a Args,
    unnumbered: usize,
}

impl Fields<'_> {
    fn fill(&mut self, template: &str, depth: usize) -> Result<String> {
        ensure!(depth <= 2, "format fields are nested too deeply");
        let (mut out, mut rest) = (String::new(), template);
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                out.push_str(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let mut open = 0;
            let end = rest.find(|c| {
                open += i32::from(c == '{') - i32::from(c == '}');
                open <= 0
            });
            let end = end
                .filter(|&end| end > 0)
                .context("a single '{' or '}' in the format string; double it")?;
            out.push_str(&self.one(&rest[1..end], depth)?);
            check_size(out.len())?;
            rest = &rest[end + 1..];
        }
        Ok(out + rest)
    }

    fn one(&mut self, inside: &str, depth: usize) -> Result<String> {
        let (name, specification) = inside.split_once(':').unwrap_or((inside, ""));
        let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
        let value = self.value(name)?;
        let specification = self.fill(specification, depth + 1)?;
        let value = match (conversion, value.view()) {
            ("r" | "a", _) => value.repr()?.into(),
            ("", Kind::Int(_) | Kind::Float(_)) if !specification.is_empty() => value,
            ("", Kind::Bool(flag)) if !specification.is_empty() => u8::from(flag).into(),
            _ => value.text()?.into(),
        };
        field(
            FormatStyle::StrFormat,
            &format!("{{:{specification}}}"),
            value,
        )
    }

    /// `0`, `name` or nothing, then any `.attribute` and `[item]`.
    fn value(&mut self, name: &str) -> Result<Py> {
        let mut steps = name.split(['.', '[']);
        let first = steps.next().unwrap_or_default();
        let index = if first.is_empty() {
            Some(self.unnumbered)
        } else {
            first.parse().ok()
        };
        self.unnumbered += usize::from(first.is_empty());
        let given = match index {
            Some(index) => self.args.positional.get(index),
            None => self
                .args
                .keywords
                .iter()
                .find(|(keyword, _)| keyword == first)
                .map(|(_, value)| value),
        };
        let given = given.with_context(|| format!("format() has no argument for {{{first}}}"))?;
        steps.try_fold(given.clone(), |value, step| match step.strip_suffix(']') {
            Some(key) => access::item(&value, &key.parse::<i64>().map_or(key.into(), Py::from)),
            None => access::attribute(&value, step),
        })
    }
}
