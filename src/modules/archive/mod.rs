//! tar and zip archives.

mod functions;
mod states;
mod unpack;
