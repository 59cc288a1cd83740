"""The five laws, judged for one sample."""

import random
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from faults import Fault
from sample import Run, Sample, apply
from sandbox import Disk

DRAFT = re.compile(r"/\.brine-[^/]*~(/|$)")
UNTOUCHED = "as in the image"
Breach = tuple[str, str]
Sandbox = Callable[[Callable[[], Any]], Any]


@dataclass
class Course:
    """A run without faults: what it changed, and its steps."""

    changes: Disk
    steps: list[str]
    breaches: list[Breach]


def all_differences(one: Disk, other: Disk) -> list[str]:
    return sorted(path for path in one | other if one.get(path, "") != other.get(path, ""))


def differences(one: Disk, other: Disk) -> list[str]:
    """Any real run may refresh the package lists."""
    return [path for path in all_differences(one, other) if not path.startswith("/var/lib/apt/lists")]


def since(before: Disk, now: Disk) -> Disk:
    """Only this is compared between sandboxes, as a setup may leave times and keys of its own."""
    return {path: now.get(path, UNTOUCHED) for path in differences(before, now)}


def without_faults(sample: Sample) -> Course:
    sample.prepare()
    before, breaches = sample.look(), []

    def demand(law: str, holds: object, complaint: str) -> None:
        breaches.extend([] if holds else [(law, complaint)])

    confined, dry = apply(sample, test=True, read_only=True), apply(sample, test=True)
    demand("1-read-only", confined.result.get("result") == dry.result.get("result"), f"read-only: {confined}, else: {dry}")
    demand("1", not (written := all_differences(before, sample.look())), f"the dry run changed {written}")

    real, after = apply(sample, counted=True), sample.look()
    changed = differences(before, after)
    demand("sample", real.has_succeeded, f"it fails: {real}")
    demand("2", dry.has_succeeded and dry.reports_change == bool(changed), f"{dry}, and then {changed} changed")
    demand("4", not (stray := [path for path in changed if not sample.may_change(path)]), f"it changed {stray}")

    dry_again, again = apply(sample, test=True), apply(sample)
    changed = differences(after, sample.look())
    demand("2", dry_again.reports_change == bool(changed), f"the second time: {dry_again}, and {changed} changed")
    demand("3", again.has_succeeded and not again.reports_change and not changed, f"{again}, and {changed} changed")
    return Course(since(before, after), real.steps, breaches)


def only_applied(sample: Sample) -> Disk:
    sample.prepare()
    before = sample.look()
    apply(sample)
    return since(before, sample.look())


def with_fault(sample: Sample, fault: Fault) -> tuple[Run, Disk, Run, Disk]:
    sample.prepare()
    before = sample.look()
    return apply(sample, fault=fault), since(before, sample.look()), apply(sample), since(before, sample.look())


def judge_fault(course: Course, varying: list[str], outcome: tuple[Run, Disk, Run, Disk]) -> Iterator[Breach]:
    run, left, next_run, at_last = outcome

    def unlike(goal: Disk, found: Disk) -> set[str]:
        """A draft is cleared by the next write in its folder."""
        return {path for path in differences(goal, found) if path not in varying and not DRAFT.search(path)}

    if run.has_succeeded and (wrong := unlike(course.changes, left)):
        yield "5-success", f"it reports success, but {sorted(wrong)} are not right"
    torn = unlike({}, left) & unlike(course.changes, left)
    if torn := {path: left[path] for path in torn if not (left[path] or "").startswith("d")}:
        yield "5-whole", f"neither old nor new: {torn}"
    if not next_run.has_succeeded or (wrong := unlike(course.changes, at_last)):
        yield "5-converges", f"the next run does not converge: {sorted(wrong) if next_run.has_succeeded else next_run}"


def judge(sample: Sample, sandbox: Sandbox, most_faults: int | None, seed: int) -> tuple[list[Breach], int]:
    """What it breaks, and how many faults it met."""
    course = sandbox(partial(without_faults, sample))
    if (most_faults == 0 and not sample.breaks) or "5" in sample.exempt or any(law == "sample" for law, _ in course.breaches):
        return course.breaches, 0
    # Salts and times differ from run to run.
    varying = differences(course.changes, sandbox(partial(only_applied, sample)))
    faults = [Fault(step, kills) for step in range(1, len(course.steps) + 1) for kills in (False, True)]
    if most_faults is not None and not sample.breaks.startswith("5"):
        faults = random.Random(f"{seed} {sample.title}").sample(faults, min(most_faults, len(faults)))
    for fault in faults:
        place = f"{'killed at' if fault.kills else 'failing'} step {fault.step}, {course.steps[fault.step - 1]}"
        outcome = sandbox(partial(with_fault, sample, fault))
        course.breaches += [(law, f"{place}: {text}") for law, text in judge_fault(course, varying, outcome)]
    return course.breaches, len(faults)
