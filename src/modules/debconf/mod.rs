//! The answers to Debian packages' questions.

mod functions;
mod selections;
mod states;
