//! Filters that make or take numbers and flags.

use anyhow::{Result, bail, ensure};

use crate::template::python::operators::{integer, operate, order};
use crate::template::python::{Args, Kind, Method, Py, Python};

pub const FILTERS: &[(&str, Method)] = &[
    ("int", |value, args| {
        let [default, base] = args.bind(["default", "base"])?;
        let exact = match value.view() {
            Kind::Text(text) => parse_int(text, base.int_or(10)?),
            _ => value.known()?.expect_int().ok(),
        };
        let rounded = || {
            to_float(value)
                .filter(|number| number.is_finite())
                .map(|number| number as i128)
        };
        Ok(exact
            .or_else(rounded)
            .map_or_else(|| default.or(0), integer))
    }),
    ("float", |value, args| {
        let [default] = args.bind(["default"])?;
        Ok(to_float(value.known()?).map_or_else(|| default.or(0.0), Py::from))
    }),
    ("to_num str_to_num", |value, _| {
        Ok(match value.view() {
            Kind::Text(text) => parse_int(text, 10)
                .map(integer)
                .or(to_float(value).map(Py::from))
                .unwrap_or(value.clone()),
            _ => integer(value.expect_number()? as i128),
        })
    }),
    ("is_hex", |value, _| {
        Ok(value
            .as_str()
            .and_then(|text| parse_int(text, 16))
            .is_some()
            .into())
    }),
    ("abs", |value, _| {
        operate(
            value,
            "*",
            &if order(value, &0.into())?.is_lt() {
                -1
            } else {
                1
            }
            .into(),
        )
    }),
    ("round", round),
    ("to_bool", |value, _| {
        Ok(Py::from(match value.view() {
            Kind::Text(text) => matches!(text.to_lowercase().as_str(), "yes" | "1" | "true"),
            Kind::Int(number) => number > 0,
            Kind::Bool(_) | Kind::List(_) | Kind::Dict(_) => value.is_true(),
            _ => false,
        }))
    }),
    ("filesizeformat", file_size),
    ("human_to_bytes", human_to_bytes),
];

/// Python's `int(text, base)`.
fn parse_int(text: &str, base: i128) -> Option<i128> {
    let text = text.trim().to_lowercase().replace('_', "");
    let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| {
            Some((
                digits
                    .strip_prefix(prefix)
                    .filter(|_| base == 0 || base == radix)?,
                radix,
            ))
        });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    i128::from_str_radix(
        &format!("{sign}{digits}"),
        u32::try_from(radix)
            .ok()
            .filter(|radix| (2..=36).contains(radix))?,
    )
    .ok()
}

fn to_float(value: &Py) -> Option<f64> {
    value.as_str().map_or_else(
        || value.expect_number().ok(),
        |text| text.trim().replace('_', "").parse().ok(),
    )
}

fn round(value: &Py, args: Args) -> Result<Py> {
    let [precision, method] = args.bind(["precision", "method"])?;
    let (number, precision) = (value.expect_number()?, precision.int_or(0)?);
    ensure!(
        (-300..=300).contains(&precision),
        "the precision must be between -300 and 300"
    );
    let scale = 10f64.powi(precision as i32);
    let rounded = match method.text_or("common")? {
        // Printing rounds the exact value, as Python does; scaling first would not.
        "common" if precision >= 0 => format!("{number:.0$}", precision as usize).parse()?,
        "common" => (number * scale).round_ties_even() / scale,
        "ceil" => return Ok(((number * scale).ceil() / scale).into()),
        "floor" => return Ok(((number * scale).floor() / scale).into()),
        _ => bail!("the method must be common, ceil or floor"),
    };
    Ok(if matches!(value.view(), Kind::Float(_)) {
        rounded.into()
    } else {
        integer(rounded.round() as i128)
    })
}

fn file_size(value: &Py, args: Args) -> Result<Py> {
    let [binary] = args.bind(["binary"])?;
    let bytes = to_float(value).ok_or_else(|| value.wrong_type("a number"))?;
    let (base, letters, suffix) = if binary.flag()? {
        (1024f64, "KMGTPEZY", "iB")
    } else {
        (1000f64, "kMGTPEZY", "B")
    };
    Ok(Py::from(
        match (1..=8).rfind(|&power| bytes >= base.powi(power)) {
            Some(power) => format!(
                "{:.1} {}{suffix}",
                bytes / base.powi(power),
                &letters[power as usize - 1..][..1]
            ),
            None if bytes == 1.0 => "1 Byte".into(),
            None => format!("{} Bytes", bytes as i64),
        },
    ))
}

fn human_to_bytes(value: &Py, args: Args) -> Result<Py> {
    let [default_unit, metric] = args.bind(["default_unit", "handle_metric"])?;
    let text = value.text()?.trim().to_lowercase();
    let (number, unit) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.len()),
    );
    let unit = if unit.is_empty() {
        default_unit.text_or("b")?.to_lowercase()
    } else {
        unit.trim().to_owned()
    };
    let (letter, suffix) = unit.split_at_checked(1).unwrap_or_default();
    let base = if suffix == "b" && metric.flag()? {
        1000f64
    } else {
        1024f64
    };
    let power = "bkmgtpezy"
        .find(letter)
        .filter(|_| matches!(suffix, "" | "b" | "ib"));
    let bytes = number
        .parse::<f64>()
        .ok()
        .zip(power)
        .map(|(number, power)| number * base.powi(power as i32));
    Ok(integer(bytes.unwrap_or_default() as i128))
}
