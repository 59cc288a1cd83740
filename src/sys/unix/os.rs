//! The few system calls that the standard library lacks or marks unsafe.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::sync::LazyLock;

use anyhow::Result;
use nix::sys::signal::{SigHandler, Signal, signal};
use nix::sys::stat::{Mode, umask};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

use crate::sys::machine::Identity;

/// The umask that the process started with. Read once, since reading it means setting it.
pub static UMASK: LazyLock<u32> = LazyLock::new(|| {
    let mask = umask(Mode::from_bits_truncate(0o077));
    umask(mask);
    mask.bits() as _
});

/// Keeps the process alive when its terminal goes. A handler, unlike `SIG_IGN`, is not passed on to
/// commands.
pub fn outlive_hangups() -> Result<()> {
    extern "C" fn carry_on(_: libc::c_int) {}
    LazyLock::force(&UMASK);
    // SAFETY: the handler does nothing, so it is safe at any moment.
    unsafe { signal(Signal::SIGHUP, SigHandler::Handler(carry_on)) }?;
    Ok(())
}

/// As a thin does. If only a request's thread ended, the controller would wait for ever.
pub fn abort_on_panic() {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        std::process::abort();
    }));
}

/// glibc would map a heap for each thread, which takes longer than a short job's threads ever wait
/// for one another.
pub fn share_one_heap() {
    // SAFETY: it only sets a limit.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
}

/// Forks, and waits for the child. Returns whether it succeeded, or `None` in the child.
///
/// # Safety
///
/// The process must have no other thread, whose locks and half-made changes the child would
/// inherit.
pub unsafe fn fork_and_wait() -> Result<Option<bool>> {
    // SAFETY: the caller vouches that this is the only thread.
    let ForkResult::Parent { child } = unsafe { fork() }? else {
        return Ok(None);
    };
    loop {
        match waitpid(child, None) {
            Err(nix::Error::EINTR) => {}
            Ok(WaitStatus::Signaled(_, signal, _)) => anyhow::bail!("{signal} ended the job"),
            ended => return Ok(Some(matches!(ended?, WaitStatus::Exited(_, 0)))),
        }
    }
}

/// Makes a command start with no terminal to read from, in a process group of its own that can be
/// killed.
pub fn detach(command: &mut std::process::Command, identity: Option<Identity>, mask: Option<u32>) {
    static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());
    // Without `pre_exec`, the standard library can start it without copying this process.
    if identity.is_none() && mask.is_none() && !*HAS_TERMINAL {
        command.process_group(0);
        return;
    }
    let checked = |status: libc::c_int| {
        if status < 0 {
            Err(std::io::Error::last_os_error())
        } else {
            Ok(())
        }
    };
    // SAFETY: between fork and exec the closure makes only system calls, on memory that was set up
    // before the fork.
    unsafe {
        command.pre_exec(move || {
            checked(libc::setsid())?;
            if let Some(mask) = mask {
                libc::umask(mask as _);
            }
            if let Some(Identity { uid, gid, groups }) = &identity {
                checked(libc::setgroups(groups.len() as _, groups.as_ptr()))?;
                checked(libc::setgid(*gid))?;
                checked(libc::setuid(*uid))?;
            }
            Ok(())
        });
    }
}
