"""A pytest plugin that writes down each outcome at once, so that a run that is cut short can go on later."""

from pathlib import Path

import pytest
from outcomes import Outcome, append, name_of

CALL = "$ brine "
"""Starts the line that a test's output gets for each run of brine."""
LACKS = "brine lacks "
"""Starts the reason of a skip."""


class Recorder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.outcome = Outcome("")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.outcome = Outcome(name_of(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Hears of the setup, each subtest, the test and the teardown."""
        outcome = self.outcome
        if report.when == "call":
            outcome.calls += sum(text.count(CALL) for title, text in report.sections if title.endswith("stdout call"))
        if report.failed:
            outcome.verdict = "failed"
            outcome.detail += f"{report.longreprtext}\n{report.capstdout}\n"
        elif report.skipped and outcome.verdict == "passed":
            outcome.verdict = "skipped"
            outcome.detail = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            outcome.lacks = outcome.detail.partition(LACKS)[2]

    def pytest_runtest_logfinish(self) -> None:
        append(self.path, self.outcome)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--outcomes", type=Path, help="the file to add them to")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(config.getoption("outcomes")))
