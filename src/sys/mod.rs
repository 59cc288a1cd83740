//! The one door to the machine: nothing else on a host names the file system, a process or a system
//! call.

#[cfg(test)]
mod bare;
pub mod foreseen;
mod handles;
pub mod names;
mod query;
pub mod unix;

pub use std::process::ExitCode;

pub use handles::{Caller, Disturbances, Host, Live, READER};
pub use query::Query;
