//! Mounts, swap and fstab.

mod fstab_states;
mod functions;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod mounts;
mod states;
