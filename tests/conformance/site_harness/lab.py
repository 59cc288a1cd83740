"""A site set up in the lab: hosts that stand for its roles in turn, and a controller with no route out."""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import stand_ins
from .description import FLEET_HOME, LAB, Role, Site
from .stand_ins import run, write

FLEET = LAB / "fleet"
FORMULAS = FLEET_HOME / "site-formulas"
SYSTEMD_LOCK = Path(tempfile.gettempdir()) / "conformance-systemd.lock"
FOR_SALT = Path(__file__).with_name("for_salt")
JOB_SECONDS = 600
TRUST = "/etc/ssl/certs/ca-certificates.crt"
# `fleet run` has mounts of its own. There the tree is read-only, at the same path wherever it was checked out.
ENTER = f"""mount --bind -o ro "$1" "$2/$3"; mount --bind -o ro "$4" "$2/formulas"; mount --bind "$2/web/ca.pem" {TRUST}
    mount --rbind "$2" /srv; cd /srv; shift 4; exec "$@" """
ENVIRONMENT = {
    "PATH": f"{FOR_SALT}/bin:{os.environ['PATH']}", "HOME": "/srv/home", "LANG": "C.UTF-8", "PYTHONWARNINGS": "ignore",
    "SSL_CERT_FILE": TRUST, "REQUESTS_CA_BUNDLE": TRUST, "AWS_CA_BUNDLE": TRUST,
    # With these, boto never looks for a cloud's metadata service.
    "AWS_ACCESS_KEY_ID": "stand-in", "AWS_SECRET_ACCESS_KEY": "stand-in", "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass(frozen=True)
class Lab:
    site: Site
    tree: Path
    program: Path
    fleet: str
    fleet_folder: Path
    host: str

    @property
    def srv(self) -> Path:
        """What the controller sees as /srv."""
        return self.site.cache / "srv"

    @property
    def host_root(self) -> Path:
        return self.fleet_folder / "hosts" / self.host / "root"

    @property
    def config(self) -> Path:
        return self.fleet_folder / f"config-{self.host}"

    @property
    def low_state(self) -> Path:
        """Where for_salt/bin/scp leaves it."""
        return self.fleet_folder / f"{self.host}.json"

    def on_controller(self, *argv: str | Path) -> subprocess.CompletedProcess[str]:
        enter = ["sh", "-ec", ENTER, "-", self.tree, self.srv, self.site.mounted_as, FORMULAS]
        env = ENVIRONMENT | {"LOW_STATE": str(self.low_state)}
        return subprocess.run([FLEET, "run", self.fleet, *enter, *argv], env=env, capture_output=True, text=True,
                              errors="replace", stdin=subprocess.DEVNULL, timeout=JOB_SECONDS, check=False)

    def must(self, *argv: str | Path) -> str:
        if (done := self.on_controller(*argv)).returncode:
            raise RuntimeError(f"{argv[0]} failed on the controller: {(done.stdout + done.stderr)[-1500:]}")
        return done.stdout

    def configure(self, role: Role, options: dict[str, Any]) -> None:
        # Two runs of salt-ssh that make their key in one folder at once trip over each other.
        master = {"root_dir": "/srv", "cachedir": f"state/{self.program.name}", "pki_dir": f"state/pki-{self.host}",
                  "ssh_options": [f"UserKnownHostsFile={self.fleet_folder}/known_hosts"]}
        write(self.config / "master", master | self.site.master | options)
        target = {"host": f"{self.host}.test", "user": self.site.login, "sudo": self.site.login != "root",
                  "priv": f"{self.fleet_folder}/id", "grains": self.site.grains | role.grains}
        write(self.config / "roster", {role.id: target})

    def ask(self, role: Role, options: dict[str, Any], *args: str) -> dict[str, Any]:
        """Run the program with a roster in which the host stands for `role`."""
        self.configure(role, options)
        self.low_state.unlink(missing_ok=True)
        for cached in self.host_root.glob("var/tmp/.*_salt/running_data/**/grains.cache.p"):  # It holds the last role's ID.
            cached.unlink()
        began = time.monotonic()
        done = self.on_controller(self.program, "-c", self.config, "--out=json", "--static", *args)
        try:
            returned = json.loads(done.stdout[done.stdout.find("{\n"):])  # What a tree's own code printed may come first.
        except ValueError:
            returned = {role.id: done.stdout + done.stderr}
        return {"exit": done.returncode, "return": returned.get(role.id, returned), "log": done.stderr,
                "seconds": round(time.monotonic() - began, 1),
                "low": json.loads(self.low_state.read_text()) if self.low_state.exists() else None}


def fetch_formulas(site: Site) -> None:
    FORMULAS.mkdir(parents=True, exist_ok=True)
    for repository, commit in site.formulas.items():
        if not (folder := FORMULAS / repository).exists():
            run("git", "clone", "-q", f"https://github.com/{repository}", folder)
            run("git", "checkout", "-q", commit, cwd=folder)


def append(path: Path, text: str) -> None:
    with path.open("a") as file:
        file.write(text)


def host_lines(site: Site) -> str:
    return "".join(f"10.77.0.1 {host}\n" for host in stand_ins.web_hosts(site))


def prepare_controller(lab: Lab) -> None:
    site = lab.site
    for folder in (site.mounted_as, "formulas", "home", "state/salt-ssh/proc"):
        (lab.srv / folder).mkdir(parents=True, exist_ok=True)
    if not (thin := lab.srv / "state/salt-ssh/thin").is_symlink():  # Salt takes many seconds to pack its thin anew.
        (shared := site.cache.parent / f"thin-of-{site.judge}").mkdir(exist_ok=True)
        thin.symlink_to(shared)
    stand_ins.write_files(site, lab.srv / "stand-ins")
    stand_ins.write_web(site, lab.tree, lab.srv / "web")
    append(Path(f"/etc/netns/{lab.fleet}-ctl/hosts"), host_lines(site))
    serve = [FLEET, "run", lab.fleet, sys.executable, Path(__file__).with_name("web.py"), lab.srv / "web"]
    with (site.cache / "web.log").open("w") as log:
        web = subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=log)  # `fleet down` ends it.
    if not (web.stdout and web.stdout.readline()):
        raise RuntimeError(f"the stand-in web server did not start: see {log.name}")
    lab.must("sh", "-ec", site.prepare)


