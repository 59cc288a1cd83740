//! The commands and scripts that users write.

mod functions;
pub mod shell;
mod states;
