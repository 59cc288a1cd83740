"""Where a result may differ from Salt's. Each rule is named for a row of docs/differences.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pair:
    """One state's result from each program."""

    key: str
    salt: dict[str, Any]
    got: dict[str, Any]
    after_allowed: bool
    """Whether, in one of the two, it was held back by states whose difference is allowed."""

    @property
    def function(self) -> str:
        parts = self.key.split("_|-")
        return f"{parts[0]}.{parts[-1]}"

    def only_salt_fails(self, saying: str) -> bool:
        return self.salt["result"] is False and saying in self.salt["comment"] and self.got["result"] is not False


RULES: dict[str, Callable[[Pair], bool]] = {
    # "A dry run of `alternatives.set` to a program that is not registered"
    "alternative-to-come": lambda pair: pair.function == "alternatives.set" and pair.only_salt_fails("doesn't exist"),
    # "A custom module that is a symbolic link"
    "linked-module": lambda pair: pair.only_salt_fails("KeyError: 'consul.cluster_ready'"),
    # "A state in which Salt itself raises an exception"
    "crash-in-salt": lambda pair: pair.only_salt_fails("UnboundLocalError") or pair.only_salt_fails("AttributeError"),
    # "A dry run of `webutil.user_exists` without `htpasswd`"
    "tool-to-come": lambda pair: pair.function == "webutil.user_exists" and pair.only_salt_fails("not found: htpasswd"),
    # "A package's name with its version, as in `vim=9.0`"
    "version-in-name": lambda pair: pair.function == "pkg.installed" and pair.salt["result"] == pair.got["result"]
    and {name.partition("=")[0]: it for name, it in pair.salt["changes"].items()} == pair.got["changes"],
    "requisite-of-these": lambda pair: pair.after_allowed,
}


def allowance(pair: Pair) -> str | None:
    return next((name for name, holds in RULES.items() if holds(pair)), None)
