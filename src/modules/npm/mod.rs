//! Node's packages.

mod functions;
mod states;
