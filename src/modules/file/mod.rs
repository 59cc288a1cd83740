//! Files, folders and links.

pub mod edit;
mod functions;
mod labels;
pub mod ownership;
mod patch;
pub mod patterns;
mod states;
