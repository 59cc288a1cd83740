//! The system's packages and their repositories.

#[cfg(unix)]
mod functions;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod packages;
#[cfg(unix)]
mod repo_functions;
#[cfg(unix)]
mod repo_states;
#[cfg(unix)]
mod states;
#[cfg(windows)]
mod windows;

use crate::runtime::providers::HasProviders;

#[cfg(unix)]
inventory::submit! {
    HasProviders { module: "pkg", check: |host| host.packages().map(drop) }
}
