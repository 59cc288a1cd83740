//! The door on Unix: system calls.

pub mod accounts;
pub mod copy;
pub mod draft;
pub mod files;
pub mod interfaces;
pub mod os;
pub mod process;
pub mod removal;
pub mod supervise;
pub mod write;
