//! Options in INI files.

mod document;
mod functions;
mod states;
