//! Options in INI files.

mod document;
mod functions;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod states;
