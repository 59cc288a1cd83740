"""What does not depend on the state."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from model import DEV, OPS

from .comparison import Comparison, rule

ACCOUNTS = {OPS: "ops", DEV: "dev"}


def respelt(value: Any, old: str, new: str) -> Any:
    """In every text, at any depth."""
    match value:
        case str():
            return value.replace(old, new)
        case dict():
            return {respelt(key, old, new): respelt(item, old, new) for key, item in value.items()}
        case list():
            return [respelt(item, old, new) for item in value]
        case tuple() if hasattr(value, "_make"):
            return value._make(respelt(item, old, new) for item in value)
        case _ if is_dataclass(value):
            return replace(value, **{it.name: respelt(getattr(value, it.name), old, new) for it in fields(value)})
    return value


def with_names(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if isinstance(pair := value.get("ownership"), str):
        return value | {"ownership": ":".join(ACCOUNTS[int(it)] if it.isdigit() else it for it in pair.split(":"))}
    return {key: ACCOUNTS.get(item, item) if key in ("user", "group") else with_names(item) for key, item in value.items()}


@rule("A file whose name holds `;` or a line break", "file.*", "ini.*")
def name_is_no_url(c: Comparison) -> Comparison | None:
    odd = next((it for it in ("x;y", "new\nline") if it in c.args["name"]), None)
    return c.twin(respelt(c.case, odd, "usual"), respelt(c.brine, odd, "usual")) if odd else None


@rule("A `user` or `group` given as a number", "file.*", "archive.*")
def number_is_its_account(c: Comparison) -> Comparison | None:
    if with_names(c.args) == c.args:
        return None
    return c.twin(c.case.with_args(**with_names(c.args)), c.brine.with_result(changes=with_names(c.brine.only.changes)))


@rule("A link that leads to itself, where a file is expected", "file.*")
def loop_is_an_error(c: Comparison) -> Comparison | None:
    return c.agreed(c.is_dangling(c.path()) and c.brine_refused("Too many levels of symbolic links"))


@rule("A file where a folder is needed, or the reverse", "file.*", "archive.*")
def wrong_kind_is_no_crash(c: Comparison) -> Comparison | None:
    """Salt has given no answer to go by."""
    has_crashed = c.salt_failed("Traceback") and any(map(c.salt_failed, ("NotADirectoryError", "IsADirectoryError", "FileExistsError")))
    return c.agreed(has_crashed and c.brine.only.id != "(no answer)")


@rule("A state that is bound to fail, as for a missing user or folder", "file.*")
def failure_changes_nothing(c: Comparison) -> Comparison | None:
    is_meant = c.salt_failed("salt.exceptions.") or not c.salt_failed("Traceback")
    return c.agreed(c.salt_failed() and is_meant and c.brine_refused())


@rule("The dry run of such a state", "file.*", "archive.*", "ini.*")
def failure_is_predicted(c: Comparison) -> Comparison | None:
    return c.predicts_real_run() if c.brine_refused() else None
