//! The time zone and the locale.

mod functions;
mod settings;
mod states;
