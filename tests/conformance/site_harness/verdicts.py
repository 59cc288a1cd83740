"""Holds a program's answer against Salt's."""

import difflib
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

from .allowances import Pair, allowance
from .cases import Case
from .description import Site
from .foresight import faults, summary

VOLATILE = {"start_time", "duration", "pid", "__run_num__"}
TIME_OF_RENDERING = re.compile(r"20\d{6}_\d{6}")


@dataclass(frozen=True)
class Verdict:
    word: str
    """"pass", "fail", or "skip" if Salt does not compile the role."""
    summary: str
    details: list[str] = field(default_factory=list)


def diff(salt: Any, got: Any) -> list[str]:
    def lines(value: Any) -> list[str]:
        return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False).splitlines()

    return list(difflib.unified_diff(lines(salt), lines(got), lineterm="", n=2))[2:]


def without(value: Any, keys: set[str]) -> Any:
    if isinstance(value, dict):
        return {key: without(inner, keys) for key, inner in value.items() if key not in keys}
    return value


def compiled(answer: dict[str, Any]) -> bool:
    """Errors are a text, or a list of texts. States are a list or table of tables."""
    states = answer["return"].values() if isinstance(answer["return"], dict) else answer["return"]
    return bool(states) and all(isinstance(state, dict) for state in states)


def reason(answer: dict[str, Any]) -> str:
    return json.dumps(answer["return"])[:300]


def judge_low(salt: list[dict[str, Any]], got: list[dict[str, Any]]) -> Verdict:
    details = diff(salt, got)
    return Verdict("fail" if details else "pass", f"{len(salt)} states", details)


def failed_requisites(result: dict[str, Any]) -> set[str]:
    """Each as SLS.ID."""
    start, _, names = str(result["comment"]).partition(": ")
    return set(names.split(", ")) if start == "One or more requisite failed" else set()


def judge_results(salt_answer: dict[str, Any], answer: dict[str, Any]) -> Verdict:
    salt, got = salt_answer["return"], answer["return"]
    tally: Counter[str] = Counter()
    details = []
    orders = [sorted(results, key=lambda key: results[key]["__run_num__"]) for results in (salt, got)]
    if orders[0] != orders[1]:
        details += ["the states, or their order:", *diff(*orders)]
    allowed: set[str] = set()
    for key in (key for key in orders[0] if key in got):
        causes = failed_requisites(salt[key]) ^ failed_requisites(got[key])
        pair = Pair(key, without(salt[key], VOLATILE), without(got[key], VOLATILE), bool(causes) and causes <= allowed)
        if pair.salt == pair.got:
            tally["the same"] += 1
        elif without(pair.salt, {"comment"}) == without(pair.got, {"comment"}):
            tally["in other words"] += 1
        elif rule := allowance(pair):
            allowed.add(f"{pair.got.get('__sls__')}.{key.split('_|-')[1]}")
            tally[f"allowed as {rule}"] += 1
        else:
            tally["DIFFERENT"] += 1
            details += [key, *diff(pair.salt, pair.got)]
    failures = [any(state["result"] is False for state in results.values()) for results in (salt, got)]
    if failures[0] == failures[1] and salt_answer["exit"] != answer["exit"]:
        details.append(f"exit status {answer['exit']}, and Salt's is {salt_answer['exit']}")
    counts = ", ".join(f"{count} {what}" for what, count in tally.most_common())
    return Verdict("fail" if details else "pass", f"{len(salt)} results: {counts}", details)


def judge_failures(salt: dict[str, Any], got: dict[str, Any]) -> Verdict:
    theirs, ours = ({key for key, state in results.items() if state["result"] is False} for results in (salt, got))
    details = [f"{key}: {got[key]['comment']}" for key in got if key in ours - theirs and key in salt]
    return Verdict("fail" if details else "pass", f"{len(ours)} of {len(got)} states fail; under Salt, {len(theirs)}", details)


def without_chance(answer: dict[str, Any], patterns: list[str]) -> dict[str, Any]:
    """Of a file that a pattern names, only its mode and owner; of such a state, not what its command printed."""
    def is_random(name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in patterns)

    results = {key: state | {"changes": without(state["changes"], {"pid", "stderr"} if is_random(key) else {"pid"})}
               for key, state in answer["return"].items()}
    return answer | {"return": results, "etc": {path: it[:1] if is_random(path) else it for path, it in answer["etc"].items()}}


def judge_apply(salt: dict[str, Any], answer: dict[str, Any]) -> Verdict:
    results = judge_results(salt, answer)
    details = list(results.details)
    for path in sorted(salt["etc"] | answer["etc"]):
        if lines := diff(salt["etc"].get(path), answer["etc"].get(path)):
            details += [path, *lines]
    if compiled(answer["again"]):
        details += [f"the second run has not converged: {key}: {state['comment']}"
                    for key, state in answer["again"]["return"].items() if state["changes"] or not state["result"]]
    else:
        details.append(f"the second run: {reason(answer['again'])}")
    return Verdict("fail" if details else "pass", f"{results.summary}; {len(salt['etc'])} paths in /etc", details)


def judge_check(site: Site, case: Case, salt: dict[str, Any], answer: dict[str, Any]) -> Verdict:
    """Salt's list gives the states that are missing. The site's description gives the calls and imports."""
    report = answer["return"]
    if "missing" not in report or isinstance(report, str):
        return Verdict("fail", reason(answer), [answer["log"]])
    states = {f"{state['state']}.{state['fun']}" for state in salt["low"] if state["state"] not in answer["own_modules"]}
    missing = (states - set(answer["built_in"])) | {*site.needs_salt_for, *case.role.needs_salt_for}
    # Where only a host could tell whether a line counts, what is missing there is named in a warning.
    doubted = {warning.get("name") for warning in report["warnings"]}
    details = [f"it does not name {name}" for name in sorted(missing - set(report["missing"]) - doubted)]
    details += [f"it names {name}, which is not missing" for name in sorted(set(report["missing"]) - missing)]
    details += [f"an error that names nothing missing: {error['finding']}" for error in report["errors"] if not error.get("name")]
    if answer["exit"] != (20 if missing else 0):
        details.append(f"exit status {answer['exit']}")
    return Verdict("fail" if details else "pass", f"missing: {', '.join(sorted(missing)) or 'nothing'}", details)


def judge(site: Site, case: Case, salt: dict[str, Any], answer: dict[str, Any]) -> Verdict:
    salt, answer = (json.loads(TIME_OF_RENDERING.sub("TIME", json.dumps(it))) for it in (salt, answer))
    if not compiled(salt):
        return Verdict("skip", f"Salt says {reason(salt)}")
    if case.kind == "check":
        return judge_check(site, case, salt, answer)
    if not compiled(answer):
        return Verdict("fail", reason(answer), [answer["log"]])
    match case.kind:
        case "low":
            return judge_low(salt["low"], answer["return"])
        case "sls":
            return judge_low(salt["return"], answer["return"])
        case "dry":
            return judge_results(salt, answer)
        case "plain":
            return judge_failures(salt["return"], answer["return"])
        case "foresee":
            details = faults(answer["return"], salt["return"])
            return Verdict("fail" if details else "pass", summary(answer["return"], salt["return"]), details)
        case _:
            return judge_apply(without_chance(salt, site.random), without_chance(answer, site.random))
