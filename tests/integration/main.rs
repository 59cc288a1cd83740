//! Runs the `brine` program against SSH hosts on loopback. Needs neither root nor the lab.

#![allow(clippy::disallowed_methods, clippy::disallowed_types)]

mod command_line;
mod devices;
mod held;
#[path = "../../examples/demo/hosts.rs"]
mod hosts;
mod interrupting;
mod jobs;
mod local;
mod local_states;
mod lying_thin;
mod plans;
mod records;
mod reviewing;
mod runaway;
mod secrets;
mod site;
#[path = "../../src/device/stand_in.rs"]
mod stand_in;
mod watch;
