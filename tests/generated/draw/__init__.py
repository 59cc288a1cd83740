"""A seed and a number give one case, whatever other cases are drawn."""

from model import MARK, Case, State

from . import archives, edits, entries, graphs, system
from .dice import Dice

# Each function with its share of the cases.
STATES = entries.STATES | edits.STATES | archives.STATES | system.STATES
GRAPHS = 14


def case(seed: int, number: int) -> Case:
    dice = Dice(f"{seed}/{number}")
    function = dice.weighted({"graph": GRAPHS} | {name: share for name, (share, _) in STATES.items()})
    test = dice.chance(0.2)
    if function == "graph":
        return Case(graphs.states(dice), test=test)
    args = STATES[function][1](dice)
    return Case([State(f"{MARK}it", function, args)], dice.tree, dice.served, test, dice.subject)
