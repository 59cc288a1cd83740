//! Reading TOML. `data::toml` writes it.

use anyhow::{Result, anyhow};

use crate::data::Value;

/// A date or a time becomes its text, behind the mark. The error shows no part of the file.
pub fn load((text, mark): (String, String)) -> Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let table = text.parse().map_err(|error: ::toml::de::Error| {
        let before = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(before).filter(|&it| it == b'\n').count();
        anyhow!("line {line}: {}", error.message())
    })?;
    Ok(converted(::toml::Value::Table(table), &mark))
}

fn converted(value: ::toml::Value, mark: &str) -> Value {
    use ::toml::Value::*;
    match value {
        String(text) => text.into(),
        Integer(number) => number.into(),
        Float(number) => number.into(),
        Boolean(flag) => flag.into(),
        Datetime(moment) => format!("{mark}{moment}").into(),
        Array(items) => items.into_iter().map(|it| converted(it, mark)).collect(),
        Table(table) => {
            let entry = |(key, item)| (key, converted(item, mark));
            Value::Map(table.into_iter().map(entry).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::{map, random, toml};

    fn has_none(value: &Value) -> bool {
        match value {
            Value::Map(map) => map.values().any(has_none),
            Value::List(items) => items.iter().any(has_none),
            scalar => scalar.is_null(),
        }
    }

    #[test]
    fn what_is_written_reads_back_the_same() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let value = Value::from(map! {random::text(&mut rng) => random::value(&mut rng, 4)});
            if !has_none(&value) {
                let text = toml::dump(&value).unwrap();
                assert_eq!(load((text.clone(), "".into())).unwrap(), value, "{text}");
            }
        }
    }

    #[test]
    fn a_mistake_names_its_line_and_shows_no_value() {
        let error = load(("a = 1\r\nb = hunter2\r\n".into(), "".into())).unwrap_err();
        let error = error.to_string();
        assert!(error.starts_with("line 2: ") && !error.contains("hunter2"));
    }
}
