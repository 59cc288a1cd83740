//! Reading grains, and keeping one's own in `/etc/salt/grains`.

mod changing;
mod reading;
mod states;
mod stored;
