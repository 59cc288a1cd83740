//! The second wall. The door leads to the host, and on Linux the kernel sees to it that nothing else
//! in this process can open, change or run a file of the controller, or reach its network.

use anyhow::Result;

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub fn enter() -> Result<()> {
    Ok(())
}

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub fn enter() -> Result<()> {
    use anyhow::Context;
    use libc::*;
    use seccompiler::{
        BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
        SeccompRule,
    };

    #[rustfmt::skip]
    let refused = [
        SYS_execve, SYS_execveat, SYS_openat, SYS_openat2, SYS_readlinkat, SYS_unlinkat, SYS_renameat2,
        SYS_mkdirat, SYS_mknodat, SYS_linkat, SYS_symlinkat, SYS_fchmodat, SYS_fchownat, SYS_truncate,
        SYS_utimensat, SYS_setxattr, SYS_lsetxattr, SYS_kill, SYS_ptrace, SYS_mount,
    ];
    #[rustfmt::skip]
    #[cfg(target_arch = "x86_64")]
    let refused = refused.into_iter().chain([
        SYS_open, SYS_creat, SYS_readlink, SYS_unlink, SYS_rename, SYS_renameat, SYS_mkdir, SYS_rmdir,
        SYS_mknod, SYS_link, SYS_symlink, SYS_chmod, SYS_chown, SYS_lchown,
    ]);
    let of_network =
        SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, AF_UNIX as u64)?;
    let rules = IntoIterator::into_iter(refused).map(|call| (call, Vec::new()));
    let rules = rules.chain([(SYS_socket, vec![SeccompRule::new(vec![of_network])?])]);
    let processor = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(
        rules.collect(),
        SeccompAction::Allow,
        SeccompAction::Errno(EPERM as u32),
        processor,
    )?;
    seccompiler::apply_filter(&BpfProgram::try_from(filter)?)
        .context("cannot confine the process that stands in for the thin")
}
