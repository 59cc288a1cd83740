"""The differences that docs/differences.md describes, each known by a narrow rule."""

from . import any_state, archives, edits, entries, graphs, removals, system  # noqa: F401 - They fill RULES.
from .comparison import RULES, Comparison, Rule

__all__ = ["Comparison", "Rule", "explain", "without_row"]

MOST_RULES = 4


def explain(comparison: Comparison) -> list[Rule] | None:
    """The fewest rules after which nothing differs, or None."""
    paths: list[tuple[list[Rule], Comparison]] = [([], comparison)]
    for used, reached in paths:
        if reached.salt == reached.brine:
            return used
        for rule in [it for it in RULES if it not in used] if len(used) < MOST_RULES else []:
            if rule.concerns(reached.case) and (amended := rule.amend(reached)) and amended != reached:
                paths.append(([*used, rule], amended))
    return None


def without_row(document: str) -> list[Rule]:
    return [rule for rule in RULES if f"\n| {rule.row} |" not in document]
