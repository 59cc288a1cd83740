//! Arithmetic, comparison and sorting.

use std::cmp::Ordering;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::convert::Walk;
use super::{Args, Kind, Py, Python, check_size, format, list, tuple};
use crate::template::budget;
use crate::template::library::filter;
use crate::template::salt::Functions;

const TOO_LARGE: &str = "the result does not fit in 128 bits";

pub fn operate(left: &Py, operator: &str, right: &Py) -> Result<Py> {
    let like = |model: &Py, items: Vec<Py>| {
        if model.is_tuple() {
            tuple(items)
        } else {
            list(items)
        }
    };
    Ok(match (left.view(), operator, right.view()) {
        (_, "~", _) | (Kind::Text(_), "+", Kind::Text(_)) => {
            let joined = left.text()? + &right.text()?;
            check_size(joined.len())?;
            joined.into()
        }
        (Kind::Text(template), "%", _) => format::printf(template, right)?.into(),
        (Kind::Undefined(undefined), ..) | (.., Kind::Undefined(undefined)) => {
            return Err(undefined.error());
        }
        (Kind::Int(_) | Kind::Bool(_), _, Kind::Int(_) | Kind::Bool(_)) => {
            integers(left.expect_int()?, operator, right.expect_int()?)?
        }
        _ if is_number(left) && is_number(right) => {
            floats(left.expect_number()?, operator, right.expect_number()?)?
        }
        (Kind::List(_), "+", Kind::List(_)) | (Kind::Tuple(_), "+", Kind::Tuple(_)) => {
            check_items(left.length()? + right.length()?)?;
            like(left, [left.elements()?, right.elements()?].concat())
        }
        // Lists stand in for sets and for `keys()`.
        (Kind::List(_), "-", Kind::List(_)) => filter(
            "difference",
            left,
            Args {
                positional: vec![right.clone()],
                keywords: Vec::new(),
            },
        )?,
        (Kind::Int(_) | Kind::Bool(_), "*", Kind::Text(_) | Kind::List(_) | Kind::Tuple(_)) => {
            operate(right, "*", left)?
        }
        (Kind::Text(_) | Kind::List(_) | Kind::Tuple(_), "*", Kind::Int(_) | Kind::Bool(_)) => {
            let times = check_size(usize::try_from(right.expect_int()?.max(0))?)?;
            if let Kind::Text(text) = left.view() {
                check_size(times.saturating_mul(text.len()))?;
                return Ok(text.repeat(times).into());
            }
            let count = check_items(times.saturating_mul(left.length()?))?;
            like(
                left,
                left.elements()?.into_iter().cycle().take(count).collect(),
            )
        }
        _ => bail!(
            "unsupported operand types for {operator}: '{}' and '{}'",
            left.type_name(),
            right.type_name()
        ),
    })
}

/// An item takes as much room as 24 characters.
pub fn check_items(count: usize) -> Result<usize> {
    check_size(count.saturating_mul(24))
        .map(|_| count)
        .map_err(|_| anyhow!("the list would have {count} items"))
}

pub fn is_number(value: &Py) -> bool {
    matches!(value.view(), Kind::Int(_) | Kind::Bool(_) | Kind::Float(_))
}

fn integers(a: i128, operator: &str, b: i128) -> Result<Py> {
    ensure!(
        b != 0 || !matches!(operator, "//" | "%"),
        "integer division or modulo by zero"
    );
    // Python rounds down, where Rust rounds towards zero.
    let remainder = || {
        a.checked_rem(b).map(|rest| {
            if rest != 0 && (rest < 0) != (b < 0) {
                rest + b
            } else {
                rest
            }
        })
    };
    let result = match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "%" => remainder(),
        "//" => remainder().and_then(|rest| a.checked_sub(rest)?.checked_div(b)),
        "**" if b >= 0 => u32::try_from(b).ok().and_then(|power| a.checked_pow(power)),
        _ => return floats(a as f64, operator, b as f64),
    };
    Ok(integer(result.context(TOO_LARGE)?))
}

pub fn integer(number: i128) -> Py {
    i64::try_from(number).map_or(Py::from(number), Py::from)
}

fn floats(a: f64, operator: &str, b: f64) -> Result<Py> {
    ensure!(
        b != 0.0 || !matches!(operator, "/" | "//" | "%"),
        "division by zero"
    );
    let remainder = || {
        Some(a % b).map_or(0.0, |rest| {
            if rest != 0.0 && (rest < 0.0) != (b < 0.0) {
                rest + b
            } else {
                rest
            }
        })
    };
    Ok(Py::from(match operator {
        "+" => a + b,
        "-" => a - b,
        "*" => a * b,
        "/" => a / b,
        "%" => remainder(),
        "//" => ((a - remainder()) / b).round(),
        _ => a.powf(b),
    }))
}

