//! The one door to the machine.

pub mod http_client;
pub mod names;
mod query;
pub mod unix;
