//! Mail aliases.

mod aliases;
mod functions;
mod states;
