"""A pytest plugin that chooses which of Salt's tests run."""

from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from outcomes import lines_of, name_of, read

LEFT_OUT = lines_of(Path(__file__).with_name("left-out.txt"))


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--only", action="append", default=[], help="a pattern for the names of tests")


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    return any(fnmatchcase(collection_path.name, pattern) for pattern in LEFT_OUT) or None


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    patterns = config.getoption("only") or ["*"]
    done = read(config.getoption("outcomes"))

    def is_wanted(item: pytest.Item) -> bool:
        name = name_of(item.nodeid)
        return name not in done and item.name not in LEFT_OUT and any(fnmatchcase(name, pattern) for pattern in patterns)

    items[:] = filter(is_wanted, items)
