//! What a module works with: the handles on a host, plans, the registry and the engine. It names no
//! module.

pub mod backup;
mod cache;
mod calls;
pub mod engine;
pub mod fetcher;
pub mod fields;
pub mod gpg;
pub mod grains;
pub mod host;
pub mod http;
#[cfg(feature = "controller")]
mod machineless;
pub mod manuals;
pub mod plan;
pub mod prelude;
pub mod providers;
pub mod python;
mod recode;
pub mod registry;
mod rendering;
pub mod restrictions;
pub mod scope;
pub mod sdb;
pub mod served;
mod sops;
pub mod source;
mod stand_in;
mod standalone;
pub mod templates;
pub mod tools;
pub mod user_command;
#[cfg(feature = "controller")]
pub mod vault;
pub mod verify;
#[cfg(any(windows, feature = "controller"))]
pub mod windows;
#[cfg(windows)]
pub mod windows_command;

pub use scope::{ASKING_STATE, Controller, DEVICE, INERT, Lack, REPLAY, Remote, Scope, Setup};
pub use standalone::standalone_scope;
