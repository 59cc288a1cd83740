//! salt-ssh, rewritten in Rust. The crate exists for its programs, `brine` and `brine-thin`.

// Some of what both sides share is used by the controller alone.
#![cfg_attr(not(feature = "controller"), allow(dead_code, unused_imports))]
// `clippy.toml` keeps the host's side from reaching the machine but through `sys`. Tests and the
// controller may.
#![cfg_attr(test, allow(clippy::disallowed_methods, clippy::disallowed_types))]

#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod bus;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod cli;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod compile;
mod data;
#[cfg(feature = "controller")]
mod device;
mod fetch;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod fileserver;
mod function;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod handoff;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod job;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod lender;
mod modules;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod output;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod roster;
mod runtime;
mod secrets;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod settings;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod shim;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod ssh;
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod sys;
mod template;
mod thin;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod watch;
#[cfg(feature = "controller")]
#[allow(clippy::disallowed_methods, clippy::disallowed_types)]
mod web;
mod wire;

#[cfg(must_not_compile)]
#[path = "../tests/structure/dry_run.rs"]
mod dry_run;

#[cfg(fuzzing)]
pub use data::fuzz;

#[doc(hidden)]
pub use thin::main as thin_main;

#[cfg(feature = "controller")]
#[doc(hidden)]
pub use cli::main;
