//! Functions and states that only pretend.

mod functions;
mod states;
