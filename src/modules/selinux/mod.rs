//! SELinux's mode and file contexts.

mod booleans;
mod functions;
mod policy;
mod states;
