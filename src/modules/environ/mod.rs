//! The variables that a job's commands get.

mod functions;
mod states;
