//! Kernel modules.

mod functions;
mod loaded;
mod states;
