//! All that a file of states or execution functions needs.

pub use std::path::{Path, PathBuf};

pub use anyhow::{Context, Result, anyhow, bail, ensure};

pub use super::host::{Host, Live};
pub use super::plan::{Outcome, Plan};
pub(crate) use super::registry::{exec, state};
pub use super::scope::Scope;
pub(crate) use crate::data::map;
pub use crate::data::{Arguments, Map, Value};
pub(crate) use crate::function::arguments;
pub use crate::function::{
    AbsPath, FromValue, Mode, Needless, NoArguments, Rest, Unsupported, Varargs,
};
pub use crate::sys::Query;
pub use crate::sys::files::{Attributes, Entry};
pub use crate::sys::foreseen::Thing;
pub use crate::sys::metadata::Metadata;
pub use crate::sys::process::{Command, Output};
pub use crate::sys::scratch::Scratch;
