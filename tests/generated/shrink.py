"""Makes a case smaller for as long as it still shows its difference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from model import Case, Node, Tree

# Without these a case would only show how each program takes a missing argument.
REQUIRED = ("name", "source", "target", "user", "pattern", "repl", "regex", "ip", "hostnames", "ssh_keys", "ntype", "sections",
            "content", "encoded_data", "dataset")


def smaller_values(value: Any) -> Iterator[Any]:
    if isinstance(value, list) and len(value) > 1:
        yield from (value[:at] + value[at + 1:] for at in range(len(value)))
    elif isinstance(value, dict):
        for key, inner in value.items():
            if len(value) > 1 and key != "fun":
                yield {other: it for other, it in value.items() if other != key}
            yield from (value | {key: it} for it in smaller_values(inner))


def smaller_nodes(node: Node) -> Iterator[Node]:
    plain = Node(node.kind, node.data, 0o755 if node.kind == "folder" else 0o644, days_old=node.days_old)
    if plain != node:
        yield plain
    if node.kind == "file":
        lines = node.data.splitlines(keepends=True)
        yield from (node._replace(data=b"".join(lines[:at] + lines[at + 1:])) for at in range(len(lines)))
    elif node.kind == "archive":
        yield from (node._replace(data=members) for members in smaller_trees(node.data) if members)


def smaller_trees(tree: Tree) -> Iterator[Tree]:
    for path in tree:
        rest = {other: node for other, node in tree.items() if not f"{other}/".startswith(f"{path}/")}
        yield {other: node for other, node in rest.items() if node.kind != "hard" or node.data in rest}
    for path, node in tree.items():
        yield from (tree | {path: smaller} for smaller in smaller_nodes(node))


def smaller_cases(case: Case) -> Iterator[Case]:
    for at, state in enumerate(case.states):
        before, after = case.states[:at], case.states[at + 1:]
        if before or after:
            yield replace(case, states=before + after)
        for key, value in state.args.items():
            fewer = [] if key in REQUIRED else [{other: it for other, it in state.args.items() if other != key}]
            for args in fewer + [state.args | {key: it} for it in smaller_values(value)]:
                yield replace(case, states=[*before, state._replace(args=args), *after])
    yield from (replace(case, tree=tree) for tree in smaller_trees(case.tree))
    yield from (replace(case, served=tree) for tree in smaller_trees(case.served))
    if case.test:
        yield replace(case, test=False)


def shrink(case: Case, still_differs: Callable[[Case], bool]) -> Case:
    """Goes on from the step that last worked, and ends when a whole round finds none."""
    at = misses = 0
    while misses < len(candidates := list(smaller_cases(case))):
        at %= len(candidates)
        if still_differs(candidates[at]):
            case, misses = candidates[at], 0
        else:
            at, misses = at + 1, misses + 1
    return case
