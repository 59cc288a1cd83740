"""`brine --local`, given many cases in one run."""

import json
import os
import re
import subprocess
from typing import Any

import config
import disk
from model import FILE_ROOT, MARK, ROOT, Answer, Case, Result, results_of

PROGRAM = "/opt/brine"
WAITING = "/srv/waiting"
SLOT = re.compile(r"b(\d{7})_")
# These reach beyond their own case: they stop the run, or move a state to its start or end.
UNSOCIABLE = ("failhard", "order", "listen", "listen_in")


def needs_own_run(case: Case) -> bool:
    return any(key in state.args for state in case.states for key in UNSOCIABLE)


def swap(slot: int, count: int) -> dict[str, Any]:
    """A state that puts the last case's tree away and the next in its place. A guard runs in a dry run too."""
    moves = [f"mv -T {ROOT} {WAITING}/{slot - 1}"] + [f"mv -T {WAITING}/{slot} {ROOT}"] * (slot < count)
    return {f"swap{slot}": {"test.nop": [{"onlyif": " && ".join(moves)}]}}


class Brine:
    def __init__(self) -> None:
        # The cases of one run share their paths, and are not each other's earlier states.
        self.config = config.write("brine", test_foresight=False)

    def ask(self, cases: list[Case]) -> list[Answer]:
        runs: dict[object, list[int]] = {}
        for at, case in enumerate(cases):
            runs.setdefault(f"own {at}" if needs_own_run(case) else case.test, []).append(at)
        answers: dict[int, Answer] = {}
        for places in runs.values():
            answers |= zip(places, self.together([cases[at] for at in places]), strict=True)
        return [answers[at] for at in range(len(cases))]

    def together(self, cases: list[Case]) -> list[Answer]:
        marks = [f"b{slot:07}_" for slot in range(len(cases))]
        sls: dict[str, Any] = {}
        for slot, (case, mark) in enumerate(zip(cases, marks, strict=True)):
            disk.plant(f"{WAITING}/{slot}" if slot else ROOT, case.tree)
            disk.plant(f"{FILE_ROOT}/{mark}", case.served)
            states = {state.id: {state.function: [{key: value} for key, value in state.args.items()]} for state in case.states}
            sls |= json.loads(json.dumps(states).replace(MARK, mark))
            if len(cases) > 1:
                sls |= swap(slot + 1, len(cases))
        returned = self.apply(sls, cases[0].test)
        answers = None
        if len(cases) == 1:
            answers = [Answer(unmarked(returned), disk.read(ROOT))]
        elif isinstance(returned, dict) and not os.path.exists(ROOT):
            own: list[dict[str, Any]] = [{} for _ in cases]
            for tag, result in returned.items():
                if slot_of := SLOT.search(tag):
                    own[int(slot_of[1])][tag] = result
            answers = [Answer(unmarked(results), disk.read(f"{WAITING}/{slot}")) for slot, results in enumerate(own)]
        for folder in (ROOT, WAITING, *(f"{FILE_ROOT}/{mark}" for mark in marks)):
            disk.clear(folder)
        # One case that does not compile, or crashes, takes the others with it.
        half = len(cases) // 2
        return answers or self.together(cases[:half]) + self.together(cases[half:])

    def apply(self, sls: dict[str, Any], test: bool) -> Any:
        """The results, the errors of a tree that does not compile, or else a text."""
        with open(f"{FILE_ROOT}/case.sls", "w") as file:
            file.write("#!yaml\n" + json.dumps(sls, ensure_ascii=False, indent=0))
        command = [PROGRAM, "--local", "-c", self.config, "--out=json", "--show-secrets", "state.apply", "case", f"test={test}"]
        ran = subprocess.run(command, capture_output=True, timeout=300, check=False)
        try:
            returned = json.loads(ran.stdout)["local"]
        except ValueError:
            returned = ran.stderr.decode(errors="replace")
        return returned if isinstance(returned, dict | list) else str(returned)


def unmarked(returned: Any) -> list[Result]:
    if isinstance(returned, str):
        return [Result("(no answer)", False, {}, returned)]
    return results_of(json.loads(SLOT.sub(MARK, json.dumps(returned))))
