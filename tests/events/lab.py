"""What the checks of `brine --watch` share. They run as a fleet's controller, under tests/events/run."""

import fnmatch
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

BRINE = sys.argv[1]
NAME = os.environ["FLEET"]
WORK = Path(os.environ["CASE"])
LAB = Path(__file__).resolve().parents[1] / "lab"
KEYS = Path(subprocess.check_output([LAB / "fleet", "dir", NAME], text=True).strip())


def write(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def root(host: str) -> Path:
    return KEYS / "hosts" / host / "root"


def on(host: str, command: str) -> str:
    return subprocess.check_output([LAB / "fleet", "sh", NAME, host, command], text=True)


def wait_until(what: str, holds: Callable[[], object], seconds: float = 120, pause: float = 0.05) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(pause)


def configure(hosts: dict[str, str], master: dict) -> None:
    """`hosts` has the lab's name for each ID."""
    write(WORK / "roster", {id_: {"host": f"{host}.test", "priv": str(KEYS / "id")} for id_, host in hosts.items()})
    write(WORK / "master", {"root_dir": str(WORK), "known_hosts_file": str(KEYS / "known_hosts"), "borrow_salt": False} | master)


def brine(*words: str) -> list[str]:
    return [BRINE, "-c", str(WORK), *words]


def megabytes(pid: int, measure: str) -> float:
    lines = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{measure}:")) / 1024


def processes(host: str, word: str) -> list[int]:
    """Those of the host whose program has the word in its path."""
    pids = subprocess.check_output(["ip", "netns", "pids", f"{NAME}-{host}"], text=True).split()
    return [int(pid) for pid in pids if word in os.path.realpath(f"/proc/{pid}/exe")]


def brines_event(line: str) -> tuple[str, dict]:
    event = json.loads(line)
    return event["tag"], event["data"]


class Bus:
    """All the events that a command prints."""

    def __init__(self, command: list, parse: Callable[[str], tuple[str, dict]] = brines_event) -> None:
        self.events: list[tuple[str, dict]] = []
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        threading.Thread(target=lambda: self.events.extend(map(parse, self.process.stdout)), daemon=True).start()

    def heard(self, glob: str, **fields: object) -> list[dict]:
        return [data for tag, data in self.events[:] if fnmatch.fnmatchcase(tag, glob) and fields.items() <= data.items()]

    def hear(self, glob: str, **fields: object) -> dict:
        wait_until(f"{glob} {fields}", lambda: self.heard(glob, **fields))
        return self.heard(glob, **fields)[0]


def start_watch() -> tuple[subprocess.Popen, Bus]:
    log = WORK / "watch.log"
    watch = subprocess.Popen(brine("--watch", "*"), stderr=log.open("w"))
    wait_until("the watch has dialled", lambda: "sent" in log.read_text())
    return watch, Bus(brine("--events"))
