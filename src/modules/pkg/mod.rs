//! The system's packages and their repositories.

mod functions;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod packages;
mod repo_functions;
mod repo_states;
mod states;

use crate::runtime::providers::HasProviders;

inventory::submit! {
    HasProviders { module: "pkg", check: |host| host.packages().map(drop) }
}
