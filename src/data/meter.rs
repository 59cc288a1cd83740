//! Counts the work that each thread does and the memory that it holds. Unlike a clock, it gives the
//! same on a slow or busy machine.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// Copying or reading so many bytes is as much work as one small allocation.
pub const BYTES_PER_EFFORT: usize = 128;

thread_local! {
    static EFFORT: Cell<u64> = const { Cell::new(0) };
    static HELD: Cell<i64> = const { Cell::new(0) };
}

pub fn effort() -> u64 {
    EFFORT.get()
}

/// Bytes. Only differences mean anything, since one thread may free what another made.
pub fn held() -> i64 {
    HELD.get()
}

pub fn add_effort(amount: usize) {
    EFFORT.set(EFFORT.get() + amount as u64);
}

/// Counts `work` as this much effort, whatever it takes.
pub fn at_flat_rate<T>(amount: usize, work: impl FnOnce() -> T) -> T {
    let before = effort();
    let done = work();
    EFFORT.set(before + amount as u64);
    done
}

struct Metered;

#[global_allocator]
static ALLOCATOR: Metered = Metered;

fn resized(from: usize, to: usize) {
    add_effort(1 + to.saturating_sub(from) / BYTES_PER_EFFORT);
    HELD.set(HELD.get().wrapping_add(to as i64 - from as i64));
}

// SAFETY: every call goes on to the system's allocator as it is, and counting allocates nothing.
#[expect(unsafe_code)]
unsafe impl GlobalAlloc for Metered {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        resized(0, layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        resized(0, layout.size());
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        resized(layout.size(), size);
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get().wrapping_sub(layout.size() as i64));
        unsafe { System.dealloc(block, layout) }
    }
}
