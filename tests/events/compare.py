"""One tree under a real Salt master and minion, and under `brine --watch`: tags, outcome, speed and memory."""

import json
import random
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from lab import (
    KEYS,
    LAB,
    WORK,
    Bus,
    brine,
    configure,
    megabytes,
    on,
    processes,
    root,
    start_watch,
    wait_until,
    write,
)

HOME = KEYS.parents[1]
TREE = Path(__file__).resolve().parent / "tree"
REACTORS = {"salt/beacon/*/inotify/*": "mend", "salt/beacon/*/service/*": "restart", "salt/beacon/*/log/oom": "recover",
            "myco/deployed": "deployed"}
SETTINGS = {"file_roots": {"base": [str(TREE / "salt")]}, "pillar_roots": {"base": [str(TREE / "pillar")]},
            "reactor": [{tag: [f"salt://reactor/{name}.sls"]} for tag, name in REACTORS.items()]}
RIGHT = "workers = 8\n"
EDITS = 15
# The daemons' own housekeeping, and what each side says of the connection.
CHATTER = re.compile(r"JID|salt/auth|salt/key|(minion|resource)/refresh/.*|salt/presence/.*|salt/minion/web/start|minion_start"
                     r"|salt/event/.*|.* (saltutil.find_job|mine.update)")
# Each host has its own.
VARYING = {"ts", "jid", "diskusage", "memusage", "1m", "5m", "15m", "start_time", "duration"}
# Salt leaves a `_stamp` in a runner's arguments. A job's `pillar` is masked on brine's bus.
LEFT_OUT = {"_stamp", "pid", "__jid__", "pillar"}
# What these hold beside that is how Salt calls its own client.
ONLY_THESE = {"salt/job/JID/publish": {"fun", "arg", "tgt", "tgt_type", "jid", "user"}, "salt/run/JID/args": {"type", "tgt", "name"}}


@dataclass
class Side:
    host: str
    bus: Bus
    command: list

    def file(self, name: str) -> Path:
        return root(self.host) / "srv" / name


def prepare_hosts() -> None:
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "10", "-subj", "/CN=site.test",
                    "-addext", "subjectAltName=DNS:site.test", "-keyout", WORK / "site.key", "-out", WORK / "site.crt"],
                   check=True, capture_output=True)
    for host in ("h1", "h2"):
        on(host, "DEBIAN_FRONTEND=noninteractive apt-get install -y -qq cron 2>&1; systemctl start cron")
        write(root(host) / "srv/site.conf", RIGHT)
        # Salt's beacon passes over what is first written to an empty file.
        write(root(host) / "srv/app.log", "started\n")
        shutil.copy(WORK / "site.crt", root(host) / "srv")


def salts_event(line: str) -> tuple[str, dict]:
    tag, data = line.split("\t", 1)
    return tag, json.loads(data)


def start_salt() -> Side:
    write(WORK / "hub/master.d/tree.conf", SETTINGS | {"auto_accept": True})
    subprocess.run([LAB / "salt-master", "start"], check=True)
    bus = Bus([HOME / "peers/bin/salt-run", "-c", WORK / "hub", "state.event"], salts_event)
    write(root("h1") / "etc/salt/minion_id", "web")
    write(root("h1") / "etc/apt/sources.list.d/salt.list", "deb [trusted=yes] http://controller.test/deb stable main\n")
    on("h1", "apt-get update -qq 2>&1; apt-get install -y -qq salt-common 2>&1")
    library = root("h1") / "opt/saltstack/salt/lib"
    for package in ("OpenSSL", "cryptography"):
        shutil.rmtree(library / package, ignore_errors=True)
    shutil.copytree(HOME / "minion-libraries", library, dirs_exist_ok=True)
    on("h1", "apt-get install -y -qq salt-minion 2>&1; systemctl start salt-minion")
    bus.hear("salt/minion/web/start")
    return Side("h1", bus, [LAB / "salt-master", "salt"])


def start_brine() -> Side:
    configure({"web": "h2"}, SETTINGS)
    return Side("h2", start_watch()[1], brine())


