//! `/etc/hosts`.

mod functions;
mod states;
mod table;
