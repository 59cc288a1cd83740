//! Python's packages and virtual environments.

mod functions;
mod installer;
mod states;
