//! Python's values and what it does with them, on top of minijinja's.

pub mod access;
mod arguments;
mod containers;
mod convert;
mod dict;
pub mod format;
mod members;
mod objects;
pub mod operators;
pub mod text;

use anyhow::{Result, anyhow, bail, ensure};
pub use arguments::{Args, Method, find};
pub use convert::{Held, from_data, to_data};
pub use dict::Dict;
pub use members::Members;
pub use minijinja::Value as Py;
use minijinja::value::{Tuple, ValueKind};
pub use objects::{Cursor, Function, List, Macro, Module, Namespace, Undefined, Unknown};

use super::budget;
use crate::data::Value;

/// The most characters or items that one operation may make.
const MAX_SIZE: usize = 50_000_000;

pub enum Kind<'a> {
    None,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(&'a str),
    Bytes(&'a [u8]),
    List(&'a List),
    Tuple(&'a [Py]),
    Dict(&'a Dict),
    Undefined(&'a Undefined),
    Other,
}

pub fn list(items: impl IntoIterator<Item = impl Into<Py>>) -> Py {
    Py::from_object(List::new(
        items.into_iter().map(Into::into).collect(),
        false,
    ))
}

/// A list that stands for one of Python's lazy sequences, which are true even when empty.
pub fn generator(items: Vec<Py>) -> Py {
    Py::from_object(List::new(items, true))
}

pub fn tuple(items: impl IntoIterator<Item = impl Into<Py>>) -> Py {
    Tuple::new(items.into_iter().map(Into::into).collect()).into()
}

pub fn dict(entries: impl IntoIterator<Item = (impl Into<Py>, impl Into<Py>)>) -> Py {
    Py::from_object(Dict::new(
        entries
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect(),
    ))
}

pub fn none() -> Py {
    Py::from(())
}

pub fn check_size(size: usize) -> Result<usize> {
    ensure!(
        size <= MAX_SIZE,
        "the result would be longer than {MAX_SIZE}"
    );
    Ok(size)
}

/// Python's built-in functions of one value. All but `view` and `type_name` fail for one that is
/// undefined.
pub trait Python {
    fn view(&self) -> Kind<'_>;
    fn type_name(&self) -> &'static str;
    fn known(&self) -> Result<&Py>;
    /// `bool()`
    fn truth(&self) -> Result<bool>;
    /// `str()`
    fn text(&self) -> Result<String>;
    fn repr(&self) -> Result<String>;
    /// As `{{ }}` shows it.
    fn printed(&self) -> Result<String>;
    /// `list()`
    fn elements(&self) -> Result<Vec<Py>>;
    fn length(&self) -> Result<usize>;
    /// A copy that the rest of brine can use.
    fn data(&self) -> Result<Value>;
    fn expect_text(&self) -> Result<&str>;
    fn expect_int(&self) -> Result<i128>;
    fn expect_number(&self) -> Result<f64>;
    fn expect_dict(&self) -> Result<&Dict>;
    fn wrong_type(&self, expected: &str) -> anyhow::Error;
}

impl Python for Py {
    fn view(&self) -> Kind<'_> {
        match self.kind() {
            ValueKind::None => Kind::None,
            ValueKind::Bool => Kind::Bool(self.is_true()),
            ValueKind::Number if self.is_integer() => {
                i128::try_from(self.clone()).map_or(Kind::Other, Kind::Int)
            }
            ValueKind::Number => f64::try_from(self.clone()).map_or(Kind::Other, Kind::Float),
            ValueKind::String => Kind::Text(self.as_str().unwrap_or_default()),
            ValueKind::Bytes => Kind::Bytes(self.as_bytes().unwrap_or_default()),
            _ => (self.downcast_object_ref().map(Kind::Dict))
                .or_else(|| self.downcast_object_ref().map(Kind::List))
                .or_else(|| {
                    self.downcast_object_ref::<Tuple>()
                        .map(|items| Kind::Tuple(items))
                })
                .or_else(|| self.downcast_object_ref().map(Kind::Undefined))
                .unwrap_or(Kind::Other),
        }
    }

    fn type_name(&self) -> &'static str {
        match self.view() {
            Kind::None => "NoneType",
            Kind::Bool(_) => "bool",
            Kind::Int(_) => "int",
            Kind::Float(_) => "float",
            Kind::Text(_) => "str",
            Kind::Bytes(_) => "bytes",
            Kind::List(_) => "list",
            Kind::Tuple(_) => "tuple",
            Kind::Dict(_) => "dict",
            Kind::Undefined(_) => "Undefined",
            Kind::Other => "object",
        }
    }

    fn known(&self) -> Result<&Py> {
        match self.downcast_object_ref::<Undefined>() {
            Some(undefined) if undefined.strict => Err(undefined.error()),
            _ => Ok(self),
        }
    }

    fn truth(&self) -> Result<bool> {
        Ok(self.known()?.is_true())
    }

    fn text(&self) -> Result<String> {
        convert::text(self, false)
    }

    fn repr(&self) -> Result<String> {
        convert::repr(self, false)
    }

    fn printed(&self) -> Result<String> {
        convert::text(self, true)
    }

    fn elements(&self) -> Result<Vec<Py>> {
        budget::spend(self.length().unwrap_or(0))?;
        Ok(match self.known()?.view() {
            Kind::List(list) => list.items().clone(),
            Kind::Tuple(items) => items.to_vec(),
            Kind::Dict(dict) => dict.entries().keys().cloned().collect(),
            Kind::Text(text) => text.chars().map(Py::from).collect(),
            Kind::Bytes(bytes) => bytes.iter().map(|&byte| Py::from(byte)).collect(),
            Kind::Undefined(_) => Vec::new(),
            _ => bail!("'{}' object is not iterable", self.type_name()),
        })
    }

    fn length(&self) -> Result<usize> {
        Ok(match self.known()?.view() {
            Kind::List(list) => list.items().len(),
            Kind::Tuple(items) => items.len(),
            Kind::Dict(dict) => dict.len(),
            Kind::Text(text) => text.chars().count(),
            Kind::Bytes(bytes) => bytes.len(),
            Kind::Undefined(_) => 0,
            _ => bail!("object of type '{}' has no len()", self.type_name()),
        })
    }

    fn data(&self) -> Result<Value> {
        convert::to_data(self, false)
    }

    fn expect_text(&self) -> Result<&str> {
        if let Kind::Text(text) = self.view() {
            Ok(text)
        } else {
            Err(self.wrong_type("a string"))
        }
    }

    fn expect_int(&self) -> Result<i128> {
        match self.view() {
            Kind::Int(number) => Ok(number),
            Kind::Bool(flag) => Ok(flag.into()),
            _ => Err(self.wrong_type("an integer")),
        }
    }

    fn expect_number(&self) -> Result<f64> {
        match self.view() {
            Kind::Float(number) => Ok(number),
            Kind::Int(_) | Kind::Bool(_) => Ok(self.expect_int()? as f64),
            _ => Err(self.wrong_type("a number")),
        }
    }

    fn expect_dict(&self) -> Result<&Dict> {
        self.downcast_object_ref()
            .ok_or_else(|| self.wrong_type("a dict"))
    }

    fn wrong_type(&self, expected: &str) -> anyhow::Error {
        match self.view() {
            Kind::Undefined(undefined) => undefined.error(),
            _ => anyhow!("expected {expected}, not '{}'", self.type_name()),
        }
    }
}

/// A copy in which, as PyYAML would write it, every dict but an ordered one has its keys sorted.
pub fn sorted_data(value: &Py) -> Result<Value> {
    convert::to_data(value, true)
}
