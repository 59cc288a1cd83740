"""What came of each test, kept as one line of JSON apiece."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass
class Outcome:
    name: str
    verdict: str = "passed"
    """Or `failed`, or `skipped`."""
    detail: str = ""
    calls: int = 0
    """How often the test itself, not a fixture, ran brine."""
    lacks: str = ""
    """A function that it asked for and brine does not have."""


def name_of(node_id: str) -> str:
    return node_id.removeprefix("tests/pytests/functional/")


def read(path: Path) -> dict[str, Outcome]:
    lines = path.read_text().splitlines() if path.exists() else []
    outcomes = (Outcome(**json.loads(line)) for line in lines)
    return {outcome.name: outcome for outcome in outcomes}


def append(path: Path, outcome: Outcome) -> None:
    with path.open("a") as file:
        print(json.dumps(asdict(outcome)), file=file)


def lines_of(path: Path) -> list[str]:
    """Of a list with comments."""
    return [line for line in path.read_text().splitlines() if line and not line.startswith("#")]
