"""A few states that succeed, change or fail, tied by requisites and held by guards."""

from typing import Any

from model import MARK, ROOT, Args, State

from .dice import Dice

FUNCTIONS = {"test.succeed_with_changes": 6, "test.succeed_without_changes": 5, "test.fail_without_changes": 3, "test.fail_with_changes": 2, "cmd.run": 2}
BACKWARD = {"require": 8, "watch": 5, "onchanges": 5, "onfail": 5, "require_any": 2, "watch_any": 2, "onchanges_any": 2, "onfail_any": 1, "onfail_all": 2}
FORWARD = {"require_in": 3, "watch_in": 2, "onchanges_in": 2, "onfail_in": 2, "prereq": 3}
TRACE = f"{ROOT}/trace"
GUARDS = ["true", "false", ["true", "false"], ["true", "true"], f"test -e {TRACE}", [{"fun": "file.file_exists", "path": TRACE}]]


def reference(dice: Dice, state: State) -> Any:
    module = state.function.partition(".")[0]
    return dice.choice([{module: state.id}, {module: state.id}, {"id": state.id}, state.id])


def ties(dice: Dice, kinds: dict[str, int], others: list[State], count: int) -> Args:
    return {dice.weighted(kinds): [reference(dice, other) for other in dice.some(others, 2, 1)] for _ in range(count if others else 0)}


def states(dice: Dice) -> list[State]:
    drawn = [State(MARK + letter, dice.weighted(FUNCTIONS), {}) for letter in "abcdef"[:dice.randint(2, 6)]]
    # Few graphs get what needs a run of its own.
    is_unsociable = dice.chance(0.15)
    for at, state in enumerate(drawn):
        if state.function == "cmd.run":
            state.args["name"] = f"echo {state.id[-1]} >>{TRACE}; exit {int(dice.chance(0.3))} # {state.id}"
        state.args.update(ties(dice, BACKWARD, drawn[:at], dice.weighted({0: 3, 1: 6, 2: 2})))
        state.args.update(ties(dice, FORWARD, drawn[at + 1:], dice.chance(0.2)))
        state.args.update(dice.options(0.06, onlyif=GUARDS, unless=GUARDS, creates=[TRACE, ROOT, [ROOT, TRACE]]))
        state.args.update(dice.options(0.03, check_cmd=[["true"], ["false"]]))
        if is_unsociable:
            state.args.update(dice.options(order=[1, 2, "first", "last", -1], failhard=[True]))
            state.args.update(ties(dice, {"listen": 2, "listen_in": 1}, drawn[:at] + drawn[at + 1:], dice.chance(0.25)))
    if is_unsociable and dice.chance(0.1):
        # A circle, perhaps, or a state that is not there.
        drawn[0].args.update(order=1, require=[dice.choice([drawn[-1].id, f"{MARK}none"])])
    dice.shuffle(drawn)
    return drawn
