//! Ruby's packages.

mod functions;
mod states;
