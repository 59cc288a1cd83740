//! SELinux's mode and file contexts.

mod functions;
mod policy;
mod states;
