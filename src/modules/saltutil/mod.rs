//! Copying a tree's modules to a minion. Here they travel with each job, so nothing is copied.

mod functions;
mod states;

use crate::runtime::prelude::*;

arguments! {
    pub struct Anything {
        /// They choose what to copy to a minion's cache, and there is no such cache.
        _args: Varargs,
        /// They choose what to copy to a minion's cache, and there is no such cache.
        _kwargs: Rest,
    }
}
