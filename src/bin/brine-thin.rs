#[expect(unsafe_code)]
fn main() -> std::process::ExitCode {
    // SAFETY: nothing has run yet that could start a thread.
    unsafe { brine::thin_main() }
}

/// Stands for the unwinder's own, which aborts without the tables that `thin.ld` discards. Seeing
/// that it walks no frame, the optimiser drops all the code that would name frames.
#[cfg(no_unwind_tables)]
#[expect(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn _Unwind_Backtrace(_each_frame: *const (), _argument: *const ()) -> i32 {
    const END_OF_STACK: i32 = 5;
    END_OF_STACK
}

/// The standard library asks this only to word a stack overflow, and does without. glibc's reads
/// `/proc/self/maps` at each start, and brings all of `scanf` with it.
#[cfg(all(no_unwind_tables, target_env = "gnu"))]
#[expect(unsafe_code)]
#[unsafe(no_mangle)]
extern "C" fn pthread_getattr_np(_thread: usize, _attributes: *mut ()) -> i32 {
    libc::ENOSYS
}
