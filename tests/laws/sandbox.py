"""A throwaway copy of the lab's image, with namespaces of its own, that knows what changed in it."""

import ctypes
import hashlib
import os
import pickle
import signal
import stat
import subprocess
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")
# What is at each path that was touched. None is nothing.
Disk = dict[str, str | None]

MOUNTS, NETWORK, PROCESSES, NAMES, IPC = 0x20000, 0x40000000, 0x20000000, 0x04000000, 0x08000000
DROP_CAPABILITY = 24
# The kernel is shared: no modules, raw devices, reboot or clock.
DANGEROUS = (16, 17, 22, 25)
UPPER, PRISTINE = "/run/upper", "/run/pristine"
PROGRAM = "/run/brine"
ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin", "HOME": "/root", "SHELL": "/bin/sh"}
ENTER = r"""
cd "$1"; lower=$2 upper=$3; mount --make-rprivate /; mount -t tmpfs -o size=2g scratch .; cd "$1"; mkdir root upper work empty
work=${upper:+$upper.work}; upper=${upper:-upper}
mount -t overlay overlay -o "lowerdir=$lower,upperdir=$upper,workdir=${work:-work}" root
mount -t proc proc root/proc; mount --bind -o ro root/proc/sys root/proc/sys
mount --bind root/proc/sys/net root/proc/sys/net; mount -o remount,bind,rw root/proc/sys/net
for own in run tmp dev/shm; do mount -t tmpfs -o size=512m own root/$own; done
chmod 755 root/run; mkdir root/run/upper root/run/pristine root/run/old root/run/lock; : >root/run/brine
mount --bind "$upper" root/run/upper; mount --bind -o ro "$4" root/run/brine
mount -t overlay overlay -o "lowerdir=$lower:empty" root/run/pristine
hostname lab; ip link set lo up; cd root; pivot_root . run/old
"""

libc = ctypes.CDLL(None, use_errno=True)


def checked(status: int) -> None:
    if status < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def shell(script: str) -> str:
    """Through a file, since a daemon that the script starts would hold a pipe open."""
    with tempfile.TemporaryFile("w+") as said:
        status = subprocess.call(["sh", "-ec", script], env=ENVIRONMENT, cwd="/", stdout=said, stderr=said)
        said.seek(0)
        if status:
            raise RuntimeError(f"`{script}` failed: {said.read()}")
        return said.read()


def within(layers: list[Path], program: Path, work: Callable[[], Result], keep: Path | None = None,
           seconds: int = 90) -> Result:
    """Runs `work` as the first process of a new sandbox. What it writes goes to `keep`, or is discarded."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as answer:
        if (child := os.fork()) == 0:
            try:
                checked(libc.unshare(MOUNTS | NETWORK | PROCESSES | NAMES | IPC))
                if os.fork():
                    os.wait()
                    os._exit(0)
                enter(folder, layers, program, keep)
                # So a hang ends with a traceback.
                signal.signal(signal.SIGALRM, signal.default_int_handler)
                signal.alarm(seconds)
                pickle.dump((work(), None), answer)
            except BaseException:  # noqa: BLE001
                pickle.dump((None, traceback.format_exc()), answer)
            answer.flush()
            os._exit(0)
        os.waitpid(child, 0)
        answer.seek(0)
        result, failure = pickle.load(answer)
    if failure:
        raise RuntimeError(failure)
    return result


def enter(folder: str, layers: list[Path], program: Path, keep: Path | None) -> None:
    lower = ":".join(map(str, layers))
    subprocess.run(["sh", "-ec", ENTER, "sh", folder, lower, keep or "", program], check=True)
    os.chdir("/")
    checked(libc.umount2(b"/run/old", 2))
    tempfile.tempdir = "/tmp"
    os.umask(0o022)
    for capability in DANGEROUS:
        checked(libc.prctl(DROP_CAPABILITY, capability, 0, 0, 0))


def describe(path: str) -> str | None:
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    head = f"{stat.filemode(found.st_mode)} {found.st_uid}:{found.st_gid}"
    if stat.S_ISLNK(found.st_mode):
        return f"{head} {os.readlink(path)}"
    lists = [os.getxattr(path, name) for name in sorted(os.listxattr(path)) if "posix_acl" in name]
    content = Path(path).read_bytes() if stat.S_ISREG(found.st_mode) else b""
    return f"{head} {len(content)} bytes {hashlib.sha256(b''.join([content, *lists])).hexdigest()[:12]}"


def disk(is_watched: Callable[[str], bool]) -> Disk:
    """The watched paths at which the sandbox differs from its layers."""
    differing: Disk = {}
    for folder, folders, files in os.walk(UPPER):
        above = folder.removeprefix(UPPER)
        folders[:] = [name for name in folders if is_watched(f"{above}/{name}")]
        for path in filter(is_watched, (f"{above}/{name}" for name in folders + files)):
            if (now := describe(path)) != describe(PRISTINE + path):
                differing[path] = now
    return differing
