//! Between a template's values and brine's, and to text.

use anyhow::{Result, bail, ensure};

use super::{Dict, Kind, Module, Py, Python, list};
use crate::data::meter::BYTES_PER_EFFORT;
use crate::data::{Map, Value, yaml};
use crate::template::budget;

const MAX_DEPTH: usize = 100;

/// Bounds a walk through a value, which may hold itself, or one list a billion times.
#[derive(Default)]
pub struct Walk {
    held: Option<Held>,
}

/// What is not data, such as an undefined value or a macro. A token stands for each while a
/// function has the data.
#[derive(Default)]
pub struct Held(Vec<Py>);

const TOKEN: &str = "\0undefined ";

impl Held {
    pub fn data(&mut self, value: &Py) -> Result<Value> {
        let mut walk = Walk {
            held: Some(std::mem::take(self)),
        };
        let data = walk.data(value, false, 0);
        *self = walk.held.unwrap_or_default();
        data
    }

    pub fn restore(&self, value: &Value) -> Py {
        match value {
            Value::Null => Py::from(()),
            Value::Bool(flag) => Py::from(*flag),
            Value::Int(number) => Py::from(*number),
            Value::Huge(number) => Py::from(*number),
            Value::Float(number) => Py::from(*number),
            Value::Str(text) => {
                let held = text
                    .strip_prefix(TOKEN)
                    .and_then(|index| self.0.get(index.parse::<usize>().ok()?));
                held.cloned().unwrap_or_else(|| text.as_str().into())
            }
            Value::Bytes(bytes) => Py::from_bytes(bytes.clone()),
            Value::List(items) => list(items.iter().map(|item| self.restore(item))),
            Value::Map(map) => {
                let pair = |(key, item)| (self.restore(key), self.restore(item));
                let mut dict = match self.0.is_empty() {
                    true => Dict::over(map),
                    false => Dict::new(map.iter().map(pair).collect()),
                };
                dict.is_ordered = map.is_ordered;
                Py::from_object(dict)
            }
        }
    }
}

impl Walk {
    pub fn visit(&mut self, value: &Py, depth: usize) -> Result<()> {
        ensure!(
            depth <= MAX_DEPTH,
            "a value holds itself, or is nested more than {MAX_DEPTH} deep"
        );
        budget::spend(1 + value.as_str().map_or(0, str::len) / BYTES_PER_EFFORT)
    }

    fn data(&mut self, value: &Py, sorted: bool, depth: usize) -> Result<Value> {
        self.visit(value, depth)?;
        if let (Kind::Undefined(_) | Kind::Other, Some(Held(held))) = (value.view(), &mut self.held)
        {
            held.push(value.clone());
            return Ok(format!("{TOKEN}{}", held.len() - 1).into());
        }
        Ok(match value.view() {
            Kind::None => Value::Null,
            Kind::Bool(flag) => flag.into(),
            Kind::Int(number) => {
                Value::integer(number).unwrap_or_else(|| number.to_string().into())
            }
            Kind::Float(number) => number.into(),
            Kind::Text(text) => text.into(),
            Kind::Bytes(bytes) => Value::Bytes(bytes.to_vec()),
            Kind::List(_) | Kind::Tuple(_) => value
                .elements()?
                .iter()
                .map(|item| self.data(item, sorted, depth + 1))
                .collect::<Result<_>>()?,
            Kind::Dict(dict) => {
                let mut map = Map::new();
                map.is_ordered = dict.is_ordered;
                for (key, item) in dict.pairs() {
                    map.insert(
                        self.data(&key, sorted, depth + 1)?,
                        self.data(&item, sorted, depth + 1)?,
                    );
                }
                if sorted && !dict.is_ordered {
                    map.sort_like_python();
                }
                map.into()
            }
            Kind::Undefined(undefined) => return Err(undefined.error()),
            Kind::Other if value.downcast_object_ref::<Module>().is_some() => value.text()?.into(),
            Kind::Other => bail!("{value} is not data; is a () missing after a function?"),
        })
    }

    fn repr(&mut self, value: &Py, for_yaml: bool, depth: usize) -> Result<String> {
        self.visit(value, depth)?;
        let mut inner = |item: &Py| self.repr(item, for_yaml, depth + 1);
        Ok(match value.view() {
            Kind::Int(number) => number.to_string(),
            Kind::Tuple([single]) => format!("({},)", inner(single)?),
            Kind::List(_) | Kind::Tuple(_) => {
                let items = value
                    .elements()?
                    .iter()
                    .map(inner)
                    .collect::<Result<Vec<_>>>()?
                    .join(", ");
                if value.is_tuple() {
                    format!("({items})")
                } else {
                    format!("[{items}]")
                }
            }
            Kind::Dict(dict) => {
                let mut entries = Vec::new();
                for (key, item) in dict.pairs() {
                    // Salt prints these so that YAML reads them back as they were.
                    let item = match item.view() {
                        Kind::Text(text) if for_yaml && text.contains(['\n', '\r', '\t']) => {
                            yaml::double_quoted(text, true)
                        }
                        _ => inner(&item)?,
                    };
                    entries.push(format!("{}: {item}", inner(&key)?));
                }
                format!("{{{}}}", entries.join(", "))
            }
            Kind::Undefined(_) => "Undefined".into(),
            Kind::Other => value.to_string(),
            _ => value.data()?.repr(),
        })
    }
}

pub fn to_data(value: &Py, sorted: bool) -> Result<Value> {
    Walk::default().data(value, sorted, 0)
}

pub fn repr(value: &Py, for_yaml: bool) -> Result<String> {
    Walk::default().repr(value, for_yaml, 0)
}

pub fn text(value: &Py, for_yaml: bool) -> Result<String> {
    match (value.known()?.view(), value.downcast_object_ref::<Module>()) {
        (Kind::Text(text), _) => Ok(text.to_owned()),
        (Kind::Undefined(_), _) => Ok(String::new()),
        (_, Some(module)) => Ok(module.exports.to_string()),
        _ => repr(value, for_yaml),
    }
}

pub fn from_data(value: &Value) -> Py {
    Held::default().restore(value)
}
