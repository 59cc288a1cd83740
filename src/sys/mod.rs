//! The one door to the machine: nothing else on a host names the file system, a process or a system
//! call. The files here hold the rules that are the same everywhere, and reach it as a `Machine`.

pub mod accounts;
#[cfg(test)]
mod bare;
pub mod copy;
pub mod draft;
pub mod far;
pub mod files;
pub mod foreseen;
mod handles;
pub mod helpers;
#[cfg(any(windows, feature = "controller"))]
pub mod hives;
pub mod interfaces;
pub mod lock;
mod machine;
pub mod metadata;
pub mod names;
pub mod os;
pub mod paths;
pub mod process;
mod query;
pub mod removal;
pub mod scratch;
#[cfg(feature = "controller")]
pub mod shell;
#[cfg(unix)]
pub mod unix;
mod walk;
#[cfg(windows)]
pub mod windows;
mod write;

pub use std::process::ExitCode;

pub use handles::{Caller, Disturbances, Host, Live, READER};
pub use query::Query;
#[cfg(unix)]
pub use unix as native;
#[cfg(windows)]
pub use windows as native;
