//! Mounts, swap and fstab.

mod functions;
mod mounts;
mod states;
