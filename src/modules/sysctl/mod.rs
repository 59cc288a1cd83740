//! Kernel parameters.

mod functions;
mod parameters;
mod states;
