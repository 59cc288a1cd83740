//! The commands and scripts that users write.

mod functions;
mod shell;
mod states;
