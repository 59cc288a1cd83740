"""50 hosts under one watch, while sshd restarts and links are cut.

Each host's log gets a line a second, which holds its own time. Each line must reach the bus once, or lie in a
reported gap.
"""

import contextlib
import random
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime

from lab import (
    NAME,
    WORK,
    Bus,
    configure,
    megabytes,
    on,
    processes,
    root,
    start_watch,
    wait_until,
    write,
)

SECONDS = int(60 * float(sys.argv[2] if sys.argv[2:] else 30))
HOSTS = [f"h{n}" for n in range(1, 51)]
SLOT = 30
PILLAR = {
    "beacons": {"log": [{"file": "/srv/log"}, {"tags": {"line": {"regex": "."}}}]},
    "schedule": {"count": {"function": "file.append", "args": ["/srv/count", "ran"], "cron": f"* * * * * */{SLOT}"}},
}
# One line in a hundred gets a reaction.
REACTION = "{% if data.raw.endswith('00') %}note: {local.state.apply: [tgt: {{ data.id }}, arg: [note]]}{% endif %}"


def set_up() -> None:
    configure({host: host for host in HOSTS}, {
        "file_roots": {"base": [str(WORK / "salt")]}, "pillar_roots": {"base": [str(WORK / "pillar")]},
        "reactor": [{"salt/beacon/*/log/line": ["salt://reaction.sls"]}]})
    write(WORK / "pillar/top.sls", {"base": {"*": ["watch"]}})
    write(WORK / "pillar/watch.sls", PILLAR)
    write(WORK / "salt/reaction.sls", REACTION)
    write(WORK / "salt/note.sls", "/srv/note: {file.managed: [contents: '{{ grains.id }}']}")
    for host in HOSTS:
        for name in ("log", "count"):
            write(root(host) / "srv" / name, "")


def set_link(host: str, state: str) -> None:
    subprocess.run(["ip", "-n", f"{NAME}-ctl", "link", "set", host, state], check=True)


def restart_sshd(host: str) -> None:
    """It is the host's first process. Its sessions end too, as they do in a reboot."""
    on(host, "kill -HUP 1; kill $(ps -o pid= --ppid 1) 2>/dev/null; true")


def largest_thin() -> float:
    sizes = [0.0]
    for pid in (pid for host in HOSTS[:5] for pid in processes(host, "brine")):
        with contextlib.suppress(OSError, StopIteration):
            sizes.append(megabytes(pid, "Rss"))
    return max(sizes)


def disturb(watch: subprocess.Popen) -> tuple[dict[str, list[str]], list[tuple[float, float]], Counter]:
    """Returns each host's lines, the memory of the watch and of a thin over time, and what was done."""
    chance, began = random.Random(1), time.monotonic()
    written, memory, done, mended_at = defaultdict(list), [], Counter(), {}
    for second in range(SECONDS):
        time.sleep(max(0, began + second - time.monotonic()))
        for host in HOSTS:
            with (root(host) / "srv/log").open("a") as log:
                written[host].append(f"{time.time():.6f}")
                log.write(written[host][-1] + "\n")
        host = chance.choice(HOSTS)
        if second % 10 == 0:
            restart_sshd(host)
            done["restarts of sshd"] += 1
        elif second % 10 == 5:
            set_link(host, "down")
            mended_at[host] = second + chance.randint(2, 90)
            done["cut links"] += 1
        elif second % 10 == 8:
            memory.append((megabytes(watch.pid, "Rss"), largest_thin()))
        for host in [host for host, due in mended_at.items() if due <= second or second == SECONDS - 1]:
            set_link(host, "up")
            del mended_at[host]
    return written, memory, done


def check_lines(bus: Bus, written: dict[str, list[str]]) -> None:
    lost = gaps = 0
    for host, lines in written.items():
        heard = Counter(event["raw"] for event in bus.heard(f"salt/beacon/{host}/log/line"))
        spans = [[datetime.fromisoformat(gap[end]).timestamp() for end in ("since", "until")] for gap in bus.heard(f"brine/gap/{host}")]
        missing = [float(line) for line in lines if not heard[line]]
        unreported = [then for then in missing if not any(since <= then <= until for since, until in spans)]
        assert not unreported, f"{host} lost the lines {unreported} outside its gaps {spans}"
        assert all(heard[line] <= 1 for line in lines), f"{host} told a line twice"
        lost, gaps = lost + len(missing), gaps + len(spans)
    print(f"{sum(map(len, written.values()))} lines: {lost} were lost, all within the {gaps} reported gaps")
    assert lost, "nothing was lost, so nothing was shown"


def check_schedules(bus: Bus) -> None:
    total = 0
    for host in HOSTS:
        jids = [job["jid"] for job in bus.heard(f"salt/job/*/ret/{host}", schedule="count")]
        slots = Counter(datetime.strptime(jid[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp() // SLOT for jid in jids)
        runs = (root(host) / "srv/count").read_text().count("ran")
        assert max(slots.values()) == 1 and 0 < runs <= len(jids), f"{host} ran {runs} times, for the jobs {jids}"
        total += runs
    print(f"{total} scheduled runs, none twice; {len(bus.heard('brine/schedule/*/skipped'))} skipped and reported")


def check_memory(memory: list[tuple[float, float]]) -> None:
    sixth = len(memory) // 6
    for name, sizes in zip(("the watch", "the largest of five thins"), zip(*memory, strict=True), strict=True):
        medians = [statistics.median(sizes[n * sixth:(n + 1) * sixth]) for n in range(6)]
        print(f"MB of {name}, by sixths of the run:", *(f"{size:.1f}" for size in medians))
        assert 0 < medians[-1] <= 1.1 * medians[1]


def main() -> None:
    set_up()
    watch, bus = start_watch()
    wait_until("all are present", lambda: (WORK / "watch.log").read_text().count(": present") == len(HOSTS))
    written, memory, done = disturb(watch)
    print(f"{SECONDS} s, {dict(done)}, {len(bus.heard('salt/job/*/new', fun='state.apply'))} reactions")

    def all_are_back() -> bool:
        for host in HOSTS:
            with (root(host) / "srv/log").open("a") as log:
                log.write("end\n")
        return len({event["id"] for event in bus.heard("salt/beacon/*", raw="end")}) == len(HOSTS)

    wait_until("all hosts are back", all_are_back, pause=2)
    watch.terminate()
    assert (watch.wait(120), bus.process.wait(10)) == (0, 0)
    check_memory(memory)
    check_schedules(bus)
    check_lines(bus, written)


main()
