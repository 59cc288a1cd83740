/* A thin aborts on a panic, and cancels no thread, so unwind tables would only be a fifth of the upload. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .text;
/* The standard library spawns a command in another folder without a fork only if this is linked. */
EXTERN(posix_spawn_file_actions_addchdir_np)
