//! Authorised keys and known hosts.

mod auth_states;
mod functions;
mod keys;
mod known_host_states;
