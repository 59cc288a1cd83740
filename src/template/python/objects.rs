//! The values that minijinja lacks: lists and dicts that are shared and change in place, and
//! Jinja's own kinds.

use std::fmt::{self, Debug, Display, Formatter};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::{Result, bail};
use minijinja::State;
use minijinja::value::{Enumerator, Object, ObjectRepr};

use super::{Args, Dict, Py, Python, dict, tuple};
use crate::data::locked;
use crate::template::budget;
use crate::template::engine::to_engine;

/// An object that the engine only carries around.
macro_rules! opaque {
    ($($name:ident),*) => {$(
        impl Debug for $name {
            fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
                out.write_str(concat!("<", stringify!($name), ">"))
            }
        }

        impl Object for $name {
            fn repr(self: &Arc<Self>) -> ObjectRepr {
                ObjectRepr::Plain
            }
        }
    )*};
}
opaque!(Function, Macro, Module, Namespace);

#[derive(Debug)]
pub struct List {
    items: Mutex<Vec<Py>>,
    pub is_generator: bool,
}

impl List {
    pub fn new(items: Vec<Py>, is_generator: bool) -> List {
        List {
            items: Mutex::new(items),
            is_generator,
        }
    }

    /// Let go of it before looking inside an item: a list can hold itself.
    pub fn items(&self) -> MutexGuard<'_, Vec<Py>> {
        locked(&self.items)
    }
}

impl Object for List {
    /// Not `Seq`, or the engine would charge for every item each time that it sees the list.
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    /// For unpacking, as in `for key, value in pairs`.
    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.items().clone())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.is_generator || !self.items().is_empty()
    }
}

/// A list as a `for` loop reads it, which sees the changes that its own body makes.
#[derive(Debug)]
pub struct Cursor(pub Arc<List>);

impl Object for Cursor {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Iter(Box::new(Reading(self.0.clone(), 0)))
    }
}

struct Reading(Arc<List>, usize);

impl Iterator for Reading {
    type Item = Py;

    fn next(&mut self) -> Option<Py> {
        if let Err(error) = budget::spend(budget::STEP) {
            return Some(to_engine(error).into());
        }
        self.1 += 1;
        self.0.items().get(self.1 - 1).cloned()
    }

    /// `loop.length` and `loop.last` come from this.
    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.0.items().len().saturating_sub(self.1);
        (left, Some(left))
    }
}

/// The error of using what is not there.
#[derive(Clone, Debug)]
pub struct Unknown {
    pub message: String,
    /// The message holds only what the template spells out, and nothing computed.
    pub is_literal: bool,
}

impl Display for Unknown {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Unknown {}

/// What a missing variable, attribute or item gives. It can be passed around and tested, but not
/// used.
#[derive(Debug)]
pub struct Undefined {
    unknown: Unknown,
    /// If not, it is false, empty and prints as nothing.
    pub strict: bool,
}

impl Undefined {
    pub fn because(message: String, is_literal: bool) -> Py {
        Py::from_object(Undefined {
            unknown: Unknown {
                message,
                is_literal,
            },
            strict: true,
        })
    }

    pub fn lenient(message: String) -> Py {
        Py::from_object(Undefined {
            unknown: Unknown {
                message,
                is_literal: false,
            },
            strict: false,
        })
    }

    pub fn error(&self) -> anyhow::Error {
        self.unknown.clone().into()
    }
}

impl Object for Undefined {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        false
    }
}

pub struct Function(pub Box<dyn Fn(Args) -> Result<Py> + Send + Sync>);

impl Function {
    pub fn value(body: impl Fn(Args) -> Result<Py> + Send + Sync + 'static) -> Py {
        Py::from_object(Function(Box::new(body)))
    }
}

/// `namespace()`: the one thing whose attributes a template can set.
pub struct Namespace(pub Dict);

/// An imported template.
pub struct Module {
    pub file: String,
    /// The engine's module, which prints as the template's output.
    pub exports: Py,
}

pub struct Macro {
    pub name: String,
    pub parameters: Vec<Py>,
    /// Which of `varargs`, `kwargs` and `caller` it takes.
    pub extras: Vec<Py>,
    /// The engine's macro. It takes the parameters, then those three.
    pub body: Py,
}

impl Macro {
    pub fn call(&self, state: &mut State, mut args: Args) -> Result<Py> {
        budget::spend(budget::MACRO)?;
        let (name, count) = (&self.name, self.parameters.len());
        let varargs = args.positional.split_off(count.min(args.positional.len()));
        let mut values = std::mem::take(&mut args.positional);
        for parameter in &self.parameters[values.len()..] {
            values.push(
                args.keyword(parameter.expect_text()?)
                    .unwrap_or(Py::UNDEFINED),
            );
        }
        let takes = |extra: &str| self.extras.contains(&extra.into());
        let caller = if takes("caller") {
            args.keyword("caller")
        } else {
            None
        };
        match args.keywords.first() {
            Some((keyword, _)) if !takes("kwargs") => {
                bail!("macro '{name}' takes no keyword argument '{keyword}'")
            }
            _ if !varargs.is_empty() && !takes("varargs") => {
                bail!("macro '{name}' takes at most {count} argument(s)")
            }
            _ => values.extend([
                tuple(varargs),
                dict(args.keywords),
                caller.unwrap_or(Py::UNDEFINED),
            ]),
        }
        Ok(self.body.call(state, &values)?)
    }
}
