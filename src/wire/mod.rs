//! What the controller and the thin say to each other. Both come from one build, so the format has
//! no versions.

#[cfg(feature = "controller")]
mod census;
mod frame;
#[cfg(all(feature = "controller", any(test, fuzzing)))]
mod fuzz;
mod lowstate;
mod messages;

pub use frame::*;
pub use lowstate::*;
pub use messages::*;

/// In the bytes of every thin, so that a controller can tell one of its own release.
pub const RELEASE_MARK: &str = concat!("brine-thin ", env!("CARGO_PKG_VERSION"), "\n");

/// The first argument with which the controller starts itself as the thin of `--local`.
pub const SERVE_LOCALLY: &str = "--serve-locally";
/// The same, to stand in for the thin of a host that has only a shell.
pub const SERVE_THROUGH_SHELL: &str = "--serve-through-shell";
