//! Mounts, swap and fstab.

mod functions;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod mounts;
mod states;
