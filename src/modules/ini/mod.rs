//! Options in INI files.

pub mod document;
mod functions;
mod states;
