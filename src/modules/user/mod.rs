//! Users, groups and passwords.

mod functions;
mod group_functions;
mod group_states;
mod shadow_functions;
mod states;
mod users;

pub use users::{hash_password, spell_sha256_crypt};
