"""Requisites and guards."""

from dataclasses import replace

from model import Args, Result, State

from .comparison import Comparison, rule

LISTED = "Requisites with changes"


@rule("`listen` or `listen_in` that names no module", "graph")
def any_id_is_listened_to(c: Comparison) -> Comparison | None:
    modules = {state.id: state.function.partition(".")[0] for state in c.case.states}

    def with_module(reference: str | Args) -> Args:
        name = reference if isinstance(reference, str) else next(iter(reference.values()))
        return {modules.get(name, "test"): name}

    def spelt_out(args: Args) -> Args:
        return args | {key: list(map(with_module, args[key])) for key in args.keys() & {"listen", "listen_in"}}

    return c.twin(replace(c.case, states=[it._replace(args=spelt_out(it.args)) for it in c.case.states]))


@rule("A guard that calls a function", "graph")
def function_counts_as_a_command_does(c: Comparison) -> Comparison | None:
    def as_command(guard: object) -> object:
        return f"test -f {guard[0]['path']}" if isinstance(guard, list) and isinstance(guard[0], dict) else guard

    states = [state._replace(args={key: as_command(value) if key in ("onlyif", "unless") else value for key, value in state.args.items()})
              for state in c.case.states]
    return c.twin(replace(c.case, states=states))


@rule("The target of a `prereq` that failed", "graph")
def prereq_target_fails(c: Comparison) -> Comparison | None:
    """All before that state must agree. What comes after it goes by its result."""
    parting = next(((salt, brine) for salt, brine in zip(c.salt.results, c.brine.results, strict=False) if salt != brine), None)
    if parting is None:
        return None
    salt, brine = parting
    is_target = any(brine.id in str(state.args.get("prereq")) for state in c.case.states)
    return c.agreed(is_target and salt.id == brine.id and not salt.changes and not brine.changes
                    and brine.result is False and "requisite failed" in brine.comment)


@rule("`test.mod_watch` under `watch_any`", "graph")
def any_watched_state_is_listed(c: Comparison) -> Comparison | None:
    def as_salt_lists(result: Result) -> Result:
        state = next((it for it in c.case.states if it.id == result.id and "watch_any" in it.args), None)
        if state is None or LISTED not in result.changes:
            return result
        watched = str(state.args.get("watch")) + "".join(it.id for it in c.case.states if state.id in str(it.args.get("watch_in")))
        return replace(result, changes={LISTED: [it for it in dict.fromkeys(result.changes[LISTED]) if it.partition(": ")[2] in watched]})

    return replace(c, brine=replace(c.brine, results=[as_salt_lists(it) for it in c.brine.results]))


@rule("A state that listens, is the target of a `prereq`, and was held back", "graph")
def held_target_still_listens(c: Comparison) -> Comparison | None:
    held = {it.id for it in c.salt.results if "not run" in it.comment or "requisite failed" in it.comment}
    targets = str([state.args.get("prereq") for state in c.case.states]) + str([it.id for it in c.case.states if "prereq_in" in it.args])
    lost = {f"listener_{it}" for it in held if it in targets} - {it.id for it in c.salt.results}
    return replace(c, brine=replace(c.brine, results=[it for it in c.brine.results if it.id not in lost]))


@rule("A cycle through two `prereq`s", "graph")
def every_cycle_is_refused(c: Comparison) -> Comparison | None:
    said = c.brine.only.comment
    return c.agreed(said.startswith("Recursive requisites") and said.count("'prereq") > 1 and c.brine.disk == c.start)


@rule("A `prereq` of a state that its own `prereq` holds back", "graph")
def chain_of_prereqs_rests(c: Comparison) -> Comparison | None:
    def without_own(state: State) -> State:
        return state._replace(function="test.succeed_without_changes", args={key: it for key, it in state.args.items() if key != "name"})

    targets = str([state.args.get("prereq") for state in c.case.states])
    held = {it.id for it in c.salt.results if it.comment == "No changes detected" and it.id in targets}
    if not held:
        return None
    twin = c.twin(replace(c.case, states=[without_own(it) if it.id in held else it for it in c.case.states]))
    by_salt, by_brine = (sorted(it.results, key=lambda result: result.id) for it in (twin.salt, c.brine))
    return c.agreed(by_salt == by_brine and twin.salt.disk == c.brine.disk)