pub fn compare(left: &Py, operator: &str, right: &Py) -> Result<bool> {
    Ok(match operator {
        "==" => equal(left, right)?,
        "!=" => !equal(left, right)?,
        "in" => contains(right, left)?,
        "not in" => !contains(right, left)?,
        "<" => order(left, right)?.is_lt(),
        "<=" => order(left, right)?.is_le(),
        ">" => order(left, right)?.is_gt(),
        _ => order(left, right)?.is_ge(),
    })
}

pub fn equal(left: &Py, right: &Py) -> Result<bool> {
    Walk::default().equal(left, right, 0)
}

pub fn order(left: &Py, right: &Py) -> Result<Ordering> {
    Walk::default().order(left, right, 0)
}

impl Walk {
    fn equal(&mut self, left: &Py, right: &Py, depth: usize) -> Result<bool> {
        self.visit(left, depth)?;
        let pairs: Vec<(Py, Option<Py>)> = match (left.known()?.view(), right.known()?.view()) {
            (Kind::Text(a), Kind::Text(b)) => return Ok(a == b),
            (Kind::List(_), Kind::List(_)) | (Kind::Tuple(_), Kind::Tuple(_)) => left
                .elements()?
                .into_iter()
                .zip(right.elements()?.into_iter().map(Some))
                .collect(),
            (Kind::Dict(a), Kind::Dict(b)) => a
                .pairs()
                .into_iter()
                .map(|(key, value)| (value, b.get(&key)))
                .collect(),
            (Kind::None, Kind::None) | (Kind::Undefined(_), Kind::Undefined(_)) => return Ok(true),
            (Kind::Bytes(a), Kind::Bytes(b)) => return Ok(a == b),
            (Kind::Other, Kind::Other) => return Ok(minijinja::tests::is_sameas(left, right)),
            _ => {
                return Ok(is_number(left)
                    && is_number(right)
                    && self.order(left, right, depth)?.is_eq());
            }
        };
        if left.length()? != right.length()? {
            return Ok(false);
        }
        for (mine, theirs) in pairs {
            if !theirs.map_or(Ok(false), |theirs| self.equal(&mine, &theirs, depth + 1))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn order(&mut self, left: &Py, right: &Py, depth: usize) -> Result<Ordering> {
        self.visit(left, depth)?;
        Ok(match (left.known()?.view(), right.known()?.view()) {
            (Kind::Text(a), Kind::Text(b)) => a.cmp(b),
            (Kind::Int(a), Kind::Int(b)) => a.cmp(&b),
            _ if is_number(left) && is_number(right) => {
                let (a, b) = (left.expect_number()?, right.expect_number()?);
                a.partial_cmp(&b).unwrap_or(a.total_cmp(&b))
            }
            (Kind::List(_), Kind::List(_)) | (Kind::Tuple(_), Kind::Tuple(_)) => {
                for (a, b) in left.elements()?.iter().zip(right.elements()?) {
                    if !self.equal(a, &b, depth + 1)? {
                        return self.order(a, &b, depth + 1);
                    }
                }
                left.length()?.cmp(&right.length()?)
            }
            _ => bail!(
                "'{}' and '{}' cannot be put in order",
                left.type_name(),
                right.type_name()
            ),
        })
    }
}

pub fn contains(container: &Py, wanted: &Py) -> Result<bool> {
    match container.view() {
        Kind::Text(text) => Ok(text.contains(wanted.expect_text()?)),
        Kind::Dict(dict) => Ok(dict.get(wanted.known()?).is_some()),
        _ => match container.downcast_object_ref::<Functions>() {
            Some(functions) => Ok(functions.has(wanted.expect_text()?)),
            None => Ok(position(&container.elements()?, wanted)?.is_some()),
        },
    }
}

pub fn position(items: &[Py], wanted: &Py) -> Result<Option<usize>> {
    for (index, item) in items.iter().enumerate() {
        if equal(item, wanted)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}

/// A stable sort by key. The standard one may panic when a comparison fails midway, so this one
/// merges.
pub fn sort(items: Vec<Py>, reverse: bool, key: &dyn Fn(&Py) -> Result<Py>) -> Result<Vec<Py>> {
    budget::spend(8 * items.len())?;
    let keyed = items
        .into_iter()
        .map(|item| Ok((key(&item)?, item)))
        .collect::<Result<_>>()?;
    let overtakes = if reverse {
        Ordering::Greater
    } else {
        Ordering::Less
    };
    Ok(merge_sort(keyed, overtakes)?
        .into_iter()
        .map(|(_, item)| item)
        .collect())
}

fn merge_sort(mut keyed: Vec<(Py, Py)>, overtakes: Ordering) -> Result<Vec<(Py, Py)>> {
    if keyed.len() < 2 {
        return Ok(keyed);
    }
    let mut later = merge_sort(keyed.split_off(keyed.len() / 2), overtakes)?
        .into_iter()
        .peekable();
    let mut merged = Vec::new();
    for earlier in merge_sort(keyed, overtakes)? {
        while later.peek().map_or(Ok(false), |next| {
            order(&next.0, &earlier.0).map(|order| order == overtakes)
        })? {
            merged.extend(later.next());
        }
        merged.push(earlier);
    }
    merged.extend(later);
    Ok(merged)
}
