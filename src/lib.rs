//! salt-ssh, rewritten in Rust. The crate exists for its programs, `brine` and `brine-thin`.

// Some of what both sides share is used by the controller alone.
#![cfg_attr(not(feature = "controller"), allow(dead_code, unused_imports))]

#[cfg(feature = "controller")]
mod cli;
#[cfg(feature = "controller")]
mod compile;
mod data;
#[cfg(feature = "controller")]
mod fileserver;
mod function;
#[cfg(feature = "controller")]
mod handoff;
#[cfg(feature = "controller")]
mod job;
mod modules;
#[cfg(feature = "controller")]
mod output;
#[cfg(feature = "controller")]
mod roster;
mod runtime;
mod secrets;
#[cfg(feature = "controller")]
mod settings;
#[cfg(feature = "controller")]
mod shim;
#[cfg(feature = "controller")]
mod ssh;
mod sys;
mod template;
mod thin;
mod wire;

#[doc(hidden)]
pub use thin::main as thin_main;

#[cfg(feature = "controller")]
#[doc(hidden)]
pub use cli::main;
