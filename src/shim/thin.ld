/* A thin aborts on a panic, and cancels no thread, so unwind tables would only be a fifth of the upload. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
/* Without them the unwinder aborts, and RUST_BACKTRACE on a host calls it for every error. Any call that just returns
   leaves the backtrace empty. */
_Unwind_Backtrace = getpid;
/* The standard library spawns a command in another folder without a fork only if this is linked. */
EXTERN(posix_spawn_file_actions_addchdir_np)
