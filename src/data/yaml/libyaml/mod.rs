//! Safe handles on libyaml, which Salt uses too. Parsers of YAML 1.2 refuse files that it reads.
#![allow(unsafe_code)]

mod emitter;
mod parser;

pub use emitter::Emitter;
pub use parser::{Event, EventData, Mark, Parser, SyntaxError};

use std::ptr::NonNull;

/// Room for one of libyaml's structs. They point into themselves, so they must neither move nor
/// be owned by a `Box`, which claims to be the only pointer.
struct Pinned<T>(NonNull<std::mem::MaybeUninit<T>>);

impl<T> Pinned<T> {
    fn uninit() -> Pinned<T> {
        Pinned(NonNull::from(Box::leak(Box::new_uninit())))
    }

    fn pointer(&self) -> *mut T {
        self.0.as_ptr().cast()
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // SAFETY: the pointer is that of the box which `uninit` leaked.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}
