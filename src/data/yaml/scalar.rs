//! What an unquoted scalar means.

use crate::data::Value;

/// The value of a plain scalar, or `None` if it is text.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Some(f64::NAN.into()),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            integer(text).or_else(|| float(text).map(Value::Float))
        }
        _ => None,
    }
}

fn split_sign(text: &str) -> (i8, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// Beyond 127 bits the digits stay text, which at least prints as it was written.
fn digits(text: &str, radix: u32) -> Option<i128> {
    is_digits(text, radix).then(|| i128::from_str_radix(&text.replace('_', ""), radix).ok())?
}

/// A decimal number, or one in base 60 such as `1:30:00`.
fn whole_number(text: &str) -> Option<i128> {
    let mut places = text.split(':');
    let first = places.next().filter(|first| !first.starts_with('_'))?;
    places.try_fold(digits(first, 10)?, |sum, place| {
        let place = digits(place, 10)
            .filter(|&number| number < 60 && place.len() <= 2 && !place.contains('_'))?;
        sum.checked_mul(60)?.checked_add(place)
    })
}

fn integer(text: &str) -> Option<Value> {
    let (sign, body) = split_sign(text);
    let size = if let Some(hex) = body.strip_prefix("0x") {
        digits(hex, 16)?
    } else if let Some(binary) = body.strip_prefix("0b") {
        digits(binary, 2)?
    } else if body.starts_with('0') {
        // Salt drops leading zeros so that `mode: 0644` is 644. It overlooks signed numbers, which
        // stay octal.
        is_digits(body, 8).then(|| digits(body, if body == text { 10 } else { 8 }))??
    } else {
        whole_number(body)?
    };
    Value::integer(size * i128::from(sign))
}

fn float(text: &str) -> Option<f64> {
    let (sign, body) = split_sign(text);
    if matches!(body, ".inf" | ".Inf" | ".INF") {
        return Some(f64::INFINITY * f64::from(sign));
    }
    let (whole, rest) = body.split_once('.')?;
    let (fraction, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "+0"));
    let has_digits = match whole {
        "" => body == text && fraction.starts_with(|c: char| c.is_ascii_digit()),
        _ => !whole.starts_with('_'),
    };
    if !has_digits || !is_digits(fraction, 10) || !exponent.starts_with(['+', '-']) {
        return None;
    }
    let whole = if is_digits(whole, 10) {
        whole.to_owned()
    } else {
        whole_number(whole)?.to_string()
    };
    let size: f64 = format!("0{whole}.{fraction}0")
        .replace('_', "")
        .parse::<f64>()
        .ok()
        .and_then(|size| {
            if exponent == "+0" {
                Some(size)
            } else {
                format!("{size}e{exponent}").parse().ok()
            }
        })?;
    Some(size * f64::from(sign))
}

/// Whether some YAML 1.1 reader would take the text for something else, were it written without
/// quotes.
pub fn needs_quotes(text: &str) -> bool {
    let long_number = text.len() > 18 && is_digits(split_sign(text).1, 10);
    resolve(text).is_some() || matches!(text, "=" | "<<") || long_number || is_timestamp(text)
}

fn is_timestamp(text: &str) -> bool {
    let shape: String = text
        .chars()
        .take(19)
        .map(|c| if c.is_ascii_digit() { '0' } else { c })
        .collect();
    shape == "0000-00-00"
        || matches!(
            shape.as_str(),
            "0000-00-00T00:00:00" | "0000-00-00t00:00:00" | "0000-00-00 00:00:00"
        ) && text[19..]
            .chars()
            .all(|c| c.is_ascii_digit() || ".:+- Z".contains(c))
}