def prepare_host(lab: Lab) -> None:
    authority = lab.srv / "web/ca.pem"
    stand_ins.offer_packages(lab.site, lab.host_root)
    append(lab.host_root / "etc/hosts", host_lines(lab.site))
    append(lab.host_root / TRUST.lstrip("/"), authority.read_text())
    append(lab.host_root / "etc/environment", f"REQUESTS_CA_BUNDLE={TRUST}\n")
    shutil.copy(authority, lab.host_root / "usr/local/share/ca-certificates/lab.crt")
    run(FLEET, "sh", lab.fleet, lab.host, f"set -e; export DEBIAN_FRONTEND=noninteractive; apt-get update -qq\n{lab.site.before}")


@contextmanager
def set_up(site: Site, tree: Path, program: Path, hosts: int) -> Iterator[list[Lab]]:
    """Gives one Lab for each host. With none, it gives one that has only its controller."""
    fetch_formulas(site)
    fleet = f"site{os.getpid()}"
    with SYSTEMD_LOCK.open("w") as lock:
        if hosts:  # Fleets that boot systemd share one control group.
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            folder = Path(run(FLEET, "up", fleet, str(hosts), "systemd").strip())
            labs = [Lab(site, tree, program, fleet, folder, f"h{number + 1}") for number in range(hosts or 1)]
            prepare_controller(labs[0])
            yield labs
        finally:
            run(FLEET, "down", fleet)
