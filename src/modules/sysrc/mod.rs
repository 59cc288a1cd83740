//! FreeBSD's `rc.conf`.

mod functions;
mod states;
