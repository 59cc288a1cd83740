"""What a rule is, and the few ways in which one may amend a comparison."""

import fnmatch
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from model import ROOT, Answer, Case, Node, Tree


@dataclass(frozen=True)
class Comparison:
    case: Case
    salt: Answer
    brine: Answer
    ask_salt: Callable[[Case], Answer] = field(compare=False)
    start_of: Callable[[Case], Tree] = field(compare=False)

    @cached_property
    def start(self) -> Tree:
        return self.start_of(self.case)

    @property
    def kind(self) -> str:
        """What a smaller case must keep."""
        results = [[it.result for it in answer.results] for answer in (self.salt, self.brine)]
        changes = [[it.changes for it in answer.results] for answer in (self.salt, self.brine)]
        parts = {"result": results[0] != results[1], "changes": changes[0] != changes[1], "disk": self.salt.disk != self.brine.disk}
        return f"{self.case.function} in its {', '.join(part for part, differs in parts.items() if differs) or 'order'}"

    @property
    def args(self) -> dict[str, Any]:
        return self.case.args

    @property
    def text(self) -> bytes:
        """What the edited file holds at the start."""
        return text_at(self.case.tree, self.case.subject)

    def path(self, argument: str = "name") -> str:
        return self.args[argument].removeprefix(ROOT + "/").rstrip("/")

    def kind_at(self, path: str) -> str | None:
        return self.start[path].kind if path in self.start else None

    def real(self, path: str) -> str:
        """With the links of the starting tree followed; a loop is left after a few rounds."""
        reached, ahead = "", path.split("/")
        for _ in range(20):
            if not ahead:
                break
            step = f"{reached}/{ahead.pop(0)}".lstrip("/")
            if self.kind_at(step) == "link":
                target = self.start[step].data
                reached, ahead = "" if target.startswith("/") else reached, target.removeprefix(ROOT + "/").split("/") + ahead
            else:
                reached = step
        return reached

    def is_dangling(self, path: str) -> bool:
        return self.kind_at(path) == "link" and self.kind_at(self.real(path)) in (None, "link")

    def brine_refused(self, words: str = "") -> bool:
        only = self.brine.only
        return only.result is False and not only.changes and words in only.comment and self.brine.disk == self.start

    def brine_rested(self) -> bool:
        return self.brine.only.result is True and not self.brine.only.changes and self.brine.disk == self.start

    def salt_failed(self, words: str = "") -> bool:
        return self.salt.only.result is False and words in self.salt.only.comment

    def agreed(self, condition: object = True) -> "Comparison | None":
        """For a rule that has checked all of brine's answer itself."""
        return replace(self, salt=self.brine) if condition else None

    def twin(self, case: Case, brine: Answer | None = None) -> "Comparison":
        """brine must do with the case what Salt does with one that lacks the cause of the difference."""
        return replace(self, case=case, salt=self.ask_salt(case), brine=brine or self.brine)

    def seen_through(self, plain: Callable[[bytes], bytes], in_diff: Callable[[str], str] = str) -> "Comparison":
        """A twin whose edited file is made plain, as are that file and its backups in brine's answer."""
        brine = replace(self.brine, disk=self.revised(self.brine.disk, plain))
        if isinstance(diff := brine.only.changes.get("diff"), str):
            brine = brine.with_result(changes=brine.only.changes | {"diff": in_diff(diff)})
        return self.twin(replace(self.case, tree=self.revised(self.case.tree, plain)), brine)

    def whatever_the_diff(self) -> "Comparison":
        """For a twin whose lines are too unlike the case's for their diffs to agree. Both must still have one."""
        if not all("diff" in answer.only.changes for answer in (self.salt, self.brine)):
            return self
        return replace(self, salt=self.salt.with_result(changes=self.salt.only.changes | {"diff": self.brine.only.changes["diff"]}))

    def without_set_id(self) -> "Comparison":
        salt, brine = (replace(it, disk={path: node._replace(mode=node.mode & 0o1777) for path, node in it.disk.items()})
                       for it in (self.salt, self.brine))
        return replace(self, salt=salt, brine=brine)

    def apart_from(self, plain: Callable[[bytes], bytes]) -> "Comparison":
        """With the edited file made plain in both answers."""
        salt, brine = (replace(answer, disk=self.revised(answer.disk, plain)) for answer in (self.salt, self.brine))
        return replace(self, salt=salt, brine=brine)

    def revised(self, tree: Tree, revise: Callable[[bytes], bytes]) -> Tree:
        def one(path: str, node: Node) -> Node:
            return node._replace(data=revise(node.data)) if node.kind == "file" and path.startswith(self.case.subject) else node

        return {path: one(path, node) for path, node in tree.items()}

    def predicts_real_run(self) -> "Comparison | None":
        """brine's dry run says what Salt's real run does."""
        if not self.case.test or self.brine.disk != self.start:
            return None
        real = self.ask_salt(replace(self.case, test=False)).only
        return self.agreed(self.brine.only.result is (real.result and (None if real.changes else True)))


def text_at(tree: Tree, path: str | None) -> bytes:
    return tree[path].data if path in tree and tree[path].kind == "file" else b""


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def without(tree: Tree, folder: str) -> Tree:
    return {path: node for path, node in tree.items() if not is_within(path, folder)}


Amend = Callable[[Comparison], Comparison | None]


class Rule(NamedTuple):
    name: str
    # The first cell of its row in docs/differences.md.
    row: str
    functions: tuple[str, ...]
    amend: Amend

    def concerns(self, case: Case) -> bool:
        return any(fnmatch.fnmatch(case.function, pattern) for pattern in self.functions)


RULES: list[Rule] = []


def rule(row: str, *functions: str) -> Callable[[Amend], Amend]:
    def register(amend: Amend) -> Amend:
        RULES.append(Rule(amend.__name__, row, functions, amend))
        return amend

    return register
