//! The door on Unix: system calls.

pub mod accounts;
pub mod channel;
pub mod copy;
pub mod helpers;
pub mod lock;
pub mod metadata;
pub mod paths;
pub mod scratch;
pub mod draft;
pub mod files;
pub mod interfaces;
pub mod os;
pub mod process;
pub mod removal;
pub mod supervise;
pub mod write;
