"""Holds a dry run to a real one: it has no failure that the real run lacks, and predicts each change."""

from typing import Any

Results = dict[str, dict[str, Any]]


def faults(dry: Results, real: Results) -> list[str]:
    found = []
    for tag, done in real.items():
        told = dry.get(tag, {"result": True, "changes": {}, "comment": "it is not in the dry run"})
        if told["result"] is False and done["result"]:
            found.append(f"false failure: {tag}: {told['comment']}")
        elif done["changes"] and told["result"] is True and not told["changes"]:
            found.append(f"not predicted: {tag}: {told['comment']}")
    return found


def summary(dry: Results, real: Results) -> str:
    return (f"{len(real)} states; {sum(bool(it['changes']) for it in real.values())} changed; "
            f"{sum(it['result'] is None for it in dry.values())} predicted to; "
            f"{sum(it['result'] is False for it in dry.values())} failed in the dry run, "
            f"{sum(it['result'] is False for it in real.values())} in the real one")
