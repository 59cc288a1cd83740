//! Slots: arguments like `__slot__:salt:user.info(ops).home ~ /note`, computed just before their
//! state runs.

use anyhow::{Context, Result, bail};

use super::keywords;
use crate::data::{Arguments, Map, Value};
use crate::runtime::host::Host;

const PREFIX: &str = "__slot__:";

pub fn fill(arguments: &mut Map, host: &Host) -> Result<()> {
    let is_own = |key: &Value| key == "name" || !key.as_str().is_some_and(keywords::is_global);
    let mut own = arguments.iter_mut().filter(|(key, _)| is_own(key));
    own.try_for_each(|(_, value)| fill_value(value, host))
        .map_err(|error| host.located(error))
}

/// Salt looks in an argument, in a dict's values, and in a list's items and their values.
fn fill_value(value: &mut Value, host: &Host) -> Result<()> {
    match value {
        Value::List(items) => items
            .iter_mut()
            .filter(|item| item.as_list().is_none())
            .try_for_each(|item| fill_value(item, host)),
        Value::Map(map) => map
            .values_mut()
            .filter(|item| item.as_str().is_some())
            .try_for_each(|item| fill_value(item, host)),
        Value::Str(text) if text.starts_with(PREFIX) => {
            *value = evaluate(text, host).with_context(|| format!("the slot {text}"))?;
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The functions that the slots in one argument call.
pub fn functions(argument: &Value) -> impl Iterator<Item = &str> {
    let inner = argument
        .items()
        .iter()
        .flat_map(|item| match item.as_map() {
            Some(map) => Vec::from_iter(map.values()),
            None => vec![item],
        });
    inner.filter_map(|it| Some(split_call(it.as_str()?).ok()?.0))
}

/// The function, and all that follows its opening parenthesis.
fn split_call(slot: &str) -> Result<(&str, &str)> {
    let (function, rest) = slot
        .strip_prefix(PREFIX)
        .and_then(|rest| rest.strip_prefix("salt:"))
        .context("it must start with __slot__:salt:")?
        .split_once('(')
        .context("it must call a function, as in test.echo(hello)")?;
    Ok((function.trim(), rest))
}

fn evaluate(slot: &str, host: &Host) -> Result<Value> {
    let (function, rest) = split_call(slot)?;
    let (arguments, rest) = parse_arguments(rest)?;
    let mut value = host.call(function, arguments)?;
    let (path, suffix) = rest
        .split_once('~')
        .map_or((rest, None), |(path, suffix)| (path, Some(suffix.trim())));
    if let Some(path) = path.trim().strip_prefix('.') {
        value = path
            .split('.')
            .try_fold(&value, Value::step)
            .cloned()
            .unwrap_or_default();
    }
    if let (Value::Str(text), Some(suffix)) = (&mut value, suffix) {
        let unquoted = ['"', '\'']
            .into_iter()
            .find_map(|quote| suffix.strip_prefix(quote)?.strip_suffix(quote));
        text.push_str(unquoted.unwrap_or(suffix));
    }
    Ok(value)
}

/// Reads up to the closing parenthesis and returns what follows it. All arguments are text, with no
/// unquoted spaces.
fn parse_arguments(text: &str) -> Result<(Arguments, &str)> {
    let mut arguments = Arguments::default();
    let (mut word, mut key) = (None::<String>, None);
    let (mut depth, mut quote) = (0, None);
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (_, '\\') => {
                let escaped = chars.next().map(|(_, escaped)| escaped);
                let keeps_backslash = quote.is_some() && escaped != quote && escaped != Some('\\');
                word.get_or_insert_default()
                    .extend(keeps_backslash.then_some(c).into_iter().chain(escaped));
            }
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'') => {
                quote = Some(c);
                word.get_or_insert_default();
            }
            (None, _) if c.is_whitespace() => {}
            (None, '=') if depth == 0 && key.is_none() => key = word.take(),
            (None, ',' | ')') if depth == 0 => {
                match (key.take(), word.take()) {
                    (Some(key), word) => {
                        drop(arguments.keywords.insert(key, word.unwrap_or_default()))
                    }
                    (None, word) => arguments.positional.extend(word.map(Value::from)),
                }
                if c == ')' {
                    return Ok((arguments, &text[at + 1..]));
                }
            }
            _ => {
                if quote.is_none() {
                    depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
                }
                word.get_or_insert_default().push(c);
            }
        }
    }
    bail!("its parentheses or quotes are not closed")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::map;

    #[test]
    fn arguments_are_split_outside_quotes_and_brackets() {
        let (arguments, rest) =
            parse_arguments(r#"ops, "a, b)", [1, 2], cwd=/srv).home ~ /x"#).unwrap();
        assert_eq!(
            arguments.positional,
            ["ops", "a, b)", "[1,2]"].map(Value::from)
        );
        assert_eq!(
            (arguments.keywords, rest),
            (map! {"cwd" => "/srv"}, ".home ~ /x")
        );
    }

    #[test]
    fn any_quoted_text_comes_through_whole() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let text: String = (0..random.usize(0..8))
                .map(|_| {
                    random
                        .choice(r#"a é,=()[]'"\~"#.chars().collect::<Vec<_>>())
                        .unwrap()
                })
                .collect();
            let quoted = format!("\"{}\")", text.replace('\\', r"\\").replace('"', "\\\""));
            assert_eq!(
                parse_arguments(&quoted).unwrap().0.positional,
                [Value::from(text)]
            );
            assert!(parse_arguments(&quoted[..quoted.len() - 1]).is_err());
        }
    }
}
