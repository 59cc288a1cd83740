from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Pair:
    key: str
    salt: dict[str, Any]
    got: dict[str, Any]


def allowance(pair: Pair, allowed: dict[str, str]) -> str | None:
    return None
