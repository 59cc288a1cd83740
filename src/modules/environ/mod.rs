//! The variables that a job's commands get.

mod functions;
#[cfg(windows)]
mod permanent;
mod states;
