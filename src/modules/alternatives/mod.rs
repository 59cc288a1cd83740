//! Which of several programs does a job.

mod functions;
mod groups;
mod states;
