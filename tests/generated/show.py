"""Prints a case, and where the two answers part."""

import json

from model import Answer, Case, Node


def node(it: Node | None) -> str:
    if it is None:
        return "nothing"
    data = {path: node(member) for path, member in it.data.items()} if it.kind == "archive" else it.data
    facts = [it.kind, repr(data) * (data is not None), f"{it.mode:o} {it.owner[0]}:{it.owner[1]}",
             f"{it.days_old} days old" * bool(it.days_old), f"{it.names} names" * (it.names > 1), "touched" * it.touched]
    return " ".join(filter(None, facts))


def difference(case: Case, salt: Answer, brine: Answer) -> str:
    lines = [f"{state.id}: {state.function} {json.dumps(state.args, ensure_ascii=False)}" for state in case.states]
    lines += ["test=True"] * case.test
    lines += [f"start  {path!r}: {node(it)}" for path, it in case.tree.items()]
    lines += [f"served {path!r}: {node(it)}" for path, it in case.served.items()]
    for label, answer in (("Salt ", salt), ("brine", brine)):
        for it in answer.results:
            # The end of a traceback says the most.
            said = it.comment.strip().rpartition("\n")[2] if "Traceback" in it.comment else it.comment.replace("\n", " ")
            lines.append(f"{label}  {it.id} {it.result} {json.dumps(it.changes, ensure_ascii=False)} # {said[:400]}")
    for path in sorted(salt.disk.keys() | brine.disk.keys()):
        if salt.disk.get(path) != brine.disk.get(path):
            lines += [f"Salt   {path!r}: {node(salt.disk.get(path))}", f"brine  {path!r}: {node(brine.disk.get(path))}"]
    return "\n".join(f"    {line}" for line in lines)
