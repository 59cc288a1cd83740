//! The door on Unix: system calls.

pub mod accounts;
pub mod channel;
pub mod copy;
pub mod draft;
pub mod files;
pub mod helpers;
pub mod interfaces;
pub mod lock;
pub mod metadata;
#[cfg(target_os = "linux")]
pub mod notices;
pub mod os;
pub mod paths;
pub mod process;
pub mod removal;
pub mod scratch;
pub mod supervise;
pub mod write;