def play(side: Side) -> dict:
    """Gives each beacon and reactor its cause. Returns what they have left on the host."""
    side.bus.hear("salt/beacon/web/cert_info/")
    side.file("site.conf").write_text("workers = 1\n")
    side.bus.hear("salt/job/*/ret/web", fun="state.apply")
    on(side.host, "systemctl stop cron")
    side.bus.hear("salt/beacon/web/service/cron", cron={"running": True})
    side.file("app.log").write_text("started\nall is well\nworker 3: out of memory\n")
    side.bus.hear("salt/run/*/ret", fun="runner.state.orchestrate")
    on(side.host, "apt-get install -y -qq tree 2>&1")
    side.bus.hear("salt/beacon/web/pkg/")
    subprocess.run([*side.command, "web", "state.sls", "deploy"], check=True, stdout=subprocess.DEVNULL)
    side.bus.hear("salt/run/*/ret", fun="runner.event.send")
    wait_until("the deployment is noted", side.file("deployed").exists)
    for schedule in ("by-interval", "by-cron"):
        side.bus.hear("salt/job/*/ret/web", schedule=schedule)
    files = {name: side.file(name).read_text() for name in ("site.conf", "recovered", "deployed")}
    return files | {"cron": on(side.host, "systemctl is-active cron")}


def steady(value: object) -> object:
    if isinstance(value, dict):
        return {key: "varies" if key in VARYING else steady(item) for key, item in value.items() if key not in LEFT_OUT}
    if isinstance(value, list):
        items = [steady(item) for item in value]
        return sorted(items, key=str) if all(isinstance(item, dict) and "ext_name" in item for item in items) else items
    return re.sub(r"\d{20}", "JID", value) if isinstance(value, str) else value


def first_of_each_kind(bus: Bus) -> dict[str, dict]:
    kinds = {f"{steady(tag)} {data.get('fun', '')}".strip(): steady(data) for tag, data in reversed(bus.events)}
    return {kind: data for kind, data in kinds.items() if not CHATTER.fullmatch(kind)}


def differences(salts: dict[str, dict], brines: dict[str, dict]) -> list[str]:
    found = [f"only one side has {kind}" for kind in salts.keys() ^ brines.keys()]
    for kind in salts.keys() & brines.keys():
        for key, value in salts[kind].items():
            if key in ONLY_THESE.get(kind.split()[0], {key}) and (own := brines[kind].get(key, "missing")) != value:
                found.append(f"{kind}: {key} is {value!r} in Salt, and {own!r} in brine")
    return sorted(found)


def seconds_to_repair(side: Side) -> float:
    # A minion looks once a second, and not while it thinks that states run.
    time.sleep(3 + random.random())
    side.file("site.conf").write_text("workers = 1\n")
    began = time.monotonic()
    wait_until("the repair", lambda: side.file("site.conf").read_text() == RIGHT, pause=0.002)
    return time.monotonic() - began


def idle_megabytes(host: str, word: str, measure: str) -> float:
    """The least of several looks, since a scheduled job may be running."""
    sums = []
    for _ in range(10):
        time.sleep(0.7)
        try:
            sums.append(sum(megabytes(pid, measure) for pid in processes(host, word)))
        except (OSError, StopIteration):
            continue
    return min(sums)


def main() -> None:
    prepare_hosts()
    salt, own = start_salt(), start_brine()
    outcomes = play(salt), play(own)
    kinds = first_of_each_kind(salt.bus), first_of_each_kind(own.bus)
    found = differences(*kinds)
    print(f"{len(kinds[0])} kinds of event under Salt, {len(kinds[1])} under brine", *found, f"outcome: {outcomes[0]}", sep="\n")

    times = [statistics.median(seconds_to_repair(side) for _ in range(EDITS)) for side in (salt, own)]
    print(f"from the edit to the repair, median of {EDITS}: Salt {times[0]:.3f} s, brine {times[1]:.3f} s")
    # The minion's processes share pages, which must count once.
    memory = idle_megabytes("h1", "saltstack", "Pss"), idle_megabytes("h2", "brine", "Rss")
    print(f"idle memory: the minion {memory[0]:.1f} MB, the thin {memory[1]:.1f} MB")
    assert outcomes[0] == outcomes[1] and not found, outcomes
    assert times[1] <= times[0] / 3 and 0 < memory[1] <= memory[0] / 10


main()
