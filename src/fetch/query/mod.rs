//! JMESPath, for `json_query`. The crate only parses: its own values would sort the keys of a dict,
//! and could not order texts, as Python's `jmespath` does.

mod functions;

use std::cmp::Ordering;

use anyhow::{Result, anyhow, bail, ensure};
use jmespath::ast::{Ast, Comparator};

use crate::data::{Map, Value, json};

/// The most operators and brackets in an expression, each of which may take a level of the stack.
const MOST_OPERATORS: usize = 300;

pub fn search((value, expression): (Value, String)) -> Result<Value> {
    ensure!(
        expression.matches(|c| "([{!&|.*=<>".contains(c)).count() <= MOST_OPERATORS,
        "the query has more than {MOST_OPERATORS} operators"
    );
    let tree = jmespath::parse(&with_quoted_words(&expression)).map_err(|error| {
        let reason = error.reason.to_string();
        anyhow!("the query is not JMESPath: {reason}")
    })?;
    evaluate(&tree, &value)
}

/// Python's still takes the old `` `word` `` for `` `"word"` ``, and many templates use it.
fn with_quoted_words(expression: &str) -> String {
    let (mut text, mut rest) = (String::new(), expression);
    while let Some(start) = rest.find(['`', '\'', '"']) {
        let (quote, inside) = (&rest[start..=start], &rest[start + 1..]);
        let mut is_escaped = false;
        let Some(end) = inside.find(|c| {
            let ends = !is_escaped && quote.starts_with(c);
            is_escaped = !is_escaped && c == '\\';
            ends
        }) else {
            break;
        };
        let literal = &inside[..end];
        let is_word = quote == "`" && json::load(&literal.replace("\\`", "`")).is_err();
        text += &rest[..start];
        text += &match is_word {
            true => format!("`\"{}\"`", literal.trim_start()),
            false => format!("{quote}{literal}{quote}"),
        };
        rest = &inside[end + 1..];
    }
    text + rest
}

/// Unlike in Python, 0 is true.
fn is_true(value: &Value) -> bool {
    value.as_float().is_some() || value.is_truthy()
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Str(left), Value::Str(right)) => Some(left.cmp(right)),
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        _ => left.as_float()?.partial_cmp(&right.as_float()?),
    }
}

fn evaluate(tree: &Ast, current: &Value) -> Result<Value> {
    let of = |part: &Ast| evaluate(part, current);
    Ok(match tree {
        Ast::Identity { .. } => current.clone(),
        Ast::Literal { value, .. } => json::load(&value.to_string())?,
        Ast::Field { name, .. } => current.get(name).into(),
        Ast::Index { idx, .. } => {
            let items = current.as_list().unwrap_or_default();
            let at = i64::from(*idx) + if *idx < 0 { items.len() as i64 } else { 0 };
            usize::try_from(at).ok().and_then(|at| items.get(at)).into()
        }
        Ast::Slice {
            start, stop, step, ..
        } => match current {
            Value::List(items) => slice(items, *start, *stop, *step)?,
            _ => Value::Null,
        },
        Ast::Subexpr { lhs, rhs, .. } => evaluate(rhs, &of(lhs)?)?,
        Ast::Projection { lhs, rhs, .. } => match of(lhs)? {
            Value::List(items) => {
                let results = items.iter().map(|item| evaluate(rhs, item));
                let kept = results.filter(|result| !matches!(result, Ok(Value::Null)));
                kept.collect::<Result<_>>()?
            }
            _ => Value::Null,
        },
        Ast::ObjectValues { node, .. } => {
            let values = |map: &Map| Value::from_iter(map.values());
            of(node)?.as_map().map(values).into()
        }
        Ast::Flatten { node, .. } => {
            let parts = |item: &Value| item.as_list().map_or(vec![item.clone()], <[_]>::to_vec);
            let flat = |items: &[Value]| Value::from_iter(items.iter().flat_map(parts));
            of(node)?.as_list().map(flat).into()
        }
        Ast::Condition {
            predicate, then, ..
        } => match is_true(&of(predicate)?) {
            true => of(then)?,
            false => Value::Null,
        },
        Ast::Not { node, .. } => (!is_true(&of(node)?)).into(),
        Ast::And { lhs, rhs, .. } | Ast::Or { lhs, rhs, .. } => match of(lhs)? {
            left if is_true(&left) == matches!(tree, Ast::Or { .. }) => left,
            _ => of(rhs)?,
        },
        Ast::Comparison {
            comparator,
            lhs,
            rhs,
            ..
        } => compare(&of(lhs)?, comparator, &of(rhs)?).into(),
        Ast::MultiList { .. } | Ast::MultiHash { .. } if current.is_null() => Value::Null,
        Ast::MultiList { elements, .. } => elements.iter().map(of).collect::<Result<_>>()?,
        Ast::MultiHash { elements, .. } => {
            let entries = elements.iter().map(|it| Ok((&it.key, of(&it.value)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
        Ast::Function { name, args, .. } => functions::call(name, args, current)?,
        Ast::Expref { .. } => bail!("& is only for map, sort_by, min_by and max_by"),
    })
}

fn compare(left: &Value, comparator: &Comparator, right: &Value) -> Option<bool> {
    Some(match comparator {
        Comparator::Equal => left == right,
        Comparator::NotEqual => left != right,
        Comparator::LessThan => order(left, right)?.is_lt(),
        Comparator::LessThanEqual => order(left, right)?.is_le(),
        Comparator::GreaterThan => order(left, right)?.is_gt(),
        Comparator::GreaterThanEqual => order(left, right)?.is_ge(),
    })
}

fn slice(items: &[Value], start: Option<i32>, stop: Option<i32>, step: i32) -> Result<Value> {
    ensure!(step != 0, "a slice's step cannot be 0");
    let (length, step) = (items.len() as i64, i64::from(step));
    let (first, last) = if step > 0 {
        (0, length)
    } else {
        (length - 1, -1)
    };
    let place = |at: i32| {
        let at = i64::from(at) + if at < 0 { length } else { 0 };
        at.clamp(first.min(last), first.max(last))
    };
    let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
    let places = std::iter::successors(Some(start), |at| Some(at + step));
    let places = places.take_while(|at| (stop - at).signum() == step.signum());
    Ok(places.map(|at| &items[at as usize]).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::random;

    #[test]
    fn any_run_of_tokens_is_answered_or_refused() {
        const TOKENS: &str = "a b . * [ ] [] [? : -1 2 99999999999 - `1` `x` ` ' \" 'a' @ & | || \
            ! == < ( ) { } , sort( sort_by( max( avg( join( merge( é \\";
        let tokens: Vec<&str> = TOKENS.split(' ').collect();
        let mut rng = fastrand::Rng::with_seed(5);
        let answered = (0..20_000).filter(|_| {
            let length = rng.usize(1..7);
            let query = (0..length).map(|_| tokens[rng.usize(..tokens.len())]);
            let query = String::from_iter(query);
            search((random::value(&mut rng, 3), query)).is_ok()
        });
        assert!(answered.count() > 500);
        assert!(search((Value::Null, "(".repeat(100_000))).is_err());
    }
}
