"""A case, and what a program makes of it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

# Every case runs at this one path, where the hosts file, the crontabs and keeper's home are too.
ROOT = "/srv/case"
FILE_ROOT = "/srv/salt"
# Stands in IDs and sources for a word that no other case of a run has.
MARK = "CASE_"
OPS, DEV, KEEPER = 1000, 1001, 1002
# The only modification time that is compared: file.touch is asked for it.
TOUCHED = 1234567890


class Node(NamedTuple):
    """`data` is a file's bytes, a link's target, the path of a hard link's other name, or an archive's members."""

    kind: str
    data: Any = None
    mode: int = 0o644
    owner: tuple[int, int] = (0, 0)
    days_old: int = 0
    names: int = 1
    touched: bool = False


Tree = dict[str, Node]
Args = dict[str, Any]
FOLDER = Node("folder", mode=0o755)


class State(NamedTuple):
    id: str
    function: str
    args: Args


@dataclass(frozen=True)
class Case:
    states: list[State]
    tree: Tree = field(default_factory=dict)
    served: Tree = field(default_factory=dict)
    test: bool = False
    # The file in `tree` that the state edits, with links followed.
    subject: str | None = None

    @property
    def function(self) -> str:
        first = self.states[0].function
        return "graph" if first.startswith(("test.", "cmd.")) else first

    @property
    def args(self) -> Args:
        return self.states[0].args

    def with_args(self, **changed: Any) -> "Case":
        """None takes an argument away."""
        args = {key: value for key, value in (self.args | changed).items() if key not in changed or value is not None}
        return replace(self, states=[self.states[0]._replace(args=args), *self.states[1:]])


@dataclass(frozen=True)
class Result:
    id: str
    result: bool | None
    changes: Any
    comment: str = field(compare=False)


@dataclass(frozen=True)
class Answer:
    """The results are in the order in which the states ran. A tree that does not compile has one, which failed."""

    results: list[Result]
    disk: Tree

    @property
    def only(self) -> Result:
        return self.results[0]

    def with_result(self, **changed: Any) -> "Answer":
        return replace(self, results=[replace(self.only, **changed), *self.results[1:]])


def results_of(returned: dict[str, Any] | list[str]) -> list[Result]:
    if isinstance(returned, list):
        return [Result("(not compiled)", False, {}, "\n".join(map(str, returned)))]
    in_order = sorted(returned.items(), key=lambda item: item[1]["__run_num__"])
    return [Result(tag.split("_|-")[1], it["result"], settled(it["changes"]), str(it["comment"])) for tag, it in in_order]


def settled(changes: Any) -> Any:
    """Without what is left to chance: process IDs, and the order in which a set or a folder gave its names."""
    if not isinstance(changes, dict):
        return changes
    unordered = ("removed", "deleted", "errors", "Requisites with changes")
    return {key: sorted(value, key=str) if key in unordered and isinstance(value, list) else settled(value)
            for key, value in changes.items() if key != "pid"}
