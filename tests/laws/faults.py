"""Runs a program, and makes the Nth of its writes and commands fail, or kills it there. It uses libseccomp."""

import ctypes
import errno
import os
import select
import signal
import socket
import stat
from dataclasses import dataclass
from pathlib import Path

ALLOW, NOTIFY, CONTINUE = 0x7FFF0000, 0x7FC00000, 1
NO_NEW_PRIVILEGES = 3
# Each with the place of the descriptor that it writes to.
WRITES = {"write": 0, "writev": 0, "pwrite64": 0, "sendfile": 0, "copy_file_range": 2}
# Each with the place of its flags.
OPENS = {"open": 1, "openat": 2}
CHANGES = ["chmod", "chown", "execve", "fchmod", "fchmodat", "fchown", "fchownat", "fdatasync", "fremovexattr",
           "fsetxattr", "fsync", "ftruncate", "lchown", "link", "linkat", "lsetxattr", "mkdir", "mkdirat", "mknod",
           "mknodat", "rename", "renameat", "renameat2", "rmdir", "setxattr", "symlink", "symlinkat", "unlink",
           "unlinkat", "utimensat"]


class Request(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint64), ("pid", ctypes.c_uint32), ("flags", ctypes.c_uint32),
                ("number", ctypes.c_int), ("arch", ctypes.c_uint32), ("place", ctypes.c_uint64),
                ("arguments", ctypes.c_uint64 * 6))


class Response(ctypes.Structure):
    _fields_ = (("id", ctypes.c_uint64), ("value", ctypes.c_int64), ("error", ctypes.c_int32),
                ("flags", ctypes.c_uint32))


seccomp = ctypes.CDLL("libseccomp.so.2", use_errno=True)
# It answers no request until it has asked what the kernel supports.
seccomp.seccomp_api_get()
seccomp.seccomp_init.restype = ctypes.c_void_p
NUMBERS = {seccomp.seccomp_syscall_resolve_name(name.encode()): name for name in [*WRITES, *OPENS, *CHANGES]}


@dataclass(frozen=True)
class Fault:
    step: int
    kills: bool


def load_filter() -> int:
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    seccomp.seccomp_attr_set(rules, NO_NEW_PRIVILEGES, 0)
    for number in NUMBERS:
        # A negative one is a call that this processor lacks.
        if number >= 0:
            seccomp.seccomp_rule_add(rules, NOTIFY, number, 0)
    if status := seccomp.seccomp_load(rules):
        raise OSError(-status, "the kernel refuses the seccomp filter")
    return seccomp.seccomp_notify_fd(rules)


def is_step(request: Request, subject: bytes) -> bool:
    name, process = NUMBERS[request.number], Path(f"/proc/{request.pid}")
    try:
        if subject not in (process / "cmdline").read_bytes():
            return False
        if name in WRITES:
            return stat.S_ISREG((process / f"fd/{request.arguments[WRITES[name]]}").stat().st_mode)
    except (FileNotFoundError, ProcessLookupError):
        return False
    return name not in OPENS or bool(request.arguments[OPENS[name]] & (os.O_CREAT | os.O_TRUNC))


def start(argv: list[str], environment: dict[str, str], output: int) -> tuple[int, int]:
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if (pid := os.fork()) == 0:
            try:
                os.dup2(output, 1)
                os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
                socket.send_fds(theirs, [b"."], [load_filter()])
                os.execve(argv[0], argv, environment)
            finally:
                os._exit(127)
        theirs.close()
        return pid, socket.recv_fds(ours, 1, 1)[1][0]


def run(argv: list[str], environment: dict[str, str], output: int, subject: bytes,
        fault: Fault | None) -> tuple[int, list[str]]:
    """The exit status, and the steps of the processes whose command line holds `subject`."""
    pid, listener = start(argv, environment, output)
    ended, steps, has_started = os.pidfd_open(pid), [], False
    while ended not in select.select([listener, ended], [], [])[0]:
        request = Request()
        if seccomp.seccomp_notify_receive(listener, ctypes.byref(request)):
            if ctypes.get_errno() in (errno.ENOENT, errno.EINTR):
                continue
            raise OSError(ctypes.get_errno(), "cannot receive a seccomp request")
        response = Response(id=request.id, flags=CONTINUE)
        if has_started and is_step(request, subject):
            steps.append(NUMBERS[request.number])
            if fault and fault.step == len(steps):
                # Before `execve` the process is the command's, which so fails by a signal.
                if fault.kills:
                    os.kill(request.pid, signal.SIGKILL)
                response = Response(id=request.id, error=-errno.EIO)
        has_started |= NUMBERS[request.number] == "execve"
        seccomp.seccomp_notify_respond(listener, ctypes.byref(response))
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), steps
