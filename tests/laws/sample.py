"""A state with its arguments and the host that it starts from, and one run of it inside a sandbox."""

import json
import subprocess
import tempfile
import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import faults
from sandbox import ENVIRONMENT, PROGRAM, Disk, disk, shell

# Logs, caches, locks and backups that brine or a system's tool keeps for itself.
BOOKKEEPING = ["/var/log", "/var/cache", "/var/backups", "/etc/*-", "/etc/.pwd.lock", "/root/.cache", "*/__pycache__",
               "/var/lib/dpkg", "/var/lib/apt/extended_states", "/var/lib/postgresql", "/var/lib/apache2", "/var/lib/mysql",
               "/var/lib/dnf", "/root/.rpmdb", "/root/.local", "/var/tmp", "/var/spool/cron/crontabs/root"]
STAND_INS = Path(__file__).resolve().parents[1] / "lab/stand-ins"
ROOTS = "cachedir: /run/cache, file_roots: {base: [/run/config/tree]}"
READ_ONLY = ["unshare", "-m", "sh", "-ec", 'mount -o remount,bind,ro /; exec "$@"', "sh"]


@dataclass
class Sample:
    title: str
    args: str
    names: list[str] = field(default_factory=list)
    setup: str = ""
    probe: str = ""
    files: dict[str, str] = field(default_factory=dict)
    exempt: dict[str, str] = field(default_factory=dict)
    breaks: str = ""
    subject: str = "--serve-locally"
    through: str = ""
    others: str = ""
    command: str = "--local state.apply"
    stand_ins: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        """The sandbox cannot see the lab's folder."""
        self.files = self.files | {name: (STAND_INS / name).read_text() for name in self.stand_ins}

    @property
    def function(self) -> str:
        return self.title.split()[0]

    def prepare(self) -> None:
        own = {"tree/sample.sls": f"{self.others}\nsample: {{{self.through or self.function}: [{self.args}]}}",
               "minion": f"{{id: lab, {ROOTS}}}", "master": f"{{{ROOTS}}}"}
        for name, text in (own | {f"tree/{name}": text for name, text in self.files.items()}).items():
            path = Path("/run/config", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        for name in self.stand_ins:
            shell(f"mkdir -p /srv/state; install /run/config/tree/{name} /usr/sbin; {name} link")
        shell(self.setup)

    def look(self) -> Disk:
        found = disk(lambda path: not any(fnmatch(path, pattern) for pattern in BOOKKEEPING))
        return found | ({"probe": shell(self.probe)} if self.probe else {})

    def may_change(self, path: str) -> bool:
        return path == "probe" or any(fnmatch(path, name) or fnmatch(path, f"{name}/*") for name in self.names)


@dataclass
class Run:
    status: int
    result: dict[str, Any]
    steps: list[str]

    @property
    def has_succeeded(self) -> bool:
        return self.status == 0

    @property
    def reports_change(self) -> bool:
        return self.result.get("result") is None or bool(self.result.get("changes"))

    def __str__(self) -> str:
        return str({key: self.result.get(key) for key in ("result", "comment", "changes")})


def apply(sample: Sample, *, test: bool = False, read_only: bool = False, counted: bool = False,
          fault: faults.Fault | None = None) -> Run:
    argv = [PROGRAM, "-c", "/run/config", "--out=json", *sample.command.split(), "sample", f"test={test}"]
    with tempfile.TemporaryFile("w+") as output:
        if counted or fault:
            status, steps = faults.run(argv, ENVIRONMENT, output.fileno(), sample.subject.encode(), fault)
        else:
            argv = READ_ONLY + argv if read_only else argv
            status, steps = subprocess.call(argv, env=ENVIRONMENT, stdout=output, stderr=subprocess.DEVNULL), []
        output.seek(0)
        # A fault may end the controller of an orchestration before it prints.
        [returned] = json.loads(output.read() or '{"": "no output"}').values()
    results = returned.values() if isinstance(returned, dict) else []
    failure = {"result": False, "comment": returned}
    return Run(status, next((it for it in results if it["__id__"] == "sample"), failure), steps)


def load(folder: Path) -> list[Sample]:
    """A file's keys that stand above its tables are those samples' defaults, and its `setup` runs before theirs."""
    samples = []
    for file in sorted(folder.glob("*.toml")):
        tables = tomllib.loads(file.read_text())
        shared = {key: tables.pop(key) for key in list(tables) if "." not in key}
        for title, own in tables.items():
            setup = f"{shared.get('setup', '')}\n{own.get('setup', '')}"
            samples.append(Sample(title, **shared | own | {"setup": setup}))
    return samples
