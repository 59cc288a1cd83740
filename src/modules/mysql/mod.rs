//! MySQL's and MariaDB's databases, users and grants.

mod client;
mod database_states;
mod functions;
mod grant_states;
mod passwords;
mod privileges;
mod requirement;
mod user_states;
