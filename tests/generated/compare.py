"""Draws cases, asks both programs, and reports each difference that no rule explains. `run` starts it on a lab host."""

import argparse
import fnmatch
import os
import sys
from collections import Counter

import disk
import draw
import rules
import show
from model import ROOT, Answer, Case, Tree
from real_brine import Brine
from real_salt import Salt
from shrink import shrink

BATCH = 250


def start_of(case: Case) -> Tree:
    """The case's tree as the disk gives it back."""
    disk.plant(ROOT, case.tree)
    tree = disk.read(ROOT)
    disk.clear(ROOT)
    return tree


class Judge:
    def __init__(self) -> None:
        self.salt, self.brine = Salt(), Brine()

    def compare(self, case: Case, brine: Answer | None = None) -> rules.Comparison:
        return rules.Comparison(case, self.salt.ask(case), brine or self.brine.ask([case])[0], self.salt.ask, start_of)

    def smallest(self, found: rules.Comparison) -> rules.Comparison:
        def still_differs(case: Case) -> bool:
            comparison = self.compare(case)
            return comparison.kind == found.kind and rules.explain(comparison) is None

        return self.compare(shrink(found.case, still_differs))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run BRINE")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, required=True, help="how many cases to draw")
    parser.add_argument("--first", type=int, default=0, help="the number of the first")
    parser.add_argument("--only", default="*", help="of those, run only the functions that match, or `graph`")
    parser.add_argument("--shrink", type=int, default=5, help="how many kinds of difference to shrink")
    parser.add_argument("--examples", type=int, default=1, help="how many cases to show of each kind")
    return parser.parse_args()


def main() -> int:
    if not os.path.exists("/etc/apt/apt.conf.d/50fleet"):
        sys.exit("These cases remove things as root, so they run only on a lab host: use tests/generated/run.")
    with open(f"{os.path.dirname(__file__)}/differences.md") as document:
        if orphans := rules.without_row(document.read()):
            sys.exit(f"docs/differences.md has no row for: {', '.join(rule.name for rule in orphans)}")
    given, judge = arguments(), Judge()
    drawn = [(number, draw.case(given.seed, number)) for number in range(given.first, given.first + given.count)]
    drawn = [(number, case) for number, case in drawn if fnmatch.fnmatch(case.function, given.only)]
    endings: Counter[str] = Counter()
    explained: Counter[rules.Rule] = Counter()
    unexplained: dict[str, list[tuple[int, rules.Comparison]]] = {}
    for at in range(0, len(drawn), BATCH):
        batch = drawn[at:at + BATCH]
        for (number, case), answer in zip(batch, judge.brine.ask([case for _, case in batch]), strict=True):
            comparison = judge.compare(case, answer)
            results = comparison.salt.results
            endings["failed" if any(it.result is False for it in results) else
                    "changed" if any(it.changes or it.result is None for it in results) else "had nothing to do"] += 1
            if (used := rules.explain(comparison)) is None:
                unexplained.setdefault(comparison.kind, []).append((number, comparison))
            elif used:
                explained.update(used)
                endings["documented"] += 1

    for place, (kind, found) in enumerate(unexplained.items()):
        print(f"DIFFERENT {kind}: cases {' '.join(str(number) for number, _ in found[:10])}")
        for _, comparison in found[:given.examples]:
            small = judge.smallest(comparison) if place < given.shrink else comparison
            print(show.difference(small.case, small.salt, small.brine), end="\n\n")
    for rule, count in explained.most_common():
        print(f"{count:6} {rule.name}: {rule.row}")
    documented, left = endings.pop("documented", 0), sum(map(len, unexplained.values()))
    print("In Salt:", ", ".join(f"{count} {ending}" for ending, count in endings.most_common()))
    print(f"Seed {given.seed}: {len(drawn)} comparisons, {len(drawn) - documented - left} the same, "
          f"{documented} different as documented, {left} different otherwise")
    return 1 if left or not drawn else 0


if __name__ == "__main__":
    sys.exit(main())
