//! MySQL's and MariaDB's databases, users and grants.

mod client;
mod functions;
mod states;
