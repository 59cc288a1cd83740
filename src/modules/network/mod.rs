//! Interfaces, addresses and names.

mod dns;
mod functions;
